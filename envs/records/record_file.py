"""The JSON of a game record: its keys and limits, and how it is read and written."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import Field, field_validator

from cardzoo.envs.base.errors import CardzooError, brief
from cardzoo.envs.base.settings import Float, Int, Settings
from cardzoo.envs.core.positions import CardNames

FORMAT = "cardzoo-record"
VERSION = 1
MAX_BYTES = 4 * 2**20
MAX_MOVES = 100_000
MAX_DEPTH = 16
MAX_NAME = 200
MAX_PART = 16_384
"""Characters in a record apart from its deals, and in a deal apart from its actions."""


class Deal(Settings):
    position: dict[str, Any] | None = None
    actions: CardNames = Field(default_factory=list)


class RecordFile(Settings):
    format: str = FORMAT
    version: Int = VERSION
    game: str
    options: dict[str, Any] | None = None
    players: list[str] | None = None
    shuffle: str | None = None
    deals: list[Deal] = Field(min_length=1)
    payoffs: list[Float] | None = None

    @field_validator("shuffle")
    @classmethod
    def _is_hexadecimal(cls, shuffle: str | None) -> str | None:
        if shuffle is not None and not re.fullmatch("[0-9a-fA-F]{16}", shuffle):
            raise ValueError(f"should be 16 hexadecimal digits, not {brief(shuffle)}")
        return shuffle

    @classmethod
    def from_json(cls, text: str) -> "RecordFile":
        values = _parse_json(text)
        if not isinstance(values, dict) or str(values.get("format")).strip().lower() != FORMAT:
            raise CardzooError(f'This is not a game record: it lacks "format": "{FORMAT}".')
        if "version" not in values:
            raise CardzooError("The record key 'version' is missing.")
        if str(values["version"]).strip() not in (f"{VERSION}", f"{VERSION}.0"):
            raise CardzooError(
                f"The record's 'version' is {brief(values['version'])}, and this cardzoo reads {VERSION}."
            )
        _require_small(values, "deals")
        if isinstance(values.get("deals"), list):
            values["deals"] = [_parse_deal(number, deal) for number, deal in enumerate(values["deals"], 1)]
        return cls.parse(values | {"format": FORMAT}, "record key")

    def to_json(self) -> str:
        """A line for each key, and two for each deal."""
        lines = []
        for key, value in self.model_dump().items():
            if key == "deals":
                deals = (",\n     ".join(_pairs(deal)) for deal in value)
                lines.append('"deals": [\n' + ",\n".join(f"    {{{deal}}}" for deal in deals) + "\n  ]")
            else:
                lines += _pairs({key: value})
        return "{\n  " + ",\n  ".join(lines) + "\n}\n"


@contextlib.contextmanager
def errors_prefixed(place: str) -> Iterator[None]:
    """Errors within name `place` first."""
    try:
        yield
    except CardzooError as error:
        raise CardzooError(f"{place}: {error}") from None


def _parse_deal(number: int, values: object) -> Deal:
    with errors_prefixed(f"deal {number}"):
        if isinstance(values, dict):
            _require_small(values, "actions")
        return Deal.parse(values, "deal key")


def _require_small(values: dict[str, Any], long_key: str) -> None:
    """Explaining each fault of a huge value would take minutes."""
    length = 0
    for key in (key for key in values if key != long_key):
        if (length := length + len(json.dumps({key: values[key]}))) > MAX_PART:
            raise CardzooError(
                f"At the key {brief(key)}, all but {long_key!r} exceeds {MAX_PART:,} characters."
            )


def _pairs(values: dict[str, Any]) -> list[str]:
    present = {key: value for key, value in values.items() if value is not None}
    return [f'"{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in present.items()]


def _parse_json(text: str) -> Any:
    if not text.strip():
        raise CardzooError("The file is empty.")
    too_deep = CardzooError(f"Lists and objects are nested more than {MAX_DEPTH} deep.")
    try:
        values = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        found = brief(rest[:30]) if (rest := text[error.pos :].strip()) else "the end"
        cause = f"{error.msg.removesuffix(' at')} at {found}"
        raise CardzooError(f"Not valid JSON at {where}: {cause}.") from None
    except RecursionError:
        raise too_deep from None
    except CardzooError:
        raise
    except ValueError:
        raise CardzooError("It holds a number with thousands of digits.") from None

    level = [values]
    for _ in range(MAX_DEPTH):
        containers = (each for each in level if isinstance(each, dict | list))
        level = [item for each in containers for item in (each.values() if isinstance(each, dict) else each)]
    if level:
        raise too_deep
    return values


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in pairs:
        if key in values:
            raise CardzooError(f"The key {brief(key)} is repeated.")
        values[key] = value
    return values
