"""Card names and numbers. A card's number is `suit * ranks in a suit + rank`, lowest rank first."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from cardzoo.envs.base.errors import CardzooError, brief
from cardzoo.envs.core import spelling

SUITS = spelling.SUITS
SUIT_WORDS = ("spades", "hearts", "diamonds", "clubs")


def suit_number(name: object) -> int:
    if isinstance(name, str) and (suit := spelling.suit_named(name)):
        return SUITS.index(suit)
    raise CardzooError(f"Unknown suit {brief(name)}. Choose from: {', '.join(SUITS)}.")


def card_set(cards: Iterable[int]) -> int:
    """The bit set of some card numbers."""
    return sum(1 << card for card in set(cards))


def members(bits: int) -> list[int]:
    """The numbers in a bit set, lowest first."""
    bits = int(bits)
    return [number for number in range(bits.bit_length()) if bits >> number & 1]


@dataclass(frozen=True)
class Deck:
    """The cards of a game: `ranks`, from low to high, in each of `suits`."""

    ranks: str
    suits: str = SUITS

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(rank + suit for suit in self.suits for rank in self.ranks)

    def __len__(self) -> int:
        return len(self.names)

    def number(self, name: object) -> int:
        if card := spelling.name_meant(name, self.names):
            return self.names.index(card)
        raise CardzooError(
            f"Unknown card {brief(name)}. A card is a rank ({' '.join(self.ranks)}) "
            f"and then a suit ({' '.join(self.suits)}), such as {self.names[-1]}."
        )

    def numbers(self, *piles: Iterable[object]) -> list[list[int]]:
        """The card numbers of each pile of names. No card may come twice."""
        numbered = [[self.number(name) for name in pile] for pile in piles]
        counts = Counter(card for pile in numbered for card in pile)
        if repeated := sorted(card for card, times in counts.items() if times > 1):
            raise CardzooError(f"Repeated card: {' '.join(self.names[card] for card in repeated)}.")
        return numbered

    def names_in(self, cards: int) -> tuple[str, ...]:
        """The names in a bit set, by suit and then rank."""
        return tuple(self.names[card] for card in members(cards))

    def by_suit(self) -> tuple[tuple[str, ...], ...]:
        return tuple(tuple(rank + suit for rank in self.ranks) for suit in self.suits)
