"""The files of a training run."""

import json
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from cardzoo.baselines.neural.checkpoint import POLICY_FILE
from cardzoo.baselines.neural.policy import Policy
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.files import PARTIAL_FILES, regular_file_size, replace_file, sync
from cardzoo.training.config import Config
from cardzoo.training.config_files import (
    CONFIG_FILE,
    METRICS_FILE,
    RESUME_FILE,
    differences,
    holds_run,
    naming,
    read_values,
)
from cardzoo.training.resume import Saved, read_saved, resume_bytes
from cardzoo.training.trainer import Tensors
from cardzoo.training.yaml_text import dump_yaml

CHECKPOINTS = "checkpoints"
CURVES_FILE = "curves.png"
EVALUATION_FILE = "evaluation.json"
LOCK_FILE = ".lock"
FREE_ON_RESUME = ("total_steps", "device", "precision", "threads", "checkpoint_every", "rank_timeout", "eval")
_RUNS = Path("runs")
MAX_METRICS_BYTES = 2**32
Row = dict[str, float]


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """The system's own error for a full disk names no file."""
    try:
        yield
    except OSError as error:
        raise CardzooError(
            f"Could not write {path}: {error.strerror or error}. "
            "What was saved before is whole: once that is mended, go on with --resume."
        ) from error


def write_atomically(path: Path, content: bytes) -> None:
    """Whatever happens meanwhile, `path` holds either its old content or all of the new."""
    with writing(path):
        replace_file(path, content)


def append_atomically(path: Path, content: bytes) -> None:
    """If the disk has room for only a part of `content`, none of it stays."""
    with writing(path):
        size = path.stat().st_size if path.exists() else 0
        try:
            with path.open("ab") as file:
                file.write(content)
        except OSError:
            with suppress(OSError):
                os.truncate(path, size)
            raise


def read_rows(path: Path) -> list[Row]:
    """The whole rows, one for each update and in order. Torn and damaged lines are left out."""
    if not path.exists():
        return []
    regular_file_size(path, max_bytes=MAX_METRICS_BYTES)
    data = path.read_bytes()
    text = data.decode(json.detect_encoding(data), "replace")  # damaged bytes cost only their own line
    by_update = {row["update"]: row for line in text.split("\n") if (row := _row_in(line))}
    return [by_update[update] for update in sorted(by_update)]


def _keep_rows(path: Path, updates: int) -> None:
    """Drop the rows from after the last checkpoint, which the resumed run writes again."""
    rows = [row for row in read_rows(path) if 1 <= row["update"] <= updates]
    if len(rows) < updates:
        logging.getLogger("cardzoo").warning(
            "%s has lost %d of its %d rows. The run goes on without them.", path, updates - len(rows), updates
        )
    write_atomically(path, b"".join(map(_line, rows)))


def _line(row: Row) -> bytes:
    return json.dumps(row).encode() + b"\n"


def _row_in(line: str) -> Row | None:
    try:
        row: Any = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if not isinstance(row, dict) or not {"step", "update"} <= row.keys():
        return None
    return row if all(isinstance(each, int | float) and abs(each) < 1e300 for each in row.values()) else None


def default_folder(name: str, resume: bool) -> Path:
    """`runs/name`, then `runs/name-2` and so on: the next, or to resume, the last that holds a run.

    A new one is made here and now, so that runs which start together get one each.
    """
    matches = (re.fullmatch(rf"{re.escape(name)}(?:-([1-9][0-9]*))?", path.name) for path in _RUNS.glob("*"))
    numbers = [int(match[1] or 1) for match in matches if match]
    if resume:
        begun = (each for each in numbers if _was_begun(_numbered(name, each)))
        return _numbered(name, max(begun, default=1))
    _RUNS.mkdir(exist_ok=True)
    number = max(numbers, default=0)
    while True:
        with suppress(FileExistsError):
            (path := _numbered(name, number := number + 1)).mkdir()
            return path


def _numbered(name: str, number: int) -> Path:
    return _RUNS / (name if number == 1 else f"{name}-{number}")


def _was_begun(folder: Path) -> bool:
    return holds_run(folder) or ((folder / LOCK_FILE).exists() and _is_unused(folder))


def _is_unused(folder: Path) -> bool:
    """As a run leaves it that is killed before its first file is whole."""
    return folder.is_dir() and all(
        each.name == LOCK_FILE or each.match(PARTIAL_FILES) for each in folder.iterdir()
    )


