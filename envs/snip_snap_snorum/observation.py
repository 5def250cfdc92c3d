"""What a seat knows in Snip Snap Snorum, as features, and the games that fit them."""

from cardzoo.envs.arrays import NONE, Features, Seat
from cardzoo.envs.kernels.bits import (
    above,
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
from cardzoo.envs.kernels.rng import random_subset
from cardzoo.envs.snip_snap_snorum.rules import CARD_COUNT, State, clear_table, live_cards, run_from
from cardzoo.envs.snip_snap_snorum.spec import FULL_RUN, MAX_SEATS, STATE

AT = STATE.starts  # the observation's groups come first
MAX_HAND = CARD_COUNT // 2
RANKS = CARD_COUNT // 4


@kernel
def seat_at(state: State, observer: Seat, side: int) -> Seat:
    """The seat `side` places on from `observer`."""
    seat = observer + side
    return seat if seat < state.seats else seat - state.seats


@kernel
def side_of(state: State, observer: Seat, seat: Seat) -> int:
    """How many places `seat` is on from `observer`."""
    side = seat - observer
    return side if side >= 0 else side + state.seats


@kernel
def observe(state: State, seat: Seat, out: Features) -> None:
    write_set(out, AT.hand, CARD_COUNT, state.hands[seat])
    write_set(out, AT.unseen, CARD_COUNT, live_cards(state) & ~state.hands[seat])
    write_set(out, AT.run_card, CARD_COUNT, only(state.run_card))
    write_choice(out, AT.run_length, state.run_length)
    write_choice(out, AT.turn, NONE if state.over else side_of(state, seat, state.player))
    write_choice(out, AT.opener, side_of(state, seat, state.opener))
    for side in range(state.seats, MAX_SEATS):
        write_set(out, AT.played_0 + side * CARD_COUNT, CARD_COUNT, 0)
    for side in range(state.seats):
        each = seat_at(state, seat, side)
        held = count(state.hands[each])
        write_set(out, AT.played_0 + side * CARD_COUNT, CARD_COUNT, state.played[each])
        write_number(out, AT.hand_sizes + side, held, MAX_HAND)
        limits = only(held) | above(held)
        write_set(out, AT.holds_at_most + side * FULL_RUN, FULL_RUN, limits >> 1)  # the first limit is 1


@kernel
def observe_table(state: State, seat: Seat, out: Features) -> None:
    observe(state, seat, out)
    for side in range(1, state.seats):
        write_set(
            out, AT.hand_1 + (side - 1) * CARD_COUNT, CARD_COUNT, state.hands[seat_at(state, seat, side)]
        )


@kernel
def sample(state: State, features: Features) -> Seat:
    opener_side = read_choice(features, AT.opener, state.seats)
    if opener_side == NONE:
        return NONE
    seat = (state.seats - opener_side) % state.seats
    clear_table(state, 0)
    state.player = seat
    state.hands[seat] = read_set(features, AT.hand, CARD_COUNT)
    state.run_card = read_choice(features, AT.run_card, CARD_COUNT)
    state.run_length = max(read_choice(features, AT.run_length, FULL_RUN), 0)

    undealt = read_set(features, AT.unseen, CARD_COUNT) & ~state.hands[seat]
    for side in range(1, state.seats):
        held = read_number(features, AT.hand_sizes + side, MAX_HAND)
        if not 0 < held <= count(undealt):
            return NONE
        hand = random_subset(state, undealt, held)
        state.hands[seat_at(state, seat, side)] = hand
        undealt &= ~hand

    placed = live_cards(state)
    for side in range(state.seats):
        played = read_set(features, AT.played_0 + side * CARD_COUNT, CARD_COUNT) & ~placed
        state.played[seat_at(state, seat, side)] = played
        placed |= played
    return seat if run_fits(state) and count(state.hands[seat]) <= MAX_HAND else NONE


@kernel
def run_fits(state: State) -> bool:
    """Whether the seat on turn is at a lead, or holds the card that a run is waiting for."""
    if state.run_length == 0 or state.run_card == NONE:
        return state.run_length == 0 and state.run_card == NONE
    if state.run_length > state.run_card % RANKS + 1:  # it would have begun below the ace
        return False
    waiting = (
        not state.auto_follow and count(run_from(state.run_card, state.run_length - 1, live_cards(state))) > 1
    )
    return waiting and has(state.hands[state.player], state.run_card + 1)
