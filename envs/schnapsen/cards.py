"""Schnapsen's cards: their suits, points and strength."""

from cardzoo.envs.compiled.bits import above, count, or_else
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.structs import Card, Cards, Suit

RANKS = 6
CARD_COUNT = 4 * RANKS
NINE, JACK, QUEEN, KING, TEN, ACE = range(RANKS)
ALL_CARDS = (1 << CARD_COUNT) - 1
NINES, JACKS, QUEENS, KINGS, TENS, ACES = (
    sum(1 << (suit * RANKS + rank) for suit in range(4)) for rank in range(RANKS)
)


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
