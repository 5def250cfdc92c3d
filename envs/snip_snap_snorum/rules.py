"""The rules of Snip Snap Snorum, and starting from given cards."""

from typing import Annotated, Any, Protocol

import numpy as np
from pydantic import Field

from cardzoo.envs.arrays import NONE, Actions, BaseState, Card, Cards, Flag, Ints, Seat, Small
from cardzoo.envs.cards import card_set
from cardzoo.envs.kernels.bits import above, count, has, highest, only
from cardzoo.envs.kernels.cpu import scratch
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.kernels.rng import shuffle_into
from cardzoo.envs.options import CardNames, Position, before_the_trick, refuse_unless
from cardzoo.envs.snip_snap_snorum.spec import DECK, FULL_RUN, MAX_SEATS, Options

CARD_COUNT = len(DECK)
ALL_CARDS = (1 << CARD_COUNT) - 1
KINGS = sum(1 << DECK.number(f"K{suit}") for suit in DECK.suits)


class State(BaseState, Protocol):
    seats: Small
    auto_follow: Flag

    opener: Seat
    hands: Annotated[Ints, np.int64, MAX_SEATS]
    played: Annotated[Ints, np.int64, MAX_SEATS]
    run_length: Small
    run_card: Card
    """The last card of the run under way."""
    ended_length: Small
    ended_card: Card
    """Like `run_length` and `run_card`, for the run that ended last. Only the text needs them."""


def configure(state: State, options: Options) -> None:
    state.seats = options.players
    state.auto_follow = options.auto_follow


@kernel
def clear_table(state: State, opener: Seat) -> None:
    state.player = state.opener = opener
    state.over = False
    state.run_length = state.ended_length = 0
    state.run_card = state.ended_card = NONE
    for seat in range(MAX_SEATS):
        state.hands[seat] = state.played[seat] = 0


@kernel
def deal(state: State) -> None:
    clear_table(state, 0)
    pack = scratch(CARD_COUNT)
    shuffle_into(state, pack, 0, ALL_CARDS)
    for seat in range(state.seats):
        hand, place = 0, seat
        while place < CARD_COUNT:  # a range with this step would begin with a slow division
            hand |= only(pack[place])
            place += state.seats
        state.hands[seat] = hand


def packets_of(state: State) -> list[Cards]:
    return [state.hands[seat] for seat in range(state.seats)]


@kernel
def lay_out(state: State, packets: Ints) -> None:
    for seat in range(state.seats):
        state.hands[seat] = packets[seat]


@kernel
def live_cards(state: State) -> Cards:
    return state.hands[0] | state.hands[1] | state.hands[2] | state.hands[3]


@kernel
def holder_of(state: State, card: Card) -> Seat:
    holder = 0
    for seat in range(MAX_SEATS):
        holder += seat * has(state.hands[seat], card)
    return holder


@kernel
def run_from(card: Card, length: int, live: Cards) -> Cards:
    """The cards from `card` to the end of its run, which has `length` cards before it.

    A run stops at its fifth card, at a king, or where nobody holds the next card.
    """
    stops = (KINGS | ~(live >> 1)) >> card | 1 << FULL_RUN - 1 - length
    return (stops ^ (stops - 1)) << card  # up to the lowest of them


@kernel
def legal_actions(state: State) -> Actions:
    return state.hands[state.player] if state.run_length == 0 else only(state.run_card + 1)


@kernel
def step(state: State, card: Card) -> None:
    run = run_from(card, state.run_length, live_cards(state))
    cards = run if state.auto_follow else only(card)
    for seat in range(MAX_SEATS):
        hand = state.hands[seat]
        if hand and not hand & ~cards:  # the game ends with that seat's last card
            cards = run = cards & ~above(highest(hand))
            state.over = True

    last, length = highest(cards), state.run_length + count(cards)
    if cards == run:
        state.ended_length, state.ended_card = length, last
        state.run_length, state.run_card, state.player = 0, NONE, holder_of(state, last)
    else:
        state.run_length, state.run_card, state.player = length, last, holder_of(state, last + 1)
    for seat in range(MAX_SEATS):
        state.played[seat] |= state.hands[seat] & cards
        state.hands[seat] &= ~cards


@kernel
def payoff(state: State, seat: Seat) -> float:
    held = count(state.hands[seat])
    return float(-held if held else count(live_cards(state)))


class SnorumPosition(Position):
    led: CardNames = Field(default_factory=list, max_length=1)
    """With `auto_follow: false`, a card that the leader has led already, whose run waits for the next."""


def set_position(state: State, options: Options, given: object) -> None:
    position = SnorumPosition.parse(given, "position key")
    position = before_the_trick(position, position.led)
    position.check_seats(options.seats)
    clear_table(state, position.leader)
    for seat, hand in enumerate(DECK.numbers(*position.hands)):
        dealt = options.dealt_to(seat)
        refuse_unless(len(hand) <= dealt, f"seat {seat} holds {len(hand)} cards, but is dealt only {dealt}")
        state.hands[seat] = card_set(hand)
    for name in position.led:
        refuse_unless(not options.auto_follow, "a run waits for its next card only with auto_follow=False")
        step(state, DECK.number(name))
        refuse_unless(state.run_length, f"the run stops at {name}, so leave that card out")


def position_of(state: State) -> dict[str, Any]:
    hands = [" ".join(DECK.names_in(state.hands[seat])) for seat in range(state.seats)]
    led = {"led": DECK.names[state.run_card]} if state.run_length else {}
    return {"hands": hands, "leader": int(state.opener), **led}
