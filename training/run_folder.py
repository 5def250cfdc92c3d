"""The files of a training run."""

import itertools
import json
import os
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
import yaml
from filelock import FileLock, Timeout

from cardzoo.baselines.checkpoint import POLICY_FILE, make_header, read_header
from cardzoo.baselines.policy import Policy
from cardzoo.envs.errors import CardzooError
from cardzoo.training.config import Config
from cardzoo.training.config_file import CONFIG_FILE, load_config

METRICS_FILE = "metrics.jsonl"
RESUME_FILE = "resume.safetensors"
RESUME_FORMAT = "cardzoo-resume"
LOCK_FILE = ".lock"
FREE_ON_RESUME = ("total_steps", "device", "threads", "checkpoint_every", "rank_timeout", "eval")


def write_whole(path: Path, content: bytes) -> None:
    """Whatever happens meanwhile, `path` holds either its old content or all of the new."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def default_folder(name: str, resume: bool) -> Path:
    """`runs/name`, then `runs/name-2` and so on: the first that is free, or to resume, the last in use."""
    candidates = (Path("runs", name if number == 1 else f"{name}-{number}") for number in itertools.count(1))
    if not resume:
        return next(path for path in candidates if not path.exists())
    return [Path("runs", name), *itertools.takewhile(Path.exists, candidates)][-1]


def read_metrics(folder: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (folder / METRICS_FILE).read_text("utf-8").splitlines()]


class RunFolder:
    """Held by one process at a time, from `create` or `reopen` until `close`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = FileLock(path / LOCK_FILE)

    def create(self, config: Config) -> None:
        self._require_empty()
        self.path.mkdir(parents=True, exist_ok=True)
        self._acquire()
        self._require_empty()  # another run may have been quicker
        self.write_config(config)

    def reopen(self, config: Config) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
        """The last saved state and its notes, both empty if the run stopped before its first checkpoint."""
        if not (self.path / CONFIG_FILE).is_file():
            raise CardzooError(f"There is no run to resume in {self.path}.")
        self._acquire()
        self._require_same(config)
        if not (self.path / RESUME_FILE).exists():
            if (self.path / POLICY_FILE).exists():
                raise CardzooError(f"{self.path} has lost its {RESUME_FILE}, so it can't be resumed.")
            return {}, {}
        notes = read_header(self.path / RESUME_FILE, RESUME_FORMAT)
        return safetensors.torch.load((self.path / RESUME_FILE).read_bytes()), notes

    def close(self) -> None:
        self._lock.release()

    def write_config(self, config: Config) -> None:
        text = yaml.safe_dump(config.resolved(), sort_keys=False, allow_unicode=True)
        write_whole(self.path / CONFIG_FILE, text.encode())

    def keep_metrics(self, rows: int) -> None:
        """Drop the rows from after the last checkpoint: the resumed run writes them again."""
        path = self.path / METRICS_FILE
        lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
        write_whole(path, b"".join(line for line in lines[:rows] if line.endswith(b"\n")))

    def log(self, row: dict[str, Any]) -> None:
        with (self.path / METRICS_FILE).open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")

    def save_state(self, state: dict[str, torch.Tensor], notes: dict[str, Any]) -> None:
        write_whole(self.path / RESUME_FILE, safetensors.torch.save(state, make_header(RESUME_FORMAT, notes)))

    def save_policy(self, policy: Policy) -> None:
        content = policy.to_bytes()
        (self.path / "checkpoints").mkdir(exist_ok=True)
        write_whole(self.path / "checkpoints" / f"step-{policy.info.steps:012d}.safetensors", content)
        write_whole(self.path / POLICY_FILE, content)

    def _acquire(self) -> None:
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise CardzooError(f"Another process is training in {self.path}.") from None

    def _require_empty(self) -> None:
        if (self.path / CONFIG_FILE).exists():
            raise CardzooError(f"{self.path} already holds a run. Add --resume, or choose another --out.")
        if self.path.is_file():
            raise CardzooError(f"{self.path} is a file. A run needs a folder.")
        for name in (POLICY_FILE, METRICS_FILE, RESUME_FILE, "checkpoints"):
            if (self.path / name).exists():
                raise CardzooError(f"A run would overwrite {self.path / name}. Choose another --out.")

    def _require_same(self, config: Config) -> None:
        saved, given = (_flat(each.resolved()) for each in (load_config(self.path / CONFIG_FILE), config))
        changes = [
            f"{key} was {saved.get(key)!r} and is now {given.get(key)!r}"
            for key in saved | given
            if repr(saved.get(key)) != repr(given.get(key)) and key.partition(".")[0] not in FREE_ON_RESUME
        ]
        if changes:
            raise CardzooError(
                f"The config is not that of the run in {self.path}: {'; '.join(changes)}. "
                f"On resuming, only these may change: {', '.join(FREE_ON_RESUME)}."
            )


def _flat(config: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in config.items():
        is_section = isinstance(value, dict) and key != "opponents"  # their order decides their tables
        flat |= {f"{key}.{name}": each for name, each in value.items()} if is_section else {key: value}
    return flat
