"""Card names, as people write them, and numbers: `suit * ranks in a suit + rank`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from cardzoo.envs.errors import CardzooError, brief

SUITS = "SHDC"
SUIT_WORDS = ("spades", "hearts", "diamonds", "clubs")
SUIT_SYMBOLS = dict(zip(SUITS, "♠♥♦♣", strict=True))
RANK_WORDS = {"A": "ace", "T": "ten", "K": "king", "Q": "queen", "J": "jack", "9": "nine"}
_WORDS = {  # English, German, and the German-suited pack
    "S": "spades spade pik grün gruen laub blatt ♠ ♤",
    "H": "hearts heart herz rot ♥ ♡",
    "D": "diamonds diamond karo schellen schelle ♦ ♢",
    "C": "clubs club kreuz treff eichel eicheln ♣ ♧",
    "A": "ace ass as sau daus",
    "K": "king könig koenig",
    "Q": "queen dame ober",
    "J": "jack knave bube bub unter",
    "T": "ten zehn zehner",
    "9": "nine neun neuner",
    "8": "eight acht achter",
    "7": "seven sieben siebener",
    "6": "six sechs sechser",
    "5": "five fünf fuenf",
    "4": "four vier",
    "3": "three drei",
    "2": "two zwei",
}
_SUIT_OF = {word: suit for suit in SUITS for word in _WORDS[suit].split()}
_SYMBOLS = str.maketrans("♠♥♦♣♤♡♢♧", SUITS * 2, "\ufe0e\ufe0f")
_SYMBOL_FIRST = re.compile(r"^([♠♥♦♣♤♡♢♧])(.+)$")


def normal_spelling(name: str) -> str:
    """`10♥`, `♥10` and `th` as `TH`. No two of a game's names are the same in this spelling."""
    name = _SYMBOL_FIRST.sub(r"\2\1", "".join(name.split()))
    return name.translate(_SYMBOLS).upper().replace("10", "T")


def suit_named(text: str) -> str | None:
    """`h`, `♥`, `hearts` and `Herz` as `H`."""
    letter = normal_spelling(text)
    return letter if letter in tuple(SUITS) else _SUIT_OF.get(_compact(text))


def name_meant(text: object, names: Sequence[str]) -> str | None:
    """The one of a game's card or action `names` that `text` spells. The game's own spelling comes first."""
    if not isinstance(text, str):
        return None
    if text in names:
        return text
    by_spelling = {normal_spelling(name): name for name in names}
    if (own := by_spelling.get(normal_spelling(text))) is not None:
        return own
    verb, colon, rest = text.rpartition(":")  # as in `marry:hearts`
    ending = suit_named(rest) if colon else _cards().get(_compact(text))
    if ending is None:
        return None
    spelling = normal_spelling(verb + colon) + ending
    # In a pack with other suits, such as E, G, H and S for Schellen, the letters don't mean what ours do.
    suits = {each[-1] for each in by_spelling if each[:-1] == spelling[:-1]}
    return by_spelling.get(spelling) if suits <= set(SUITS) else None


def actions_meant(text: object, names: Sequence[str]) -> list[str]:
    """The action `names` that `text` may mean: `marry:H` is also `marry hearts`, `marry` and `♥`."""
    if not isinstance(text, str):
        return []
    if name := name_meant(text, names):
        return [name]
    # Only a last word can be a suit here. In `Herz Ass` the card has been looked for already.
    text = re.sub(r"(?i)\b(?:in )?(\w+)$", lambda last: suit_named(last[1]) or last[0], text.strip())
    spelling = normal_spelling(text).replace(":", "")
    whole = [name for name in names if normal_spelling(name).replace(":", "") == spelling]
    return whole or [name for name in names if spelling in normal_spelling(name).split(":")]


def split_names(text: str) -> list[str]:
    """At commas, semicolons and spaces, but for those within a card such as `ace of hearts`."""
    names = []
    for part in re.split("[,;]", text):
        words = part.split()[::-1]
        while words:
            size = next((size for size in (3, 2) if _are_one_card(words[: -size - 1 : -1])), 1)
            names.append(" ".join(words.pop() for _ in range(min(size, len(words)))))
    return names


def _are_one_card(words: list[str]) -> bool:
    """`K C` may be two names in a game of your own, and `AS` is a card already."""
    are_letters = all(re.fullmatch(r"[a-zA-Z]|[0-9]+", word) for word in words)
    return not are_letters and _compact(words[0]) not in _cards() and _compact("".join(words)) in _cards()


def _compact(text: str) -> str:
    return re.sub(r"[\s_\-\ufe0e\ufe0f]", "", unicodedata.normalize("NFC", text).casefold())


@cache
def _cards() -> dict[str, str]:
    """Each card by all its compact spellings.

    Letters are English, and a suit's letter goes with no word: `S Ass` may be spades or Schellen.
    """
    cards = {}
    for rank in (each for each in _WORDS if each not in SUITS):
        letters = ["t", "10"] if rank == "T" else [rank.lower()]
        pairs = [(letter, suit.lower(), suit) for letter in letters for suit in SUITS]
        pairs += [(name, *suit) for name in (*letters, *_WORDS[rank].split()) for suit in _SUIT_OF.items()]
        for name, suit_name, suit in pairs:
            for spelling in (name + suit_name, suit_name + name, f"{name}of{suit_name}"):
                cards[spelling] = rank + suit
    return cards


def suit_number(name: object) -> int:
    if isinstance(name, str) and (suit := suit_named(name)):
        return SUITS.index(suit)
    raise CardzooError(f"Unknown suit {brief(name)}. Choose from: {', '.join(SUITS)}.")


def rank_and_suit(card: str) -> tuple[str, str] | None:
    """`("10", "H")` for `TH`, and None for a name that is not of a French-suited card."""
    if len(card) == 2 and card[0] in "A23456789TJQK" and card[1] in SUIT_SYMBOLS:
        return card[0].replace("T", "10"), card[1]
    return None


def spelled(card: str) -> str:
    """`TH` as `10♥`. Other names stay as they are."""
    parts = rank_and_suit(card)
    return parts[0] + SUIT_SYMBOLS[parts[1]] if parts else card


def suit_word(suit: str) -> str:
    """`H` as `hearts`."""
    return SUIT_WORDS[SUITS.index(suit)]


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
        if card := name_meant(name, self.names):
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
