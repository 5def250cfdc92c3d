"""A game in progress that is not trusted yet, and what must hold at each of its steps."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cardzoo.envs.arrays import NONE, Array, Features, Flags, Masks, Rewards, Seat, StateArray, first_struct
from cardzoo.envs.cards import members
from cardzoo.envs.drivers import drivers_for
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game, Layout
from cardzoo.envs.options import GameOptions
from cardzoo.envs.validation import deal_streams
from cardzoo.envs.view import Pile, TableView, agent_name

# Kernels check no bounds, so each array that they write to lies between two marked margins.
_MARK = np.full(1024, -7.25, np.float32).tobytes()
_LONGEST_SCRIPT = 500
MAX_STEPS = 10_000
_BIASED_STEPS = 1000
Sight = tuple[Features, Masks]
"""A seat's observation and mask."""


class GameCheckError(CardzooError):
    """A game has failed `check_game`. The message names the fault, and how to get to it."""

    def __init__(self, message: str, check: str = "") -> None:
        super().__init__(message)
        self.check = check
        """invariants, bounds, seeding, copying, leaks, sampling, symmetry, history or deals."""


class _GuardedArray:
    """An array of zeros that notices writes just before or after it."""

    def __init__(self, size: int, dtype: Any) -> None:
        self._memory = bytearray(_MARK + bytes(size * np.dtype(dtype).itemsize) + _MARK)
        self.array: Array = np.frombuffer(self._memory, dtype, size, offset=len(_MARK))

    def intact(self) -> bool:
        return self._memory.startswith(_MARK) and self._memory.endswith(_MARK)


@dataclass(frozen=True)
class Origin:
    """How a state came about."""

    seed: int
    actions: tuple[int, ...] = ()
    then: tuple[str, ...] = ()
    """What was done to it after those actions, as lines of a script."""


