"""Validated groups of settings: a game's options, a position, a config."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self, get_args

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from cardzoo.envs.base.errors import CardzooError, brief, unknown

MAYBE_THOUSANDS = re.compile(r"\s*[1-9][0-9]{0,2}\.000\s*")
_MOST_COMPLAINTS = 10


class MaybeThousands(float):
    """A number that was written like `10.000`, which in much of the world is ten thousand."""


def _plain(value: Any) -> Any:
    """NumPy's values as Python's, which compare and validate like any others."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _as_number(value: Any) -> Any:
    """Read `1e7` as people mean it, and keep `true` from passing as 1."""
    value = _plain(value)
    if isinstance(value, bool):
        raise ValueError(f"must be a number, not {str(value).lower()}")
    if isinstance(value, str):
        value = _number_in(value)
    if isinstance(value, int) and value.bit_length() > 128:
        raise ValueError(f"{brief(value)} is too large")
    return value


def _number_in(text: str) -> int | float:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    raise ValueError(f"must be a number, written like 0.5, 3e-4 or 10_000, not {brief(text)}")


def _as_whole_number(value: Any) -> Any:
    if isinstance(value, MaybeThousands) or (isinstance(value, str) and MAYBE_THOUSANDS.fullmatch(value)):
        whole = int(float(value))
        raise ValueError(f"{whole}.000 could mean {whole} or {whole}000. Write one of those")
    return _as_number(value)


FROM_TEXT = BeforeValidator(_as_whole_number)
Int = Annotated[int, FROM_TEXT]
Float = Annotated[float, BeforeValidator(_as_number)]


class Settings(BaseModel):
    """A frozen model that refuses unknown keys, and whose errors name the key and the cause."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @classmethod
    def parse(cls, values: object, noun: str) -> Self:
        """Validate `values`. `noun` is what a message calls a key, such as "schnapsen option"."""
        if not isinstance(values, Mapping):
            raise CardzooError(f"Expected a mapping of each {noun} to its value, not {brief(values)}.")
        try:
            return cls.model_validate(cls._tidied(values))
        except ValidationError as error:
            complaints = (cls._explain(each, noun) for each in error.errors()[:_MOST_COMPLAINTS])
            raise CardzooError("\n".join(complaints)) from None

    @classmethod
    def _tidied(cls, values: Mapping[Any, Any]) -> dict[Any, Any]:
        """Without sections and lists that were left empty."""
        tidy = {key: _plain(value) for key, value in values.items()}
        for key in tidy.keys() & cls.model_fields.keys():
            value, field = tidy[key], cls.model_fields[key]
            kind = field.annotation
            if value is None and field.default_factory is not None:
                del tidy[key]
            elif isinstance(value, Mapping) and isinstance(kind, type) and issubclass(kind, Settings):
                tidy[key] = kind._tidied(value)
        return tidy

    @classmethod
    def _explain(cls, error: ErrorDetails, noun: str) -> str:
        key = ".".join(str(part) for part in error["loc"])
        if error["type"] in ("extra_forbidden", "invalid_key"):
            return unknown(noun, key, cls._keys_near(error["loc"]))
        if error["type"] == "missing":
            return f"The {noun} {key!r} is missing."
        if error["type"] == "value_error":
            cause = str(error["ctx"]["error"])
            return f"Bad {noun} {key!r}: {cause.removesuffix('.')}." if key else cause
        if error["type"] == "literal_error":
            choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            return f"Bad {noun} {key!r}: {unknown('value', error['input'], choices)}"
        if error["input"] is None:
            return f"Bad {noun} {key!r}: it has no value."
        if error["type"] in ("model_type", "dict_type"):
            return f"Bad {noun} {key!r}: should hold keys and values, not {brief(error['input'])}."
        cause = error["msg"].replace("Input should", "should")
        return f"Bad {noun} {key!r}: {cause[0].lower()}{cause[1:]}, not {brief(error['input'])}."

    @classmethod
    def _keys_near(cls, location: tuple[int | str, ...]) -> list[str]:
        """The valid keys of the section that `location` lies in, and its namesakes in other sections."""
        section = ".".join(str(part) for part in location[:-1])
        return [
            key
            for key in cls.all_keys()
            if key.rpartition(".")[0] == section or key.rpartition(".")[2] == location[-1]
        ]

    @classmethod
    def all_keys(cls) -> list[str]:
        """Every key, with those of nested sections as `section.key`."""
        keys = []
        for name, field in cls.model_fields.items():
            keys.append(name)
            for kind in (field.annotation, *get_args(field.annotation)):
                if isinstance(kind, type) and issubclass(kind, Settings):
                    keys += [f"{name}.{key}" for key in kind.all_keys()]
        return keys
