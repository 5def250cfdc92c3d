"""States that differ only in what a seat can't see must look the same to it.

A *place* is one bit set of `hidden_card_sets` or one entry of `hidden_card_lists`. An *arrangement* gives
the place of each unseen card.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cardzoo.envs.arrays import Indices, Seat, StateArray, first_struct
from cardzoo.envs.cards import card_set
from cardzoo.envs.check.state import CheckedState, cards_in, groups_where
from cardzoo.envs.engine import Engine
from cardzoo.envs.view import Pile, agent_name, as_text

NOWHERE, SEVERAL = -1, -2
_SWAPS, _TRIES = 4, 12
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


def locate(engine: Engine, states: StateArray) -> Indices:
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
        unseen = card_set(self.cards)
        for index in set(self.actual):
            field, at, is_set = self.places[index]
            here = [card for card, place in zip(self.cards, arrangement, strict=True) if place == index]
            entry = (0, *at)
            if is_set:
                states[field][entry] = int(states[field][entry]) & ~unseen | card_set(here)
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

    def in_words(self, arrangement: Arrangement) -> str:
        held: dict[int, list[str]] = {place: [] for place in sorted(arrangement)}
        for name, place in zip(self.names, arrangement, strict=True):
            held[place].append(name)
        return ", ".join(f"{' '.join(names)} in {self.places[place]}" for place, names in held.items())


def check_leaks(checked: CheckedState, seat: Seat, rng: np.random.Generator) -> int:
    """Change the generator, then swap unseen cards a pair at a time. Returns the number of swaps."""
    expected = _perceived(checked, seat)
    other = checked.copy(f"env.episode.states['rng'] = {(fresh := int(rng.integers(2**63)))}")
    other.states["rng"] = fresh
    _require_same(other, seat, expected, "the state's generator, which decides what is to come, is changed")

    unseen = Unseen(checked, checked.piles(seat))
    arrangement, swaps = unseen.actual, 0
    if len(set(arrangement)) < 2:
        return 0
    if not unseen.is_possible(arrangement):
        raise checked.fault("leaks", "is_possible refuses a state that play has led to")
    for _ in range(_TRIES):
        first = int(rng.integers(len(arrangement)))
        elsewhere = [card for card, place in enumerate(arrangement) if place != arrangement[first]]
        second = elsewhere[rng.integers(len(elsewhere))]
        swapped = list(arrangement)
        swapped[first], swapped[second] = arrangement[second], arrangement[first]
        if not unseen.is_possible(swapped):
            continue
        moved = other.copy()
        unseen.lay(swapped, moved.states)
        if checked.over and not np.array_equal(moved.payoffs(), checked.payoffs()):
            continue  # what a seat is paid tells it something too
        lines = [
            f"env.episode.states[{field!r}][{', '.join(map(str, (0, *at)))}] = {moved.states[field][0, *at]}"
            for field, at, _ in (unseen.places[arrangement[card]] for card in (first, second))
        ]
        other = moved.copy(*lines)
        pair = (f"{unseen.names[card]} in {unseen.places[arrangement[card]]}" for card in (first, second))
        _require_same(other, seat, expected, f"{' and '.join(pair)}, which it can't see, change places")
        arrangement, swaps = swapped, swaps + 1
        if swaps == _SWAPS:
            break
    return swaps


def _perceived(checked: CheckedState, seat: Seat) -> dict[str, Any]:
    observation, mask = checked.observe(seat)
    return {"observation": observation, "mask": mask, "text": as_text(checked.view(seat), "")}


def _require_same(checked: CheckedState, seat: Seat, expected: dict[str, Any], change: str) -> None:
    found = _perceived(checked, seat)
    if (flags := found["observation"] != expected["observation"]).any():
        what = f"observation, in {groups_where(checked.game.observation, flags)},"
    elif (flags := found["mask"] != expected["mask"]).any():
        what = f"mask, at {checked.game.action_names[flags.argmax()]},"
    elif found["text"] != expected["text"]:
        lines = set(found["text"].splitlines()) ^ set(expected["text"].splitlines())
        what = f"text, at {' and '.join(repr(line.strip()) for line in sorted(lines)[:2])},"
    else:
        return
    raise checked.fault("leaks", f"{agent_name(seat)}'s {what} changes when {change}")