class CheckedState:
    """One state, whose every kernel call is watched."""

    def __init__(self, game: Game, options: GameOptions, origin: Origin, states: StateArray) -> None:
        self.game, self.options, self.origin, self.seats = game, options, origin, options.seats
        self.engine, self.drivers = game.load_engine(), drivers_for(game)
        self._guarded = _GuardedArray(1, self.engine.dtype)
        self.states: StateArray = self._guarded.array
        self.states.view(np.uint8)[:] = states.view(np.uint8)

    def copy(self, *then: str, states: StateArray | None = None) -> "CheckedState":
        """`then` is what will be done to the copy, as lines of a script."""
        origin = replace(self.origin, then=self.origin.then + then)
        return CheckedState(self.game, self.options, origin, self.states if states is None else states)

    def blank(self, *then: str) -> "CheckedState":
        return self.copy(*then, states=self.engine.blank_states(self.options))

    def dealt(self, seed: int) -> "CheckedState":
        """A copy with a new episode dealt into it."""
        checked = CheckedState(self.game, self.options, Origin(seed), self.states)
        checked.drivers.deal_one(checked.states, deal_streams(seed, 1), 0)
        checked._require_intact("deal")
        return checked

    def sampled(self, observation: Features, seed: int, source: str = "observation") -> "CheckedState | None":
        """A world from `sample`, or None if it finds none. `source` is `observation` in a script."""
        world = self.blank(
            "observation = env.last()[0]['observation']",
            f"env = cardzoo.sample_env(GAME, {source}, seed={seed}, options=options)",
        )
        seat = self.drivers.sample_one(world.states, deal_streams(seed, 1), observation.copy())
        world._require_intact("sample")
        if seat == NONE:
            return None
        if not 0 <= seat < self.seats or seat != world.player or world.over:
            raise world.fault(
                "sampling",
                f"sample returned seat {seat}, with player {world.player} and over {world.over}. "
                "It must return the seat that it has put on turn",
            )
        return world

    @property
    def player(self) -> Seat:
        return int(self.states["player"][0])

    @property
    def over(self) -> bool:
        return bool(self.states["over"][0])

    def legal(self) -> int:
        return int(self._reading("legal_actions", lambda: self.drivers.turn(self.states, 0))[1])

    def step(self, action: int) -> None:
        if self.origin.then:
            self.origin = replace(self.origin, then=(*self.origin.then, f"env.step({action})"))
        else:
            self.origin = Origin(self.origin.seed, (*self.origin.actions, action))
        self.drivers.step_one(self.states, 0, action)
        self._require_intact("step")

    def payoffs(self) -> Rewards:
        rewards = np.empty(self.seats, np.float32)
        self._reading("payoff", lambda: self.drivers.pay(self.states, 0, rewards))
        return rewards

    def observe(self, seat: Seat) -> Sight:
        mask = np.empty(len(self.game.action_names), np.int8)
        legal = self.legal() if seat == self.player else 0

        def write(out: Features) -> None:
            (promised := out[: self.engine.always_written]).fill(np.nan)
            self.drivers.observe_one(self.states, 0, seat, legal, out, mask)
            if np.isnan(promised).any():
                raise self.fault("invariants", "observe leaves out a feature that is `always_written`")

        return self._features("observe", self.game.observation, write), mask

    def observe_table(self, seat: Seat = 0) -> Features:
        return self._features(
            "observe_table",
            self.game.state,
            lambda out: self.drivers.observe_whole_tables(self.states, np.array([seat]), out[None]),
        )

    def view(self, seat: Seat | None) -> TableView:
        view: TableView = self._reading("view", lambda: self.engine.view(first_struct(self.states), seat))
        if len(view.seats) != self.seats or not all("hand" in area.piles for area in view.seats):
            raise self.fault("invariants", f"a view needs {self.seats} seats, each with a pile called 'hand'")
        return view

    def piles(self, seat: Seat | None, shift: int = 0) -> dict[str, Pile]:
        """Those of a view, by names such as "player_1's hand". `shift` is added to the seats' numbers."""
        view = self.view(seat)
        areas = {"the table": view.middle}
        areas |= {agent_name((each + shift) % self.seats): area for each, area in enumerate(view.seats)}
        return {f"{who}'s {name}": pile for who, area in areas.items() for name, pile in area.piles.items()}

    def fault(self, check: str, cause: str) -> GameCheckError:
        origin = self.origin
        script = [
            f"options = {self.options.non_default_options()}",
            "env = cardzoo.make(GAME, options=options)",
            f"env.reset(seed={origin.seed})",
        ]
        if len(origin.actions) > _LONGEST_SCRIPT:
            script.append(f"# {len(origin.actions):,} actions, beginning with {list(origin.actions[:20])}")
        elif origin.actions:
            script.append(f"for action in {list(origin.actions)}: env.step(action)")
        lines = "".join(f"\n    {line}" for line in (*script, *origin.then))
        return GameCheckError(f"{self.game.id} fails on {check}: {cause}.\nTo get there:{lines}", check)

    def _require_intact(self, function: str) -> None:
        if not self._guarded.intact():
            raise self.fault("bounds", f"{function} writes outside the state, past the end of an array field")

    def _reading(self, function: str, call: Callable[[], Any]) -> Any:
        before = self.states.tobytes()
        result = call()
        self._require_intact(function)
        if self.states.tobytes() != before:
            raise self.fault("invariants", f"{function} changes the state, which it may only read")
        return result

    def _features(self, function: str, layout: Layout, write: Callable[[Features], None]) -> Features:
        out = _GuardedArray(layout.size, np.float32)
        self._reading(function, lambda: write(out.array))
        if not out.intact():
            raise self.fault("bounds", f"{function} writes outside the {layout.size} features of its layout")
        return out.array


def groups_where(layout: Layout, flags: Flags) -> str:
    """The names of the groups that have a flagged feature."""
    return ", ".join(repr(name) for name, span in layout.slices.items() if flags[span].any())


def sight_difference(game: Game, one: Sight, other: Sight) -> str | None:
    """Where two observations differ, or else their masks, in words."""
    if (flags := one[0] != other[0]).any():
        return f"the observation's {groups_where(game.observation, flags)}"
    if (flags := one[1] != other[1]).any():
        return f"the mask, at {game.action_names[flags.argmax()]}"
    return None


def walk(start: CheckedState, seed: int) -> Iterator[CheckedState]:
    """Finish a copy of `start` at random, and give that same copy before each step and at the end."""
    checked, rng = start.copy(), np.random.default_rng(seed)
    # Biases towards some actions reach what even chances seldom do, such as an auction in which all pass.
    biases = rng.lognormal(0, 2, len(start.game.action_names))
    for steps in range(MAX_STEPS + 1):
        yield checked
        if checked.over:
            return
        legal = _legal_actions(checked)
        weights = (biases[legal] if steps < _BIASED_STEPS else np.ones(len(legal))).cumsum()
        checked.step(legal[weights.searchsorted(rng.random() * weights[-1])])
    raise checked.fault("invariants", f"the episode does not end within {MAX_STEPS:,} random steps")


