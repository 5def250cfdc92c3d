"""The events of a deal of three-player Schnapsen, and a random past that fits them."""

from cardzoo.envs.arrays import NONE, Cards, Histories, Ints, Log, Seat
from cardzoo.envs.dreierschnapsen.observation import seat_at
from cardzoo.envs.dreierschnapsen.rules import call_trump, clear_table
from cardzoo.envs.dreierschnapsen.spec import SEATS
from cardzoo.envs.dreierschnapsen.state import (
    AUCTION,
    BID,
    DECLARER,
    DEFENDERS,
    DISCARDING,
    HAND_SIZE,
    MARRY,
    PACKET,
    PLAY,
    TALON_SIZE,
    TRUMP,
    TRUMP_CALL,
    State,
    leader,
    left_of,
    points_in,
    side_of,
)
from cardzoo.envs.history import (
    CALLED,
    DEALT,
    DISCARDED,
    DREW,
    FACE_DOWN,
    FOLLOWED,
    LED,
    OPENS,
    PRIVATE,
    PUBLIC,
    HistoryRules,
    history_length,
    log_cards,
    log_event,
    read_event,
)
from cardzoo.envs.kernels.bits import count, has, lowest, only
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.kernels.rng import random_member, random_subset
from cardzoo.envs.schnapsen.state import marriage_value

MAX_EVENTS = 50
"""6 cards dealt, who opens, trumps, 10 bids and passes, 4 for the talon, the contract, 5 at doubling,
4 marriages and 18 cards played."""


@kernel
def log_opening(state: State, log: Log) -> None:
    first = leader(state)
    for seat in range(SEATS):
        in_trick = state.played[seat] & (only(state.led) | only(state.second))
        log_cards(log, DEALT, seat, state.hands[seat] | in_trick, PRIVATE)
    log_event(log, OPENS, first, NONE, PUBLIC)
    log_cards(log, LED, first, only(state.led), PUBLIC)
    log_cards(log, FOLLOWED, left_of(first), only(state.second), PUBLIC)


@kernel
def log_step(before: State, action: int, after: State, log: Log) -> bool:
    if action >= MARRY:
        log_event(log, CALLED, before.player, action, PUBLIC)
    elif before.phase == DISCARDING:
        log_event(log, DISCARDED, before.player, action, FACE_DOWN)
    else:
        log_event(log, LED if before.led == NONE else FOLLOWED, before.player, action, PUBLIC)

    if before.phase == TRUMP_CALL:
        for seat in range(SEATS):
            log_cards(log, DEALT, seat, before.to_come[seat], PRIVATE)
    elif before.phase == AUCTION and after.phase == DISCARDING:
        log_cards(log, DREW, after.declarer, before.face_down, FACE_DOWN)
    return after.forehand != before.forehand


@kernel
def rewind(state: State, history: Histories, secrets: Ints) -> bool:
    """A given position may have begun at the auction or in play. The calls in the history tell which."""
    own_packet = own_talon = calls = 0
    opener = NONE
    for row in range(history_length(history)):
        kind, place, item = read_event(history, row)
        own_packet |= only(item) if kind == DEALT and row < PACKET else 0
        own_talon |= only(item) if kind == DREW else 0
        calls |= only(item) if kind == CALLED else 0
        opener = seat_at(place, state.player) if kind == OPENS else opener
    if state.phase == TRUMP_CALL:
        return True
    if state.phase == PLAY and calls >> BID == 0:
        undo_tricks(state, opener)
        return opener != NONE

    named_suit = state.named_suit
    if not undo_deal(state, own_packet, own_talon, secrets):
        return False
    if not has(calls, TRUMP + named_suit):
        call_trump(state, named_suit)
    return True


@kernel
def undo_deal(state: State, own_packet: Cards, own_talon: Cards, discards: Ints) -> bool:
    """Which cards came first, and which from the talon, is random for the other seats."""
    observer, declarer, talon = state.player, state.declarer, state.face_down
    if state.phase >= DISCARDING:
        with_talon = state.hands[declarer] | state.played[declarer] | state.face_down
        if count(with_talon) != HAND_SIZE + TALON_SIZE:
            return False
        talon = own_talon if declarer == observer else random_subset(state, with_talon, TALON_SIZE)
        if declarer != observer:
            discards[0] = random_member(state, state.face_down)
            discards[1] = lowest(state.face_down & ~only(discards[0]))
        state.hands[declarer] |= state.face_down

    hands = (
        state.hands[0] | state.played[0],
        state.hands[1] | state.played[1],
        state.hands[2] | state.played[2],
    )
    clear_table(state, state.forehand)
    state.face_down = talon
    for seat in range(SEATS):
        dealt = hands[seat] & ~talon
        if count(dealt) != HAND_SIZE:
            return False
        state.hands[seat] = own_packet if seat == observer else random_subset(state, dealt, PACKET)
        state.to_come[seat] = dealt & ~state.hands[seat]
    return True


@kernel
def undo_tricks(state: State, first_leader: Seat) -> None:
    """Tricks and points that play did not bring were part of the given position, and stay."""
    taken = (state.played[0] | state.played[1] | state.played[2]) & ~(only(state.led) | only(state.second))
    for side in (DECLARER, DEFENDERS):
        won = state.declarer_won if side == DECLARER else taken & ~state.declarer_won
        state.tricks[side] -= count(won) // SEATS
        state.points[side] += state.pending[side] - points_in(won)
        state.pending[side] = 0
    for seat in range(SEATS):
        for suit in range(4):
            if has(state.marriages[seat], suit):
                state.points[side_of(state, seat)] -= marriage_value(suit, state.named_suit)
        state.hands[seat] |= state.played[seat]
        state.played[seat] = state.excluded[seat] = state.marriages[seat] = 0
    state.player, state.declarer_won = first_leader, 0
    state.led = state.second = state.must_lead = NONE


HISTORY = HistoryRules(max_events=MAX_EVENTS, log_opening=log_opening, log_step=log_step, rewind=rewind)
