"""What a seat knows in Schnapsen, as features, and the games that fit them."""

from typing import NamedTuple

from cardzoo.envs.arrays import NONE, Card, Cards, Features, Seat, Suit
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
from cardzoo.envs.kernels.rng import random_subset, shuffle_into
from cardzoo.envs.schnapsen.rules import HALFWAY, clear_table
from cardzoo.envs.schnapsen.spec import STATE
from cardzoo.envs.schnapsen.state import (
    CARD_COUNT,
    DEAL,
    HOUSE,
    MAX_POINTS,
    OUT,
    POINTS,
    VU,
    State,
    card_value_factor,
    couple,
    marriage_value,
    points_in,
    suit_cards,
)

AT = STATE.starts  # the observation's groups come first
OWN, OTHER = 0, 1
MAX_TALON = 18
MAX_PENDING = 40
MAX_SURPLUS = 400  # a position may start with the points of a whole deal and win them again


@kernel
def side_of(seat: Seat, observer: Seat) -> int:
    return NONE if seat == NONE else seat ^ observer


@kernel
def unseen_by(state: State, seat: Seat) -> Cards:
    played = state.won[0] | state.won[1] | state.set_aside | only(state.led)
    return state.deck & ~(played | state.hands[seat] | state.shown | only(state.talon[0]))


@kernel
def write_points(out: Features, start: int, stride: int, points: int) -> None:
    write_number(out, start, min(points, OUT), OUT)
    write_number(out, start + stride, max(points - OUT, 0), MAX_SURPLUS)
    out[start + 2 * stride] = points >= HALFWAY


@kernel
def read_points(features: Features, start: int, stride: int) -> int:
    return read_number(features, start, OUT) + read_number(features, start + stride, MAX_SURPLUS)