class RunFolder:
    """Held by one process at a time, from `create` or `reopen` until `close`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._metrics = path / METRICS_FILE
        self._lock = FileLock(path / LOCK_FILE)

    def create(self, config: Config) -> None:
        self._require_empty()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise CardzooError(f"Could not make the folder {self.path}: {error.strerror}.") from error
        self._acquire()
        self._require_empty()  # another run may have been quicker
        self.go_back_to(0)  # first, since the metrics' file tells a run's config from a user's
        self.write_config(config)

    def reopen(self, config: Config) -> Saved | None:
        """What was saved last, or None if the run stopped before its first checkpoint. Nothing changes."""
        if not (holds_run(self.path) or _is_unused(self.path)):
            raise CardzooError(f"There is no run to resume in {self.path}. To start one, leave out --resume.")
        self._acquire()
        saved = read_saved(self.path / RESUME_FILE) if (self.path / RESUME_FILE).exists() else None
        if saved is None and any((self.path / name).exists() for name in (POLICY_FILE, CHECKPOINTS)):
            raise CardzooError(f"{self.path} has lost its {RESUME_FILE}, so it can't be resumed.")
        if saved is not None and saved.notes.config is not None:
            self._require_same(saved.notes.config, RESUME_FILE, config)
        elif saved is not None or not self._is_blank():
            self._require_same(read_values(self.path / CONFIG_FILE), CONFIG_FILE, config)
        return saved

    def go_back_to(self, updates: int) -> None:
        """Remove what was written after the last checkpoint."""
        for folder in (self.path, self.path / CHECKPOINTS):
            for partial in folder.glob(PARTIAL_FILES):
                partial.unlink()
        (self.path / EVALUATION_FILE).unlink(missing_ok=True)
        _keep_rows(self._metrics, updates)

    def close(self) -> None:
        self._lock.release()

    def write_config(self, config: Config) -> None:
        write_atomically(self.path / CONFIG_FILE, dump_yaml(config.resolved()).encode())

    def log(self, row: Row) -> None:
        append_atomically(self._metrics, _line(row))

    def rows(self) -> list[Row]:
        return read_rows(self._metrics)

    def save_state(self, state: Tensors, config: Config, seconds: float) -> None:
        with writing(self._metrics):
            sync(self._metrics, os.O_WRONLY)  # or a power cut could leave a checkpoint without its rows
        write_atomically(self.path / RESUME_FILE, resume_bytes(state, config.resolved(), seconds))

    def save_policy(self, policy: Policy) -> None:
        content = policy.to_bytes()
        with writing(self.path / CHECKPOINTS):
            (self.path / CHECKPOINTS).mkdir(exist_ok=True)
        write_atomically(self.path / CHECKPOINTS / f"step-{policy.info.steps:012d}.safetensors", content)
        write_atomically(self.path / POLICY_FILE, content)

    def save_evaluations(self, by_opponent: dict[str, dict[str, object]]) -> None:
        write_atomically(self.path / EVALUATION_FILE, json.dumps(by_opponent, indent=2).encode() + b"\n")

    def _acquire(self) -> None:
        if (self.path / LOCK_FILE).is_symlink():
            raise CardzooError(f"{self.path / LOCK_FILE} is a link to some other file. Remove it.")
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise CardzooError(f"Another process is training in {self.path}.") from None
        except OSError as error:
            raise CardzooError(f"Could not lock {self.path}: {error.strerror or error}.") from error

    def _is_blank(self) -> bool:
        """True as well if a run died between its first two files."""
        has_rows = self._metrics.exists() and self._metrics.stat().st_size > 0
        return not (has_rows or (self.path / CONFIG_FILE).exists())

    def _require_empty(self) -> None:
        if self.path.is_file():
            raise CardzooError(f"{self.path} is a file. A run needs a folder.")
        if holds_run(self.path) and (self.path / CONFIG_FILE).exists():
            raise CardzooError(f"{self.path} already holds a run. Add --resume, or choose another --out.")
        others = [] if self._is_blank() else [CONFIG_FILE, METRICS_FILE]
        for name in (*others, POLICY_FILE, RESUME_FILE, CURVES_FILE, EVALUATION_FILE, CHECKPOINTS):
            if (self.path / name).exists():
                raise CardzooError(f"A run would overwrite {self.path / name}. Choose another --out.")

    def _require_same(self, earlier: dict[str, object], file: str, config: Config) -> None:
        with naming(self.path / file):
            changes = differences(earlier, config, free=FREE_ON_RESUME)
        if changes:
            raise CardzooError(
                f"The config is not that of the run in {self.path}: {'; '.join(changes)}. "
                f"On resuming, only these may change: {', '.join(FREE_ON_RESUME)}."
            )
