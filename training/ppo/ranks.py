"""The processes of a data-parallel run. Without `torchrun` there is one, and all of this costs nothing."""

import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import ArrayLike, NDArray

from cardzoo.envs.base.errors import CardzooError

T = TypeVar("T")
_FOREVER = 1e7
"""Seconds. Much more overflows torch's clocks."""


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

    def sum(self, values: ArrayLike) -> NDArray[np.float64]:
        return self._reduce(values, "SUM")

    def max(self, values: ArrayLike) -> NDArray[np.float64]:
        return self._reduce(values, "MAX")

    def _reduce(self, values: ArrayLike, operation: str) -> NDArray[np.float64]:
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


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise CardzooError("device is 'cuda', but torch finds no GPU. Use device=auto or device=cpu.")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    index = int(os.environ.get("LOCAL_RANK", torch.cuda.current_device()))
    if index >= torch.cuda.device_count():
        raise CardzooError(
            f"Local rank {index} has no GPU of its own: there are {torch.cuda.device_count()}."
        )
    return torch.device("cuda", index)


@contextmanager
def join_ranks(device_name: str, timeout: float) -> Iterator[Ranks]:
    """Join the ranks that `torchrun` describes in the environment, if there are any.

    A group's threads last until nothing refers to it, and one that frees a tensor while Python exits aborts
    the process. Some of torch's modules keep the default group for good, so ours is a separate one.
    """
    device = choose_device(device_name)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) <= 1 or dist.is_initialized():
        yield Ranks(device)
        return
    patience = timedelta(seconds=min(timeout, _FOREVER))
    with ExitStack() as leaving:
        try:
            dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=patience)
            leaving.callback(dist.destroy_process_group)
            ranks = Ranks(device)
            ranks.group = dist.new_group(timeout=patience)
            leaving.callback(setattr, ranks, "group", None)
        except (RuntimeError, ValueError) as error:
            raise RankLostError(f"Could not reach the other ranks: {str(error).splitlines()[0]}") from error
        yield ranks
