"""Many games of one kind: the batch that everything runs on, and `cardzoo.States`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.drivers import (
    Drivers,
    Flags,
    Indices,
    Masks,
    Rewards,
    checked_histories,
    drivers_for,
    first_illegal,
    history_drivers_for,
    history_shape,
    new_logs,
)
from cardzoo.envs.engine import StateArray
from cardzoo.envs.errors import CardzooError, brief, one_of, whole_number
from cardzoo.envs.game import Game
from cardzoo.envs.history import Histories
from cardzoo.envs.kernels.structs import NONE, Features, first_struct
from cardzoo.envs.memory import require_memory
from cardzoo.envs.options import GameOptions
from cardzoo.envs.validation import action_array, as_array, deal_streams, illegal_action
from cardzoo.envs.view import agent_name

MAX_GAMES = 10**15


def bytes_for_games(game: Game, count: int, *, observations: int = 2) -> int:
    """Roughly what `count` games take, with so many `observations` of each: by default, two steps' worth."""
    observation = 4 * game.observation.size + len(game.action_names)
    engine = game.load_engine()
    logs = 0 if engine.history is None else 12 * engine.history.max_events
    return count * (engine.dtype.itemsize + 100 + logs + observations * observation)


def checked_num_envs(game: Game, num_envs: Any, *, observations: int = 2) -> int:
    """A user's `num_envs`, if so many games fit in memory."""
    count = whole_number("num_envs", num_envs, 1, MAX_GAMES)
    require_memory(bytes_for_games(game, count, observations=observations), f"num_envs={count:,}")
    return count


