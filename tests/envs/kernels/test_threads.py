from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.kernels.threads import atomic_add, atomic_read, run_split

MARGIN = 1000


@kernel
def visit(start, stop, visits):
    for row in range(start, stop):
        atomic_add(visits, MARGIN + row, 1)


@kernel
def fail_at(start, stop, row, failed):
    """The first range waits for the fault, so that one in the last row is a helper's."""
    if start <= row < stop:
        atomic_add(failed, 0, 1)
        raise ValueError("a fault in the rules")
    while start == 0 and not atomic_read(failed, 0):
        pass


def visit_often(rows, threads):
    visits, seen = np.zeros(rows + 2 * MARGIN, np.int64), []
    for _ in range(50):  # back to back, so that helpers are still awake from the job before
        run_split(visit, (visits,), rows, threads)
        seen.append(visits[MARGIN:-MARGIN].min())
    assert seen == list(range(1, 51))
    assert np.array_equal(visits, np.pad(np.full(rows, 50), MARGIN))


@pytest.mark.parametrize("threads", [1, 2, 3, 16])
@pytest.mark.parametrize("rows", [1, 128, 129, 191, 1000, 100_003])
def test_each_row_is_done_once_by_the_time_a_job_returns(rows, threads):
    visit_often(rows, threads)


def test_several_of_a_users_threads_share_the_helpers():
    with ThreadPoolExecutor(3) as users:
        list(users.map(visit_often, [5000, 20_000, 50_000], [2] * 3))


@pytest.mark.parametrize("threads", [2, 3])
@pytest.mark.parametrize("row", [0, 49_999], ids=["leader", "helper"])
def test_an_error_on_any_thread_reaches_the_caller_and_the_next_job_runs(row, threads):
    with pytest.raises(ValueError, match="a fault in the rules"):
        run_split(fail_at, (row, np.zeros(1, np.int64)), 50_000, threads)
    visit_often(50_000, threads)
