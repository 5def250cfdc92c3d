"""Schnapsen's cards, and the record that holds a game."""

from typing import Annotated, Protocol

import numpy as np

from cardzoo.envs.arrays import BaseState, Card, Cards, Flag, Ints, Number, Seat, Small, Suit
from cardzoo.envs.cards import card_set
from cardzoo.envs.kernels.bits import above, count, or_else
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.schnapsen.spec import ACTION_NAMES, DECK, EPISODES, PACKS, RULE_SETS, Options

RANKS = 6
CARD_COUNT = 4 * RANKS
NINE, JACK, QUEEN, KING, TEN, ACE = range(RANKS)
ALL_CARDS = (1 << CARD_COUNT) - 1
NINES, JACKS, QUEENS, KINGS, TENS, ACES = (
    sum(1 << (suit * RANKS + rank) for suit in range(4)) for rank in range(RANKS)
)
_PACK_SETS = {size: card_set(map(DECK.number, pack.names)) for size, pack in PACKS.items()}

HOUSE, STANDARD, VU = range(len(RULE_SETS))
DEAL, MATCH, POINTS = range(len(EPISODES))
MARRY, EXCHANGE, CLOSE, CLAIM = map(ACTION_NAMES.index, ("marry:S", "exchange", "close", "claim"))
OUT = 66
MAX_POINTS = 220
"""Every card and every marriage: the most that a position may start a seat with."""


class State(BaseState, Protocol):
    # Options
    rules: Small
    deck: Cards
    hand_size: Small
    must_claim: Flag
    episode: Small
    target: Number

    # The episode
    score: Annotated[Ints, np.int32, 2]
    first_leader: Seat

    # Where the cards are
    hands: Annotated[Ints, np.int64, 2]
    talon: Annotated[Ints, np.int8, CARD_COUNT]
    """From the bottom up, so the face-up card is first."""
    talon_size: Small
    led: Card
    won: Annotated[Ints, np.int64, 2]
    set_aside: Cards
    """Those that a given position left out."""

    # The deal
    trump: Suit
    points: Annotated[Ints, np.int16, 2]
    pending: Annotated[Ints, np.int8, 2]
    has_trick: Annotated[Ints, np.int8, 2]
    marriages: Annotated[Ints, np.int8, 2]
    """Bit sets of suits."""
    must_lead: Suit
    closer: Seat
    points_at_close: Number
    trick_at_close: Flag
    """Like `points_at_close`, about the seat that did not close."""

    # What play has given away about the hands
    shown: Cards
    excluded: Annotated[Ints, np.int64, 2]


def configure(state: State, options: Options) -> None:
    state.rules = RULE_SETS.index(options.rules)
    state.deck = _PACK_SETS[options.cards]
    state.hand_size = options.hand_size
    state.must_claim = options.going_out == "claim"
    state.episode = EPISODES.index(options.episode)
    state.target = options.target or 1


@kernel
def suit_of(card: Card) -> Suit:
    return card // RANKS


@kernel
def suit_cards(suit: Suit) -> Cards:
    return ((1 << RANKS) - 1) << (suit * RANKS)


@kernel
def points_in(cards: Cards) -> int:
    aces_and_tens = 11 * count(cards & ACES) + 10 * count(cards & TENS)
    return aces_and_tens + 4 * count(cards & KINGS) + 3 * count(cards & QUEENS) + 2 * count(cards & JACKS)


@kernel
def card_value_factor(deck: Cards) -> int:
    """The cards of a small pack count more, so that it still holds 120 points."""
    return 3 if count(deck) == 8 else 2 if count(deck) == 10 else 1


@kernel
def couple(suit: Suit) -> Cards:
    return suit_cards(suit) & (KINGS | QUEENS)


@kernel
def marriage_value(suit: Suit, trump: Suit) -> int:
    return 40 if suit == trump else 20


@kernel
def beating(led: Card, trump: Suit) -> Cards:
    """The cards that take the trick from `led`."""
    higher = suit_cards(suit_of(led)) & above(led)
    return higher if suit_of(led) == trump else higher | suit_cards(trump)


@kernel
def strict_replies(hand: Cards, led: Card, trump: Suit) -> Cards:
    """The cards that may answer `led` once the talon is closed or empty."""
    same_suit = hand & suit_cards(suit_of(led))
    return or_else(or_else(same_suit & above(led), same_suit), or_else(hand & suit_cards(trump), hand))


@kernel
def ruled_out_by(reply: Card, led: Card, trump: Suit) -> Cards:
    """The cards that a seat can't hold if `reply` was its strict answer to `led`."""
    led_suit = suit_cards(suit_of(led))
    if suit_of(reply) == suit_of(led):
        return 0 if reply > led else led_suit & above(led)
    return led_suit if suit_of(reply) == trump else led_suit | suit_cards(trump)
