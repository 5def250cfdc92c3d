"""The rules of two-player Schnapsen."""

from cardzoo.envs.arrays import NONE, Actions, Card, Cards, Ints, Seat, Suit
from cardzoo.envs.kernels.bits import count, has, lowest, only
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.kernels.rng import shuffle_into
from cardzoo.envs.schnapsen.state import (
    CARD_COUNT,
    CLAIM,
    CLOSE,
    DEAL,
    EXCHANGE,
    HOUSE,
    JACK,
    KINGS,
    MARRY,
    OUT,
    POINTS,
    RANKS,
    STANDARD,
    VU,
    State,
    beating,
    card_value_factor,
    couple,
    marriage_value,
    points_in,
    ruled_out_by,
    strict_replies,
    suit_of,
)

HALFWAY = 33


@kernel
def going_out_value(state: State, winner: Seat) -> int:
    points, has_trick = state.points[1 - winner], bool(state.has_trick[1 - winner])
    if state.rules == HOUSE:
        return 3 if points < HALFWAY else 2 if points < OUT else 1
    if state.closer == winner:
        points, has_trick = state.points_at_close, state.trick_at_close
    return 3 if not has_trick else 2 if points < HALFWAY else 1


@kernel
def failed_close_value(state: State, other_went_out: bool) -> int:
    if state.rules == HOUSE:
        schneider = not state.has_trick[state.closer]
        return 3 if schneider or (other_went_out and state.points[state.closer] < HALFWAY) else 2
    return 2 if state.trick_at_close else 3


@kernel
def score_deal(state: State, seat: Seat, went_out: bool) -> bool:
    """Score a deal in which `seat` went out or took the last trick, and tell if that ends the episode."""
    close_failed = state.closer != NONE and not (went_out and seat == state.closer)
    if state.episode == POINTS:
        for each in range(2):
            if not (close_failed and each == state.closer):
                state.score[each] += state.points[each]
        return max(state.score[0], state.score[1]) >= state.target and state.score[0] != state.score[1]

    if close_failed:
        state.score[1 - state.closer] += failed_close_value(state, went_out)
    else:
        state.score[seat] += going_out_value(state, seat) if went_out else 1
    return state.episode == DEAL or max(state.score[0], state.score[1]) >= state.target


@kernel
def payoff(state: State, seat: Seat) -> float:
    lead = state.score[seat] - state.score[1 - seat]
    if state.episode == DEAL:
        return float(lead)
    return 1.0 if lead > 0 else -1.0


@kernel
def begin_episode(state: State) -> None:
    state.score[0] = state.score[1] = 0
    state.over = False
    deal(state, 0)


@kernel
def clear_table(state: State, leader: Seat) -> None:
    state.player = state.first_leader = leader
    state.led = state.must_lead = state.closer = NONE
    state.set_aside = state.shown = state.talon_size = state.points_at_close = 0
    state.trick_at_close = False
    for seat in range(2):
        state.hands[seat] = state.won[seat] = state.excluded[seat] = state.marriages[seat] = 0
        state.points[seat] = state.pending[seat] = 0
        state.has_trick[seat] = False
    for place in range(CARD_COUNT):
        state.talon[place] = NONE


@kernel
def deal(state: State, leader: Seat) -> None:
    clear_table(state, leader)
    shuffle_into(state, state.talon, 0, state.deck)
    state.talon_size = count(state.deck)
    state.trump = suit_of(state.talon[0])
    for _ in range(state.hand_size):
        draw(state, leader)
        draw(state, 1 - leader)


def packets_of(state: State) -> list[Cards]:
    """The two hands, and then each card of the talon from the face-up one on."""
    talon = (state.talon[place] for place in range(state.talon_size))
    return [state.hands[0], state.hands[1], *(1 << int(card) for card in talon)]


@kernel
def lay_out(state: State, packets: Ints) -> None:
    state.hands[0], state.hands[1] = packets[0], packets[1]
    for place in range(state.talon_size):
        state.talon[place] = lowest(packets[2 + place])
    state.trump = suit_of(state.talon[0])


