"""The base classes of a game's options and positions."""

import contextlib
from collections.abc import Iterator, Set
from typing import Annotated, Any, Self, TypeVar

from pydantic import BeforeValidator, field_validator

from cardzoo.envs.cards import split_names
from cardzoo.envs.errors import CardzooError, brief
from cardzoo.envs.settings import Int, Settings

_ARGUMENTS = {"game", "seed", "threads", "copy", "num_envs", "render_mode", "render_view", "on_illegal"}
_ARGUMENTS |= {"name", "greedy", "agent", "opponent", "seat", "deals", "observation", "episodes"}
_ARGUMENTS |= {"agents", "checkpoints", "out", "overrides", "resume", "progress", "record"}
"""Those of the functions that also take a game's options as keywords."""


class GameOptions(Settings):
    """A game's options as fields, and what follows from them."""

    @property
    def seats(self) -> int:
        raise NotImplementedError

    def worst_loss(self) -> float:
        """The most that a seat can lose in an episode. A forfeit costs this much."""
        raise NotImplementedError

    def typical_payoff(self) -> float:
        """The rough size of a payoff between sensible players. Training divides rewards by it."""
        return 1.0

    def typical_swing(self) -> float:
        """How far a deal moves the expected payoff. A network that reads the options learns in this unit."""
        return self.typical_payoff()

    def as_features(self) -> dict[str, float]:
        """For a network that plays several option sets: numbers from 0 to 1, under the same names for all."""
        return {}

    def plainest(self) -> Self:
        """The simplest options whose policy can play these too, such as one deal of a match."""
        return self

    def non_default_options(self) -> dict[str, Any]:
        """The fewest options that give these. Changing one then changes the defaults that follow it."""
        needed = self.model_dump()
        for name in reversed(list(needed)):
            rest = {key: value for key, value in needed.items() if key != name}
            with contextlib.suppress(CardzooError):
                if self.parse(rest, "option").model_dump() == self.model_dump():
                    needed = rest
        return needed

    unusual = non_default_options  # its name in release 0.1


def check_options_class(options: Any) -> None:
    if not isinstance(options, type) or not issubclass(options, GameOptions):
        raise CardzooError(f"A game's options are a subclass of GameOptions, not {brief(options)}.")
    for needed in ("seats", "worst_loss"):
        if needed in options.model_fields:
            raise CardzooError(f"{options.__name__}.{needed} can't be an option: derive it from one.")
        if getattr(options, needed) is getattr(GameOptions, needed):
            raise CardzooError(f"{options.__name__} must define {needed}.")
    if taken := [name for name in options.model_fields if name in _ARGUMENTS]:
        raise CardzooError(f"Rename the option {taken[0]!r}: cardzoo's functions take an argument so called.")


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


SomePosition = TypeVar("SomePosition", bound=Position)


def before_the_trick(position: SomePosition, trick: list[Any]) -> SomePosition:
    """The position with those cards back in their hands, for the rules themselves to play them."""
    hands = [list(hand) for hand in position.hands]
    for place, card in enumerate(trick if hands else ()):
        hands[(position.leader + place) % len(hands)].append(card)
    return position.model_copy(update={"hands": hands})
