"""A sweep from its config to its table."""

import json
import os
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from contextlib import closing, contextmanager
from functools import partial
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import Any, NamedTuple

from cardzoo.baselines.custom import one_line
from cardzoo.envs.errors import CardzooError, brief, whole_number
from cardzoo.envs.files import replace_file
from cardzoo.evaluation.workers import CONTEXT, MAX_JOBS, Workers
from cardzoo.training.config_files import (
    CONFIG_FILE,
    METRICS_FILE,
    ConfigSource,
    Overrides,
    differences,
    holds_run,
    load_config,
    read_values,
)
from cardzoo.training.interruption import Interrupted, stop_requests
from cardzoo.training.sweep_plan import Plan, PlannedGroup, Vary, naming_combination, plan_sweep
from cardzoo.training.sweep_results import Outcome, Sweep, draw_sweep, summarize

JSON_FILE, CSV_FILE, PLOT_FILE = "sweep.json", "sweep.csv", "sweep.png"
_POLL_SECONDS = 0.2
Outcomes = Generator[tuple[int, Outcome], None, None]
"""Each with its task's index, as they come."""


class _Task(NamedTuple):
    """One run. Its worker may be on another machine, so all goes there and back as data."""

    path: Path
    config: dict[str, Any]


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
    _require_equal_training(plan)
    _check(plan, executor)
    for group in plan.groups:
        next(iter(group.runs)).parent.mkdir(parents=True, exist_ok=True)

    result = summarize(plan, _train_all(plan, jobs, executor, progress))
    table = result.to_csv()
    replace_file(plan.path / JSON_FILE, json.dumps(result.to_dict(), indent=2).encode() + b"\n")
    # Excel reads UTF-8 only after a byte-order mark.
    replace_file(plan.path / CSV_FILE, table.encode("ascii" if table.isascii() else "utf-8-sig"))
    replace_file(plan.path / PLOT_FILE, draw_sweep(result))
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


def _require_equal_training(plan: Plan) -> None:
    """Runs are compared as equals, so none may be longer than planned, or go on where others begin afresh."""
    planned = {path: config.total_steps for group in plan.groups for path, config in group.runs.items()}
    earlier = {path: read_values(path / CONFIG_FILE) for path in planned if (path / CONFIG_FILE).exists()}
    for path, values in earlier.items():
        steps = values.get("total_steps")
        if not isinstance(steps, int | float):  # a damaged config is reported with its other faults
            continue
        change = f"The run in {path} has total_steps={steps}, and the sweep now has {planned[path]}"
        if steps > planned[path]:
            raise CardzooError(f"{change}. To compare shorter runs, begin a new sweep with another --out.")
        if steps < planned[path] and len(earlier) < len(planned):
            raise CardzooError(
                f"{change}. It would go on from there while other runs begin afresh, and so learn otherwise. "
                f"First resume with total_steps={steps}."
            )


def _tasks(group: PlannedGroup) -> list[_Task]:
    return [_Task(path.absolute(), config.model_dump()) for path, config in group.runs.items()]


def _check(plan: Plan, executor: Executor | None) -> None:
    """Where the runs will train, since a cluster's machines may have GPUs and memory that this one lacks."""
    for group in plan.groups:
        with naming_combination(group.settings):
            if executor is None:
                _check_group(_tasks(group))
            else:
                executor.submit(_check_group, _tasks(group)).result()


def _train_all(plan: Plan, jobs: int, executor: Executor | None, progress: bool) -> dict[Path, Outcome]:
    paths = [path for group in plan.groups for path in group.runs]
    tasks = [task for group in plan.groups for task in _tasks(group)]
    if executor is not None:
        finishing = _on_executor(tasks, executor)
    elif jobs > 1:
        finishing = _in_processes(tasks, jobs)
    else:
        finishing = ((index, _run(task, progress)) for index, task in enumerate(tasks))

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


def _in_processes(tasks: Sequence[_Task], jobs: int) -> Outcomes:
    """On Ctrl-C it waits for the runs to save their state."""
    stop = CONTEXT.Event()
    with (
        _interruptible() as stop_requested,
        closing(Workers(partial(_run_until, stop), min(jobs, len(tasks)), may_save=True)) as workers,
    ):
        pending = {workers.submit(task): index for index, task in enumerate(tasks)}
        yield from _as_they_end(pending, stop_requested)
        stop.set()
        wait(pending)


def _on_executor(tasks: Sequence[_Task], executor: Executor) -> Outcomes:
    """On Ctrl-C it cancels the runs that have not begun. The executor is the caller's, and stays open."""
    pending: dict[Future[Outcome], int] = {}
    try:
        with _interruptible() as stop_requested:
            for index, task in enumerate(tasks):
                pending[executor.submit(_run, task)] = index
            yield from _as_they_end(pending, stop_requested)
    finally:
        for future in pending:
            future.cancel()


def _as_they_end(pending: dict[Future[Outcome], int], stop_requested: Callable[[], bool]) -> Outcomes:
    while pending and not stop_requested():
        wait(pending, _POLL_SECONDS, FIRST_COMPLETED)  # which overlooks those that a shutdown has cancelled
        for future in [each for each in pending if each.done() and not stop_requested()]:
            error = CancelledError("by the executor") if future.cancelled() else future.exception()
            yield pending.pop(future), future.result() if error is None else Outcome.failed(error)


@contextmanager
def _interruptible() -> Iterator[Callable[[], bool]]:
    with stop_requests() as stop_requested:
        try:
            yield stop_requested
        finally:
            if stop_requested():  # even after an error: the same signal ends a worker that is just starting
                raise Interrupted


def _check_group(tasks: list[_Task]) -> None:
    """Raise what would stop these runs, which differ only in their seed, before their first update."""
    from cardzoo.baselines.neural.isolation import isolated, torch_threads  # torch loads only now
    from cardzoo.training.distributed import Ranks, choose_device
    from cardzoo.training.run import checked_trainer
    from cardzoo.training.run_folder import FREE_ON_RESUME

    for path, values in tasks:
        if (path / CONFIG_FILE).exists():
            earlier = read_values(path / CONFIG_FILE)
            if changes := differences(earlier, load_config(values), free=FREE_ON_RESUME):
                raise CardzooError(f"The config is not that of the run in {path}: {'; '.join(changes)}.")
    config = load_config(tasks[0].config)
    with torch_threads(config.threads):
        ranks = Ranks(choose_device(config.device))
        isolated(checked_trainer)(config, ranks, resume=all(holds_run(task.path) for task in tasks))


def _run(task: _Task, progress: bool = False, on_update: Callable[[Any], None] | None = None) -> Outcome:
    """It goes on from whatever the folder holds, since a cluster may start a task twice."""
    from cardzoo.training.run import train
    from cardzoo.training.run_folder import read_rows

    try:
        run = train(
            task.config, task.path, resume=holds_run(task.path), progress=progress, on_update=on_update
        )
        curves = [row for row in read_rows(task.path / METRICS_FILE) if any("eval/" in key for key in row)]
    except Exception as error:
        return Outcome.failed(error)
    return Outcome(run.evaluations, curves)


def _run_until(stop: Event, task: _Task) -> Outcome:
    def end_if_stopped(_: object = None) -> None:
        if stop.is_set():
            raise CancelledError  # on which a run saves its state

    end_if_stopped()
    return _run(task, on_update=end_if_stopped)
