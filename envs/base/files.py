"""Text files as people's editors save them."""

import codecs
import os
import re
import stat
from pathlib import Path

from cardzoo.envs.base.errors import CardzooError

# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0e-\x1f]")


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
    """`data` as text with no byte-order mark, whose lines end in `\\n`. Errors call it `source`.

    It may be UTF-8, UTF-16 or UTF-32, with or without a mark, or Windows-1252.
    """
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        raise CardzooError(
            f"{source} is not text, or is damaged at byte {error.start:,}. Save it as UTF-8."
        ) from None
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    text = text.removesuffix("\x1a")  # Windows' `copy` ends a file with it
    if found := _CONTROL_CHARACTER.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise CardzooError(
            f"{source} is not text, or mixes encodings: line {line} holds the control character "
            f"{found[0]!r}. Save it as UTF-8."
        )
    return text


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, a wide encoding shows in the zero bytes of text that is mostly ASCII.
    if b"\0" in (start := data[:1024]):
        for _, encoding in _MARKS:
            text = start.decode(encoding, "replace")
            if sum(each.isascii() and each != "\0" for each in text) > 0.6 * len(text):
                return encoding
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def _unreadable(path: Path, error: Exception) -> CardzooError:
    return CardzooError(f"Can't read {path}: {getattr(error, 'strerror', None) or error}.")
