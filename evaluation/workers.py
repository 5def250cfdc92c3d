"""Work in other processes. Unlike a ProcessPoolExecutor's, each can be ended, or die, without the others."""

import inspect
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from cardzoo.envs.errors import CardzooError

MAX_JOBS = 256
POLL_SECONDS = 0.2


class WorkerDiedError(CardzooError):
    """A worker's process ended before it had answered."""


class Worker:
    """A process that calls its own copy of `function` for each request. What it prints goes to stderr."""

    def __init__(self, function: Callable[..., Any]) -> None:
        pickled = pickle.dumps(function)
        context = multiprocessing.get_context("spawn")  # torch's threads don't survive a fork
        self.connection, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end,))
        self._process.start()
        far_end.close()
        self._unsent: bytes | None = pickled

    def send(self, *request: Any) -> None:
        if self._unsent is not None:
            self._wait_until_started(self._unsent)
            self._unsent = None
        with suppress(ConnectionError):  # `receive` will say why
            self.connection.send(request)

    def receive(self, timeout: float | None = None) -> Any:
        """What the function returned or raised. A generator gives an answer for each item."""
        try:
            if timeout is not None and not self.connection.poll(timeout):
                raise TimeoutError
            answer, error = self.connection.recv()
        except (EOFError, ConnectionError):
            self._process.join(1)
            code = self._process.exitcode or 0
            how = f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"
            raise WorkerDiedError(f"its process {how}") from None
        if error is not None:
            raise error
        return answer

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self.connection.close()

    def _wait_until_started(self, function: bytes) -> None:
        try:
            self.receive()
        except WorkerDiedError as error:
            raise CardzooError(
                f"A worker could not start: {error}. It imports your script, so a script must do its work "
                'under `if __name__ == "__main__":`.'
            ) from None
        self.connection.send_bytes(function)

    @staticmethod
    def stop_all(workers: Sequence["Worker"]) -> None:
        """With SIGTERM, on which a training run saves its state. A further Ctrl-C kills them."""
        try:
            for worker in workers:
                worker._process.terminate()
                worker.connection.close()
            for worker in workers:
                worker._process.join()
        finally:
            for worker in workers:
                worker.kill()


def in_workers(
    function: Callable[..., Any],
    requests: Sequence[tuple[Any, ...]],
    jobs: int,
    stop_requested: Callable[[], bool] = lambda: False,
) -> Generator[tuple[int, Any], None, None]:
    """Each request's index and answer, as they come. If its process dies, the answer is a WorkerDiedError.

    The processes end when the generator is exhausted or closed.
    """
    waiting = list(enumerate(requests))[::-1]
    workers: list[Worker] = []
    busy: dict[Worker, int] = {}
    try:
        while (waiting or busy) and not stop_requested():
            while len(workers) < min(jobs, len(waiting) + len(busy)):
                workers.append(Worker(function))
            for worker in workers:
                if waiting and worker not in busy:
                    busy[worker], request = waiting.pop()
                    worker.send(*request)
            ready = wait([worker.connection for worker in busy], POLL_SECONDS)
            for worker in [each for each in busy if each.connection in ready and not stop_requested()]:
                try:
                    answer = worker.receive()
                except WorkerDiedError as error:
                    answer = error
                    worker.kill()
                    workers.remove(worker)
                yield busy.pop(worker), answer
    finally:
        Worker.stop_all(workers)


def _serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends it to all, and the parent decides
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # the other workers need the other cores
    os.dup2(2, 1)
    sys.stdout = sys.stderr  # which holds back no lines
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        connection.send((None, None))
        pickled, function = connection.recv_bytes(), None
        while True:
            request = connection.recv()
            try:
                function = function or pickle.loads(pickled)
                for answer in _each_answer(function(*request)):
                    connection.send((answer, None))
            except (CardzooError, OSError, MemoryError) as error:
                connection.send((None, error))
            except Exception:  # which may be of a kind that can't be pickled
                connection.send((None, RuntimeError(f"In a worker:\n{traceback.format_exc()}")))
    os._exit(1)  # without waiting for any threads that a user's code has started


def _each_answer(result: Any) -> Iterable[Any]:
    return result if inspect.isgenerator(result) else [result]


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