class StateBatch:
    """What the batch env, evaluation and the one-seat envs are built on. Nothing deals by itself here.

    `rows` arguments are int64 arrays of distinct, valid indices: they never come from a user.
    """

    def __init__(
        self, game: Game, options: GameOptions, count: int, seed: int | None, *, history: bool = False
    ) -> None:
        self.game, self.options = game, options
        self.streams = deal_streams(seed, count)
        self.states = game.load_engine().blank_states(options, count)
        self.all = np.arange(count)
        self.players = np.zeros(count, np.int64)
        self.legal = np.zeros(count, np.int64)
        """Bit sets of legal actions, empty where a game is over or not dealt yet."""
        self.payoffs = np.zeros((count, options.seats), np.float32)
        """Of the games that `step` has ended."""
        self.logs = new_logs(game, count, options.seats) if history else None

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
        self._begin_logs(rows)

    def begin_from(self, states: StateArray) -> None:
        """Take over unfinished states, one for each row, as the starts of their deals."""
        self.states = states
        self.update_turns()
        self._begin_logs(self.all)

    def update_turns(self) -> None:
        """After `states` have been written from outside."""
        self.drivers.update_turns(self.states, self.players, self.legal)

    def take(self, rows: Indices) -> "StateBatch":
        """A copy of those games. Here `rows` may repeat."""
        taken = object.__new__(StateBatch)
        taken.game, taken.options, taken.all, taken.logs = self.game, self.options, np.arange(len(rows)), None
        for name in self._arrays():
            setattr(taken, name, getattr(self, name).take(rows, axis=0))
        return taken

    def put(self, rows: Indices, games: "StateBatch") -> None:
        for name in self._arrays():
            _as_bytes(getattr(self, name))[rows] = _as_bytes(getattr(games, name))

    def _arrays(self) -> tuple[str, ...]:
        return ("streams", "states", "players", "legal", "payoffs", *(() if self.logs is None else ("logs",)))

    def _begin_logs(self, rows: Indices) -> None:
        if self.logs is not None:
            history_drivers_for(self.game).begin_logs(self.states, self.logs, rows)

    def set_position(self, rows: Indices, position: object) -> None:
        """Turn rows that have just been dealt into a position that is known to be valid."""
        set_position = self.game.load_engine().set_position
        assert set_position is not None
        for row in rows:
            set_position(first_struct(self.states[row:]), self.options, position)
            self.players[row], self.legal[row] = self.drivers.turn(self.states, row)
        self._begin_logs(rows)

    def observe(self, rows: Indices, seats: Indices | None = None) -> tuple[Features, Masks]:
        """Observations [n, F] and masks [n, A], of the seats on turn unless others are given."""
        observations = np.empty((len(rows), self.game.observation.size), np.float32)
        masks = np.empty((len(rows), len(self.game.action_names)), np.int8)
        seats = self.players[rows] if seats is None else seats
        self.drivers.observe_rows(self.states, rows, seats, observations, masks)
        return observations, masks

    def history(self, rows: Indices, seats: Indices | None = None) -> Histories:
        """[n, T, 3], likewise."""
        if self.logs is None:
            raise CardzooError(
                "These games keep no histories. Make the env with history=True, or sample with a history."
            )
        shape = history_shape(self.game)
        histories = np.empty((len(rows), 3 * shape[0]), np.int8)
        logs = self.logs.reshape(*self.logs.shape[:2], 3 * self.logs.shape[2])
        seats = self.players[rows] if seats is None else seats
        history_drivers_for(self.game).copy_histories(logs, rows, seats, histories)
        return histories.reshape(len(rows), *shape)

    def decision(self, rows: Indices, with_history: bool) -> tuple[Features, Masks, Histories | None]:
        """What an agent's `choose` takes."""
        return *self.observe(rows), self.history(rows) if with_history else None

    def checked(self, rows: Indices, actions: Any) -> Indices:
        """`actions` ready for a kernel, if every one is legal."""
        array = action_array(actions, len(rows))
        legal = self.legal if rows is self.all else self.legal[rows]
        if (index := first_illegal(legal, array)) != NONE:
            who = f"{agent_name(self.players[rows[index]])} in game {rows[index]}"
            raise illegal_action(self.game, np.asarray(actions)[index], legal[index], who)
        return array

    def step(self, rows: Indices, actions: Any) -> None:
        actions, before = self.checked(rows, actions), self.states_to_log(rows)
        self.drivers.step_rows(self.states, self.players, self.legal, rows, actions, self.payoffs)
        if before is not None:
            self.log_steps(rows, before, actions, np.zeros(len(rows), np.bool_))

    def states_to_log(self, rows: Indices) -> StateArray | None:
        """A copy to make before a step, if histories are kept."""
        return None if self.logs is None else self.states.take(rows)

    def log_steps(self, rows: Indices, before: StateArray, actions: Indices, dealt_anew: Flags) -> None:
        assert self.logs is not None
        history_drivers_for(self.game).log_steps(before, actions, dealt_anew, self.states, self.logs, rows)

    def observe_whole_tables(self, view: str) -> Features:
        return whole_tables(self.game, self.states, view)

    def snapshot(self) -> dict[str, NDArray[Any]]:
        """The games in progress and the deals to come, as plain arrays."""
        arrays: dict[str, NDArray[Any]] = {
            "states": self.states.view(np.uint8).copy(),
            "streams": self.streams.view(np.int64).copy(),
        }
        if self.logs is not None:
            arrays["logs"] = self.logs.copy()
        return arrays

    def restore(self, snapshot: dict[str, NDArray[Any]]) -> None:
        if snapshot["states"].nbytes != self.states.nbytes or len(snapshot["streams"]) != len(self.all):
            raise CardzooError(f"The saved games are not {len(self.all)} games of {self.game.id}.")
        states = snapshot["states"].view(self.states.dtype)
        if not np.isin(states["player"], range(self.options.seats)).all():
            raise CardzooError(f"The saved games are not games of {self.options.seats} seats.")
        if self.logs is not None:
            if np.shape(snapshot.get("logs", ())) != self.logs.shape:
                raise CardzooError(
                    "The saved games lack the histories that the network or an opponent needs."
                )
            checked_histories(
                self.game,
                snapshot["logs"][:, :, :-1].reshape(-1, *history_shape(self.game)),
                self.options.seats,
            )
            self.logs[:] = snapshot["logs"]
        self.states[:] = states
        self.streams[:] = snapshot["streams"].view(np.uint64)
        self.update_turns()


def _as_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    """A row of them for each entry. NumPy would copy structs a field at a time."""
    return array.reshape(len(array), -1).view(np.uint8)


