"""Many games of one kind: the batch that everything runs on, and `cardzoo.States`."""

from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.arrays import (
    NONE,
    Array,
    Features,
    Flags,
    Histories,
    Indices,
    Masks,
    Rewards,
    Sights,
    StateArray,
    first_struct,
)
from cardzoo.envs.drivers import Drivers, drivers_for, first_illegal, history_drivers_for
from cardzoo.envs.errors import CardzooError, brief, one_of, whole_number
from cardzoo.envs.game import Game
from cardzoo.envs.history import checked_histories, history_shape, new_logs
from cardzoo.envs.kernels.cpu import CPU, THREADS_IN_ROW, Device
from cardzoo.envs.kernels.threads import run_split
from cardzoo.envs.options import GameOptions
from cardzoo.envs.validation import action_array, as_array, deal_streams, illegal_action
from cardzoo.envs.view import agent_name

MAX_GAMES = 2**22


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


class StateBatch:
    """What the batch env, evaluation and the one-seat envs are built on. Nothing deals by itself here.

    `rows` arguments are int64 arrays of distinct, valid indices: they never come from a user.
    On a GPU, games can be dealt, advanced and observed. For all else, take them `on` the CPU.
    """

    device: Device = CPU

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
        if self.device is CPU:  # for the reason in `Episode`
            self.states = self.states.copy().view(self.game.load_engine().dtype)

    def on(self, device: Device) -> "StateBatch":
        """These games, or a copy of them if they are on another device."""
        if device is self.device:
            return self
        moved = object.__new__(StateBatch)
        moved.game, moved.options, moved.device, moved.logs = self.game, self.options, device, None
        for name in ("all", *self._arrays()):
            setattr(moved, name, device.array(self.device.host(getattr(self, name))))
        return moved

    @property
    def drivers(self) -> Drivers:
        return drivers_for(self.game)

    def reseed(self, seed: int | None) -> None:
        self.streams[:] = self.device.array(deal_streams(seed, len(self.all)))

    def deal(self, rows: Indices) -> None:
        """Begin each row's next episode."""
        arrays = self.states, self.streams, self.players, self.legal
        self.device.launch(self.drivers.deal_rows, len(rows), *arrays, rows)
        self._begin_logs(rows)

    def begin_from(self, states: StateArray) -> None:
        """Take over unfinished states, one for each row, as the starts of their deals."""
        self.states = states
        self.update_turns()
        self._begin_logs(self.all)

    def update_turns(self) -> None:
        """After `states` have been written from outside."""
        self.device.launch(self.drivers.update_turns, len(self.all), self.states, self.players, self.legal)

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
            self.device.launch(
                history_drivers_for(self.game).begin_logs, len(rows), self.states, self.logs, rows
            )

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
        seats = self._players_at(rows) if seats is None else seats
        self.drivers.observe_rows(self.states, rows, seats, observations, masks)
        return observations, masks

    def history(self, rows: Indices, seats: Indices | None = None) -> Histories:
        """[n, T, 3], likewise."""
        if self.logs is None:
            raise CardzooError(
                "These games keep no histories. Make the env with history=True, or sample with a history."
            )
        shape = history_shape(self.game)
        histories = self.device.empty((len(rows), 3 * shape[0]), np.int8, by_cell=True)
        logs = self.logs.reshape(*self.logs.shape[:2], 3 * self.logs.shape[2])
        seats = self._players_at(rows) if seats is None else seats
        copy = history_drivers_for(self.game).copy_histories
        self.device.launch(copy, THREADS_IN_ROW * len(rows), logs, rows, seats, histories)
        return cast(Histories, histories.reshape(len(rows), *shape))

    def _players_at(self, rows: Indices) -> Indices:
        return self.players if rows is self.all else self.players[rows]

    def decision(self, rows: Indices, with_history: bool) -> Sights:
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
        """A game that ends is paid, and left without legal actions."""
        actions, before = self.checked(rows, actions), None if self.logs is None else self.states.take(rows)
        self.drivers.step_rows(self.states, self.players, self.legal, rows, actions, self.payoffs)
        if before is not None and self.logs is not None:
            history_drivers_for(self.game).log_steps(before, actions, self.states, self.logs, rows)

    def empty_step(self) -> BatchStep:
        count, empty = len(self.all), np.empty if self.device is CPU else self.device.empty
        return BatchStep(
            empty((count, self.game.observation.size), np.float32),
            empty((count, len(self.game.action_names)), np.int8),
            empty((count,), np.int64),
            empty((count, self.options.seats), np.float32),
            empty((count,), np.bool_),
        )

    def observe_into(self, out: BatchStep) -> BatchStep:
        """All the games as they stand, with no rewards."""
        arguments = self.states, self.all, self.players, out.observation, out.action_mask
        self.device.launch(self.drivers.observe_rows, len(self.all), *arguments)
        out.player[:], out.rewards[:], out.done[:] = self.players, 0, False
        return out

    def advance(
        self, actions: Indices, out: BatchStep, threads: int = 1, halted: Flags | None = None
    ) -> None:
        """Take a legal action in each game, deal again where it ends, and observe into `out`.

        A game whose action is NONE stays as it is, and so do its rows of `out`.
        """
        count = len(self.all)
        games = self.states, self.streams, self.players, self.legal
        arguments = (*games, actions, *out, self.logs, halted)
        if self.device is CPU:
            run_split(self.drivers.advance, arguments, count, threads)
        else:
            self.device.launch(self.drivers.advance, count, 0, count, *arguments)

    def observe_whole_tables(self, view: str) -> Features:
        return whole_tables(self.game, self.states, view, self.players, self.device)

    def snapshot(self) -> dict[str, Array]:
        """The games in progress and the deals to come, as plain arrays."""
        arrays: dict[str, Array] = {
            "states": self.states.view(np.uint8).copy(),
            "streams": self.streams.view(np.int64).copy(),
        }
        if self.logs is not None:
            arrays["logs"] = self.logs.copy()
        return arrays

    def restore(self, snapshot: dict[str, Array]) -> None:
        if snapshot["states"].nbytes != self.states.nbytes or len(snapshot["streams"]) != len(self.all):
            raise CardzooError(f"The saved games are not {len(self.all)} games of {self.game.id}.")
        states = snapshot["states"].view(self.game.load_engine().dtype)
        if not np.isin(states["player"], range(self.options.seats)).all():
            raise CardzooError(f"The saved games are not games of {self.options.seats} seats.")
        if self.logs is not None:
            if np.shape(snapshot.get("logs", ())) != self.logs.shape:
                raise CardzooError(
                    "The saved games lack the histories that the network or an opponent needs."
                )
            histories = snapshot["logs"][:, :, :-1].reshape(-1, *history_shape(self.game))
            checked_histories(self.game, histories, self.options.seats)
            self.logs[:] = self.device.array(snapshot["logs"])
        self.states[:] = self.device.array(states)
        self.streams[:] = self.device.array(snapshot["streams"].view(np.uint64))
        self.update_turns()


