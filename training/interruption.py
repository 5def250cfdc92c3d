"""Ctrl-C, SIGTERM and a closed terminal as requests to stop."""

import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, NoReturn

STOPPED_STATUS = 130
_ECHO_SECONDS = 1.0
"""Launchers such as `timeout` and `uv run` deliver one Ctrl-C twice."""
SECONDS_TO_STOP = 10
_WATCHDOG = """
import os, time
parent = os.getppid()
if any(number in {stops} for number in iter(lambda: os.read(0, 1), b"")):
    time.sleep({seconds})
    if os.getppid() == parent:
        os.kill(parent, 9)
"""


class Interrupted(KeyboardInterrupt):
    """The work was asked to stop. A run has saved its state, and a measurement has its `result` so far."""

    result: Any = None


@contextmanager
def result_if_stopped(so_far: Callable[[], object]) -> Iterator[None]:
    """Turns Ctrl-C into an `Interrupted` whose result is what `so_far` gives, or None if it is too early."""
    try:
        yield
    except KeyboardInterrupt as error:
        notes = getattr(error, "__notes__", [])
        stop = error if isinstance(error, Interrupted) else Interrupted(" ".join(["Stopped.", *notes]))
        stop.result = so_far()
        raise stop from None


def signals_as_ctrl_c() -> AbstractContextManager[None]:
    """For a process that measures, so that SIGTERM and a closed terminal leave a result too."""
    asked_at = -math.inf

    def interrupt(_: int) -> None:
        nonlocal asked_at
        if time.monotonic() > asked_at + _ECHO_SECONDS:
            asked_at = time.monotonic()
            raise KeyboardInterrupt

    return _handled_by(interrupt)


@contextmanager
def killed_if_deaf() -> Iterator[None]:
    """Python runs no handler while a user's agent is stuck in C code, so another process enforces SIGTERM."""
    if os.name != "posix" or threading.current_thread() is not threading.main_thread():
        yield
        return
    stops = bytes([signal.SIGTERM, signal.SIGHUP])
    command = [sys.executable, "-IS", "-c", _WATCHDOG.format(stops=stops, seconds=SECONDS_TO_STOP)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as watchdog:
        assert watchdog.stdin is not None
        os.set_blocking(watchdog.stdin.fileno(), False)
        earlier = signal.set_wakeup_fd(watchdog.stdin.fileno())  # which gets each signal's number at once
        try:
            yield
        finally:
            signal.set_wakeup_fd(earlier)
            watchdog.kill()


@contextmanager
def stop_requests() -> Iterator[Callable[[], bool]]:
    """Gives a way to ask whether a signal has come. A second Ctrl-C is left to the handler from before."""
    asked_at: float | None = None
    outer = signal.getsignal(signal.SIGINT)

    def request(number: int) -> None:
        nonlocal asked_at
        if asked_at is None:
            asked_at = time.monotonic()
        elif number == signal.SIGINT and time.monotonic() > asked_at + _ECHO_SECONDS:
            (outer if callable(outer) else signal.default_int_handler)(number, None)

    with _handled_by(request):
        yield lambda: asked_at is not None


def exit_on_signals(message: str) -> AbstractContextManager[None]:
    """For the command, while there is nothing to save.

    An exception would not do: raised inside an import or the compiler, it gets lost or becomes another.
    """

    def leave(_: int) -> NoReturn:
        with suppress(OSError, RuntimeError, ValueError):
            sys.stdout.flush()
        with suppress(OSError):
            show_cursor = "\x1b[?25h\n" if os.isatty(2) else ""  # the progress bar hides it
            os.write(2, f"{show_cursor}{message}\n".encode())
        os._exit(STOPPED_STATUS)

    return _handled_by(leave)


@contextmanager
def _handled_by(handler: Callable[[int], None]) -> Iterator[None]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)
    if threading.current_thread() is not threading.main_thread():  # only that may handle signals
        numbers = []
    previous = {number: signal.signal(number, lambda number, _: handler(number)) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, signal.SIG_DFL if earlier is None else earlier)
