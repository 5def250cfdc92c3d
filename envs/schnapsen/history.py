"""The events of a deal of Schnapsen, and a random past that fits them."""

from cardzoo.envs.arrays import NONE, Card, Cards, Histories, Ints, Log
from cardzoo.envs.history import (
    CALLED,
    DEALT,
    DREW,
    FACE_DOWN,
    FOLLOWED,
    LED,
    OPENS,
    PRIVATE,
    PUBLIC,
    TURNED_UP,
    HistoryRules,
    history_length,
    log_cards,
    log_event,
    read_event,
)
from cardzoo.envs.kernels.bits import count, lowest, only, without_lowest
from cardzoo.envs.kernels.cpu import scratch
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.kernels.rng import random_below, random_member
from cardzoo.envs.schnapsen.observation import OTHER, points_scored
from cardzoo.envs.schnapsen.state import CARD_COUNT, CLOSE, EXCHANGE, JACK, MARRY, RANKS, State, couple

MAX_EVENTS = 54
"""3 cards dealt, the face-up card, who opens, 18 draws, 24 cards played, 4 marriages and 3 other calls."""
HAND_SLOTS = CARD_COUNT
"""A slot is where a card lay at the start: a place in the talon or, from here on, in the other hand."""
SLOT_COUNT = 2 * CARD_COUNT


@kernel
def log_opening(state: State, log: Log) -> None:
    leader = state.player if state.led == NONE else 1 - state.player
    for seat in range(2):
        log_cards(log, DEALT, seat, state.hands[seat] | (only(state.led) if seat == leader else 0), PRIVATE)
    log_cards(log, TURNED_UP, NONE, only(state.talon[0]), PUBLIC)
    log_event(log, OPENS, leader, NONE, PUBLIC)
    log_cards(log, LED, leader, only(state.led), PUBLIC)


@kernel
def log_step(before: State, action: int, after: State, log: Log) -> bool:
    kind = CALLED if action >= MARRY else LED if before.led == NONE else FOLLOWED
    log_event(log, kind, before.player, action, PUBLIC)
    if after.first_leader != before.first_leader:
        return True
    if after.talon_size < before.talon_size:
        for seat in (after.player + 0, 1 - after.player):
            drawn = after.hands[seat] & ~before.hands[seat]
            log_cards(log, DREW, seat, drawn, PUBLIC if drawn == only(before.talon[0]) else FACE_DOWN)
    return False


@kernel
def rewind(state: State, history: Histories, secrets: Ints) -> bool:
    seat, hand, face_up, draws, closed = state.player, 0, NONE, 0, False
    for row in range(history_length(history)):
        kind, _, item = read_event(history, row)
        hand |= only(item) if kind == DEALT else 0
        face_up = item if kind == TURNED_UP else face_up
        draws += kind == DREW
        closed |= kind == CALLED and item == CLOSE
    if draws % 2 or state.talon_size + draws > CARD_COUNT:
        return False
    state.talon_size += draws
    if not undo_draws(state, history, count(hand), face_up):
        return False
    state.hands[seat], state.talon[0] = hand, face_up
    undo_tricks(state, closed)
    return True


@kernel
def undo_draws(state: State, history: Histories, hand_size: int, face_up: Card) -> bool:
    """Each card that the other seat has shown takes a random slot among those that it had got by then."""
    other, slots = 1 - state.player, scratch(SLOT_COUNT)
    free, placed, top = ((1 << hand_size) - 1) << HAND_SLOTS, 0, state.talon_size + 0
    for row in range(history_length(history)):
        kind, side, item = read_event(history, row)
        if kind == DREW:
            top -= 1
            slots[top] = item
            free |= only(top) if item == NONE else 0
            placed |= only(item) if side == OTHER else 0
        elif side == OTHER:
            shown = cards_shown(state, kind, item) & ~placed
            if count(shown) > count(free):
                return False
            free = fill_slots(state, slots, free, shown)
            placed |= shown | (only(face_up) if kind == CALLED and item == EXCHANGE else 0)
    never_shown = state.hands[other] & ~placed
    if count(never_shown) != count(free):
        return False
    fill_slots(state, slots, free, never_shown)

    state.hands[other] = 0
    for slot in range(HAND_SLOTS, HAND_SLOTS + hand_size):
        state.hands[other] |= only(slots[slot])
    for place in range(top, state.talon_size):
        state.talon[place] = slots[place]
    return True


@kernel
def cards_shown(state: State, kind: int, item: int) -> Cards:
    """Those that a seat must have held for this event."""
    if kind != CALLED:
        return only(item)
    if item == EXCHANGE:
        return only(state.trump * RANKS + JACK)
    return couple(item - MARRY) if MARRY <= item < EXCHANGE else 0


@kernel
def fill_slots(state: State, slots: Ints, free: int, cards: Cards) -> int:
    """Returns the slots that are still free."""
    while cards:
        slot = random_member(state, free)
        slots[slot], free, cards = lowest(cards), free & ~only(slot), without_lowest(cards)
    return free


@kernel
def undo_tricks(state: State, closed_in_play: bool) -> None:
    """Points and a close that play did not bring were part of a given position, and stay."""
    for seat in range(2):
        state.points[seat] += state.pending[seat] - points_scored(state, seat)
        if state.won[seat]:
            # A given position may have begun with a trick already. The replay settles it.
            may_have = state.set_aside != 0 or state.points[seat] > 0
            state.has_trick[seat] = may_have and random_below(state, 2) == 1
        state.won[seat] = state.pending[seat] = state.marriages[seat] = state.excluded[seat] = 0
    if closed_in_play:
        state.closer, state.points_at_close, state.trick_at_close = NONE, 0, False
    state.player, state.shown = state.first_leader, 0
    state.led = state.must_lead = NONE


HISTORY = HistoryRules(max_events=MAX_EVENTS, log_opening=log_opening, log_step=log_step, rewind=rewind)
