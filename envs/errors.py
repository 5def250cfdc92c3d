"""The errors that a user's mistake raises, and help with wording them."""

import difflib
import reprlib
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

Choice = TypeVar("Choice")


class CardzooError(ValueError):
    """Bad input. The message names the cause, and nothing has been changed."""


class IllegalActionError(CardzooError):
    """An action that the seat on turn may not take."""


class CallOrderError(CardzooError, RuntimeError):
    """A call that makes no sense yet, or any more, such as `step` before `reset`."""


class _Shortener(reprlib.Repr):
    def repr_int(self, value: int, level: int) -> str:
        # Python refuses to print thousands of digits.
        return super().repr_int(value, level) if value.bit_length() < 1000 else "<a huge number>"


def brief(value: object) -> str:
    """A `repr` that stays short whatever the user passed."""
    shortener = _Shortener()
    shortener.maxlevel = 3
    shortener.maxstring = shortener.maxother = 80
    return shortener.repr(value)


def did_you_mean(name: str, meanings: Mapping[str, str]) -> str:
    """A sentence with the meaning of the spelling that is nearest to `name`, or "" if none is near."""
    by_lower_case = {spelling.lower(): meaning for spelling, meaning in meanings.items()}
    typed = unicodedata.normalize("NFKC", name[:200]).lower()  # full-width letters as plain ones
    nearest = difflib.get_close_matches(typed, by_lower_case, n=1)
    return f"Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""


def unknown(kind: str, name: object, valid: Iterable[object], hint: str | None = None) -> str:
    """The message for a name that is not among the valid ones. The default `hint` is the nearest of them."""
    names = [str(each) for each in valid]
    if hint is None:
        hint = did_you_mean(name if isinstance(name, str) else brief(name), {each: each for each in names})
    choices = f"Choose from: {', '.join(names)}." if names else "There are none to choose from."
    return " ".join(filter(None, (f"Unknown {kind} {brief(name)}.", hint, choices)))


@contextmanager
def errors_prefixed(place: str) -> Iterator[None]:
    """Errors within name `place` first."""
    try:
        yield
    except CardzooError as error:
        raise CardzooError(f"{place}: {error}") from error.__cause__


def is_integer(value: Any) -> bool:
    """True for Python and NumPy integers and 0-d integer arrays or tensors, but not for booleans."""
    if isinstance(value, int | np.integer):
        return not isinstance(value, bool)
    return getattr(value, "ndim", None) == 0 and hasattr(value, "item") and type(value.item()) is int


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    """`value` as an int, or an error that gives its name and range."""
    if not is_integer(value) or value < low or (high is not None and value > high):
        bounds = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
        raise CardzooError(f"{name} must be a whole number {bounds}, not {brief(value)}.")
    return int(value)


def canonical_choice(value: Any, valid: Collection[Any]) -> Any:
    """The one choice that `value` spells, whatever its case and surrounding spaces. Otherwise `value`."""
    if not isinstance(value, str) or value in valid:
        return value
    spelling = value.strip().casefold()
    matches = [each for each in valid if isinstance(each, str) and each.casefold() == spelling]
    return matches[0] if len(matches) == 1 else value


def one_of(name: str, value: Any, valid: tuple[Choice, ...]) -> Choice:
    """The choice that `value` spells, or an error that lists the `valid` ones."""
    choice = canonical_choice(value, valid)
    if not isinstance(choice, str | None) or choice not in valid:
        raise CardzooError(unknown(name, value, valid))
    return valid[valid.index(choice)]
