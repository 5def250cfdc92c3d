"""What a seat knows in three-player Schnapsen, written as features and read back."""

from typing import NamedTuple

from cardzoo.envs.arrays import NONE, Card, Cards, Features, Seat, Suit
from cardzoo.envs.dreierschnapsen.spec import PHASES, SEATS, STATE
from cardzoo.envs.dreierschnapsen.state import (
    CARD_COUNT,
    CONTRACT_COUNT,
    DECLARER,
    DEFENDERS,
    HAND_SIZE,
    MAX_DOUBLES,
    PLAY,
    RANKS,
    TALON_SIZE,
    State,
    harmless,
    leader,
    own_discards,
    seat_after,
    shown_by,
    suit_cards,
    trump_suit,
    unplayed,
    unseen_by,
    winners,
    winning_seat,
)
from cardzoo.envs.kernels.bits import (
    count,
    has,
    only,
    read_choice,
    read_number,
    read_set,
    write_choice,
    write_number,
    write_set,
)
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.schnapsen.observation import MAX_PENDING
from cardzoo.envs.schnapsen.rules import HALFWAY
from cardzoo.envs.schnapsen.state import OUT

AT = STATE.starts  # the observation's groups come first
OWN, NEXT, PREVIOUS = range(SEATS)
"""Places: seats counted from the observer."""
PHASE_COUNT = len(PHASES)
MAX_HAND = HAND_SIZE + TALON_SIZE
MAX_SURPLUS = 200  # a position may start with the points of a whole deal and win them again


@kernel
def place_of(seat: Seat, observer: Seat) -> int:
    return NONE if seat == NONE else seat_after(seat, SEATS - observer)


@kernel
def seat_at(place: int, observer: Seat) -> Seat:
    return NONE if place == NONE else seat_after(observer, place)


@kernel
def observe(state: State, seat: Seat, out: Features) -> None:
    write_cards(state, seat, out)
    write_strength(state, seat, out)
    write_contract(state, seat, out)
    write_progress(state, seat, out)


@kernel
def write_cards(state: State, seat: Seat, out: Features) -> None:
    write_set(out, AT.trump, 4, only(trump_suit(state)))
    write_set(out, AT.named_suit, 4, only(state.named_suit))
    write_set(out, AT.hand, CARD_COUNT, state.hands[seat])
    write_set(out, AT.unseen, CARD_COUNT, unseen_by(state, seat))
    write_set(out, AT.discards, CARD_COUNT, own_discards(state, seat))
    write_set(out, AT.led, CARD_COUNT, only(state.led))
    write_set(out, AT.second, CARD_COUNT, only(state.second))
    write_set(out, AT.declarer_won, CARD_COUNT, state.declarer_won)
    write_set(out, AT.must_lead, 4, only(state.must_lead))
    for place in range(SEATS):
        each, offset = seat_at(place, seat), place * CARD_COUNT
        write_set(out, AT.played_0 + offset, CARD_COUNT, state.played[each])
        write_set(out, AT.shown_0 + offset, CARD_COUNT, shown_by(state, each))
        write_set(out, AT.excluded_0 + offset, CARD_COUNT, state.excluded[each] & unplayed(state))
        write_set(out, AT.marriages_0 + place * 4, 4, state.marriages[each])
        write_number(out, AT.hand_sizes + place, count(state.hands[each]), MAX_HAND)


@kernel
def write_strength(state: State, seat: Seat, out: Features) -> None:
    """These follow from the cards. They are what a bid turns on, and slow for a network to work out."""
    hand = state.hands[seat]
    rivals = unplayed(state) & ~(hand | own_discards(state, seat))
    for suit in range(4):
        write_number(out, AT.lengths + suit, count(hand & suit_cards(suit)), RANKS)
    kinds = (winners(hand, rivals, False), winners(hand, rivals, True), harmless(hand, rivals))
    for kind in range(len(kinds)):
        write_set(out, AT.winners + kind * CARD_COUNT, CARD_COUNT, kinds[kind])
        write_number(out, AT.totals + kind, count(kinds[kind]), MAX_HAND)


