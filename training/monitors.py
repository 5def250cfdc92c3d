"""Where a run's metrics show while it goes on: the terminal and TensorBoard."""

import importlib.util
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

Monitor = Callable[[dict[str, float]], None]


def has_tensorboard() -> bool:
    return importlib.util.find_spec("tensorboard") is not None


@contextmanager
def tensorboard(folder: Path, first_step: int) -> Iterator[Monitor]:
    from torch.utils.tensorboard import SummaryWriter

    def show(row: dict[str, float]) -> None:
        for key, value in row.items():
            writer.add_scalar(key if "/" in key else f"train/{key}", value, row["step"])

    with SummaryWriter(str(folder / "tensorboard"), purge_step=first_step + 1) as writer:
        yield show


@contextmanager
def progress_bar(title: str, first_step: int, total_steps: int) -> Iterator[Monitor]:
    """A bar on stderr, and above it a line for each evaluation, which is all that a log file gets."""
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    columns = (BarColumn(), TaskProgressColumn(), TextColumn("{task.fields[speed]}"), TimeRemainingColumn())

    def show(row: dict[str, float]) -> None:
        bar.update(task, completed=row["step"], speed=f"{row['steps_per_second']:,.0f} decisions/s")
        results = [
            f"{value:+.2f} against {key.removeprefix('eval/').removesuffix('/mean_payoff')}"
            for key, value in row.items()
            if key.endswith("/mean_payoff")
        ]
        if results:
            console.print(f"{row['step']:>12,} decisions {row['seconds']:>5.0f} s   {', '.join(results)}")

    with Progress(TextColumn(title, markup=False), *columns, console=console, refresh_per_second=2) as bar:
        task = bar.add_task(title, total=total_steps, completed=first_step, speed="")
        yield show
