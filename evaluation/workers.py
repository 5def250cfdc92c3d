"""Work in other processes, which have time limits, may die without the others, and never outlive this one."""

import copy
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from typing import Any

import numpy as np
import pebble

from cardzoo.envs.errors import CardzooError

MAX_JOBS = 256
DEATHS = (pebble.ProcessExpired, BrokenExecutor)
"""What a call gives whose process has ended."""
_STATUS_0 = 1000

# Torch's threads don't survive a fork of this process. A fork of a clean one takes no time to import Numba.
CONTEXT: Any = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
_function: Callable[..., Any]
"""In a worker: what it calls."""


class _Process(CONTEXT.Process):  # type: ignore[misc]
    @property
    def exitcode(self) -> int | None:
        """Pebble takes status 0 for a worker that has retired, and would wait for ever for its answer."""
        code: int | None = super().exitcode
        return _STATUS_0 if code == 0 else code


class Workers:
    """Processes that each call their own copy of `function`. What they print goes to stderr."""

    def __init__(self, function: Callable[..., Any], count: int = 1, *, may_save: bool = False) -> None:
        """If this process is killed, so are they. With `may_save` they get SIGTERM instead."""
        CONTEXT.set_forkserver_preload(["cardzoo.evaluation.agent_processes"])
        setup = function, dict(os.environ), may_save
        context = copy.copy(CONTEXT)
        context.Process = self._new_process
        self._processes: list[_Process] = []
        self._pool: Any = pebble.ProcessPool(count, initializer=_set_up, initargs=setup, context=context)
        try:
            self._pool.schedule(int).result()
        except BaseException as error:
            self.close()
            if isinstance(error, DEATHS):
                raise CardzooError(
                    "A worker could not start. It imports your script, so a script must do its work under "
                    '`if __name__ == "__main__":`.'
                ) from None
            raise

    def _new_process(self, **settings: Any) -> _Process:
        self._processes.append(_Process(**settings))
        return self._processes[-1]

    def submit(self, *arguments: Any, timeout: float | None = None) -> Future[Any]:
        """After `timeout` seconds of work its process is ended, and the future has a TimeoutError."""
        answer: Future[Any] = Future()
        try:
            answer = self._pool.schedule(_call, arguments, timeout=timeout)
        except RuntimeError:  # a process has ended while it was idle
            answer.set_exception(BrokenExecutor("its process ended"))
        return answer

    def interrupt(self) -> None:
        """As by Ctrl-C, which they ignore unless their function has a handler."""
        for process in self._processes:
            if process.is_alive():
                os.kill(process.pid, signal.SIGINT)

    def stop(self) -> None:
        """Begin to close. That takes a tenth of a second, which several `Workers` can spend together."""
        self._pool.stop()

    def close(self) -> None:
        self._pool.stop()
        self._pool.join()


def cause_of(error: BaseException) -> str:
    """Why some work failed, in words."""
    if isinstance(error, pebble.ProcessExpired):
        code = error.exitcode
        how = f"was killed by signal {-code}" if code < 0 else f"ended with status {code % _STATUS_0}"
        return f"its process {how}"
    return str(error) if isinstance(error, CardzooError) else f"{type(error).__name__}: {error}"


def _call(*arguments: Any) -> Any:
    return _function(*arguments)


def _set_up(function: Callable[..., Any], environment: dict[str, str], may_save: bool) -> None:
    global _function
    _function = function
    os.environ.update({"OMP_NUM_THREADS": "1"} | environment)  # the other workers need the other cores
    np.random.seed()  # or all forks would draw the same numbers
    os.dup2(2, 1)
    sys.stdout = sys.stderr  # which holds back no lines
    _end_with_parent(signal.SIGTERM if may_save else getattr(signal, "SIGKILL", signal.SIGTERM))


def _end_with_parent(number: int) -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    if sys.platform == "linux":
        import fcntl

        # The kernel sends the signal as the parent's pipe closes. A thread can't, while C code holds the GIL.
        fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(parent.sentinel, fcntl.F_SETSIG, number)
        fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)
    else:
        threading.Thread(target=lambda: (parent.join(), os.kill(os.getpid(), number)), daemon=True).start()