def whole_tables(game: Game, states: StateArray, view: str) -> Features:
    """[N, S]: hidden cards included, with seats counted from `seat_0` or from the `mover`."""
    view = one_of("view", view, ("seat_0", "mover"))
    if view == "mover" and not game.load_engine().table_takes_seat:
        raise CardzooError(f"For the mover's view, observe_table of {game.id} must take (state, seat, out).")
    seats = states["player"].astype(np.int64) * (view == "mover")
    features = np.zeros((len(states), game.state.size), np.float32)
    drivers_for(game).observe_whole_tables(states, seats, features)
    return features


WAIT = 0
"""The one action that the mask offers when a game is over. It does nothing."""


def wait_only(masks: Masks, rows: Any = ...) -> None:
    """Many libraries turn an empty mask into NaN, so a finished game offers WAIT."""
    masks[rows] = np.arange(masks.shape[-1]) == WAIT


class BatchStep(NamedTuple):
    """N games, each as its seat on turn sees it."""

    observation: Features
    """[N, F] float32."""
    action_mask: Masks
    """[N, A] int8, never all zeros."""
    player: Indices
    """[N] int64: the seat on turn."""
    rewards: Rewards
    """[N, P] float32: where done, each seat's payoff in the finished game; otherwise zeros."""
    done: Flags
    """[N] bool: the game has ended. In a batch env, all but `rewards` are then from a new deal."""


class States:
    """N whole games. Get them from an env's `states()`, or from `cardzoo.sample_states`.

    A copy of a real game knows its hidden cards and the deals to come, so a search on it cheats.
    Sampled states know only what the observer does.
    """

    def __init__(self, games: StateBatch) -> None:
        self._games = games

    def __len__(self) -> int:
        return len(self._games.all)

    def __repr__(self) -> str:
        return f"<{len(self):,} states of {self._games.game.id}>"

    def __getitem__(self, rows: Any) -> "States":
        """Copies, by a number, a slice, a boolean mask [N] or an array of row numbers, which may repeat."""
        return States(self._games.take(self._row_numbers(rows)))

    def __copy__(self) -> "States":
        return self[:]

    def observe(self) -> BatchStep:
        """Each game as its seat on turn sees it. A finished one offers only action 0, which does nothing."""
        games = self._games
        observations, masks = games.observe(games.all)
        done = games.legal == 0
        wait_only(masks, done)
        return BatchStep(observations, masks, games.players.copy(), games.payoffs.copy(), done)

    def step(self, actions: Any) -> BatchStep:
        """Take one action [N] in each game, in place. If any is illegal, no game changes.

        Nothing is dealt again: a finished game stays done, keeps its rewards and ignores its action.
        """
        playing = np.flatnonzero(self._games.legal)
        self._games.step(playing, action_array(actions, len(self))[playing])
        return self.observe()

    def history(self) -> Histories:
        """[N, T, 3] int8: what each game's seat on turn has seen of its deal."""
        return self._games.history(self._games.all)

    def state(self, view: str = "seat_0") -> Features:
        """[N, S] float32: each whole table, with seats counted from `seat_0` or from the `mover`."""
        return self._games.observe_whole_tables(view)

    def _row_numbers(self, rows: Any) -> Indices:
        every = self._games.all
        if isinstance(rows, slice):
            try:
                return every[rows].copy()
            except (TypeError, ValueError) as error:
                raise CardzooError(f"Bad slice of rows: {error}.") from None
        array = np.atleast_1d(as_array("rows", rows))
        if array.dtype == bool and array.shape == every.shape:
            return np.flatnonzero(array)
        if isinstance(rows, tuple) or array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
            raise CardzooError(
                f"Rows are a number, a slice, a list of numbers or {len(self)} booleans, not {brief(rows)}."
            )
        require_memory(bytes_for_games(self._games.game, len(array)), f"{len(array):,} states")
        if array.size and not -len(self) <= array.min() <= array.max() < len(self):
            outside = array.max() if array.max() >= len(self) else array.min()
            raise NoSuchRowError(f"There is no row {outside} among {len(self):,} states.")
        return np.ascontiguousarray(array, np.int64)


class NoSuchRowError(CardzooError, IndexError):
    """As an IndexError, it also ends a loop over states."""
