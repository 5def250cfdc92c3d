"""Ctrl-C, SIGTERM and a closed terminal as requests to stop."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import NoReturn

STOPPED_STATUS = 130
_ECHO_SECONDS = 1.0
"""Launchers such as `timeout` and `uv run` deliver one Ctrl-C twice."""


class Interrupted(KeyboardInterrupt):
    """The run was asked to stop, and has saved its state."""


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
