"""A sweep from its config to its table."""

import json
import os
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, wait
from contextlib import closing, contextmanager
from pathlib import Path

from cardzoo.envs.errors import CardzooError, brief, whole_number
from cardzoo.evaluation.compare import one_line
from cardzoo.evaluation.workers import MAX_JOBS, POLL_SECONDS, WorkerDiedError, in_workers
from cardzoo.training.config_files import ConfigSource, Overrides
from cardzoo.training.interruption import Interrupted, stop_requests
from cardzoo.training.run_folder import write_atomically, writing
from cardzoo.training.sweep_plan import Plan, PlannedGroup, Vary, naming_combination, plan_sweep
from cardzoo.training.sweep_results import Outcome, Sweep, draw_sweep, summarize
from cardzoo.training.sweep_tasks import Task, check_group, run_task

JSON_FILE, CSV_FILE, PLOT_FILE = "sweep.json", "sweep.csv", "sweep.png"
Outcomes = Generator[tuple[int, Outcome], None, None]
"""Each with its task's index, as they come."""


def sweep(
    config: ConfigSource,
    vary: Vary = (),
    *,
    seeds: int = 3,
    out: str | os.PathLike[str] | None = None,
    overrides: Overrides = (),
    jobs: int = 1,
    executor: Executor | None = None,
    resume: bool = False,
    progress: bool = False,
) -> Sweep:
    """Train every combination of the values in `vary`, such as `{"ppo.entropy": [0.02, 0.1]}`, for each seed.

    `config` and `overrides` are those of `train`. The runs go to `jobs` processes, or to any `executor`, with
    the same results. One that fails is listed in `failures`. `resume` goes on with the sweep in `out`.
    """
    jobs = whole_number("jobs", jobs, 1, MAX_JOBS)
    if not isinstance(executor, Executor | None):
        raise CardzooError(
            f"executor is a concurrent.futures.Executor, not {brief(executor)}. "
            "Dask's is client.get_executor()."
        )
    if executor is not None and jobs > 1:
        raise CardzooError("Give either jobs or an executor, which has its own number of workers.")
    plan = plan_sweep(config, vary, seeds, out, overrides)
    _require_folder(plan.path, resume)
    _check(plan, executor)
    with writing(plan.path):
        for group in plan.groups:
            next(iter(group.runs)).parent.mkdir(parents=True, exist_ok=True)

    result = summarize(plan, _train_all(plan, jobs, executor, progress))
    table = result.to_csv()
    write_atomically(plan.path / JSON_FILE, json.dumps(result.to_dict(), indent=2).encode() + b"\n")
    # Excel reads UTF-8 only after a byte-order mark.
    write_atomically(plan.path / CSV_FILE, table.encode("ascii" if table.isascii() else "utf-8-sig"))
    write_atomically(plan.path / PLOT_FILE, draw_sweep(result))
    return result


def _require_folder(path: Path, resume: bool) -> None:
    if path.is_file():
        raise CardzooError(f"{path} is a file. A sweep needs a folder.")
    holds_sweep = any(path.glob("*/seed-*")) or (path / JSON_FILE).is_file()
    has_files = any(each.is_file() for each in path.rglob("*"))
    if resume and not (holds_sweep or (path.is_dir() and not has_files)):
        raise CardzooError(f"There is no sweep to resume in {path}. To start one, leave out --resume.")
    if has_files and not resume:
        advice = "already holds a sweep. Add --resume, or choose" if holds_sweep else "is not empty. Choose"
        raise CardzooError(f"{path} {advice} another --out.")


def _tasks(group: PlannedGroup) -> list[Task]:
    return [Task(path.absolute(), config.model_dump()) for path, config in group.runs.items()]


def _check(plan: Plan, executor: Executor | None) -> None:
    """Where the runs will train, since a cluster's machines may have GPUs and memory that this one lacks."""
    for group in plan.groups:
        with naming_combination(group.settings):
            if executor is None:
                check_group(_tasks(group))
            else:
                executor.submit(check_group, _tasks(group)).result()


def _train_all(plan: Plan, jobs: int, executor: Executor | None, progress: bool) -> dict[Path, Outcome]:
    paths = [path for group in plan.groups for path in group.runs]
    tasks = [task for group in plan.groups for task in _tasks(group)]
    if executor is not None:
        finishing = _on_executor(tasks, executor)
    elif jobs > 1:
        finishing = _in_processes(tasks, jobs)
    else:
        finishing = ((index, run_task(*task, progress)) for index, task in enumerate(tasks))

    outcomes: dict[Path, Outcome] = {}
    try:
        with closing(finishing):
            for index, outcome in finishing:
                outcomes[paths[index]] = outcome
                if progress:
                    print(f"[{len(outcomes)}/{len(tasks)}] {paths[index]}: {_news(outcome)}", file=sys.stderr)
    except Interrupted:
        done = f"{len(outcomes)} of {len(tasks)} runs"
        raise Interrupted(f"Stopped after {done}. To go on, give the same arguments and --resume.") from None
    return outcomes


def _news(outcome: Outcome) -> str:
    if outcome.error is not None:
        return f"failed: {one_line(outcome.error)}"
    return ", ".join(f"{each.mean_payoff:+.2f} against {name}" for name, each in outcome.evaluations.items())


def _in_processes(tasks: Sequence[Task], jobs: int) -> Outcomes:
    """On Ctrl-C it waits for the runs to save their state."""
    with (
        _interruptible() as stop_requested,
        closing(in_workers(run_task, tasks, jobs, stop_requested)) as answers,
    ):
        for index, answer in answers:
            yield index, Outcome.failed(answer) if isinstance(answer, WorkerDiedError) else answer


def _on_executor(tasks: Sequence[Task], executor: Executor) -> Outcomes:
    """On Ctrl-C it cancels the runs that have not begun. The executor is the caller's, and stays open."""
    pending = {}
    try:
        with _interruptible() as stop_requested:
            for index, task in enumerate(tasks):
                pending[executor.submit(run_task, *task)] = index
            while pending and not stop_requested():
                for future in wait(pending, POLL_SECONDS, FIRST_COMPLETED).done:
                    error = CancelledError("by the executor") if future.cancelled() else future.exception()
                    yield pending.pop(future), future.result() if error is None else Outcome.failed(error)
    finally:
        for future in pending:
            future.cancel()


@contextmanager
def _interruptible() -> Iterator[Callable[[], bool]]:
    with stop_requests() as stop_requested:
        try:
            yield stop_requested
        finally:
            if stop_requested():  # even after an error: the same signal ends a worker that is just starting
                raise Interrupted
