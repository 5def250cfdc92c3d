"""The events of a game of Snip Snap Snorum."""

from cardzoo.envs.arrays import NONE, Card, Histories, Ints, Log
from cardzoo.envs.history import (
    DEALT,
    FOLLOWED,
    LED,
    OPENS,
    PRIVATE,
    PUBLIC,
    SHOWED,
    HistoryRules,
    log_cards,
    log_event,
)
from cardzoo.envs.kernels.bits import lowest, only, without_lowest
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.snip_snap_snorum.rules import State, holder_of, live_cards

MAX_EVENTS = 120
"""The largest hand, who opens, 52 cards played, and 41 of those owed first: all but the fewest leads."""


@kernel
def log_opening(state: State, log: Log) -> None:
    led = only(state.run_card) & state.played[state.opener]
    for seat in range(state.seats):
        log_cards(log, DEALT, seat, state.hands[seat] | (led if seat == state.opener else 0), PRIVATE)
    log_event(log, OPENS, state.opener, NONE, PUBLIC)
    log_cards(log, LED, state.opener, led, PUBLIC)
    log_card_owed(state, log)


@kernel
def log_card_owed(state: State, log: Log) -> None:
    """Without `auto_follow`, the turn gives away who holds the card that a run waits for."""
    if state.run_length:
        log_event(log, SHOWED, state.player, state.run_card + 1, PUBLIC)


@kernel
def log_step(before: State, action: Card, after: State, log: Log) -> bool:
    run = live_cards(before) & ~live_cards(after)
    while run:
        card, run = lowest(run), without_lowest(run)
        kind = LED if card == action and before.run_length == 0 else FOLLOWED
        log_event(log, kind, holder_of(before, card), card, PUBLIC)
    log_card_owed(after, log)
    return False


@kernel
def rewind(state: State, history: Histories, secrets: Ints) -> bool:
    """Nothing is drawn, so there is just one start: each seat takes its cards back."""
    for seat in range(state.seats):
        state.hands[seat] |= state.played[seat]
        state.played[seat] = 0
    state.player, state.run_length, state.run_card = state.opener, 0, NONE
    return True


HISTORY = HistoryRules(max_events=MAX_EVENTS, log_opening=log_opening, log_step=log_step, rewind=rewind)
