"""Safetensors files that describe themselves in their header, and the policy file. These need no torch."""

import json
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Self, TypeGuard

from pydantic import Field, field_validator, model_validator
from safetensors import SafetensorError, safe_open

from cardzoo.envs.errors import CardzooError, brief
from cardzoo.envs.files import regular_file_size
from cardzoo.envs.game import all_games
from cardzoo.envs.settings import Int, Settings, plain_copy

if TYPE_CHECKING:
    from cardzoo.baselines.neural.policy import Policy

POLICY_FILE = "policy.safetensors"
MAX_POLICY_BYTES = 2**30
MAX_HEADER_BYTES = 2**24
_DTYPES = {"F16", "BF16", "F32", "F64", "I8", "I16", "I32", "I64", "U8", "BOOL"}
_CHECKSUM = "cardzoo_checksum"
"""A metadata key beside `cardzoo`, in which earlier releases refuse what they don't know."""

Shapes = dict[str, tuple[int, ...]]


class FileFormat(NamedTuple):
    name: str
    version: int


POLICY_FORMAT = FileFormat("cardzoo-policy", version=1)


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


class NetworkConfig(Settings):
    kind: Literal["mlp", "per_suit"] = "mlp"
    """`mlp` is fully connected. `per_suit` runs one set of weights on each suit, pooled between layers."""
    hidden: list[Annotated[Int, Field(ge=1, le=8192)]] = Field(
        default=[256, 256], min_length=1, max_length=32
    )
    """The width of each hidden layer."""
    residual_blocks: Int = Field(default=0, ge=0, le=32)
    """After those: pairs of layers, as wide as the last, that each add a correction to its outputs."""
    sort_suits: bool = True
    """Relabel the suits into a standard order, trumps first, so that what is learnt holds for all suits."""
    ignore: list[str] = Field(default_factory=list)
    """Groups of the observation that the network does not get."""
    derived: bool = False
    """Add the sums that a player does at the table, such as which cards win and what they bring."""
    read_options: bool = False
    """Tell the network the game's options, so that it can learn to play several `variants`."""
    history: Literal["cards", "sequence"] | None = None
    """Read the order of play too: as features of each of the `cards`, or as a `sequence` through a GRU."""
    sequence_width: Int = Field(default=32, ge=1, le=8192)
    """The width of that GRU."""
    predict_cards: bool = False
    """Add a head that learns where each unseen card is."""
    factory: str | None = None
    """Your own network in place of `kind` and `hidden`, as `py:module:name` or `py:file.py:name`."""
    arguments: dict[str, Any] = Field(default_factory=dict)
    """Keyword arguments for `factory`."""

    @field_validator("arguments")
    @classmethod
    def _as_they_will_be_saved(cls, arguments: dict[str, Any]) -> Any:
        try:
            return json.loads(json.dumps(arguments))
        except (TypeError, ValueError) as error:
            raise ValueError(f"they go into the checkpoint, so they must be plain data: {error}") from None

    @model_validator(mode="after")
    def _arguments_need_a_factory(self) -> Self:
        if self.arguments and self.factory is None:
            raise ValueError("'arguments' are for a 'factory', and there is none")
        return self


class PolicyInfo(Settings):
    game: str
    """With its env version, as in `schnapsen-v0`."""
    options: dict[str, Any]
    network: NetworkConfig
    steps: Int
    """The decisions that it was trained on."""

    def header(self) -> dict[str, str]:
        return make_header(POLICY_FORMAT, self.model_dump())


def policy_file(path: Path) -> Path:
    """`path`, or the latest policy if it is a run folder."""
    if not path.is_dir():
        return path
    if not (path / POLICY_FILE).is_file():
        raise CardzooError(f"{path} has no {POLICY_FILE}: it is not a run folder, or has saved nothing yet.")
    return path / POLICY_FILE


def read_info(path: Path) -> PolicyInfo:
    return read_description(policy_file(path))[0]


def read_description(file: Path) -> tuple[PolicyInfo, Shapes]:
    """What a policy file says about itself, and the shapes of the tensors that it really holds."""
    header = read_header(file, POLICY_FORMAT, max_bytes=MAX_POLICY_BYTES)
    try:
        info = PolicyInfo.parse(header.content, "header key")
        for game in all_games():
            if game.id == info.game:
                game.parse_options(info.options)
    except CardzooError as error:
        raise CardzooError(f"{file} has a damaged header, or is from a later cardzoo. {error}") from None
    return info, header.shapes


def is_network(agent: object) -> TypeGuard["Policy"]:
    """Whether it is a `Policy`, without loading torch."""
    return isinstance(getattr(agent, "info", None), PolicyInfo)
