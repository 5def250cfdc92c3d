"""A game's options and positions: their base classes, and how public functions take options."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Set
from typing import Annotated, Any, ParamSpec, Self, TypeVar

from pydantic import BeforeValidator, field_validator

from cardzoo.envs.cards import split_names
from cardzoo.envs.errors import CardzooError, brief
from cardzoo.envs.settings import Int, Settings

_RESERVED = ("game", "seed", "options")
"""An agent's factory is called as `factory(game, seed=, **options)`, and passes them on to cardzoo."""

P = ParamSpec("P")
Result = TypeVar("Result")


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


AnyOptions = GameOptions | Mapping[str, Any] | None


class KeywordOptions(dict[str, Any]):
    """Options on their way from a public function to `Game.parse_options`, which knows the game."""

    own_keywords: tuple[str, ...] = ()
    """The function's own, since an unknown option may be one of those, misspelt."""
    swallowed: tuple[str, ...] = ()
    """Those of them that the caller passed, and may have meant for the game."""


def takes_options(function: Callable[P, Result]) -> Callable[P, Result]:
    """For a public function whose parameters end in `options: AnyOptions = None, **keywords`.

    Callers give a game's options as keywords or in `options`, and the function gets them all in `options`.
    It hands that, as it is, to `Game.parse_options`.
    """
    own = tuple(name for name in inspect.signature(function).parameters if name not in ("self", "keywords"))

    @functools.wraps(function)
    def gathering(*arguments: Any, **named: Any) -> Result:
        given = named.get("options")
        loose = {name: named.pop(name) for name in list(named) if name not in own}
        if given is not None and not isinstance(given, (GameOptions, Mapping)):
            raise CardzooError(f"options must map each option to its value, unlike {brief(given)}.")
        if loose or not isinstance(given, GameOptions):
            options = KeywordOptions(as_mapping(given))
            if twice := options.keys() & loose:
                raise CardzooError(f"The option {min(twice)!r} is given twice: as a keyword, and in options.")
            options.update(loose)
            options.own_keywords = own
            options.swallowed = tuple(named) if given is None else getattr(given, "swallowed", ())
            named["options"] = options
        return function(*arguments, **named)

    return gathering


def as_mapping(options: AnyOptions) -> Mapping[str, Any]:
    return options.non_default_options() if isinstance(options, GameOptions) else options or {}


def check_options_class(options: Any) -> None:
    if not isinstance(options, type) or not issubclass(options, GameOptions):
        raise CardzooError(f"A game's options are a subclass of GameOptions, not {brief(options)}.")
    for needed in ("seats", "worst_loss"):
        if needed in options.model_fields:
            raise CardzooError(f"{options.__name__}.{needed} can't be an option: derive it from one.")
        if getattr(options, needed) is getattr(GameOptions, needed):
            raise CardzooError(f"{options.__name__} must define {needed}.")
    if taken := [name for name in options.model_fields if name in _RESERVED]:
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
