"""Running a kernel on several ranges at once.

These are plain Python threads around kernels that release the GIL. Numba's and OpenMP's own pools
hang or abort in a forked child.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any


@cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(workers, thread_name_prefix="cardzoo")


def run_split(work: Callable[..., None], arguments: tuple[Any, ...], count: int, threads: int) -> None:
    """Call `work(*arguments, start, stop)` on ranges that together cover `count` rows."""
    if threads == 1:
        work(*arguments, 0, count)
        return
    own, *others = pairwise(count * part // threads for part in range(threads + 1))
    pool = _pool(threads - 1, os.getpid())
    running = [pool.submit(work, *arguments, *span) for span in others]
    try:
        work(*arguments, *own)
    finally:
        for each in running:
            each.result()
