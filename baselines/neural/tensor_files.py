"""Safetensors files that describe themselves in their header. Reading that needs no torch."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError, safe_open

from cardzoo.envs.base.errors import CardzooError, brief
from cardzoo.envs.base.files import regular_file_size
from cardzoo.envs.base.plain_data import plain_copy

FORMAT_VERSION = 1
MAX_HEADER_BYTES = 2**24
_DTYPES = {"F16", "BF16", "F32", "F64", "I8", "I16", "I32", "I64", "U8", "BOOL"}
_NO_PICKLES = "cardzoo never unpickles a file, since that could run code"
_OTHER_FILES = {
    b"PK\x03\x04": f"it is a zip archive, such as torch.save and Stable-Baselines3 write. {_NO_PICKLES}",
    b"\x80": f"it is a pickle. {_NO_PICKLES}",
    b"version https://git-lfs": "it is a Git LFS pointer. Fetch the file itself with `git lfs pull`",
    b"<": "it looks like a web page",
}

Shapes = dict[str, tuple[int, ...]]


class Header(NamedTuple):
    content: dict[str, Any]
    """What `make_header` was given."""
    shapes: Shapes


def make_header(kind: str, content: dict[str, Any]) -> dict[str, str]:
    # One entry, because safetensors writes several in no fixed order.
    return {"cardzoo": json.dumps({"format": kind, "format_version": FORMAT_VERSION, **content})}


def read_header(path: Path, kind: str, *, max_bytes: int) -> Header:
    """The header, if `path` is a whole file of that kind. No tensor is read."""
    size = regular_file_size(path, max_bytes=max_bytes)
    try:
        _check_start(path, size)
        with safe_open(path, "numpy") as file:
            description = (file.metadata() or {}).get("cardzoo", "{}")
            slices = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118 (it is no dict)
            shapes = {name: tuple(each.get_shape()) for name, each in slices.items()}
            dtypes = {each.get_dtype() for each in slices.values()}
    except SafetensorError as error:
        cause = (
            "it is cut short, or has bytes after its end"
            if "not fully covered" in str(error)
            else "it is damaged"
        )
        raise _not_whole(path, f"{cause} ({error})") from error
    except OSError as error:
        raise CardzooError(f"Can't read {path}: {error.strerror or error}.") from error
    content = _content(path, description, kind)
    if strange := dtypes - _DTYPES:
        raise CardzooError(f"{path} holds tensors of the type {min(strange)}, which cardzoo does not read.")
    return Header(content, shapes)


def _check_start(path: Path, size: int) -> None:
    """The format begins with the length of a JSON object, in eight bytes."""
    with path.open("rb") as file:
        start = file.read(32)
    if start[4:9] != b"\0\0\0\0{":
        known = (cause for mark, cause in _OTHER_FILES.items() if start.startswith(mark))
        raise _not_whole(
            path, next(known, "it is some other kind of file" if size > 8 else f"it has {size} bytes")
        )
    length = int.from_bytes(start[:8], "little")
    if length > MAX_HEADER_BYTES:
        raise CardzooError(f"{path} has a header of {length:,} bytes, and the limit is {MAX_HEADER_BYTES:,}.")
    if 8 + length > size:
        raise _not_whole(path, "it is cut short, within its header")


def _content(path: Path, description: str, kind: str) -> dict[str, Any]:
    try:
        parsed = json.loads(description)
    except (ValueError, RecursionError) as error:
        raise CardzooError(f"{path} has a damaged header: {error}") from None
    content = plain_copy(parsed, f"{path} has a damaged header")
    found = content.pop("format", None) if isinstance(content, dict) else None
    if found != kind:
        what = "cardzoo did not write it" if found is None else f"it is a {brief(found)} file"
        raise CardzooError(f"{path} is a safetensors file, but not a {kind} file: {what}.")
    if (version := content.pop("format_version", None)) != FORMAT_VERSION:
        raise CardzooError(
            f"{path} has format version {brief(version)}, and this cardzoo reads {FORMAT_VERSION}."
        )
    return dict(content)


def _not_whole(path: Path, cause: str) -> CardzooError:
    return CardzooError(f"{path} is not a whole safetensors file: {cause}.")
