from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cardzoo.envs.compiled.atomics import atomic_add
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.threads import Crew

MARGIN = 1000


@kernel
def visit(start, stop, visits):
    for row in range(start, stop):
        atomic_add(visits, MARGIN + row, 1)


@kernel
def fail_at(start, stop, row):
    if start <= row < stop:
        raise ValueError("a fault in the rules")


def visit_often(crew, rows):
    """Back to back, so that helpers are still awake from the job before."""
    visits = np.zeros(rows + 2 * MARGIN, np.int64)
    for times in range(1, 101):
        crew.run(visit, (visits,), rows)
        assert visits[MARGIN] == visits[MARGIN + rows - 1] == times
    assert np.array_equal(visits, np.pad(np.full(rows, 100), MARGIN))


@pytest.mark.parametrize("threads", [1, 2, 3, 16])
@pytest.mark.parametrize("rows", [1, 128, 129, 191, 1000, 100_003])
def test_each_row_is_done_once_by_the_time_a_job_returns(threads, rows):
    visit_often(Crew(threads), rows)


def test_crews_in_several_of_a_users_threads_share_the_helpers():
    with ThreadPoolExecutor(3) as users:
        list(users.map(visit_often, [Crew(2) for _ in range(3)], [5000, 20_000, 50_000]))


@pytest.mark.parametrize("row", [0, 25_000, 49_999])
def test_an_error_on_any_thread_reaches_the_caller_and_the_crew_goes_on(row):
    crew = Crew(2)
    for _ in range(20):
        with pytest.raises(ValueError, match="a fault in the rules"):
            crew.run(fail_at, (row,), 50_000)
    visit_often(crew, 50_000)
