"""Where each group of features lies in a flat vector."""

import keyword
from collections import Counter, namedtuple
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from cardzoo.envs.base.errors import CardzooError, brief, whole_number
from cardzoo.envs.core.spelling import normal_spelling

MAX_MEMBERS = 63
"""Of a bit set, which is a signed 64-bit integer."""


def require_distinct(kind: str, names: Iterable[str]) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise CardzooError(f"Repeated {kind}: {', '.join(repeated)}.")


def require_names(kind: str, names: Any, most: int) -> None:
    if not isinstance(names, tuple | list) or not all(isinstance(name, str) and name for name in names):
        raise CardzooError(f"{kind}_names must be a tuple of strings, not {brief(names)}.")
    if not 1 <= len(names) <= most:
        raise CardzooError(f"A game has 1 to {most} {kind}s, which fit a bit set, not {len(names)}.")
    require_distinct(f"{kind} name, in any spelling", map(normal_spelling, names))


@dataclass(frozen=True)
class Group:
    """Features that belong together.

    With `by_suit`, the group is four equal blocks, one a suit, and relabelling suits moves the blocks.
    """

    name: str
    size: int
    meaning: str
    by_suit: bool = False

    def __post_init__(self) -> None:
        name = self.name
        if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name) or name[0] == "_":
            raise CardzooError(f"A group's name must suit a public Python attribute, unlike {brief(name)}.")
        whole_number(f"The size of the group {name!r}", self.size, 1)
        if self.by_suit and self.size % 4:
            raise CardzooError(f"The group {name!r} is by_suit, but {self.size} is not four equal blocks.")


class Layout:
    """Groups laid end to end. Kernels find a group's first index as `layout.starts.<name>`."""

    def __init__(self, *groups: Group) -> None:
        if not all(isinstance(group, Group) for group in groups):
            raise CardzooError(f"A Layout takes each Group as an argument, not {brief(groups)}.")
        require_distinct("group name", (group.name for group in groups))
        self.groups = groups
        self.slices: dict[str, slice] = {}
        self.size = 0
        for group in groups:
            self.slices[group.name] = slice(self.size, self.size + group.size)
            self.size += group.size
        starts = namedtuple("starts", self.slices)  # type: ignore[misc]
        self.starts: Any = starts(*(span.start for span in self.slices.values()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Layout, self.groups  # pickle can't find the class of `starts`