@kernel
def observe(state: State, seat: Seat, out: Features) -> None:
    other = 1 - seat
    unseen = unseen_by(state, seat)
    write_set(out, AT.trump, 4, only(state.trump))
    write_set(out, AT.hand, CARD_COUNT, state.hands[seat])
    write_set(out, AT.unseen, CARD_COUNT, unseen)
    write_set(out, AT.led, CARD_COUNT, only(state.led))
    write_set(out, AT.face_up, CARD_COUNT, only(state.talon[0]))
    write_set(out, AT.other_shown, CARD_COUNT, state.shown & state.hands[other])
    write_set(out, AT.other_excluded, CARD_COUNT, state.excluded[other] & unseen)
    write_set(out, AT.own_shown, CARD_COUNT, state.shown & state.hands[seat])
    write_set(out, AT.own_won, CARD_COUNT, state.won[seat])
    write_set(out, AT.other_won, CARD_COUNT, state.won[other])
    write_set(out, AT.own_marriages, 4, state.marriages[seat])
    write_set(out, AT.other_marriages, 4, state.marriages[other])
    write_choice(out, AT.must_lead, state.must_lead)

    if not state.over:
        write_choice(out, AT.turn, side_of(state.player, seat))
        write_choice(out, AT.leader, side_of(state.player if state.led == NONE else 1 - state.player, seat))
    write_choice(out, AT.first_leader, side_of(state.first_leader, seat))
    write_choice(out, AT.talon_size, state.talon_size // 2)
    for side in range(2):
        each = seat ^ side
        write_points(out, AT.points + side, 2, state.points[each])
        write_number(out, AT.pending + side, state.pending[each], MAX_PENDING)
        out[AT.has_trick + side] = state.has_trick[each]
        if state.episode != DEAL:
            out[AT.score + side] = min(state.score[each], state.target) / state.target
    if state.closer != NONE:
        write_choice(out, AT.closed_by, side_of(state.closer, seat))
        write_points(out, AT.at_close, 1, state.points_at_close)
        out[AT.at_close + 3] = state.trick_at_close


@kernel
def observe_table(state: State, seat: Seat, out: Features) -> None:
    observe(state, seat, out)
    write_set(out, AT.other_hand, CARD_COUNT, state.hands[1 - seat])
    for place in range(state.talon_size):
        out[AT.talon_order + state.talon[place]] = (place + 1) / MAX_TALON


class Knowledge(NamedTuple):
    """The part of an observation that decides how to play a deal. Pairs are (own, other)."""

    trump: Suit
    hand: Cards
    unseen: Cards
    led: Card
    face_up: Card
    other_shown: Cards
    other_excluded: Cards
    talon_size: int
    closed_by: int
    points: tuple[int, int]
    pending: tuple[int, int]
    has_trick: tuple[bool, bool]
    card_value_factor: int


@kernel
def read_knowledge(features: Features, deck: Cards) -> Knowledge:
    return Knowledge(
        read_choice(features, AT.trump, 4),
        read_set(features, AT.hand, CARD_COUNT),
        read_set(features, AT.unseen, CARD_COUNT),
        read_choice(features, AT.led, CARD_COUNT),
        read_choice(features, AT.face_up, CARD_COUNT),
        read_set(features, AT.other_shown, CARD_COUNT),
        read_set(features, AT.other_excluded, CARD_COUNT),
        2 * read_choice(features, AT.talon_size, MAX_TALON // 2 + 1),
        read_choice(features, AT.closed_by, 2),
        (read_points(features, AT.points + OWN, 2), read_points(features, AT.points + OTHER, 2)),
        (
            read_number(features, AT.pending + OWN, MAX_PENDING),
            read_number(features, AT.pending + OTHER, MAX_PENDING),
        ),
        (features[AT.has_trick + OWN] != 0, features[AT.has_trick + OTHER] != 0),
        card_value_factor(deck),
    )


@kernel
def sample(state: State, features: Features) -> Seat:
    known = read_knowledge(features, state.deck)
    seat = 0 if features[AT.first_leader + OWN] else 1
    restore_what_is_known(state, features, known, seat)

    unknown_in_hand = count(known.hand) - (known.led != NONE) - count(known.other_shown)
    candidates = known.unseen & ~known.other_excluded
    face_down = max(known.talon_size - 1, 0)
    if not 0 <= unknown_in_hand <= count(candidates) or count(known.unseen) != unknown_in_hand + face_down:
        return NONE
    if not cards_fit(state, known) or not options_fit(state, known) or not scores_fit(state, known):
        return NONE
    drawn = random_subset(state, candidates, unknown_in_hand)
    state.hands[1 - seat] |= drawn
    shuffle_into(state, state.talon, 1, known.unseen & ~drawn)
    return seat


@kernel
def restore_what_is_known(state: State, features: Features, known: Knowledge, seat: Seat) -> None:
    other = 1 - seat
    clear_table(state, 0)
    state.over = False
    state.player, state.trump, state.led = seat, known.trump, known.led
    state.talon[0], state.talon_size = known.face_up, known.talon_size
    state.hands[seat], state.hands[other] = known.hand, known.other_shown
    state.won[seat] = read_set(features, AT.own_won, CARD_COUNT)
    state.won[other] = read_set(features, AT.other_won, CARD_COUNT)
    in_play = known.hand | known.other_shown | known.unseen | only(known.led) | only(known.face_up)
    state.set_aside = state.deck & ~(in_play | state.won[0] | state.won[1])
    state.shown = known.other_shown | read_set(features, AT.own_shown, CARD_COUNT)
    state.excluded[other] = known.other_excluded
    state.marriages[seat] = read_set(features, AT.own_marriages, 4)
    state.marriages[other] = read_set(features, AT.other_marriages, 4)
    state.must_lead = read_choice(features, AT.must_lead, 4)
    for side in range(2):
        state.points[seat ^ side] = known.points[side]
        state.pending[seat ^ side] = known.pending[side]
        state.has_trick[seat ^ side] = known.has_trick[side]
        state.score[seat ^ side] = read_number(features, AT.score + side, state.target)
    if known.closed_by != NONE:
        state.closer = seat ^ known.closed_by
        state.points_at_close = read_points(features, AT.at_close, 1)
        state.trick_at_close = features[AT.at_close + 3] != 0


@kernel
def cards_fit(state: State, known: Knowledge) -> bool:
    """Whether each card is in one place, and the trump and a marriage to be led are where they must be."""
    placed = 0
    on_table = (only(known.led), only(known.face_up), state.won[0], state.won[1])
    for cards in (known.hand, known.other_shown, known.unseen) + on_table:  # noqa: RUF005
        if cards & (placed | ~state.deck):
            return False
        placed |= cards
    if known.trump == NONE or known.talon_size < 0 or known.hand == 0:
        return False
    if state.must_lead != NONE and (known.led != NONE or couple(state.must_lead) & ~known.hand):
        return False
    if known.face_up == NONE:
        return known.talon_size == 0
    return known.talon_size > 0 and has(suit_cards(known.trump), known.face_up)


@kernel
def options_fit(state: State, known: Knowledge) -> bool:
    still_drawing = known.talon_size > 0 and known.closed_by == NONE
    if count(known.hand) > state.hand_size or (still_drawing and count(known.hand) < state.hand_size):
        return False
    if state.rules == VU and known.closed_by != NONE:
        return False
    return state.rules != HOUSE or (state.must_lead == NONE and max(known.pending) == 0)


@kernel
def scores_fit(state: State, known: Knowledge) -> bool:
    """Whether the deal and the episode are still going on, with points that play could have brought."""
    if max(known.points) >= OUT and not state.must_claim:
        return False
    for seat in range(2):
        if state.points[seat] + state.pending[seat] > MAX_POINTS + points_scored(state, seat):
            return False
    if known.led == NONE and state.must_lead == NONE and known.pending[OWN] > 0:
        return False  # the trick that gave it the lead would have made them count
    if max(state.score[0], state.score[1]) < state.target:
        return True
    return state.episode == POINTS and state.score[0] == state.score[1]


@kernel
def points_scored(state: State, seat: Seat) -> int:
    """In the seat's tricks and marriages, whether they count yet or not."""
    points = points_in(state.won[seat]) * card_value_factor(state.deck)
    for suit in range(4):
        points += has(state.marriages[seat], suit) * marriage_value(suit, state.trump)
    return points