def _as_bytes(array: Array) -> NDArray[np.uint8]:
    """A row of them for each entry. NumPy would copy structs a field at a time."""
    return array.reshape(len(array), -1).view(np.uint8)


def whole_tables(
    game: Game, states: StateArray, view: str, players: Indices | None = None, device: Device = CPU
) -> Features:
    """[N, S]: hidden cards included, with seats counted from `seat_0` or from the `mover`."""
    view = one_of("view", view, ("seat_0", "mover"))
    if view == "mover" and not game.load_engine().table_takes_seat:
        raise CardzooError(f"For the mover's view, observe_table of {game.id} must take (state, seat, out).")
    seats = (states["player"].astype(np.int64) if players is None else players) * (view == "mover")
    features: Features = device.empty((len(states), game.state.size), np.float32)
    features[:] = 0
    device.launch(drivers_for(game).observe_whole_tables, len(states), states, seats, features)
    return features


WAIT = 0
"""The one action that the mask offers when a game is over. It does nothing."""


def wait_only(masks: Masks, rows: Any = ...) -> None:
    """Many libraries turn an empty mask into NaN, so a finished game offers WAIT."""
    masks[rows] = np.arange(masks.shape[-1]) == WAIT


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
        whole_number("The number of rows", len(array), 0, MAX_GAMES)
        if array.size and not -len(self) <= array.min() <= array.max() < len(self):
            outside = array.max() if array.max() >= len(self) else array.min()
            raise NoSuchRowError(f"There is no row {outside} among {len(self):,} states.")
        return np.ascontiguousarray(array, np.int64)


class NoSuchRowError(CardzooError, IndexError):
    """As an IndexError, it also ends a loop over states."""
