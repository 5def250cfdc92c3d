"""What the positions of all games have in common."""

from collections.abc import Iterator, Set
from typing import Annotated, Any

from pydantic import BeforeValidator, field_validator

from cardzoo.envs.base.errors import CardzooError
from cardzoo.envs.base.settings import Int, Settings
from cardzoo.envs.core.spelling import split_names


def _in_order(value: Any) -> Any:
    if isinstance(value, Set | Iterator):  # one has no order, and the other can be read only once
        raise ValueError(f"must be a list, not a {type(value).__name__}")
    return value


def _split(value: Any) -> Any:
    return split_names(value) if isinstance(value, str) else _in_order(value)


def _split_or_sort(value: Any) -> Any:
    return sorted(value, key=str) if isinstance(value, Set) else _split(value)


CardNames = Annotated[list[Any], BeforeValidator(_split)]
"""A list of names, or one string such as "AS TH"."""
UnorderedCardNames = Annotated[list[Any], BeforeValidator(_split_or_sort)]
"""The same, or a set."""


class Position(Settings):
    hands: list[UnorderedCardNames]
    """Each seat's cards."""
    leader: Int = 0
    """The seat on lead. By default 0, where the rules allow that."""

    _lists_are_in_order = field_validator("*", mode="before")(_in_order)

    def check_seats(self, seats: int) -> None:
        refuse_unless(len(self.hands) == seats, f"it has {len(self.hands)} hands for {seats} seats")
        refuse_unless(
            0 <= self.leader < seats, f"the leader is a seat from 0 to {seats - 1}, not {self.leader}"
        )
        refuse_unless(all(self.hands), "a seat has no cards, so the game is already over")


def refuse_unless(condition: object, reason: str) -> None:
    if not condition:
        raise CardzooError(f"Impossible position: {reason}.")
