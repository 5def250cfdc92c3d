"""Finding the rows of a batch that are alike. Sampled worlds share most of their positions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.play.drivers import Indices

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def distinct_rows(*arrays: NDArray[Any] | None) -> tuple[Indices, Indices]:
    """The first row of each kind, and each row's kind. Rows are compared by a hash of 64 bits."""
    given = [each for each in arrays if each is not None]
    hashes = np.zeros(len(given[0]), np.uint64)
    for array in given:
        rows = np.ascontiguousarray(array).reshape(len(array), -1).view(np.uint8)
        whole_words = rows.shape[1] // 8 * 8
        _mix_in(rows[:, :whole_words].view(np.uint64), hashes)
        _mix_in(rows[:, whole_words:], hashes)
    _, firsts, kinds = np.unique(hashes, return_index=True, return_inverse=True)
    return firsts, kinds


@kernel
def _mix_in(words: NDArray[Any], hashes: NDArray[np.uint64]) -> None:
    for row in range(len(words)):
        mixed = hashes[row]
        for word in words[row]:
            mixed = (mixed ^ np.uint64(word)) * _MULTIPLIER
            mixed ^= mixed >> np.uint64(29)
        hashes[row] = mixed
