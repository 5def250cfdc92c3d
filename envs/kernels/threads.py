"""Running a kernel on several ranges at once.

These are plain Python threads around kernels that release the GIL. Numba's and OpenMP's own pools
hang or abort in a forked child.

A batch's step takes about a millisecond, and waking a core can take a fifth of that. So whoever is free
takes the next range, nobody waits for a thread that starts late, and helpers stay awake between jobs
that follow each other closely. docs/performance.md has what that gains over a plain thread pool.
"""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from cardzoo.envs.arrays import Array, Indices
from cardzoo.envs.kernels.jit import kernel


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]])


if TYPE_CHECKING:

    def atomic_add(counters: Array, index: int, amount: int) -> int: ...
    def atomic_read(counters: Array, index: int) -> int: ...
else:

    @intrinsic
    def atomic_add(typing_context, counters, index, amount):
        """Returns the value from before."""

        def generate(context, builder, signature, args):
            return builder.atomic_rmw("add", _address(context, builder, signature, args), args[2], "acq_rel")

        return types.int64(counters, types.int64, types.int64), generate

    @intrinsic
    def atomic_read(typing_context, counters, index):
        def generate(context, builder, signature, args):
            return builder.load_atomic(_address(context, builder, signature, args), "acquire", 8)

        return types.int64(counters, types.int64), generate


Work = Callable[..., None]

_FEWEST_ROWS = 64
_LEADERS_SPINS = 300_000  # about as long as a few of the smallest ranges take, with a late start
_HELPERS_SPINS_A_ROW = 150  # about as long as the job took
_TAKEN, _FROM_FRONT, _FROM_BACK, _FINISHED = range(4)


class _Job(NamedTuple):
    rows: int
    threads: int
    counters: Indices
    """In rows."""
    jobs_begun: Indices
    number: int
    """What `jobs_begun` shows once this one has."""
    helpers_spins: int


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
def _spin_until(counters: Indices, index: int, value: int, spins: int) -> bool:
    while spins and atomic_read(counters, index) < value:
        spins -= 1
    return spins > 0


@cache
def _range_taker(work: Work) -> Callable[..., bool]:
    @kernel
    def take_ranges(job: _Job, leads: bool, arguments: Any) -> bool:
        """Returns whether this is the leader, and has seen the job finished."""
        atomic_add(job.jobs_begun, 0, leads)  # only now is the GIL free for a helper that this wakes
        span = _next_range(job, leads)
        while span[0] < span[1]:
            work(*(span + arguments))
            atomic_add(job.counters, _FINISHED, span[1] - span[0])
            span = _next_range(job, leads)
        if leads:
            return _spin_until(job.counters, _FINISHED, job.rows, _LEADERS_SPINS)
        _spin_until(job.jobs_begun, 0, job.number + 1, job.helpers_spins)
        return False

    return take_ranges


class _Workers:
    """The calling thread, which leads, and its helpers."""

    def __init__(self, helpers: int) -> None:
        self._helpers = helpers
        self._pool = ThreadPoolExecutor(helpers, thread_name_prefix="cardzoo")
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._spins_a_row = _HELPERS_SPINS_A_ROW // helpers if helpers < cores else 0
        self._jobs_begun = np.zeros(1, np.int64)
        self._last_began = self._last_ended = 0.0

    def run(self, work: Work, arguments: tuple[Any, ...], rows: int) -> None:
        began = time.perf_counter()
        # Don't spin if the caller spends long between steps.
        steps_follow_closely = began - self._last_ended < self._last_ended - self._last_began
        number, spins = int(self._jobs_begun[0]) + 1, self._spins_a_row * rows if steps_follow_closely else 0
        job = _Job(rows, self._helpers + 1, np.zeros(4, np.int64), self._jobs_begun, number, spins)
        take_ranges, finished = _range_taker(work), False
        helping = [self._pool.submit(take_ranges, job, False, arguments) for _ in range(self._helpers)]
        try:
            finished = take_ranges(job, True, arguments)
        finally:
            if not finished:
                self._jobs_begun[0] += 1  # no helper must spin for the next job while we wait for it
                for each in wait(helping).done:
                    each.result()
        self._last_began, self._last_ended = began, time.perf_counter()


@cache
def _workers(helpers: int, process: int) -> _Workers:
    """One for each process, since a forked child has none of its parent's threads."""
    return _Workers(helpers)


def run_split(work: Work, arguments: tuple[Any, ...], rows: int, threads: int) -> None:
    """Call `work(start, stop, *arguments)` on ranges that together cover `rows`."""
    if threads == 1 or rows <= 2 * _FEWEST_ROWS:
        work(0, rows, *arguments)
    else:
        _workers(threads - 1, os.getpid()).run(work, arguments, rows)
