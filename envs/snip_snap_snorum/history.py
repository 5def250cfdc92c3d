"""The events of a game of Snip Snap Snorum."""

from cardzoo.envs.compiled.bits import lowest, only, without_lowest
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.structs import NONE, Card, Ints
from cardzoo.envs.core.history import (
    DEALT,
    FOLLOWED,
    LED,
    OPENS,
    PRIVATE,
    PUBLIC,
    Histories,
    HistoryRules,
    Log,
    log_cards,
    log_event,
)
from cardzoo.envs.snip_snap_snorum.rules import CARD_COUNT, State, holder_of, live_cards

MAX_EVENTS = CARD_COUNT // 2 + 1 + CARD_COUNT
"""The largest hand, who opens, and every card played."""


@kernel
def log_opening(state: State, log: Log) -> None:
    led = only(state.run_card) & state.played[state.opener]
    for seat in range(state.seats):
        log_cards(log, DEALT, seat, state.hands[seat] | (led if seat == state.opener else 0), PRIVATE)
    log_event(log, OPENS, state.opener, NONE, PUBLIC)
    log_cards(log, LED, state.opener, led, PUBLIC)


@kernel
def log_step(before: State, action: Card, after: State, log: Log) -> bool:
    run = live_cards(before) & ~live_cards(after)
    while run:
        card, run = lowest(run), without_lowest(run)
        kind = LED if card == action and before.run_length == 0 else FOLLOWED
        log_event(log, kind, holder_of(before, card), card, PUBLIC)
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
