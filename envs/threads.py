"""Running a kernel on several ranges at once.

These are plain Python threads around kernels that release the GIL. Numba's and OpenMP's own pools
hang or abort in a forked child.

A batch's step takes about a millisecond, and waking a core can take a fifth of that. So whoever is free
takes the next range, nobody waits for a thread that starts late, and helpers stay awake between jobs
that follow each other closely.
"""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.compiled.atomics import atomic_add, atomic_read
from cardzoo.envs.compiled.kernel import kernel

Work = Callable[..., None]
Counters = NDArray[np.int64]

_FEWEST_ROWS = 64
_LEADERS_SPINS = 300_000  # about as long as a few of the smallest ranges take, with a late start
_HELPERS_SPINS_A_ROW = 150  # about as long as the job took
_TAKEN, _FROM_FRONT, _FROM_BACK, _FINISHED = range(4)


class _Job(NamedTuple):
    rows: int
    threads: int
    counters: Counters
    """In rows."""
    jobs_begun: Counters
    number: int
    """What `jobs_begun` shows once this one has."""
    helpers_spins: int


@cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(workers, thread_name_prefix="cardzoo")


@kernel
def _next_range(job: _Job, leads: bool) -> tuple[int, int]:
    """Empty when all rows are taken. Each range starts on cold caches, so only the last ones are small."""
    size = max((job.rows - atomic_read(job.counters, _TAKEN)) // (3 * job.threads), _FEWEST_ROWS)
    size = max(min(size, job.rows - atomic_add(job.counters, _TAKEN, size)), 0)
    # From opposite ends, so that most rows stay in the cache of the core that had them last.
    before = atomic_add(job.counters, _FROM_FRONT if leads else _FROM_BACK, size)
    start = before if leads else job.rows - before - size
    return start, start + size


@kernel
def _spin_until(counters: Counters, index: int, value: int, spins: int) -> bool:
    while spins and atomic_read(counters, index) < value:
        spins -= 1
    return spins > 0


@cache
def _range_taker(work: Work) -> Callable[..., bool]:
    @kernel
    def take_ranges(job: _Job, leads: bool, arguments: Any) -> bool:
        """Returns whether what it then waited for came: the job's end for the leader, else the next job."""
        atomic_add(job.jobs_begun, 0, leads)  # only now is the GIL free for a helper that this wakes
        span = _next_range(job, leads)
        while span[0] < span[1]:
            work(*(span + arguments))
            atomic_add(job.counters, _FINISHED, span[1] - span[0])
            span = _next_range(job, leads)
        if leads:
            return _spin_until(job.counters, _FINISHED, job.rows, _LEADERS_SPINS)
        return _spin_until(job.jobs_begun, 0, job.number + 1, job.helpers_spins)

    return take_ranges


class Crew:
    """The calling thread, which leads, and `threads - 1` helpers."""

    def __init__(self, threads: int) -> None:
        self._threads, self._cores = threads, os.cpu_count() or 1
        self._jobs_begun = np.zeros(1, np.int64)
        self._last_began = self._last_ended = 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return Crew, (self._threads,)

    def run(self, work: Work, arguments: tuple[Any, ...], rows: int) -> None:
        """Call `work(start, stop, *arguments)` on ranges that together cover `rows`."""
        if self._threads == 1 or rows <= 2 * _FEWEST_ROWS:
            work(0, rows, *arguments)
            return
        began, helpers = time.perf_counter(), self._threads - 1
        # A longer pause is probably a network's, which wants the helpers' cores for itself.
        in_a_hurry = began - self._last_ended < self._last_ended - self._last_began
        spins = _HELPERS_SPINS_A_ROW * rows // helpers if in_a_hurry and helpers < self._cores else 0
        number = int(self._jobs_begun[0]) + 1
        job = _Job(rows, self._threads, np.zeros(4, np.int64), self._jobs_begun, number, spins)
        take_ranges, pool = _range_taker(work), _pool(helpers, os.getpid())
        helping = [pool.submit(take_ranges, job, False, arguments) for _ in range(helpers)]
        finished = False
        try:
            finished = take_ranges(job, True, arguments)
        finally:
            for each in () if finished else helping:
                each.result()
        self._last_began, self._last_ended = began, time.perf_counter()
