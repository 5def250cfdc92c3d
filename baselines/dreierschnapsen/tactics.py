"""Searching three-player Schnapsen.

A world dealt at random gives the declarer of a Gang a hopeless hand, and a search that believed it would
double everything. So each world is walked, a swap of two hidden cards at a time, towards hands with which
`rule` would have made the same calls. No call rules a world out: other players bid differently.
"""

import math

import numpy as np

from cardzoo.baselines.dreierschnapsen.bidding import (
    best_contract,
    can_defeat,
    card_to_discard,
    flaws,
    is_confident,
)
from cardzoo.baselines.search.tactics import PAYOFF, Prospects, Tactics, Unit, chances_to_win
from cardzoo.envs.arrays import Cards, Floats, Indices, Seat, StateArray
from cardzoo.envs.dreierschnapsen.spec import SEATS, Options
from cardzoo.envs.dreierschnapsen.state import (
    ALL_CARDS,
    DOUBLING,
    NORMAL,
    PLAY,
    TRUMP_CALL,
    State,
    contracts_open_to,
    forehand_has_named_suit,
    higher_than,
    left_of,
    suit_cards,
    trump_suit,
    unseen_by,
)
from cardzoo.envs.kernels.bits import count, has, highest, only
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.kernels.rng import random_below, random_member

SWAPS = 60
FACE_DOWN = SEATS
"""In place of a seat."""
_MATCH = 1.3, 3.5
"""For `chances_to_win`: fitted to matches of `ppo-v2` against itself."""

# How unlikely things are, as minus the logarithm of a probability.
FLAW = 3.0
ODD_DISCARD = 1.5
ODD_DOUBLE = 3.0
ODD_SILENCE = 1.5
CALLED_WITH = (9.0, 2.3, 1.1, 0.5, 0.2, 0.0)
"""That forehand called a suit, by how many of it were among its six cards."""


@kernel
def isolate(state: State) -> None:
    state.is_match = False
    for seat in range(SEATS):
        state.score[seat] = 0


@kernel
def infer(state: State) -> None:
    """Metropolis's walk. A given position may have had no auction, and is left as it is."""
    if state.phase == TRUMP_CALL or state.set_aside:
        return
    unseen, now = unseen_by(state, state.player), surprise(state)
    swaps = SWAPS if state.contract > NORMAL and state.declarer != state.player else SWAPS // 6
    for _ in range(swaps if unseen else 0):
        card = only(random_member(state, unseen))
        place = place_of(state, card)
        elsewhere = unseen & ~(state.face_down if place == FACE_DOWN else state.hands[place])
        if elsewhere == 0:
            return
        other_card = only(random_member(state, elsewhere))
        other_place = place_of(state, other_card)
        if not (may_hold(state, place, other_card) and may_hold(state, other_place, card)):
            continue
        swap(state, place, other_place, card | other_card)
        then = surprise(state) if forehand_has_named_suit(state, state.face_down) else math.inf
        if then <= now or random_below(state, 1 << 16) < (1 << 16) * math.exp(now - then):
            now = then
        else:
            swap(state, place, other_place, card | other_card)


@kernel
def place_of(state: State, card: Cards) -> int:
    for seat in range(SEATS):
        if state.hands[seat] & card:
            return seat
    return FACE_DOWN


@kernel
def may_hold(state: State, place: int, card: Cards) -> bool:
    return place == FACE_DOWN or not state.excluded[place] & card


@kernel
def swap(state: State, place: int, other_place: int, both: Cards) -> None:
    for each in (place, other_place):
        if each == FACE_DOWN:
            state.face_down ^= both
        else:
            state.hands[each] ^= both


@kernel
def surprise(state: State) -> float:
    """How unlikely the other seats' calls are with these cards."""
    total = 0.0
    for seat in (left_of(state.player), left_of(left_of(state.player))):
        hand = state.hands[seat] | state.played[seat]
        if seat == state.forehand:
            total += CALLED_WITH[count(hand & suit_cards(state.named_suit))]
        if seat == state.declarer and state.phase >= DOUBLING:
            total += surprise_at_declarer(state, hand)
            continue
        if highest(state.bids[seat]) > NORMAL:
            total += surprise_at_bidder(state, seat, hand)
        if state.phase >= DOUBLING:
            total += surprise_at_defender(state, seat, hand)
    return total


@kernel
def surprise_at_bidder(state: State, seat: Seat, hand: Cards) -> float:
    """It may have hoped for the talon to mend one flaw."""
    contracts = contracts_open_to(state, seat == state.forehand) & higher_than(highest(state.bids[seat]) - 1)
    out = ALL_CARDS & ~hand
    nearest = best_contract(contracts, hand, out, state.named_suit)
    return FLAW * max(flaws(nearest, hand, out, state.named_suit) - 1, 0)


@kernel
def surprise_at_declarer(state: State, hand: Cards) -> float:
    cards, trump = hand | state.face_down, trump_suit(state)
    out = ALL_CARDS & ~cards
    total = 0.0 if state.contract == NORMAL else FLAW * flaws(state.contract, hand, out, trump)
    first = card_to_discard(state.contract, cards, out, trump)
    if not has(state.face_down, first):
        total += 2 * ODD_DISCARD
    elif not has(state.face_down, card_to_discard(state.contract, cards & ~only(first), out, trump)):
        total += ODD_DISCARD
    if state.doubles > 1:
        total += ODD_DOUBLE * (not is_confident(state.contract, hand, out, trump))
    elif state.doubles == 1:  # it has passed, or the observer wouldn't be on turn
        total += ODD_SILENCE * is_confident(state.contract, hand, out, trump)
    return total


@kernel
def surprise_at_defender(state: State, seat: Seat, hand: Cards) -> float:
    if seat == state.doublers[0]:
        return ODD_DOUBLE * (not can_defeat(state.contract, hand, ALL_CARDS & ~hand, trump_suit(state)))
    if seat == left_of(state.declarer) or (state.phase == PLAY and state.doubles == 0):
        return ODD_SILENCE * can_defeat(state.contract, hand, ALL_CARDS & ~hand, trump_suit(state))
    return 0.0


def prospects(options: Options) -> Prospects | None:
    def by_score(states: StateArray, seats: Indices, solved: Floats) -> Floats:
        to_go = states["target"][:, np.newaxis] - states["score"].astype(np.float64)
        return SEATS * chances_to_win(to_go, *_MATCH)[np.arange(len(seats)), seats] - 1

    return by_score if options.episode == "match" else None


def unit(options: Options) -> Unit:
    return PAYOFF._replace(
        meaning="The match pays +2 to a sole winner, and -1 to each of the others."
        if options.episode == "match"
        else "Each game point is paid by each opponent: winning 10 pays a declarer +20, and a defender +10."
    )


# Few worlds fit both a declarer's bid and its discards, so a defender needs many, and is still often wrong.
TACTICS = Tactics(
    method="rollout",
    budget=lambda options: 500,
    candidates_per_world=24,
    trust=0.6,
    prospects=prospects,
    unit=unit,
    isolate=isolate,
    infer=infer,
)
