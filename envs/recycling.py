"""Large arrays that are fresh for the caller without being new to the operating system."""

import sys
from typing import Any

import numpy as np

from cardzoo.envs.compiled.records import Features


def _references(blocks: list[Features], index: int) -> int:
    return sys.getrefcount(blocks[index])


_UNUSED = _references([np.empty(0, np.float32)], 0)


class Recycler:
    """Hands out memory again once no array or view refers to it.

    The allocator would return a large block to the system, and clearing its pages anew costs as much as
    playing the games.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._blocks: list[Features] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, (self._shape,)

    def take(self) -> Features:
        for index in range(len(self._blocks)):
            if _references(self._blocks, index) == _UNUSED:
                return self._blocks[index].view()
        self._blocks = [*self._blocks[-1:], np.empty(self._shape, np.float32)]  # a loop needs just two
        return self._blocks[-1].view()