def play_out(start: CheckedState, deck: set[str], seed: int) -> list[CheckedState]:
    """Check each position of a `walk`, and return them."""
    positions = []
    for checked in walk(start, seed):
        _check_position(checked)
        check_cards(checked, checked.piles(None), deck, "invariants")
        positions.append(checked.copy())
    return positions


def _check_position(checked: CheckedState) -> None:
    game, player, seats = checked.game, checked.player, checked.seats
    if not 0 <= player < seats:
        raise checked.fault("invariants", f"player is {player}, which is none of the {seats} seats")
    if checked.over:
        _check_payoffs(checked)
    written = [("observe", game.observation, checked.observe(seat)[0]) for seat in range(seats)]
    written.append(("observe_table", game.state, checked.observe_table(player)))
    for function, layout, features in written:
        if not (inside := (features >= 0) & (features <= 1)).all():
            raise checked.fault(
                "invariants",
                f"{function} writes {features[~inside][0]:g} in {groups_where(layout, ~inside)}, "
                "and features lie from 0 to 1",
            )


def _legal_actions(checked: CheckedState) -> list[int]:
    legal, actions, who = checked.legal(), len(checked.game.action_names), agent_name(checked.player)
    if legal == 0:
        raise checked.fault("invariants", f"{who} has no legal action, but over is not set")
    if legal >> actions:
        raise checked.fault(
            "invariants", f"legal_actions gives {legal:#b}, but there are only {actions} actions"
        )
    return members(legal)


def _check_payoffs(checked: CheckedState) -> None:
    payoffs, worst = checked.payoffs(), checked.options.worst_loss()
    listed = ", ".join(f"{payoff:+g}" for payoff in payoffs)
    if not np.isfinite(payoffs).all() or abs(payoffs.sum()) > 1e-5 * abs(payoffs).sum():
        raise checked.fault("invariants", f"the payoffs {listed} add up to {payoffs.sum():+g}, not to zero")
    if payoffs.min() < -np.float32(worst):
        raise checked.fault("invariants", f"the payoffs {listed} hold a loss beyond worst_loss(), {worst:g}")


def check_cards(checked: CheckedState, open_piles: Mapping[str, Pile], deck: set[str], check: str) -> None:
    """With all cards open, each card of `deck` is in exactly one pile and none is hidden."""
    found = Counter(card for pile in open_piles.values() for card in pile.cards)
    if strange := found.keys() - set(checked.engine.card_names):
        raise checked.fault(check, f"the open view shows {min(strange)}, which is not among card_names")
    if repeated := [card for card, times in found.items() if times > 1]:
        where = " and in ".join(name for name, pile in open_piles.items() if repeated[0] in pile.cards)
        raise checked.fault(check, f"cards are not conserved: {repeated[0]} comes twice, in {where}")
    if hiding := [name for name, pile in open_piles.items() if pile.hidden]:
        raise checked.fault(check, f"the open view hides cards in {hiding[0]}")
    if lost := deck - found.keys():
        raise checked.fault(check, f"cards are not conserved: {min(lost)} is in no pile of the open view")
    if new := found.keys() - deck:
        raise checked.fault(check, f"cards are not conserved: {min(new)} was in no pile of the first deal")


def cards_in(piles: Mapping[str, Pile]) -> set[str]:
    return {card for pile in piles.values() for card in pile.cards}


def contradiction(seen: Mapping[str, Pile], open_piles: Mapping[str, Pile]) -> str | None:
    """How the piles with all cards open go against what a seat sees, if they do."""
    pairs = [(name, seen.get(name, Pile()), open_piles.get(name, Pile())) for name in {**seen, **open_piles}]
    for name, pile, truth in pairs:
        if absent := [card for card in pile.cards if card not in truth.cards]:
            return f"{absent[0]} is shown to be in {name}, but is not there"
        if present := [card for card in pile.excluded if card in truth.cards]:
            return f"{present[0]} is excluded from {name}, but is there"
    for name, pile, truth in pairs:
        if (size := len(pile.cards) + pile.hidden) != len(truth.cards):
            return f"{name} is seen to hold {size} cards, but holds {len(truth.cards)}"
    return None


def check_views(checked: CheckedState) -> None:
    open_piles = checked.piles(None)
    for seat in range(checked.seats):
        if wrong := contradiction(checked.piles(seat), open_piles):
            raise checked.fault("invariants", f"{agent_name(seat)}'s view is untrue: {wrong}")
