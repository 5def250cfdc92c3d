"""One game in progress, with every state that it has passed through."""

import hashlib
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from cardzoo.envs.arrays import (
    Features,
    Histories,
    Indices,
    Logs,
    Masks,
    Seat,
    Sights,
    StateArray,
    first_struct,
)
from cardzoo.envs.drivers import drivers_for, history_drivers_for
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.history import KIND, history_rules, new_logs
from cardzoo.envs.kernels.jit import for_arguments_like
from cardzoo.envs.options import GameOptions
from cardzoo.envs.states import StateBatch, whole_tables
from cardzoo.envs.validation import forfeit_payoffs
from cardzoo.envs.view import TableView, agent_name, as_text

_FLOAT, _BYTE = np.dtype(np.float32), np.dtype(np.int8)


class _Recall:
    """What each seat remembers of an episode. It catches up when asked, so steps cost nothing more."""

    def __init__(self, game: Game, seats: int, opening: bytes) -> None:
        self._game, self._engine = game, game.load_engine()
        self._pair = np.zeros(2, self._engine.dtype)
        self._steps = 0
        self._digests = [b""] * seats
        """Of all that is not in a seat's history: earlier deals, and how this one began."""
        self.logs = None if self._engine.history is None else new_logs(game, 1, seats)
        self._begin(opening)

    def catch_up(self, actions: Sequence[int], given: Mapping[int, bytes]) -> None:
        """The arguments are an `Episode`'s."""
        for action in actions[self._steps :]:
            self._steps += 1
            if self.logs is None:
                self._step_without_log(action)
            elif not history_drivers_for(self._game).step_logged(self._pair, self.logs[0], action):
                continue
            self._begin(given.get(self._steps))

    def key(self, seat: Seat) -> bytes:
        if self.logs is None:
            return self._digests[seat]
        history = self.logs[0, seat, :-1]
        return self._digests[seat] + history[: np.count_nonzero(history[:, KIND])].tobytes()

    def _begin(self, state: bytes | None) -> None:
        """Digest the past and the present observations. Without histories, each step ends in this."""
        if state is not None:
            self._pair[:1].view(np.uint8)[:] = np.frombuffer(state, np.uint8)
        features = np.empty(self._game.observation.size, np.float32)
        mask = np.empty(len(self._game.action_names), np.int8)
        for seat in range(len(self._digests)):
            drivers_for(self._game).observe_one(self._pair, 0, seat, 0, features, mask)
            seen = self.key(seat) + features.tobytes()
            self._digests[seat] = hashlib.blake2b(seen, digest_size=16).digest()
        if self.logs is not None:
            history_drivers_for(self._game).begin_logs(self._pair, self.logs, np.arange(1))

    def _step_without_log(self, action: int) -> None:
        state, is_secret = first_struct(self._pair), self._engine.is_secret
        secret = is_secret is not None and is_secret(state, action)
        for seat in range(len(self._digests)):
            self._digests[seat] += b"\xff" if secret and seat != state.player else bytes([action])
        drivers_for(self._game).step_one(self._pair, 0, action)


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
        self._recall: _Recall | None = None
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

    def set_position(self, position: object) -> None:
        """Replace the cards of the deal that has just been dealt, or refuse and change nothing."""
        set_position, states = self.game.load_engine().set_position, self.states.copy()
        if set_position is None:
            raise CardzooError(f"{self.game.name} can't start from a position.")
        set_position(first_struct(states), self.options, position)
        self.lay_out(states.tobytes())

    def restarted(self) -> "Episode":
        """A copy, as it was before the first action."""
        states = np.frombuffer(bytearray(self.opening), self.states.dtype)
        return Episode(self.game, self.options, states, self.shuffle)

    def replay(self) -> Iterator["Episode"]:
        """A copy that goes through the episode again. It is given at the start, and after each action."""
        copy = self.restarted()
        yield copy
        for made, action in enumerate(self.actions, 1):
            copy.step(action)
            if made in self.given:
                copy.lay_out(self.given[made])
            yield copy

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

    def decision(self, with_history: bool) -> Sights:
        """Of the seat on turn, as a batch of one."""
        observation, mask = self.observe(self.player)
        return observation[None], mask[None], self.history(self.player)[None] if with_history else None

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

    def _recalled(self) -> _Recall:
        if self._recall is None:
            self._recall = _Recall(self.game, self.options.seats, self.opening)
        self._recall.catch_up(self.actions, self.given)
        return self._recall


class EpisodeBatch(StateBatch):
    """Far slower than a plain `StateBatch`, since it follows each game in Python."""

    def __init__(
        self, game: Game, options: GameOptions, count: int, seed: int | None, *, history: bool = False
    ) -> None:
        super().__init__(game, options, count, seed, history=history)
        self._episodes: dict[int, Episode] = {}

    def episode(self, row: int) -> Episode:
        return self._episodes[row]

    def deal(self, rows: Indices) -> None:
        shuffles = self.streams[rows].tolist()
        super().deal(rows)
        for row, shuffle in zip(rows.tolist(), shuffles, strict=True):
            self._episodes[row] = Episode(self.game, self.options, self.states[[row]], shuffle)

    def set_position(self, rows: Indices, position: object) -> None:
        super().set_position(rows, position)
        for row in rows.tolist():
            self._episodes[row].lay_out(self.states[row].tobytes())

    def step(self, rows: Indices, actions: Any) -> None:
        super().step(rows, actions)
        for row, action in zip(rows.tolist(), actions, strict=True):
            self._episodes[row].step(int(action))


class Moment(NamedTuple):
    """The table as a deal begins, or after an action. At a deal's end its state is `over`."""

    states: StateArray
    action: int | None
    """None as a deal begins. Otherwise it was taken at the moment before."""
    deal: int
    moves: int
    """The numbers of deals and of actions so far, this one included."""


class Timeline:
    """Follows its own copy of `episode`, from the start. Its callers validate the actions."""

    def __init__(self, episode: Episode) -> None:
        self.game, self.options, self.engine = episode.game, episode.options, episode.game.load_engine()
        replay = episode.replay()
        self.episode = next(replay)
        self.moments = [Moment(self.episode.states.copy(), None, 1, 0)]
        for _ in replay:
            self._note_last_action()
        if episode.forfeited_by is not None:
            self.episode.player = episode.forfeited_by
            self.episode.forfeit()

    def step(self, action: int) -> None:
        self.episode.step(action)
        self._note_last_action()

    def _note_last_action(self) -> None:
        before, _, deal, moves = self.moments[-1]
        action, after = self.episode.actions[-1], self.episode.states.copy()
        ending = self._end_of_deal(before, action, after)
        self.moments.append(Moment(after if ending is None else ending, action, deal, moves + 1))
        if ending is not None:
            self.moments.append(Moment(after, None, deal + 1, moves + 1))

    def _end_of_deal(self, before: StateArray, action: int, after: StateArray) -> StateArray | None:
        """The table as `action` left it, if that ended a deal and the engine has dealt the next."""
        if not self.episode.legal or self.engine.is_last_deal(before):
            return None
        ending = before.copy()
        for name, value in self.engine.single_deal.items():
            ending[name] = value
        if drivers_for(self.game).step_one(ending, 0, action)[1]:
            return None
        for name in (*self.engine.single_deal, *self.engine.carried_over):
            ending[name] = after[name]
        return ending

    def set_position(self, position: object) -> None:
        """Replace the cards of the deal that has just begun."""
        self.episode.set_position(position)
        self.moments[-1] = self.moments[-1]._replace(states=self.episode.states.copy())
