"""Writing a run's files so that none is torn, with errors that say how to go on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cardzoo.envs.base.atomic_writes import replace_file, sync
from cardzoo.envs.base.errors import CardzooError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """The system's own error for a full disk names no file."""
    try:
        yield
    except OSError as error:
        raise CardzooError(
            f"Could not write {path}: {error.strerror or error}. "
            "What was saved before is whole: once that is mended, go on with --resume."
        ) from error


def write_atomically(path: Path, content: bytes) -> None:
    """Whatever happens meanwhile, `path` holds either its old content or all of the new."""
    with writing(path):
        replace_file(path, content)


def append_atomically(path: Path, content: bytes) -> None:
    """If the disk has room for only a part of `content`, none of it stays."""
    with writing(path):
        size = path.stat().st_size if path.exists() else 0
        try:
            with path.open("ab") as file:
                file.write(content)
        except OSError:
            with suppress(OSError):
                os.truncate(path, size)
            raise


def flush_to_disk(path: Path) -> None:
    with writing(path):
        sync(path, os.O_WRONLY)
