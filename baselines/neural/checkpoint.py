"""The policy file: what its header says about the game and the network. Reading that needs no torch."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from cardzoo.baselines.neural.tensor_files import FileFormat, Shapes, make_header, read_header
from cardzoo.envs.base.errors import CardzooError
from cardzoo.envs.base.settings import Int, Settings
from cardzoo.envs.core.registry import all_games

POLICY_FILE = "policy.safetensors"
POLICY_FORMAT = FileFormat("cardzoo-policy", version=1)
MAX_POLICY_BYTES = 2**30
_KEYS_IF_USED = ("residual_blocks", "derived", "read_options", "history", "sequence_width", "predict_cards")
"""A header leaves these out at their defaults, since release 0.1 refuses keys that it doesn't know."""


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
        unused = set(_KEYS_IF_USED) - set(self.network.model_dump(exclude_defaults=True))
        return make_header(POLICY_FORMAT, self.model_dump(exclude={"network": unused}))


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
