"""The file that a run goes on from: `Trainer.snapshot()`, with the config and a checksum.

Its metadata has `format`, `format_version`, the `seconds` so far, the `config`, and the tensors' `checksum`.
It is written before the policies, which `--resume` writes again from it. The tensors are:

- `counters`: updates, steps, episodes and the number of ranks.
- `policy/…`, `magnet/…`, `pool/<n>/…`: the learner, any magnet and each past policy, as in a checkpoint.
- `adam/<n>/…`: the optimiser's state for each parameter.
- `rank/<n>/…`: that rank's games in progress, streams of deals, open decisions and learner's seats.
"""

import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.torch
import torch

from cardzoo.baselines.neural.checkpoint import FileFormat, make_header, read_header
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.kernels.structs import NONE
from cardzoo.envs.memory import memory_limit
from cardzoo.envs.settings import Float, Int, Settings
from cardzoo.training.optimizers import Soap, first_state
from cardzoo.training.rollout import EVERY_SEAT, OPEN
from cardzoo.training.trainer import Tensors, Trainer

RESUME_FORMAT = FileFormat("cardzoo-resume", version=1)


class Notes(Settings):
    seconds: Float = 0.0
    """How long the run had taken."""
    config: dict[str, Any] | None = None
    """Resolved. Unlike config.yaml, nobody has edited it."""
    checksum: Int | None = None


class Saved(NamedTuple):
    state: Tensors
    notes: Notes


def resume_bytes(state: Tensors, config: dict[str, Any], seconds: float) -> bytes:
    notes = Notes(seconds=seconds, config=config, checksum=checksum(state))
    return safetensors.torch.save(state, make_header(RESUME_FORMAT, notes.model_dump()))


def checksum(state: Tensors) -> int:
    """CRC-32. The games' states go straight to compiled code, where one wrong byte could crash it."""
    total = 0
    for name, tensor in sorted(state.items()):
        total = zlib.crc32(f"{name} {tensor.dtype} {list(tensor.shape)}".encode(), total)
        if tensor.numel():
            total = zlib.crc32(tensor.reshape(-1).view(torch.uint8).numpy().data, total)
    return total


def read_saved(path: Path) -> Saved:
    header = read_header(path, RESUME_FORMAT, max_bytes=memory_limit() // 2)
    try:
        notes = Notes.parse(header.content, "header key")
    except CardzooError as error:
        raise CardzooError(f"{path} has a damaged header. {error}") from None
    state = safetensors.torch.load(path.read_bytes())
    if notes.checksum not in (None, checksum(state)):
        raise CardzooError(f"{path} is damaged: its tensors don't match their checksum.")
    return Saved(state, notes)


def restore(trainer: Trainer, state: Tensors, path: Path) -> None:
    try:
        trainer.restore(state)
    except CardzooError as error:
        raise CardzooError(f"{path}: {error}") from None
    except (LookupError, ValueError, TypeError, RuntimeError) as error:
        raise CardzooError(f"{path} does not fit the run's config: {error!r}") from error
    for part, fits in (("counters", _counters_fit), ("weights", _weights_fit), ("decisions", _decisions_fit)):
        if not fits(trainer):
            raise CardzooError(f"{path} is damaged: its {part} don't fit the run.")


def _counters_fit(trainer: Trainer) -> bool:
    return all(type(each) is int and each >= 0 for each in (trainer.updates, trainer.steps, trainer.episodes))


def _weights_fit(trainer: Trainer) -> bool:
    """Fused Adam trusts its moments to have their weights' shapes."""
    for weights, moments in trainer.optimizer.state.items():
        shape = getattr(weights, "shape", None)
        needed = {"step": (), "exp_avg": shape, "exp_avg_sq": shape}
        if shape is not None and isinstance(trainer.optimizer, Soap):
            needed |= _shapes(first_state(weights))
        if _shapes(moments) != needed:
            return False
    past, pool = trainer.opponents.past, trainer.opponents.pool
    return past is None or (bool(pool) and all(_shapes(each) == _shapes(past.tensors()) for each in pool))


def _shapes(tensors: Tensors) -> dict[str, tuple[int, ...]]:
    return {name: tuple(each.shape) for name, each in tensors.items()}


def _decisions_fit(trainer: Trainer) -> bool:
    """Kernels use these as indices."""
    experience, batch = trainer.collector.experience, trainer.collector.batch
    rows, latest = slice(experience.size), experience.latest
    return bool(
        np.array_equal(np.sort(latest[latest != NONE]), np.arange(experience.size))
        and (experience.successors[rows] == OPEN).all()
        and np.isin(experience.actions[rows], range(batch.num_actions)).all()
        and experience.masks[rows].any(axis=1).all()
        and np.isin(trainer.opponents.learner_seats, range(EVERY_SEAT, batch.num_players)).all()
        and batch.games.legal.all()
    )
