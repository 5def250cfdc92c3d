"""Keeps the caller's torch settings out of our results, and our work out of their settings.

Our own networks name their dtype and draw from a generator of their own. The rest is dealt with here.
"""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial, wraps
from typing import Any, ParamSpec, TypeVar

import torch
from torch.overrides import has_torch_function

P = ParamSpec("P")
T = TypeVar("T")
CPU = torch.device("cpu")
_IMPORTED_BY = os.getpid()


def _renew_locks() -> None:
    """A forked process needs its own, since a thread that held one of the parent's is gone."""
    _locks.update({purpose: threading.RLock() for purpose in ("settings", "threads", "generator")})


_locks: dict[str, Any] = {}
_renew_locks()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)


class _Pinned:
    """Holds a setting that all threads share at one of `values`, until the last thread has left."""

    def __init__(self, read: Callable[[], Any], write: Callable[[Any], None], *values: Any) -> None:
        self._read, self._write, self._values = read, write, values
        self._users = 0
        self._callers_value: Any = None

    def __enter__(self) -> None:
        with _locks["settings"]:
            self._users += 1
            if (value := self._read()) not in self._values:
                self._callers_value = value
                self._write(self._values[0])

    def __exit__(self, *_: object) -> None:
        with _locks["settings"]:
            self._users -= 1
            if not self._users and self._callers_value is not None:
                self._write(self._callers_value)
                self._callers_value = None


DEFAULT_FLOAT32 = _Pinned(torch.get_default_dtype, torch.set_default_dtype, torch.float32)
"""For users' networks, which seldom name a dtype."""
if _matmul := getattr(torch.backends.mkldnn, "matmul", None):  # from torch 2.9 on
    _access = partial(getattr, _matmul, "fp32_precision"), partial(setattr, _matmul, "fp32_precision")
    _FULL_PRECISION = _Pinned(*_access, "ieee", "none")
else:
    _FULL_PRECISION = _Pinned(
        torch.get_float32_matmul_precision, torch.set_float32_matmul_precision, "highest"
    )


def isolated(function: Callable[P, T]) -> Callable[P, T]:
    """Run `function` without the caller's autocast, default device, inference mode and matmul precision.

    In a forked process it runs on one core. This wraps each move of a policy, so it must be cheap.
    """

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        if torch.get_num_threads() > 1 and _is_forked():
            return _single_core_worker(os.getpid()).submit(call, *args, **kwargs).result()
        with _FULL_PRECISION:
            if not (modes := _modes_to_undo_the_callers()):
                return function(*args, **kwargs)
            with ExitStack() as stack:
                for mode in modes:
                    stack.enter_context(mode)
                return function(*args, **kwargs)

    return call


def _modes_to_undo_the_callers() -> list[Any]:
    modes: list[Any] = [
        torch.autocast(kind, enabled=False) for kind in ("cpu", "cuda") if torch.is_autocast_enabled(kind)
    ]
    if torch.is_inference_mode_enabled():
        modes.append(torch.inference_mode(False))
    if has_torch_function((None,)):  # true under a default device, and far quicker than asking for it
        modes.append(CPU)
    return modes


def _is_forked() -> bool:
    """OpenMP's threads don't survive a fork, and torch would wait for them for ever (pytorch issue 21956)."""
    return os.getpid() != _IMPORTED_BY or (
        multiprocessing.parent_process() is not None
        and multiprocessing.get_start_method(allow_none=True) in ("fork", "forkserver")
    )


@cache
def _single_core_worker(process: int) -> ThreadPoolExecutor:
    """Setting torch's threads for each move and back would start a pool of threads each time."""
    return ThreadPoolExecutor(1, "cardzoo-torch", initializer=_set_own_threads, initargs=(1,))


@contextmanager
def torch_threads(count: int | None) -> Iterator[None]:
    """Give the calling thread `count` of torch's threads, or those that it has. A forked process gets one."""
    with _locks["threads"]:
        before = torch.get_num_threads()
    count = 1 if _is_forked() else count or before
    _set_own_threads(count)
    try:
        yield
    finally:
        _set_own_threads(before)


def _set_own_threads(count: int) -> None:
    """torch also makes `count` the default for new threads, so another thread puts that back."""
    with _locks["threads"], ThreadPoolExecutor(1) as other:
        if count != torch.get_num_threads():
            default = other.submit(torch.get_num_threads).result()
            torch.set_num_threads(count)
            other.submit(torch.set_num_threads, default).result()


@contextmanager
def seeded_users_code(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Users' layers draw from torch's global generator, so threads take turns to seed it and put it back."""
    on_gpu = device.type == "cuda"
    with (
        _locks["generator"],
        torch.random.fork_rng(devices=[device] if on_gpu else []),
        DEFAULT_FLOAT32,
    ):
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            torch.cuda.manual_seed(seed)
        yield
