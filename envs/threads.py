"""Running a kernel on several ranges at once.

These are plain Python threads around kernels that release the GIL. Numba's and OpenMP's own pools
hang or abort in a forked child.

A batch's step takes about a millisecond, and waking a core can take a fifth of that. So whoever is free
takes the next range, and nobody waits for a thread that starts late.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.compiled.atomics import atomic_add, atomic_read
from cardzoo.envs.compiled.kernel import kernel

Work = Callable[..., None]

_ROWS_AT_ONCE = 128
_SPINS = 300_000  # about as long as a few ranges take
_TAKEN, _FROM_FRONT, _FROM_BACK, _FINISHED = range(4)


@cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(workers, thread_name_prefix="cardzoo")


@cache
def _range_taker(work: Work) -> Callable[..., bool]:
    @kernel
    def take_ranges(leads: bool, counters: NDArray[np.int64], count: int, arguments: Any) -> bool:
        """Returns whether all ranges are finished. The leader spins for that a moment, rather than sleep."""
        ranges = -(-count // _ROWS_AT_ONCE)
        while atomic_add(counters, _TAKEN, 1) < ranges:
            # From opposite ends, so that most rows stay in the cache of the core that had them last.
            place = atomic_add(counters, _FROM_FRONT if leads else _FROM_BACK, 1)
            start = (place if leads else ranges - 1 - place) * _ROWS_AT_ONCE
            span = (start, min(start + _ROWS_AT_ONCE, count))
            work(*(span + arguments))
            atomic_add(counters, _FINISHED, 1)
        spins = _SPINS if leads else 0
        while spins and atomic_read(counters, _FINISHED) < ranges:
            spins -= 1
        return spins > 0

    return take_ranges


def run_split(work: Work, arguments: tuple[Any, ...], count: int, threads: int) -> None:
    """Call `work(start, stop, *arguments)` on ranges that together cover `count` rows."""
    if threads == 1 or count <= _ROWS_AT_ONCE:
        work(0, count, *arguments)
        return
    take_ranges, job = _range_taker(work), (np.zeros(4, np.int64), count, arguments)
    pool = _pool(threads - 1, os.getpid())
    helping = [pool.submit(take_ranges, False, *job) for _ in range(threads - 1)]
    finished = False
    try:
        finished = take_ranges(True, *job)
    finally:
        for each in () if finished else helping:
            each.result()
