"""Many games of one kind, any of which can be dealt, observed or stepped on their own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.actions import action_array, illegal_action
from cardzoo.envs.compiled.records import NONE, Features, first_record
from cardzoo.envs.drivers import Drivers, Indices, Masks, drivers_for, first_illegal
from cardzoo.envs.errors import CardzooError, whole_number
from cardzoo.envs.game import Game, GameOptions
from cardzoo.envs.memory import require_memory
from cardzoo.envs.seeding import deal_streams
from cardzoo.envs.view import agent_name

MAX_TABLES = 10**15


def bytes_for_tables(game: Game, count: int, *, observations: int = 2) -> int:
    """Roughly what `count` games take, with so many `observations` of each: by default, two steps' worth."""
    observation = 4 * game.observation.size + len(game.action_names)
    return count * (game.load_engine().dtype.itemsize + 100 + observations * observation)


def checked_num_envs(game: Game, num_envs: Any, *, observations: int = 2) -> int:
    """A user's `num_envs`, if so many games fit in memory."""
    count = whole_number("num_envs", num_envs, 1, MAX_TABLES)
    require_memory(bytes_for_tables(game, count, observations=observations), f"num_envs={count:,}")
    return count


class Tables:
    """What the batch env, evaluation and the one-seat envs are built on. Nothing deals by itself here.

    `tables` arguments are int64 arrays of distinct, valid indices: they never come from a user.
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

    def deal(self, tables: Indices) -> None:
        """Begin each table's next episode."""
        self.drivers.deal_tables(self.states, self.streams, self.players, self.legal, tables)

    def set_position(self, tables: Indices, position: object) -> None:
        """Turn tables that have just been dealt into a position that is known to be valid."""
        set_position = self.game.load_engine().set_position
        assert set_position is not None
        for table in tables:
            set_position(first_record(self.states[table:]), self.options, position)
            self.players[table], self.legal[table] = self.drivers.turn(self.states, table)

    def observe(self, tables: Indices, seats: Indices | None = None) -> tuple[Features, Masks]:
        """Observations [n, F] and masks [n, A], of the seats on turn unless others are given."""
        observations = np.empty((len(tables), self.game.observation.size), np.float32)
        masks = np.empty((len(tables), len(self.game.action_names)), np.int8)
        seats = self.players[tables] if seats is None else seats
        self.drivers.observe_tables(self.states, tables, seats, observations, masks)
        return observations, masks

    def checked(self, tables: Indices, actions: Any) -> Indices:
        """`actions` ready for a kernel, if every one is legal."""
        array = action_array(actions, len(tables))
        legal = self.legal if tables is self.all else self.legal[tables]
        if (row := first_illegal(legal, array)) != NONE:
            who = f"{agent_name(self.players[tables[row]])} in game {tables[row]}"
            raise illegal_action(self.game, np.asarray(actions)[row], legal[row], who)
        return array

    def step(self, tables: Indices, actions: Any) -> None:
        actions = self.checked(tables, actions)
        self.drivers.step_tables(self.states, self.players, self.legal, tables, actions, self.payoffs)

    def describe(self) -> Features:
        """Every whole table as features, hidden cards included."""
        features = np.zeros((len(self.all), self.game.state.size), np.float32)
        self.drivers.describe_tables(self.states, features)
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
        for table in range(len(self.all)):
            self.players[table], self.legal[table] = self.drivers.turn(self.states, table)
