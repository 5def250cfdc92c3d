"""What the solver needs to know about Schnapsen. A value is in game points."""

from cardzoo.baselines.search.solver import NO_KEY, Bounds, Key, Solver
from cardzoo.envs.arrays import NONE, Card, Cards, Seat
from cardzoo.envs.kernels.bits import count, has, only
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.schnapsen.rules import (
    HALFWAY,
    failed_close_value,
    going_out_value,
    legal_actions,
    talon_is_open,
)
from cardzoo.envs.schnapsen.spec import Options
from cardzoo.envs.schnapsen.state import (
    CLAIM,
    CLOSE,
    DEAL,
    EXCHANGE,
    HOUSE,
    KINGS,
    MARRY,
    OUT,
    QUEENS,
    State,
    beating,
    card_value_factor,
    couple,
    marriage_value,
    points_in,
    strict_replies,
    suit_cards,
    suit_of,
)


def refusal(options: Options) -> str | None:
    if options.episode == "points":
        return "The solver counts a deal's game points, and those play no part with episode='points'."
    return None


@kernel
def hides_nothing(state: State) -> bool:
    return state.talon_size == 0


@kernel
def isolate(state: State) -> None:
    state.episode = DEAL
    state.score[0] = state.score[1] = 0


@kernel
def bounds(state: State, seat: Seat) -> Bounds:
    if state.over:
        lead = state.score[seat] - state.score[1 - seat]
        return lead, lead
    return -best_case(state, 1 - seat), best_case(state, seat)


@kernel
def best_case(state: State, seat: Seat) -> int:
    """The most that a seat can get if the other doesn't close from here on. Each scale only ever falls."""
    if state.closer == 1 - seat:
        return failed_close_value(state, True)
    if talon_is_open(state) or points_within_reach(state, seat) >= OUT:
        return going_out_value(state, seat)
    if state.closer == NONE:
        return 1  # the last trick
    return -2 if state.rules == HOUSE else -failed_close_value(state, False)


@kernel
def points_within_reach(state: State, seat: Seat) -> int:
    """With nothing left to draw: if it took every trick."""
    hand = state.hands[seat]
    points = state.points[seat] + state.pending[seat]
    points += points_in(hand | state.hands[1 - seat] | only(state.led)) * card_value_factor(state.deck)
    if married_in(hand):
        for suit in range(4):
            if hand & couple(suit) == couple(suit) and not has(state.marriages[seat], suit):
                points += marriage_value(suit, state.trump)
    return points


@kernel
def married_in(hand: Cards) -> Cards:
    queens = hand & QUEENS & (hand & KINGS) >> 1
    return queens | queens << 1


@kernel
def key(state: State) -> Key:
    """Within a deal, the talon follows from its size and its face-up card."""
    if state.led != NONE or state.must_lead != NONE:
        return NO_KEY  # few lines meet in mid-trick
    cards = state.hands[0] | state.hands[1] << 24 | state.player << 48
    if talon_is_open(state):
        cards |= state.talon_size << 49 | state.talon[0] << 54
    rest = 0
    for seat in range(2):
        rest = rest << 7 | min(state.points[seat], OUT)
        rest = rest << 6 | state.pending[seat]
        rest = rest << 1 | state.has_trick[seat]
        # Elsewhere a marriage breaks up as it is declared.
        rest = rest << 4 | (state.marriages[seat] if state.rules == HOUSE else 0)
    if state.closer != NONE:
        at_close = (
            0 if state.rules == HOUSE else 2 * state.trick_at_close + (state.points_at_close >= HALFWAY)
        )
        rest |= (state.closer + 1) << 40 | at_close << 42
    return cards, rest


@kernel
def priority(state: State, action: int) -> int:
    if action == CLAIM:
        return 500
    if action == EXCHANGE:
        return 400
    if action == CLOSE:
        return 300  # right or wrong, that is soon known
    if action >= MARRY:
        return 200 + marriage_value(action - MARRY, state.trump)
    return priority_of_lead(state, action) if state.led == NONE else priority_of_reply(state, action)


@kernel
def priority_of_lead(state: State, card: Card) -> int:
    """Cards that win the trick, dear ones first; then cheap ones."""
    replies, points = state.hands[1 - state.player], points_in(only(card))
    is_trump = suit_of(card) == state.trump
    if talon_is_open(state):
        wins = not replies & beating(card, state.trump)
        return (50 + points if wins else -points - 10 * is_trump) - 20 * spoils_marriage(state, card)
    replies = strict_replies(replies, card, state.trump)
    if not replies & beating(card, state.trump):
        return 100 + points + 20 * (is_trump and replies & suit_cards(state.trump) != 0)
    return -points - 4 * count(replies)


@kernel
def priority_of_reply(state: State, card: Card) -> int:
    """Win in the suit, or with a trump; failing that, give away little."""
    points, is_trump = points_in(only(card)), suit_of(card) == state.trump
    if has(beating(state.led, state.trump), card):
        return (50 if is_trump else 100) + points - 60 * spoils_marriage(state, card)
    return -points - 10 * is_trump - 20 * spoils_marriage(state, card)


@kernel
def spoils_marriage(state: State, card: Card) -> bool:
    seat = state.player
    return has(married_in(state.hands[seat]), card) and not has(state.marriages[seat], suit_of(card))


SOLVER = Solver(
    refusal=refusal,
    open_nodes=10**8,  # six cards each can be played in fewer ways than this
    gives_payoffs=True,
    hides_nothing=hides_nothing,
    isolate=isolate,
    bounds=bounds,
    key=key,
    choices=legal_actions,
    priority=priority,
)