@kernel
def draw(state: State, seat: Seat) -> None:
    state.talon_size -= 1
    card = only(state.talon[state.talon_size])
    state.talon[state.talon_size] = NONE
    state.hands[seat] |= card
    if state.talon_size == 0:
        state.shown |= card  # it lay face up


@kernel
def talon_is_open(state: State) -> bool:
    return state.talon_size > 0 and state.closer == NONE


@kernel
def legal_actions(state: State) -> Actions:
    seat = state.player
    hand = state.hands[seat]
    if state.led != NONE:
        return hand if talon_is_open(state) else strict_replies(hand, state.led, state.trump)

    claim = only(CLAIM) if state.must_claim and state.points[seat] >= OUT else 0
    if state.must_lead != NONE:
        married = couple(state.must_lead)
        return claim | (married & KINGS if state.rules == VU else married)

    actions = hand | claim
    if state.rules != HOUSE or state.has_trick[seat]:
        for suit in range(4):
            if hand & couple(suit) == couple(suit) and not has(state.marriages[seat], suit):
                actions |= only(MARRY + suit)
    if talon_is_open(state):
        if has(hand, state.trump * RANKS + JACK):
            actions |= only(EXCHANGE)
        if state.rules != VU:
            actions |= only(CLOSE)
    return actions


@kernel
def step(state: State, action: int) -> None:
    seat = state.player
    if action < MARRY:
        state.hands[seat] &= ~only(action)
        if state.led == NONE:
            lead(state, seat, action)
        else:
            follow(state, seat, action)
    elif action == EXCHANGE:
        exchange(state, seat)
    elif action == CLOSE:
        close(state, seat)
    elif action == CLAIM:
        end_deal(state, seat, True)
    else:
        marry(state, seat, action - MARRY)


@kernel
def lead(state: State, seat: Seat, card: Card) -> None:
    state.led = card
    state.must_lead = NONE
    state.player = 1 - seat


@kernel
def follow(state: State, seat: Seat, card: Card) -> None:
    if not talon_is_open(state):
        state.excluded[seat] |= ruled_out_by(card, state.led, state.trump)
    winner = seat if has(beating(state.led, state.trump), card) else 1 - seat
    trick = only(state.led) | only(card)
    state.won[winner] |= trick
    state.points[winner] += points_in(trick) * card_value_factor(state.deck) + state.pending[winner]
    state.pending[winner] = 0
    state.has_trick[winner] = True
    state.led = NONE
    state.player = winner

    last_trick = state.hands[winner] == 0
    goes_out = state.points[winner] >= OUT and (last_trick or not state.must_claim)
    if goes_out or last_trick:
        end_deal(state, winner, goes_out)
    elif talon_is_open(state):
        draw(state, winner)
        draw(state, 1 - winner)


@kernel
def exchange(state: State, seat: Seat) -> None:
    jack, face_up = state.trump * RANKS + JACK, state.talon[0]
    state.hands[seat] ^= only(jack) | only(face_up)
    state.talon[0] = jack
    state.shown |= only(face_up)


@kernel
def close(state: State, seat: Seat) -> None:
    state.closer = seat
    state.points_at_close = state.points[1 - seat]
    state.trick_at_close = bool(state.has_trick[1 - seat])


@kernel
def marry(state: State, seat: Seat, suit: Suit) -> None:
    state.marriages[seat] |= only(suit)
    state.shown |= couple(suit)
    if state.rules == HOUSE or (state.rules == STANDARD and state.has_trick[seat]):
        state.points[seat] += marriage_value(suit, state.trump)
    else:
        state.pending[seat] += marriage_value(suit, state.trump)
    if state.points[seat] >= OUT and not state.must_claim:
        end_deal(state, seat, True)
    elif state.rules != HOUSE:
        state.must_lead = suit


@kernel
def end_deal(state: State, seat: Seat, went_out: bool) -> None:
    """`seat` has gone out, or else has taken the last trick."""
    state.must_lead = NONE
    state.over = score_deal(state, seat, went_out)
    if not state.over:
        deal(state, 1 - state.first_leader)
