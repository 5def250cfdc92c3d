"""The ways in which the cards that a seat can't place may lie.

A *place* is one bit set of `hidden_card_sets` or one entry of `hidden_card_lists`. An *arrangement* gives
the place of each unseen card.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.compiled.structs import first_struct
from cardzoo.envs.core.engine import Engine, StateArray
from cardzoo.envs.core.view import Pile
from cardzoo.experimental.checked_state import CheckedState
from cardzoo.experimental.invariants import cards_in

NOWHERE, SEVERAL = -1, -2
Arrangement = Sequence[int]


class Place(NamedTuple):
    field: str
    at: tuple[int, ...]
    is_set: bool

    def __str__(self) -> str:
        return self.field + "".join(f"[{each}]" for each in self.at)


def places_of(engine: Engine) -> list[Place]:
    return [
        Place(field, at, field in engine.hidden_card_sets)
        for field in (*engine.hidden_card_sets, *engine.hidden_card_lists)
        for at in np.ndindex(engine.dtype[field].shape)
    ]


def locate(engine: Engine, states: StateArray) -> NDArray[np.int64]:
    """[state, card]: the index of the card's place, or NOWHERE or SEVERAL."""
    found = np.full((len(states), len(engine.card_names)), NOWHERE)
    cards = np.arange(len(engine.card_names))
    for index, place in enumerate(places_of(engine)):
        values = np.moveaxis(states[place.field], 0, -1)[place.at][:, None]
        if place.is_set or values.max() >= 0:
            here = values >> cards & 1 != 0 if place.is_set else values == cards
            found[here] = np.where(found[here] == NOWHERE, index, SEVERAL)
    return found


class Unseen:
    """The cards of `checked` that are in none of the piles that a seat has `seen`.

    `shift` turns the state's seat numbers into those of the piles' names.
    """

    def __init__(self, checked: CheckedState, seen: Mapping[str, Pile], shift: int = 0) -> None:
        self.checked, self.places = checked, places_of(checked.engine)
        piles, known = checked.piles(None, shift), cards_in(seen)
        pile_of = {card: name for name, pile in piles.items() for card in pile.cards if card not in known}
        self.names = [name for name in checked.engine.card_names if name in pile_of]
        self.cards = [checked.engine.card_names.index(name) for name in self.names]
        self.actual: list[int] = locate(checked.engine, checked.states)[0, self.cards].tolist()
        self.allowed = np.zeros((len(self.cards), len(self.places)), np.bool_)
        """[unseen card, place]: whether the seat's view lets the card lie there."""
        for name, place in zip(self.names, self.actual, strict=True):
            if place < 0:
                raise checked.fault(
                    "leaks",
                    f"{name} lies unseen in {pile_of[name]}, so it must be in exactly one place among "
                    f"hidden_card_sets and hidden_card_lists, and it is in "
                    + ("none" if place == NOWHERE else "several. Set a list's unused entries to NONE"),
                )
            excluded = seen[pile_of[name]].excluded
            self.allowed[:, place] = [each not in excluded for each in self.names]

    def lay(self, arrangement: Arrangement, states: StateArray) -> None:
        """Move the unseen cards of `states`, a copy of the checked state, to those places."""
        unseen = sum(1 << card for card in self.cards)
        for index in set(self.actual):
            field, at, is_set = self.places[index]
            here = [card for card, place in zip(self.cards, arrangement, strict=True) if place == index]
            entry = (0, *at)
            if is_set:
                states[field][entry] = int(states[field][entry]) & ~unseen | sum(1 << card for card in here)
            else:
                states[field][entry] = here[0]

    def is_possible(self, arrangement: Arrangement) -> bool:
        if not all(self.allowed[card, place] for card, place in enumerate(arrangement)):
            return False
        if self.checked.engine.is_possible is None:
            return True
        states = self.checked.states.copy()
        self.lay(arrangement, states)
        return bool(self.checked.engine.is_possible(first_struct(states)))

    def ways(self) -> int:
        """How many arrangements there are, the impossible ones included."""
        sizes = Counter(self.actual).values()
        return math.factorial(len(self.cards)) // math.prod(map(math.factorial, sizes))

    def all_possible(self) -> list[tuple[int, ...]]:
        def fill(left: set[int], sizes: list[tuple[int, int]]) -> Iterator[dict[int, int]]:
            if not sizes:
                yield {}
                return
            place, size = sizes[0]
            for chosen in itertools.combinations([c for c in sorted(left) if self.allowed[c, place]], size):
                for rest in fill(left - set(chosen), sizes[1:]):
                    yield rest | dict.fromkeys(chosen, place)

        cards = range(len(self.cards))
        filled = fill(set(cards), list(Counter(self.actual).items()))
        return list(filter(self.is_possible, (tuple(each[card] for card in cards) for each in filled)))

    def in_words(self, arrangement: Arrangement) -> str:
        held: dict[int, list[str]] = {place: [] for place in sorted(arrangement)}
        for name, place in zip(self.names, arrangement, strict=True):
            held[place].append(name)
        return ", ".join(f"{' '.join(names)} in {self.places[place]}" for place, names in held.items())
