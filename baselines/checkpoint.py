"""The policy file: safetensors, with a description of itself in the header. Reading that needs no torch."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator
from safetensors import SafetensorError, safe_open

from cardzoo.envs.errors import CardzooError
from cardzoo.envs.settings import Int, Settings

POLICY_FILE = "policy.safetensors"
POLICY_FORMAT = "cardzoo-policy"
FORMAT_VERSION = 1


class NetworkConfig(Settings):
    kind: Literal["mlp", "per_suit"] = "mlp"
    """`mlp` is fully connected. `per_suit` runs one set of weights on each suit, pooled between layers."""
    hidden: list[Annotated[Int, Field(ge=1, le=8192)]] = Field(
        default=[256, 256], min_length=1, max_length=32
    )
    """The width of each hidden layer."""
    sort_suits: bool = True
    """Relabel the suits into a standard order, trumps first, so that what is learnt holds for all suits."""
    ignore: list[str] = Field(default_factory=list)
    """Groups of the observation that the network does not get."""
    factory: str | None = None
    """Your own network in place of `kind` and `hidden`, as `py:module:name` or `py:file.py:name`."""
    arguments: dict[str, Any] = Field(default_factory=dict)
    """Keyword arguments for `factory`."""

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


def make_header(kind: str, content: dict[str, Any]) -> dict[str, str]:
    # One entry, because safetensors writes several in no fixed order.
    return {"cardzoo": json.dumps({"format": kind, "format_version": FORMAT_VERSION, **content})}


def read_header(path: Path, kind: str) -> dict[str, Any]:
    """The content that `make_header` was given, if `path` is a whole file of that kind."""
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {}).get("cardzoo", "{}"))
    except (SafetensorError, OSError, ValueError) as error:
        raise CardzooError(f"{path} is not a whole safetensors file: {error}") from error
    if not isinstance(header, dict) or header.pop("format", None) != kind:
        raise CardzooError(f"{path} is a safetensors file, but not a {kind} file.")
    if (version := header.pop("format_version", None)) != FORMAT_VERSION:
        raise CardzooError(f"{path} has format version {version}, and this cardzoo reads {FORMAT_VERSION}.")
    return header


def policy_file(path: Path) -> Path:
    """`path`, or the latest policy if it is a run folder."""
    if not path.is_dir():
        return path
    if not (path / POLICY_FILE).is_file():
        raise CardzooError(f"{path} has no {POLICY_FILE}: it is not a run folder, or has saved nothing yet.")
    return path / POLICY_FILE


def read_info(path: Path) -> PolicyInfo:
    path = policy_file(path)
    header = read_header(path, POLICY_FORMAT)
    try:
        return PolicyInfo.parse(header, "header key")
    except CardzooError as error:
        raise CardzooError(f"{path} has a damaged header. {error}") from None
