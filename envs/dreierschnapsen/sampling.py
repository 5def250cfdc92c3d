"""A random game of three-player Schnapsen that fits an observation.

Ways are counted, not tried: however tight the constraints, this takes a few hundred steps.
"""

import math

import numpy as np

from cardzoo.envs.arrays import NONE, Cards, Features, Seat
from cardzoo.envs.dreierschnapsen.observation import (
    AT,
    MAX_HAND,
    Knowledge,
    place_of,
    read_cards,
    read_knowledge,
    seat_at,
)
from cardzoo.envs.dreierschnapsen.rules import clear_table, deal_out, top_score, winning_side
from cardzoo.envs.dreierschnapsen.spec import SEATS
from cardzoo.envs.dreierschnapsen.state import (
    ALL_CARDS,
    AUCTION,
    BETTLER,
    CARD_COUNT,
    CONTRACT_COUNT,
    DECLARER,
    DEFENDERS,
    DISCARDING,
    DOUBLING,
    HAND_SIZE,
    MAX_DOUBLES,
    NAMING,
    PACKET,
    PLAY,
    RACES_TO_66,
    TALON_SIZE,
    TRUMP_CALL,
    State,
    contracts_open_to,
    couple,
    forehand_has_named_suit,
    left_of,
    own_discards,
    shown_by,
    suit_cards,
)
from cardzoo.envs.kernels.bits import (
    count,
    has,
    highest,
    lowest,
    only,
    read_choice,
    read_number,
    read_set,
    without_lowest,
)
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.kernels.rng import random_below, random_subset

REDOUBLE = 1
"""The step of doubling that is the declarer's."""
_BINOMIALS = np.array([[math.comb(n, k) for k in range(CARD_COUNT + 1)] for n in range(CARD_COUNT + 1)])


@kernel
def subset_count(cards: Cards, size: int) -> int:
    return int(_BINOMIALS[count(cards), size]) if 0 <= size <= CARD_COUNT else 0


@kernel
def nth_subset(cards: Cards, size: int, index: int) -> Cards:
    chosen = 0
    while count(chosen) < size:
        card, cards = lowest(cards), without_lowest(cards)
        with_card = subset_count(cards, size - count(chosen) - 1)
        if index < with_card:
            chosen |= only(card)
        else:
            index -= with_card
    return chosen


@kernel
def arrange(state: State, unseen: Cards, first: Seat, other: Seat, needed: int, face_down_size: int) -> bool:
    """Give `needed` of the `unseen` cards to `first`, lay some face down, and give the rest to `other`.

    If one of the two is forehand, it must be `first`. Returns False if there is no way.
    """
    named = suit_cards(state.named_suit)
    total = face_down = named_count = 0
    for index in range(subset_count(unseen, face_down_size)):
        pile = nth_subset(unseen, face_down_size, index)
        held = unseen & ~pile
        forced, barred = held & state.excluded[other], held & state.excluded[first]
        if forced & barred:
            continue
        free, wanted = held & ~(forced | barred), needed - count(forced)
        fewest_named = 0 if forced & named or forehand_has_named_suit(state, pile | state.face_down) else 1
        for drawn in range(fewest_named, count(free & named) + 1):
            ways = subset_count(free & named, drawn) * subset_count(free & ~named, wanted - drawn)
            total += ways
            if ways and random_below(state, total) < ways:  # each case in proportion to its ways
                face_down, named_count = pile, drawn
    if total == 0:
        return False

    held = unseen & ~face_down
    free = held & ~(state.excluded[first] | state.excluded[other])
    taken = held & state.excluded[other] | random_subset(state, free & named, named_count)
    taken |= random_subset(state, free & ~named, needed - count(taken))
    state.hands[first] |= taken
    state.hands[other] |= held & ~taken
    state.face_down |= face_down
    return True


@kernel
def sample(state: State, features: Features) -> Seat:
    known = read_knowledge(features)
    if known.forehand == NONE or known.phase == NONE:
        return NONE
    seat = place_of(0, known.forehand)  # forehand becomes seat 0
    restore_contract(state, features, known, seat)
    restore_play(state, features, known, seat)
    if top_score(state) >= state.target or not (auction_fits(state) and doubles_fit(state)):
        return NONE
    fits = cards_fit(state, known.unseen) and play_fits(state)
    return seat if fits and lay_out_unseen(state, known.unseen) else NONE


@kernel
def lay_out_unseen(state: State, unseen: Cards) -> bool:
    seat = state.player
    if state.phase == TRUMP_CALL:
        deal_out(state, unseen)
        return True
    first = left_of(seat) if seat == state.forehand else state.forehand
    other = left_of(first) if left_of(first) != seat else left_of(seat)
    needed, other_needs = unknown_in_hand(state, first), unknown_in_hand(state, other)
    face_down = count(unseen) - needed - other_needs
    if state.phase == PLAY and face_down == 0:  # a position need not name the discards
        expected = 0
    else:
        expected = 0 if state.phase >= DISCARDING and seat == state.declarer else TALON_SIZE
    if min(needed, other_needs) < 0 or face_down != expected:
        return False
    if seat == state.forehand and not forehand_has_named_suit(state, state.face_down):
        return False
    return arrange(state, unseen, first, other, needed, face_down)


@kernel
def unknown_in_hand(state: State, seat: Seat) -> int:
    if state.phase != PLAY:
        return HAND_SIZE
    has_played = (state.led if left_of(seat) == state.player else state.second) != NONE
    return count(state.hands[state.player]) - has_played - count(state.hands[seat])


