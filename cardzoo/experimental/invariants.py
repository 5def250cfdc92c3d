"""What must hold at every step of every episode."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from cardzoo.envs.core.cards import members
from cardzoo.envs.core.view import Pile, agent_name
from cardzoo.experimental.checked_state import CheckedState, groups_where

MAX_STEPS = 10_000
_BIASED_STEPS = 1000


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
        check_position(checked)
        check_cards(checked, checked.piles(None), deck, "invariants")
        positions.append(checked.copy())
    return positions


def check_position(checked: CheckedState) -> None:
    if not 0 <= checked.player < checked.seats:
        raise checked.fault(
            "invariants", f"player is {checked.player}, which is none of the {checked.seats} seats"
        )
    if checked.over:
        _check_payoffs(checked)
    game = checked.game
    written = [("observe", game.observation, checked.observe(seat)[0]) for seat in range(checked.seats)]
    written.append(("observe_table", game.state, checked.observe_table(checked.player)))
    for function, layout, features in written:
        if not (inside := (features >= 0) & (features <= 1)).all():
            raise checked.fault(
                "invariants",
                f"{function} writes {features[~inside][0]:g} in {groups_where(layout, ~inside)}, "
                "and features lie from 0 to 1",
            )


def _legal_actions(checked: CheckedState) -> list[int]:
    legal, actions = checked.legal(), len(checked.game.action_names)
    if legal == 0:
        raise checked.fault(
            "invariants", f"{agent_name(checked.player)} has no legal action, but over is not set"
        )
    if legal >> actions:
        raise checked.fault(
            "invariants", f"legal_actions gives {legal:#b}, but there are only {actions} actions"
        )
    return members(legal)


def _check_payoffs(checked: CheckedState) -> None:
    payoffs, worst = checked.payoffs(), checked.env.options.worst_loss()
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
    if changed := found.keys() ^ deck:
        what = (
            "is in no pile of the open view" if min(changed) in deck else "was in no pile of the first deal"
        )
        raise checked.fault(check, f"cards are not conserved: {min(changed)} {what}")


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
