"""Safetensors files that describe themselves in their header. Reading that needs no torch."""

import json
import zlib
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError, safe_open

from cardzoo.envs.base.errors import CardzooError, brief
from cardzoo.envs.base.files import regular_file_size
from cardzoo.envs.base.plain_data import plain_copy

MAX_HEADER_BYTES = 2**24
_DTYPES = {"F16", "BF16", "F32", "F64", "I8", "I16", "I32", "I64", "U8", "BOOL"}
_CHECKSUM = "cardzoo_checksum"
"""A metadata key beside `cardzoo`, in which earlier releases refuse what they don't know."""

Shapes = dict[str, tuple[int, ...]]


class FileFormat(NamedTuple):
    name: str
    version: int


class Header(NamedTuple):
    content: dict[str, Any]
    """What `make_header` was given."""
    shapes: Shapes


def make_header(kind: FileFormat, content: dict[str, Any]) -> dict[str, str]:
    # One entry, because safetensors writes several in no fixed order.
    return {"cardzoo": json.dumps({"format": kind.name, "format_version": kind.version, **content})}


def read_header(path: Path, kind: FileFormat, *, max_bytes: int) -> Header:
    """The header, if `path` is a whole file of that kind. No tensor is read."""
    size = regular_file_size(path, max_bytes=max_bytes)
    try:
        _check_header_length(path, size)
        with safe_open(path, "numpy") as file:
            description = (file.metadata() or {}).get("cardzoo", "{}")
            slices = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118 (it is no dict)
            shapes = {name: tuple(each.get_shape()) for name, each in slices.items()}
            dtypes = {each.get_dtype() for each in slices.values()}
    except SafetensorError as error:
        raise CardzooError(f"{path} is not a whole safetensors file. {error}") from error
    except OSError as error:
        raise CardzooError(f"Can't read {path}: {error.strerror or error}.") from error
    content = _content(path, description, kind)
    if strange := dtypes - _DTYPES:
        raise CardzooError(f"{path} holds tensors of the type {min(strange)}, which cardzoo does not read.")
    return Header(content, shapes)


def with_checksum(content: bytes) -> bytes:
    """The safetensors file `content`, with the CRC-32 of its tensors' bytes last in its metadata."""
    header, tensors = _split(content)
    header["__metadata__"][_CHECKSUM] = str(zlib.crc32(tensors))
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)  # keeps the tensors aligned
    return len(text).to_bytes(8, "little") + text + tensors


def require_checksum(content: bytes) -> None:
    """Refuse a safetensors file whose tensors don't match its checksum, if it has one."""
    header, tensors = _split(content)
    if header["__metadata__"].get(_CHECKSUM) not in (None, str(zlib.crc32(tensors))):
        raise CardzooError(
            "It is damaged: its weights don't match their checksum. "
            f"If you changed them yourself, save them without the metadata key {_CHECKSUM!r}."
        )


def _split(content: bytes) -> tuple[dict[str, Any], memoryview]:
    """The format is the length of a JSON header in eight bytes, that header, and the tensors' bytes."""
    end = 8 + int.from_bytes(content[:8], "little")
    return json.loads(content[8:end]), memoryview(content)[end:]


def _check_header_length(path: Path, size: int) -> None:
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
    if MAX_HEADER_BYTES < length < size:  # beyond the file's end it is no header, as safetensors will say
        raise CardzooError(f"{path} has a header of {length:,} bytes, and the limit is {MAX_HEADER_BYTES:,}.")


def _content(path: Path, description: str, kind: FileFormat) -> dict[str, Any]:
    try:
        parsed = json.loads(description)
    except (ValueError, RecursionError) as error:
        raise CardzooError(f"{path} has a damaged header: {error}") from None
    content = plain_copy(parsed, f"{path} has a damaged header")
    found = content.pop("format", None) if isinstance(content, dict) else None
    if found != kind.name:
        what = "cardzoo did not write it" if found is None else f"it is a {brief(found)} file"
        raise CardzooError(f"{path} is a safetensors file, but not a {kind.name} file: {what}.")
    if (version := content.pop("format_version", None)) != kind.version:
        raise CardzooError(
            f"{path} has format version {brief(version)}, and this cardzoo reads {kind.version}."
        )
    return dict(content)