@kernel
def write_contract(state: State, seat: Seat, out: Features) -> None:
    write_choice(out, AT.forehand, place_of(state.forehand, seat))
    write_choice(out, AT.declarer, place_of(state.declarer, seat))
    write_choice(out, AT.contract, state.contract)
    for place in range(SEATS):
        write_set(out, AT.bids_0 + place * CONTRACT_COUNT, CONTRACT_COUNT, state.bids[seat_at(place, seat)])
        out[AT.passed + place] = has(state.passed, seat_at(place, seat))
    for each in range(MAX_DOUBLES):
        write_choice(out, AT.doubled + each * SEATS, place_of(state.doublers[each], seat))


@kernel
def write_progress(state: State, seat: Seat, out: Features) -> None:
    if not state.over:
        write_choice(out, AT.phase, state.phase)
        write_choice(out, AT.turn, place_of(state.player, seat))
        if state.phase == PLAY:
            write_choice(out, AT.leader, place_of(leader(state), seat))
        if state.led != NONE:
            write_choice(out, AT.winning, place_of(winning_seat(state), seat))
    for side in (DECLARER, DEFENDERS):
        write_number(out, AT.tricks + side, state.tricks[side], HAND_SIZE)
        write_number(out, AT.points + side, min(state.points[side], OUT), OUT)
        write_number(out, AT.surplus + side, max(state.points[side] - OUT, 0), MAX_SURPLUS)
        out[AT.has_33 + side] = state.points[side] >= HALFWAY
        write_number(out, AT.pending + side, state.pending[side], MAX_PENDING)
    if state.is_match:
        for place in range(SEATS):
            out[AT.score + place] = min(state.score[seat_at(place, seat)], state.target) / state.target


@kernel
def observe_table(state: State, seat: Seat, out: Features) -> None:
    observe(state, seat, out)
    write_set(out, AT.hand_1, CARD_COUNT, state.hands[seat_at(NEXT, seat)])
    write_set(out, AT.hand_2, CARD_COUNT, state.hands[seat_at(PREVIOUS, seat)])
    write_set(out, AT.face_down, CARD_COUNT, state.face_down)
    for place in range(SEATS):
        write_set(out, AT.to_come_0 + place * CARD_COUNT, CARD_COUNT, state.to_come[seat_at(place, seat)])


class Knowledge(NamedTuple):
    """The part of an observation that decides how to bid and play. Seats are places, pairs are by side."""

    phase: int
    trump: Suit
    hand: Cards
    unseen: Cards
    shown: tuple[Cards, Cards, Cards]
    excluded: tuple[Cards, Cards, Cards]
    led: Card
    second: Card
    winning: int
    forehand: int
    declarer: int
    contract: int
    points: tuple[int, int]
    pending: tuple[int, int]


@kernel
def read_cards(features: Features, start: int, place: int = OWN) -> Cards:
    return read_set(features, start + place * CARD_COUNT, CARD_COUNT)


@kernel
def read_for_each_place(features: Features, start: int) -> tuple[Cards, Cards, Cards]:
    return (
        read_cards(features, start),
        read_cards(features, start, NEXT),
        read_cards(features, start, PREVIOUS),
    )


@kernel
def read_for_each_side(features: Features, start: int, scale: int) -> tuple[int, int]:
    return read_number(features, start + DECLARER, scale), read_number(features, start + DEFENDERS, scale)


@kernel
def read_knowledge(features: Features) -> Knowledge:
    points = read_for_each_side(features, AT.points, OUT)
    surplus = read_for_each_side(features, AT.surplus, MAX_SURPLUS)
    return Knowledge(
        read_choice(features, AT.phase, PHASE_COUNT),
        read_choice(features, AT.trump, 4),
        read_cards(features, AT.hand),
        read_cards(features, AT.unseen),
        read_for_each_place(features, AT.shown_0),
        read_for_each_place(features, AT.excluded_0),
        read_choice(features, AT.led, CARD_COUNT),
        read_choice(features, AT.second, CARD_COUNT),
        read_choice(features, AT.winning, SEATS),
        read_choice(features, AT.forehand, SEATS),
        read_choice(features, AT.declarer, SEATS),
        read_choice(features, AT.contract, CONTRACT_COUNT),
        (points[DECLARER] + surplus[DECLARER], points[DEFENDERS] + surplus[DEFENDERS]),
        read_for_each_side(features, AT.pending, MAX_PENDING),
    )
