"""Where a run's metrics show: the terminal, TensorBoard, a user's callback, and a picture at the end."""

import importlib.util
import io
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from cardzoo.training.run_folder import append_atomically, writing

Monitor = Callable[[dict[str, float]], None]
IF_MEASURED = ("eval/exploitability",)
DIAGNOSTICS = ("entropy", "value_loss", "explained_variance", "approx_kl", "clip_fraction")


def has_tensorboard() -> bool:
    return importlib.util.find_spec("tensorboard") is not None


def tensorboard(folder: Path, first_step: int) -> Monitor:
    """A SummaryWriter names its files by the second, so a quick resumption could hide its own rows."""
    from tensorboard.compat.proto.event_pb2 import Event, SessionLog  # type: ignore[import-untyped]
    from tensorboard.compat.proto.summary_pb2 import Summary  # type: ignore[import-untyped]
    from tensorboard.summary.writer.record_writer import RecordWriter  # type: ignore[import-untyped]

    def write(**fields: object) -> None:
        RecordWriter(record := io.BytesIO()).write(Event(wall_time=time.time(), **fields).SerializeToString())
        append_atomically(path, record.getvalue())

    def show(row: dict[str, float]) -> None:
        tags = {key if "/" in key else f"train/{key}": value for key, value in row.items()}
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in tags.items()]
        write(step=row["step"], summary=Summary(value=values))

    path = folder / "tensorboard" / f"events.out.tfevents.{time.time():.6f}"
    with writing(path.parent):
        path.parent.mkdir(exist_ok=True)
    write(file_version="brain.Event:2")
    write(step=first_step + 1, session_log=SessionLog(status=SessionLog.START))  # hides the later rows
    return show


class _Stderr:
    """A terminal or a pipe that has closed must not cost the run its checkpoint."""

    def __init__(self) -> None:
        self._stream = sys.stderr

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._stream.write(text)
            self._stream.flush()

    def flush(self) -> None:
        """Each write has done so."""


@contextmanager
def progress_bar(title: str, first_step: int, total_steps: int) -> Iterator[Monitor]:
    """A bar on stderr, and above it a line for each evaluation, which is all that a log file gets."""
    console = Console(file=cast(IO[str], _Stderr()), markup=False, highlight=False, soft_wrap=True)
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


class Callback:
    """A user's own monitor. Its error waits here while the run saves its state."""

    def __init__(self, on_update: Callable[[dict[str, float]], object] | None) -> None:
        self._on_update = on_update
        self.error: Exception | None = None

    def show(self, row: dict[str, float]) -> None:
        try:
            if self._on_update is not None:
                self._on_update(dict(row))
        except Exception as error:
            self.error = error


def draw_curves(rows: list[dict[str, Any]], title: str) -> bytes:
    """A PNG of the evaluations with their intervals, and the main diagnostics."""
    from matplotlib.figure import Figure  # slow to import; and unlike pyplot it needs no display

    figure = Figure(figsize=(12, 6.5), layout="constrained")
    figure.suptitle(title)
    strength, *panels = figure.subplots(2, 3).ravel()
    keys = dict.fromkeys(key for row in rows for key in row)
    for prefix in (key.removesuffix("/mean_payoff") for key in keys if key.endswith("/mean_payoff")):
        steps, means = _series(rows, f"{prefix}/mean_payoff")
        (line,) = strength.plot(steps, means, marker=".", label=prefix.replace("eval/", "against ", 1))
        low, high = (_series(rows, f"{prefix}/ci95_{end}")[1] for end in ("low", "high"))
        strength.fill_between(steps, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
        strength.legend()
    strength.axhline(0, color="grey", linewidth=0.8)
    strength.set(title="mean payoff, with 95% interval", xlabel="million decisions")
    shown = [*(key for key in IF_MEASURED if key in keys), *DIAGNOSTICS]
    for panel, key in zip(panels, shown, strict=False):  # those at the end make room
        panel.plot(*_series(rows, key), linewidth=1, marker="." if key in IF_MEASURED else "")
        panel.set(title=key.removeprefix("eval/").replace("_", " "), xlabel="million decisions")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()


def _series(rows: list[dict[str, Any]], key: str) -> tuple[list[float], list[float]]:
    logged = [row for row in rows if key in row]
    return [row["step"] / 1e6 for row in logged], [row[key] for row in logged]
