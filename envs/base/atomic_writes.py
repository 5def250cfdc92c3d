"""Writing a file so that Ctrl-C, a crash or a full disk leaves either all of it or none."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PARTIAL_FILES = ".*.partial"


def replace_file(path: Path, content: bytes) -> None:
    """Even after a power cut, `path` holds either its old content or all of the new."""
    with _partial_file(path, content) as partial:
        sync(partial, os.O_WRONLY)
        partial.replace(path)
    with suppress(OSError):  # not every system can do this for a folder
        sync(path.parent, os.O_RDONLY)


def create_file(path: Path, content: bytes) -> None:
    """Raises FileExistsError rather than replace a file. It doesn't wait for the disk."""
    with _partial_file(path, content) as partial:
        try:
            path.hardlink_to(partial)  # unlike a rename, this fails if the name is taken
        except OSError:
            if os.path.lexists(path):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST)) from None
            partial.rename(path)  # FAT and some network drives have no hard links


def sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _partial_file(path: Path, content: bytes) -> Iterator[Path]:
    """`content` in a hidden file beside `path`. Errors name `path`, where a full disk would name no file."""
    partial = path.with_name(PARTIAL_FILES.replace("*", f"{path.name[:50]}.{secrets.token_hex(4)}"))
    try:
        with partial.open("xb") as file:
            file.write(content)
        yield partial
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()
