"""The file that a run goes on from: `Trainer.snapshot()`, with the config and a checksum.

Its metadata has `format`, `format_version`, the `seconds` so far, the `config`, and the tensors' `checksum`.
It is written before the policies, which `--resume` writes again from it. The tensors are:

- `counters`: updates, steps, episodes and the number of ranks.
- `policy/…`, `pool/<n>/…`: the learner and each past policy, as in a checkpoint.
- `magnet/…`, `extension/…`: the `state_dict` of any magnet and of the user's extension.
- `adam/<n>/…`: the optimiser's state for each parameter.
- `rank/<n>/…`: that rank's games in progress, streams of deals, open decisions and learner's seats.
"""

import zlib
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch

from cardzoo.baselines.neural.checkpoint import FileFormat, make_header, read_header
from cardzoo.envs.errors import CardzooError, errors_prefixed
from cardzoo.envs.settings import Float, Int, Settings
from cardzoo.training.trainer import Tensors, Trainer

RESUME_FORMAT = FileFormat("cardzoo-resume", version=1)
MAX_RESUME_BYTES = 2**35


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
    header = read_header(path, RESUME_FORMAT, max_bytes=MAX_RESUME_BYTES)
    with errors_prefixed(f"{path} has a damaged header"):
        notes = Notes.parse(header.content, "header key")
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
        raise CardzooError(f"{path} is damaged, or does not fit the run's config: {error!r}") from error
