"""The types that kernels work on: numbers, arrays, and states as NumPy records.

A record is declared once, as a Protocol that mypy checks kernels against.
"""

from typing import Annotated, Any, Protocol, get_type_hints

import numpy as np
from numpy.typing import NDArray

# A field is `Annotated[python type, NumPy type]`; an array field adds its shape.
# Only the generator is unsigned, since Numba turns a mix of signed and unsigned integers into floats.
Flag = Annotated[bool, np.bool_]
Small = Annotated[int, np.int8]
Number = Annotated[int, np.int32]
Card = Small
Seat = Small
Suit = Small
Cards = Annotated[int, np.int64]
"""A bit set."""
Actions = Cards

NONE = -1
"""In place of a card, a seat or a suit."""

Array = NDArray[Any]
Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
IndexArray = NDArray[np.uint32]  # unsigned indices spare Numba its check for negative ones
Flags = NDArray[np.bool_]
Streams = NDArray[np.uint64]
StateArray = NDArray[np.void]
Features = NDArray[np.float32]
Rewards = NDArray[np.float32]
Chances = NDArray[np.float32]
"""[N, A]: how likely each action is."""
Masks = NDArray[np.int8]
Histories = NDArray[np.int8]
"""[..., T, 3]: an event's kind, its seat counted from the observer, and 1 + the number of its card or action.

That last is 0 if there is none or the observer can't see it. Rows after the last event are all zeros.
"""
Log = NDArray[np.int8]
"""[P, T + 1, 3]: each seat's history. The extra row counts its events, in two digits of base 128."""
Logs = NDArray[np.int8]
"""One for each of N games."""
Sights = tuple[Features, Masks, Histories | None]
"""What seats on turn see, and an agent's `choose` takes: observations, masks and any histories."""


class Ints(Protocol):
    """An array field."""

    def __getitem__(self, index: Any, /) -> int: ...
    def __setitem__(self, index: Any, value: Any, /) -> None: ...


class BaseState(Protocol):
    """The fields that every game's state has."""

    rng: Annotated[np.uint64, np.uint64]
    """Its own generator: a copy of the state has the same future."""
    player: Seat
    """The seat on turn."""
    over: Flag


def struct_dtype(protocol: type) -> np.dtype[np.void]:
    fields = []
    for name, hint in get_type_hints(protocol, include_extras=True).items():
        if not hasattr(hint, "__metadata__"):
            raise TypeError(f"{protocol.__name__}.{name} needs a NumPy type, as in Annotated[int, np.int8].")
        kind, *shape = hint.__metadata__
        fields.append((name, kind, tuple(shape)))
    fields.sort(key=lambda field: -np.dtype(field[1]).itemsize)  # widest first leaves no gaps
    return np.dtype(fields, align=True)


def first_struct(states: NDArray[np.void]) -> Any:
    """`states[0]` with its fields as attributes, for Python code. Changes reach the array."""
    return states.view(np.recarray)[0]
