"""What a seat knows in Schnapsen, written as features and read back."""

from typing import NamedTuple

from cardzoo.envs.compiled.bits import (
    only,
    read_choice,
    read_number,
    read_set,
    write_choice,
    write_number,
    write_set,
)
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.structs import NONE, Card, Cards, Features, Seat, Suit
from cardzoo.envs.schnapsen.cards import CARD_COUNT, card_value_factor
from cardzoo.envs.schnapsen.scoring import HALFWAY
from cardzoo.envs.schnapsen.spec import STATE
from cardzoo.envs.schnapsen.state import DEAL, OUT, State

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
