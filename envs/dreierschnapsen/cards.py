"""The twenty cards: their points and strength, and the duty to follow. `trump` may be NONE."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.compiled.bits import above, count, has, highest, only, or_else
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.structs import NONE, Card, Cards, Suit
from cardzoo.envs.core.cards import card_set, members
from cardzoo.envs.dreierschnapsen.spec import DECK

RANKS = len(DECK.ranks)
CARD_COUNT = len(DECK)
ALL_CARDS = (1 << CARD_COUNT) - 1
LOW_TO_HIGH = tuple(sum(1 << DECK.number(rank + suit) for suit in DECK.suits) for rank in DECK.ranks)
JACKS, QUEENS, KINGS, TENS, ACES = LOW_TO_HIGH
RANK_POINTS = (2, 3, 4, 10, 11)


@kernel
def suit_of(card: Card) -> Suit:
    return card // RANKS


@kernel
def suit_cards(suit: Suit) -> Cards:
    return 0 if suit == NONE else ((1 << RANKS) - 1) << (suit * RANKS)


@kernel
def suits_in(cards: Cards) -> int:
    suits = 0
    for suit in range(4):
        if cards & suit_cards(suit):
            suits |= only(suit)
    return suits


@kernel
def points_in(cards: Cards) -> int:
    points = 0
    for rank in range(RANKS):
        points += RANK_POINTS[rank] * count(cards & LOW_TO_HIGH[rank])
    return points


@kernel
def couple(suit: Suit) -> Cards:
    return suit_cards(suit) & (KINGS | QUEENS)


@kernel
def couples(suits: int) -> Cards:
    """The kings and queens of a set of suits."""
    cards = 0
    for suit in range(4):
        if has(suits, suit):
            cards |= couple(suit)
    return cards


@kernel
def marriages_in(hand: Cards) -> int:
    """The suits whose king and queen are both in `hand`."""
    return suits_in(hand & QUEENS & (hand & KINGS) >> 1)


# Tricks


@kernel
def higher_in_suit(card: Card, ace_low: bool) -> Cards:
    suit = suit_cards(suit_of(card))
    if not ace_low:
        return suit & above(card)
    return suit & ~ACES & (ALL_CARDS if has(ACES, card) else above(card))


@kernel
def beating(best: Card, trump: Suit, ace_low: bool) -> Cards:
    """The cards that take a trick whose best card so far is `best`."""
    return higher_in_suit(best, ace_low) | (0 if suit_of(best) == trump else suit_cards(trump))


@kernel
def replies(hand: Cards, led: Card, takers: Cards, trump: Suit) -> Cards:
    """Follow suit, or else trump, either way with one of the `takers` if possible; or else play anything."""
    due = or_else(hand & suit_cards(suit_of(led)), hand & suit_cards(trump))
    return or_else(or_else(due & takers, due), hand)


@kernel
def ruled_out_by(reply: Card, led: Card, takers: Cards, trump: Suit) -> Cards:
    """The cards that a seat can't hold, since it would have had to play one of them instead of `reply`."""
    same_suit, trumps = suit_cards(suit_of(led)), suit_cards(trump)
    better = 0 if has(takers, reply) else takers & suit_cards(suit_of(reply))
    if has(same_suit, reply):
        return better
    return same_suit | (better if has(trumps, reply) else trumps)


# Weighing a hand against the cards that are `out`: those that another seat may hold


@kernel
def top_of(cards: Cards, ace_low: bool) -> Card:
    """The highest of some cards of one suit."""
    return highest(or_else(cards & ~ACES, cards) if ace_low else cards)


def _winners_in_suit(own: list[int], out: list[int], ace_low: bool) -> list[int]:
    def strength(rank: int) -> int:
        return -1 if ace_low and rank == RANKS - 1 else rank

    top = [rank for rank in own if all(strength(rank) > strength(rival) for rival in out)]
    return own if len(top) >= len(out) else top


def _harmless_in_suit(own: list[int], out: list[int]) -> list[int]:
    return [rank for rank in own if not any(rank > rival for rival in out)]


def _tabulated(choose: Callable[..., list[int]], **settings: bool) -> NDArray[np.int8]:
    """[own, out], for all bit sets of one suit. Bidding weighs thousands of hands, so it looks them up."""
    holdings = [members(ranks) for ranks in range(1 << RANKS)]
    return np.array(
        [[card_set(choose(own, out, **settings)) for out in holdings] for own in holdings], np.int8
    )


_WINNERS = np.stack([_tabulated(_winners_in_suit, ace_low=each) for each in (False, True)])
_HARMLESS = _tabulated(_harmless_in_suit)


@kernel
def _in_each_suit(table: NDArray[np.int8], hand: Cards, out: Cards) -> Cards:
    cards, ranks = 0, (1 << RANKS) - 1
    for shift in range(0, CARD_COUNT, RANKS):
        cards |= int(table[hand >> shift & ranks, out >> shift & ranks]) << shift
    return cards


@kernel
def winners(hand: Cards, out: Cards, ace_low: bool) -> Cards:
    """The cards that nothing in their suit can beat, if each suit is led from the top down."""
    return _in_each_suit(_WINNERS[int(ace_low)], hand, out)


@kernel
def harmless(hand: Cards, out: Cards) -> Cards:
    """The cards that can never be made to beat another of their suit."""
    return _in_each_suit(_HARMLESS, hand, out)
