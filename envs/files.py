"""Reading text files as people save them, and writing files so that none is ever torn."""

import errno
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import charset_normalizer

from cardzoo.envs.errors import CardzooError, brief

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be", "cp1252"]
PARTIAL_FILES = ".*.partial"


def user_path(name: object, what: str = "A path") -> Path:
    """With `~` as the home folder. Python leaves it as it is, and so does a shell in `--out=~/runs`."""
    if not isinstance(name, str | os.PathLike):
        raise CardzooError(f"{what} must be a string or a path, not {brief(name)}.")
    return Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises on an unknown user)


def regular_file_size(path: Path, *, max_bytes: int) -> int:
    """The size of `path`, if it is a file that can be read to its end, unlike a pipe or a device."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        raise CardzooError(f"There is no file {path}.") from None
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from None
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
        raise CardzooError(f"{path} is {kind}, not a file.")
    if status.st_size > max_bytes:
        raise CardzooError(f"{path} is too large: {status.st_size:,} bytes, and the limit is {max_bytes:,}.")
    return status.st_size


def read_text(path: Path, *, max_bytes: int) -> str:
    """The text of the file at `path`, as `decode_text` gives it."""
    regular_file_size(path, max_bytes=max_bytes)
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise _unreadable(path, error) from None
    if len(data) > max_bytes:  # it has grown, or doesn't know its size
        raise CardzooError(f"{path} is too large: the limit is {max_bytes:,} bytes.")
    return decode_text(data, str(path))


def decode_text(data: bytes, source: str) -> str:
    """`data` as text with no byte-order mark, whose lines end in `\\n`. Errors call it `source`."""
    # The usual threshold is for prose, and would refuse a record full of ♠ and ♥.
    match = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=10).best()
    if match is None:
        raise CardzooError(f"{source} is not a text file, or is damaged.")
    text = str(match).lstrip("\ufeff").removesuffix("\x1a")  # Windows' `copy` ends a file with \x1a
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _unreadable(path: Path, error: Exception) -> CardzooError:
    return CardzooError(f"Can't read {path}: {getattr(error, 'strerror', None) or error}.")


def require_new_file(path: Path) -> None:
    if os.path.lexists(path):
        raise CardzooError(f"{path} exists already, and is never replaced.")
    if not path.parent.is_dir():
        raise CardzooError(f"There is no folder {path.parent} to write {path.name} into.")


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