@kernel
def restore_contract(state: State, features: Features, known: Knowledge, seat: Seat) -> None:
    clear_table(state, 0)
    state.player, state.phase, state.contract = seat, known.phase, known.contract
    state.named_suit = read_choice(features, AT.named_suit, 4)
    state.declarer = seat_at(known.declarer, seat)
    for place in range(SEATS):
        each = seat_at(place, seat)
        state.bids[each] = read_set(features, AT.bids_0 + place * CONTRACT_COUNT, CONTRACT_COUNT)
        state.passed |= only(each) if features[AT.passed + place] else 0
        state.score[each] = read_number(features, AT.score + place, state.target)
    for step in range(MAX_DOUBLES):
        state.doublers[step] = seat_at(read_choice(features, AT.doubled + step * SEATS, SEATS), seat)
        state.doubles += state.doublers[step] != NONE


@kernel
def restore_play(state: State, features: Features, known: Knowledge, seat: Seat) -> None:
    state.led, state.second = known.led, known.second
    state.face_down = read_cards(features, AT.discards)
    state.declarer_won = read_cards(features, AT.declarer_won)
    state.must_lead = read_choice(features, AT.must_lead, 4)
    state.set_aside = ALL_CARDS & ~(known.hand | known.unseen | state.face_down)
    for place in range(SEATS):
        each = seat_at(place, seat)
        state.hands[each] = known.hand if each == seat else known.shown[place]
        state.played[each] = read_cards(features, AT.played_0, place)
        state.excluded[each] = known.excluded[place]
        state.marriages[each] = read_set(features, AT.marriages_0 + place * 4, 4)
        state.set_aside &= ~(state.hands[each] | state.played[each])
    for side in (DECLARER, DEFENDERS):
        state.tricks[side] = read_number(features, AT.tricks + side, HAND_SIZE)
        state.points[side], state.pending[side] = known.points[side], known.pending[side]


@kernel
def cards_fit(state: State, unseen: Cards) -> bool:
    """Whether each card is in one place, and the observer has as many as it must."""
    placed = unseen
    for seat in range(SEATS):
        hand, played = state.hands[seat], state.played[seat]
        clashes = hand & (played | state.excluded[seat]) | placed & (hand | played)
        if clashes or shown_by(state, seat) & ~hand:
            return False
        placed |= hand | played
    if state.face_down & placed or state.face_down != own_discards(state, state.player):
        return False

    held, discarded = count(state.hands[state.player]), count(state.face_down)
    if state.phase == PLAY:
        return 0 < held <= HAND_SIZE and discarded in (0, TALON_SIZE)
    if placed & ~unseen != state.hands[state.player] or state.set_aside:
        return False
    if state.phase >= DISCARDING and state.player == state.declarer:
        on_course = discarded < TALON_SIZE if state.phase == DISCARDING else discarded == TALON_SIZE
        return on_course and held + discarded == MAX_HAND
    return held == (PACKET if state.phase == TRUMP_CALL else HAND_SIZE)


@kernel
def auction_fits(state: State) -> bool:
    """Whether the bids and passes lead to this phase and contract, with the observer on turn."""
    seat, bids = state.player, state.bids[0] | state.bids[1] | state.bids[2]
    if (state.named_suit == NONE) != (state.phase == TRUMP_CALL):
        return False
    if state.without_bettler and has(bids, BETTLER):
        return False
    if bids == 0:
        no_calls = state.contract == NONE and state.declarer == NONE and state.passed == 0
        return no_calls and seat == state.forehand and state.phase <= AUCTION
    if state.declarer == NONE or not has(state.bids[state.declarer], highest(bids)):
        return False
    if state.contract < highest(bids) or (state.contract > highest(bids) and state.phase <= NAMING):
        return False
    contracts = contracts_open_to(state, state.declarer == state.forehand)
    if not has(contracts, state.contract) or has(state.passed, state.declarer):
        return False
    if state.phase <= AUCTION:
        return state.phase == AUCTION and seat != state.declarer and not has(state.passed, seat)
    return count(state.passed) == SEATS - 1 and (state.phase > NAMING or seat == state.declarer)


@kernel
def doubles_fit(state: State) -> bool:
    """Whether the sides have doubled by turns, and the observer's side may be the next."""
    for step in range(state.doubles):
        if state.doublers[step] == NONE or (state.doublers[step] == state.declarer) != (step == REDOUBLE):
            return False
    if state.phase == DOUBLING:
        return state.doubles < MAX_DOUBLES and (state.player == state.declarer) == (state.doubles == REDOUBLE)
    return state.phase == PLAY or state.doubles == 0


@kernel
def play_fits(state: State) -> bool:
    """Whether the open trick and a marriage to be led are where they must be, and the deal goes on."""
    if state.phase != PLAY:
        scored = state.tricks[0] | state.tricks[1] | state.points[0] | state.points[1]
        return max(state.led, state.second, state.must_lead) == NONE and scored == 0
    after, before = left_of(state.player), left_of(left_of(state.player))
    if state.second != NONE:
        in_order = state.led != NONE and has(state.played[after], state.led)
        if not (in_order and has(state.played[before], state.second)):
            return False
    elif state.led != NONE and not has(state.played[before], state.led):
        return False
    if state.must_lead != NONE:
        on_lead = state.led == NONE and has(RACES_TO_66, state.contract)
        if not on_lead or couple(state.must_lead) & ~state.hands[state.player]:
            return False
    return winning_side(state) == NONE
