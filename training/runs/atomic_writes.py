"""Writing files so that a crash, a power cut or a full disk leaves none of them torn."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextlib import suppress
from pathlib import Path

from cardzoo.envs.base.errors import CardzooError

PARTIAL_FILES = ".*.partial"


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
    partial = path.with_name(PARTIAL_FILES.replace("*", path.name))
    with writing(path):
        try:
            partial.unlink(missing_ok=True)  # a link of that name would lead the content elsewhere
            with partial.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    with suppress(OSError):  # not every system can do this for a folder
        _sync(path.parent, os.O_RDONLY)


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
        _sync(path, os.O_WRONLY)


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
