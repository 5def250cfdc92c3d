"""What the solver and the search need to know about Snip Snap Snorum.

The live cards fall into *segments*: unbroken sequences in a suit. No run leaves its segment, so all that
matters about one is who holds each of its cards.
"""

from cardzoo.baselines.search.solver import NO_KEY, Bounds, Key, Solver
from cardzoo.baselines.search.tactics import Tactics, Unit
from cardzoo.baselines.snip_snap_snorum.rule import worth_of_leading
from cardzoo.envs.arrays import Actions, Cards, Seat
from cardzoo.envs.kernels.bits import count, highest, lowest, only, or_else
from cardzoo.envs.kernels.cpu import scratch
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.snip_snap_snorum.rules import CARD_COUNT, KINGS, State, legal_actions, live_cards
from cardzoo.envs.snip_snap_snorum.spec import Options

MOST_SEGMENTS = CARD_COUNT // 2


def refusal(options: Options) -> str | None:
    if options.players != 2:
        return (
            f"Only two-seat snip_snap_snorum can be solved: with {options.players} seats, a seat's result "
            "depends on whom the others choose to help. Use players=2."
        )
    return None


@kernel
def hides_nothing(state: State) -> bool:
    return True


@kernel
def isolate(state: State) -> None:
    """An episode is one deal already."""


@kernel
def bounds(state: State, seat: Seat) -> Bounds:
    if not state.over:
        return -1, 1
    return (1, 1) if state.hands[seat] == 0 else (-1, -1)


@kernel
def first_segment(live: Cards) -> Cards:
    top = only(lowest(live & (KINGS | ~(live >> 1))))
    return live & (2 * top - 1)


@kernel
def free_lead(state: State) -> Cards:
    """The first card of a segment that is all the leader's. Shedding that keeps the lead, and can't hurt."""
    live, theirs = live_cards(state), state.hands[1 - state.player]
    while live:
        segment = first_segment(live)
        if not segment & theirs:
            return only(lowest(segment))
        live &= ~segment
    return 0


@kernel
def choices(state: State) -> Actions:
    return legal_actions(state) if state.run_length else or_else(free_lead(state), legal_actions(state))


@kernel
def key(state: State) -> Key:
    """The segments in sorted order, as two bit sets: the leader's cards, and where each segment begins."""
    if state.run_length:
        return NO_KEY
    live, hand = live_cards(state), state.hands[state.player]
    patterns, size, other_needs_a_lead = scratch(MOST_SEGMENTS), 0, False
    while live:
        segment = first_segment(live)
        live &= ~segment
        if not segment & ~hand:
            return NO_KEY  # there is only one choice
        if not segment & hand:
            other_needs_a_lead = True  # and one lead sheds any number of such segments
            continue
        pattern = only(count(segment)) | (segment & hand) >> lowest(segment)
        place, size = size, size + 1
        while place > 0 and patterns[place - 1] > pattern:
            patterns[place] = patterns[place - 1]
            place -= 1
        patterns[place] = pattern

    own, starts = int(other_needs_a_lead), 1
    for place in range(size):
        length = highest(patterns[place])
        own = own << length | patterns[place] & ~only(length)
        starts = starts << length | 1
    return own, starts


@kernel
def priority(state: State, card: int) -> int:
    return int(10 * worth_of_leading(card, state.hands[state.player], live_cards(state)))


SOLVER = Solver(
    refusal=refusal,
    hides_nothing=hides_nothing,
    isolate=isolate,
    bounds=bounds,
    key=key,
    choices=choices,
    priority=priority,
)


TACTICS = Tactics(
    method="rollout",
    # With two seats the budget goes to the solver, which needs it for the first few leads only.
    budget=lambda options: 10_000 if options.players == 2 else 2000,
    unit=lambda options: Unit("cards", "Each loser pays the winner one for each card that it still holds."),
)
