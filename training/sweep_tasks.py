"""What a sweep has its workers do. They may be on other machines, so all goes there and back as data."""

from pathlib import Path
from typing import Any, NamedTuple

from cardzoo.baselines.neural.isolation import isolated, torch_threads
from cardzoo.envs.errors import CardzooError
from cardzoo.training.config_files import (
    CONFIG_FILE,
    METRICS_FILE,
    differences,
    holds_run,
    load_config,
    read_values,
)
from cardzoo.training.distributed import Ranks, choose_device
from cardzoo.training.run import checked_trainer, train
from cardzoo.training.run_folder import FREE_ON_RESUME, read_rows
from cardzoo.training.sweep_results import Outcome


class Task(NamedTuple):
    path: Path
    config: dict[str, Any]


@isolated
def check_group(tasks: list[Task]) -> None:
    """Raise what would stop these runs, which differ only in their seed, before their first update."""
    for path, values in tasks:
        if (path / CONFIG_FILE).exists():
            earlier = read_values(path / CONFIG_FILE)
            if changes := differences(earlier, load_config(values), free=FREE_ON_RESUME):
                raise CardzooError(f"The config is not that of the run in {path}: {'; '.join(changes)}.")
    config = load_config(tasks[0].config)
    with torch_threads(config.threads):
        ranks = Ranks(choose_device(config.device))
        checked_trainer(config, ranks, resume=all(holds_run(task.path) for task in tasks))


def run_task(path: Path, config: dict[str, Any], progress: bool = False) -> Outcome:
    """It goes on from whatever the folder holds, since a cluster may start a task twice."""
    try:
        run = train(config, path, resume=holds_run(path), progress=progress)
        curves = [row for row in read_rows(path / METRICS_FILE) if any("eval/" in key for key in row)]
    except Exception as error:
        return Outcome.failed(error)
    return Outcome(run.evaluations, curves)
