"""Where each group of features lies in a flat vector."""

from collections import namedtuple
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Group:
    """Features that belong together.

    With `by_suit`, the group is four equal blocks, one a suit, and relabelling suits moves the blocks.
    """

    name: str
    size: int
    meaning: str
    by_suit: bool = False


class Layout:
    """Groups laid end to end. Kernels find a group's first index as `layout.starts.<name>`."""

    def __init__(self, *groups: Group) -> None:
        self.groups = groups
        self.slices: dict[str, slice] = {}
        self.size = 0
        for group in groups:
            self.slices[group.name] = slice(self.size, self.size + group.size)
            self.size += group.size
        starts = namedtuple("starts", self.slices)  # type: ignore[misc]
        self.starts: Any = starts(*(span.start for span in self.slices.values()))
