"""The processes of a data-parallel run. Without `torchrun` there is one, and all of this costs nothing."""

import logging
import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import ArrayLike

from cardzoo.envs.arrays import Floats
from cardzoo.envs.errors import CardzooError

T = TypeVar("T")
_FOREVER = 1e7
"""Seconds. Much more overflows torch's clocks."""
_NCCL_RAISES = "TORCH_NCCL_BLOCKING_WAIT"
"""Makes a timeout an exception. Without it, NCCL aborts the process."""


class RankLostError(CardzooError):
    """Another rank has died or stopped answering."""


class Ranks:
    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.group: Any = None
        """What they talk through, if not torch's default group."""
        joined = dist.is_available() and dist.is_initialized()
        self.rank, self.count = (dist.get_rank(), dist.get_world_size()) if joined else (0, 1)
        self.leads = self.rank == 0
        """Whether this is the rank that writes and prints."""

    def sum(self, values: ArrayLike) -> Floats:
        return self._reduce(values, "SUM")

    def max(self, values: ArrayLike) -> Floats:
        return self._reduce(values, "MAX")

    def _reduce(self, values: ArrayLike, operation: str) -> Floats:
        array = np.array(values, np.float64)
        if self.count == 1:
            return array
        tensor = torch.from_numpy(array).to(self.device)
        with self._talking():
            dist.all_reduce(tensor, getattr(dist.ReduceOp, operation), group=self.group)
        return tensor.cpu().numpy()

    def average(self, tensor: torch.Tensor) -> None:
        """In place."""
        if self.count > 1:
            with self._talking():
                dist.all_reduce(tensor, group=self.group)
            tensor.div_(self.count)

    def gather(self, value: T) -> list[T]:
        """Every rank's `value` on the leader, and an empty list on the others."""
        if self.count == 1:
            return [value]
        values: list[Any] = [None] * self.count if self.leads else []
        with self._talking():
            dist.gather_object(value, values or None, dst=0, group=self.group)
        return values

    def from_leader(self, work: Callable[[], T]) -> T:
        """Run `work` on the leader alone. Every rank gets its result, or its complaint."""
        if self.count == 1:
            return work()
        outcome: list[Any] = [None]
        if self.leads:
            try:
                outcome = [work()]
            except (CardzooError, OSError) as error:
                outcome = [error]
        with self._talking():
            dist.broadcast_object_list(outcome, src=0, group=self.group)
        if isinstance(outcome[0], Exception):
            raise outcome[0]
        result: T = outcome[0]
        return result

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # they refer to the group: see `join_ranks`
            if not isinstance(error, RuntimeError):
                raise
            raise RankLostError(
                f"Rank {self.rank} lost contact with another rank, which has died or hangs. "
                f"--resume goes on from the last checkpoint. ({str(error).splitlines()[0]})"
            ) from error


def choose_device(name: str, gpus: int | None = None) -> torch.device:
    """`auto` is CUDA if each rank on this machine can have one of its `gpus`, and otherwise the CPU."""
    if gpus is None:
        gpus = torch.cuda.device_count() if name != "cpu" and torch.cuda.is_available() else 0
    local_ranks = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if gpus >= local_ranks:
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK") or torch.cuda.current_device()))
    found = f"{gpus} GPU(s) for {local_ranks} ranks" if gpus else "no GPU"
    if name == "cuda":
        raise CardzooError(f"device is 'cuda', but torch finds {found}. Use device=auto or device=cpu.")
    if gpus:
        logging.getLogger("cardzoo").warning("torch finds %s, so this run uses the CPU.", found)
    return torch.device("cpu")


@contextmanager
def join_ranks(device_name: str, timeout: float) -> Iterator[Ranks]:
    """Join the ranks that `torchrun` describes in the environment, if there are any.

    A group's threads last until nothing refers to it, and one that frees a tensor while Python exits aborts
    the process. Some of torch's modules keep the default group for good, so ours is a separate one.
    """
    device, patience = choose_device(device_name), timedelta(seconds=min(timeout, _FOREVER))
    with ExitStack() as leaving:
        if device.type == "cuda":
            leaving.enter_context(torch.cuda.device(device))
        if int(os.environ.get("WORLD_SIZE", 1)) <= 1 or dist.is_initialized():
            yield Ranks(device)
            return
        try:
            dist.init_process_group("gloo", timeout=patience)  # which every rank has, whatever its device
            leaving.callback(dist.destroy_process_group)
            ranks = Ranks(torch.device("cpu"))
            ranks.group = dist.new_group(timeout=patience)
            leaving.callback(setattr, ranks, "group", None)
            if _all_have_gpus(ranks, device, device_name):
                if _NCCL_RAISES not in os.environ:
                    os.environ[_NCCL_RAISES] = "1"
                    leaving.callback(os.environ.pop, _NCCL_RAISES)
                ranks.device, ranks.group = device, dist.new_group(timeout=patience, backend="nccl")
        except CardzooError:
            raise
        except (RuntimeError, ValueError) as error:
            raise RankLostError(f"Could not reach the other ranks: {str(error).splitlines()[0]}") from error
        yield ranks


def _all_have_gpus(ranks: Ranks, device: torch.device, device_name: str) -> bool:
    """Ranks can't mix backends, and on different devices their weights would drift apart."""
    any_cpu, any_demands_gpu = ranks.max([device.type == "cpu", device_name == "cuda"])
    if any_cpu and any_demands_gpu:
        raise CardzooError(
            "device is 'cuda' for some ranks, but others are on the CPU. Use device=cpu for all."
        )
    if any_cpu and device.type == "cuda":
        logging.getLogger("cardzoo").warning("Another rank has no GPU, so this run uses the CPU.")
    return not any_cpu
