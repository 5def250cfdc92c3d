"""Many games of one kind, any of which can be dealt, observed or stepped on their own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.base.errors import CardzooError, whole_number
from cardzoo.envs.base.memory import require_memory
from cardzoo.envs.base.seeding import deal_streams
from cardzoo.envs.compiled.structs import NONE, Features, first_struct
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.options import GameOptions
from cardzoo.envs.core.view import agent_name
from cardzoo.envs.play.checks import action_array, illegal_action
from cardzoo.envs.play.drivers import Drivers, Indices, Masks, drivers_for, first_illegal

MAX_GAMES = 10**15


def bytes_for_games(game: Game, count: int, *, observations: int = 2) -> int:
    """Roughly what `count` games take, with so many `observations` of each: by default, two steps' worth."""
    observation = 4 * game.observation.size + len(game.action_names)
    return count * (game.load_engine().dtype.itemsize + 100 + observations * observation)


def checked_num_envs(game: Game, num_envs: Any, *, observations: int = 2) -> int:
    """A user's `num_envs`, if so many games fit in memory."""
    count = whole_number("num_envs", num_envs, 1, MAX_GAMES)
    require_memory(bytes_for_games(game, count, observations=observations), f"num_envs={count:,}")
    return count


class StateBatch:
    """What the batch env, evaluation and the one-seat envs are built on. Nothing deals by itself here.

    `rows` arguments are int64 arrays of distinct, valid indices: they never come from a user.
    """

    def __init__(self, game: Game, options: GameOptions, count: int, seed: int | None) -> None:
        self.game, self.options = game, options
        self.streams = deal_streams(seed, count)
        self.states = game.load_engine().blank_states(options, count)
        self.all = np.arange(count)
        self.players = np.zeros(count, np.int64)
        self.legal = np.zeros(count, np.int64)
        """Bit sets of legal actions, empty where a game is over or not dealt yet."""
        self.payoffs = np.zeros((count, options.seats), np.float32)
        """Of the games that `step` has ended."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.states = self.states.copy().view(self.game.load_engine().dtype)  # for the reason in `Episode`

    @property
    def drivers(self) -> Drivers:
        return drivers_for(self.game)

    def reseed(self, seed: int | None) -> None:
        self.streams = deal_streams(seed, len(self.all))

    def deal(self, rows: Indices) -> None:
        """Begin each row's next episode."""
        self.drivers.deal_rows(self.states, self.streams, self.players, self.legal, rows)

    def set_position(self, rows: Indices, position: object) -> None:
        """Turn rows that have just been dealt into a position that is known to be valid."""
        set_position = self.game.load_engine().set_position
        assert set_position is not None
        for row in rows:
            set_position(first_struct(self.states[row:]), self.options, position)
            self.players[row], self.legal[row] = self.drivers.turn(self.states, row)

    def observe(self, rows: Indices, seats: Indices | None = None) -> tuple[Features, Masks]:
        """Observations [n, F] and masks [n, A], of the seats on turn unless others are given."""
        observations = np.empty((len(rows), self.game.observation.size), np.float32)
        masks = np.empty((len(rows), len(self.game.action_names)), np.int8)
        seats = self.players[rows] if seats is None else seats
        self.drivers.observe_rows(self.states, rows, seats, observations, masks)
        return observations, masks

    def checked(self, rows: Indices, actions: Any) -> Indices:
        """`actions` ready for a kernel, if every one is legal."""
        array = action_array(actions, len(rows))
        legal = self.legal if rows is self.all else self.legal[rows]
        if (index := first_illegal(legal, array)) != NONE:
            who = f"{agent_name(self.players[rows[index]])} in game {rows[index]}"
            raise illegal_action(self.game, np.asarray(actions)[index], legal[index], who)
        return array

    def step(self, rows: Indices, actions: Any) -> None:
        actions = self.checked(rows, actions)
        self.drivers.step_rows(self.states, self.players, self.legal, rows, actions, self.payoffs)

    def observe_whole_tables(self) -> Features:
        """Every whole row as features, hidden cards included."""
        features = np.zeros((len(self.all), self.game.state.size), np.float32)
        self.drivers.observe_whole_tables(self.states, features)
        return features

    def snapshot(self) -> dict[str, NDArray[Any]]:
        """The games in progress and the deals to come, as plain arrays."""
        return {"states": self.states.view(np.uint8).copy(), "streams": self.streams.view(np.int64).copy()}

    def restore(self, snapshot: dict[str, NDArray[Any]]) -> None:
        if snapshot["states"].nbytes != self.states.nbytes or len(snapshot["streams"]) != len(self.all):
            raise CardzooError(f"The saved games are not {len(self.all)} games of {self.game.id}.")
        states = snapshot["states"].view(self.states.dtype)
        if not np.isin(states["player"], range(self.options.seats)).all():
            raise CardzooError(f"The saved games are not games of {self.options.seats} seats.")
        self.states[:] = states
        self.streams[:] = snapshot["streams"].view(np.uint64)
        for row in range(len(self.all)):
            self.players[row], self.legal[row] = self.drivers.turn(self.states, row)
