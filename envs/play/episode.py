"""One game in progress, with the way that it came about."""

from collections.abc import Hashable
from functools import cache
from typing import Any

import numpy as np

from cardzoo.envs.compiled.kernel import for_arguments_like
from cardzoo.envs.compiled.structs import Features, Seat, first_struct
from cardzoo.envs.core.engine import StateArray
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.history import Histories
from cardzoo.envs.core.options import GameOptions
from cardzoo.envs.core.view import TableView, agent_name, as_text
from cardzoo.envs.play.checks import forfeit_payoffs
from cardzoo.envs.play.drivers import Masks, drivers_for
from cardzoo.envs.play.history import Logs, history_rules
from cardzoo.envs.play.recall import Recall
from cardzoo.envs.play.state_batch import StateBatch, whole_tables

_FLOAT, _BYTE = np.dtype(np.float32), np.dtype(np.int8)


class _Kernels:
    """A game's drivers, for one state. Calling them costs more than running them, so they check no types."""

    def __init__(self, game: Game) -> None:
        drivers, states = drivers_for(game), np.zeros(1, game.load_engine().dtype)
        features, mask = np.empty(1, _FLOAT), np.empty(1, _BYTE)
        self.feature_count, self.action_count = game.observation.size, len(game.action_names)
        self.turn = for_arguments_like(drivers.turn, states, 0)
        self.step = for_arguments_like(drivers.step_one, states, 0, 0)
        self.observe = for_arguments_like(drivers.observe_one, states, 0, 0, 0, features, mask)
        self.pay = for_arguments_like(drivers.pay, states, 0, features)


_kernels_for = cache(_Kernels)


class Episode:
    """Takes over `states`, an array of one state. Its callers validate the actions."""

    def __init__(
        self, game: Game, options: GameOptions, states: StateArray, shuffle: int | None = None
    ) -> None:
        self.game, self.options, self.states = game, options, states
        self.shuffle = shuffle
        """The value of the stream that it was dealt from."""
        self.given = {0: states.tobytes()}
        """The states that no step made, by the number of actions before them: the first, and positions."""
        self.actions: list[int] = []
        self.forfeited_by: Seat | None = None
        self._kernels = _kernels_for(game)
        self._recall: Recall | None = None
        self.player, self.legal = self._kernels.turn(states, 0)

    @classmethod
    def dealt(cls, game: Game, options: GameOptions, shuffle: int) -> "Episode":
        states = game.load_engine().blank_states(options)
        drivers_for(game).deal_one(states, np.array([shuffle], np.uint64), 0)
        return cls(game, options, states, shuffle)

    @property
    def opening(self) -> bytes:
        return self.given[0]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_kernels", "_recall")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _kernels=_kernels_for(state["game"]), _recall=None)
        # The engine's own dtype object: Numba is slow to recognise an equal one, and never forgets it.
        self.states = self.states.copy().view(self.game.load_engine().dtype)

    def step(self, action: int) -> None:
        self.actions.append(action)
        self.player, self.legal = self._kernels.step(self.states, 0, action)

    def lay_out(self, state: bytes) -> None:
        """Go on from `state`, in place of the deal that has just been dealt."""
        self.states.view(np.uint8)[:] = np.frombuffer(state, np.uint8)
        self.given[len(self.actions)], self._recall = state, None
        self.player, self.legal = self._kernels.turn(self.states, 0)

    def restarted(self) -> "Episode":
        """A copy, as it was before the first action."""
        states = np.frombuffer(bytearray(self.opening), self.states.dtype)
        return Episode(self.game, self.options, states, self.shuffle)

    def forfeit(self) -> None:
        self.forfeited_by, self.legal = self.player, 0
        first_struct(self.states).over = True

    def payoffs(self) -> list[float]:
        if self.forfeited_by is not None:
            return forfeit_payoffs(self.options.worst_loss(), self.options.seats, self.forfeited_by)
        rewards = np.empty(self.options.seats, _FLOAT)
        self._kernels.pay(self.states, 0, rewards)
        payoffs: list[float] = rewards.tolist()
        return payoffs

    def observe(self, seat: Seat) -> tuple[Features, Masks]:
        kernels, legal = self._kernels, self.legal if seat == self.player else 0
        features, mask = np.empty(kernels.feature_count, _FLOAT), np.empty(kernels.action_count, _BYTE)
        kernels.observe(self.states, 0, seat, legal, features, mask)
        return features, mask

    def observe_table(self, view: str = "seat_0") -> Features:
        return whole_tables(self.game, self.states, view).reshape(-1)

    def history(self, seat: Seat) -> Histories:
        """[T, 3]: what `seat` has seen of the current deal."""
        return self._logs()[0, seat, :-1].copy()

    def as_batch(self, *, history: bool) -> StateBatch:
        """A copy of the game as it stands."""
        games = StateBatch(self.game, self.options, 1, 0)
        games.begin_from(self.states.take([0]))
        games.logs = self._logs().copy() if history else None
        if not self.legal:
            games.payoffs[0] = self.payoffs()
        return games

    def view(self, seat: Seat | None) -> TableView:
        return self.game.load_engine().view(first_struct(self.states), seat)

    def text(self, seat: Seat | None) -> str:
        if self.legal:
            status = f"{agent_name(self.player)} to move"
        else:
            status = "over, paying " + " ".join(f"{payoff + 0:+g}" for payoff in self.payoffs())
        viewer = "all cards open" if seat is None else f"as {agent_name(seat)} sees it"
        return as_text(self.view(seat), f"{self.game.id}, {viewer}: {status}")

    def information_state(self, seat: Seat) -> Hashable:
        """The seat, a digest of how the deal began and of earlier deals, and its history as bytes."""
        return seat, self._recalled().key(seat), self.forfeited_by is not None

    def _logs(self) -> Logs:
        history_rules(self.game)
        logs = self._recalled().logs
        assert logs is not None
        return logs

    def _recalled(self) -> Recall:
        if self._recall is None:
            self._recall = Recall(self.game, self.options.seats, self.opening)
        self._recall.catch_up(self.actions, self.given)
        return self._recall
