"""Text files as people's editors save them."""

import os
import stat
from pathlib import Path

import charset_normalizer

from cardzoo.envs.base.errors import CardzooError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be", "cp1252"]


def user_path(name: str | os.PathLike[str]) -> Path:
    """With `~` as the home folder. Python leaves it as it is, and so does a shell in `--out=~/runs`."""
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
