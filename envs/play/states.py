"""`cardzoo.States`: games that a search can copy, step and observe."""

from typing import Any, NamedTuple

import numpy as np

from cardzoo.envs.base.errors import CardzooError, brief
from cardzoo.envs.base.memory import require_memory
from cardzoo.envs.compiled.structs import Features
from cardzoo.envs.core.history import Histories
from cardzoo.envs.play.checks import action_array, as_array
from cardzoo.envs.play.drivers import Flags, Indices, Masks, Rewards
from cardzoo.envs.play.state_batch import StateBatch, bytes_for_games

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
