"""Validated groups of settings: a game's options, a position, a config."""

import functools
import os
import re
from collections.abc import Callable, Mapping
from enum import Enum
from types import UnionType
from typing import Annotated, Any, ClassVar, Literal, Self, Union, get_args, get_origin

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from cardzoo.envs.errors import CardzooError, brief, canonical_choice, did_you_mean, unknown

MAX_DEPTH = 32
MAX_VALUES = 10_000
TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep"
TOO_MANY = f"there are more than {MAX_VALUES:,} values"
MAYBE_THOUSANDS = re.compile(r"\s*[1-9][0-9]{0,2}\.000\s*")
_MOST_COMPLAINTS = 10


def plain_copy(data: Any, source: str) -> Any:
    """A copy in dicts and lists, with paths as text and NumPy's values as Python's."""
    count = 0

    def copied(value: Any, depth: int) -> Any:
        nonlocal count
        count += 1
        if depth > MAX_DEPTH or count > MAX_VALUES:
            raise CardzooError(f"{source}: {TOO_DEEP if depth > MAX_DEPTH else TOO_MANY}.")
        value = _plain(value)
        if isinstance(value, Mapping):
            return {_plain(key): copied(each, depth + 1) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [copied(each, depth + 1) for each in value]
        return value

    return copied(data, 0)


class MaybeThousands(float):
    """A number that was written like `10.000`, which in much of the world is ten thousand."""


def _plain(value: Any) -> Any:
    """A path as text, and NumPy's values as Python's, which compare and validate like any others."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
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


def _with_canonical_choices(value: Any, kind: Any) -> Any:
    """`value`, with each choice in it spelled as the annotation `kind` spells it."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Literal:
        return canonical_choice(value, parts)
    if isinstance(kind, type) and issubclass(kind, Enum):
        return canonical_choice(value, [each.value for each in kind])
    if kind is bool and isinstance(value, str):
        return value.strip()
    if origin is Annotated:
        return _with_canonical_choices(value, parts[0])
    if origin in (Union, UnionType):  # where any text will do, it stays as it is
        return value if str in parts else functools.reduce(_with_canonical_choices, parts, value)
    if type(value) is dict and len(parts) == 2:
        keys = [_with_canonical_choices(key, parts[0]) for key in value]
        values = [_with_canonical_choices(each, parts[1]) for each in value.values()]
        return dict(zip(keys, values, strict=True)) if len(set(keys)) == len(keys) else value
    if type(value) in (list, tuple, set, frozenset) and parts:
        kinds = parts if origin is tuple and len(parts) == len(value) and ... not in parts else None
        return type(value)(map(_with_canonical_choices, value, kinds or [parts[0]] * len(value)))
    return value


def _cause(error: ErrorDetails) -> str:
    """pydantic's message, or ours where that speaks of Python."""
    if error["input"] is None:
        return "it has no value"
    cause = error["msg"].replace("Input should", "should").split(", unable")[0].split(", got")[0]
    if error["type"] in ("model_type", "dict_type"):
        cause = "should hold keys and values"
    return f"{cause[0].lower()}{cause[1:].partition(' after validation')[0]}, not {brief(error['input'])}"


class Settings(BaseModel):
    """A frozen model that refuses unknown keys, and whose errors name the key and the cause."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    _hints: ClassVar[Mapping[str, str]] = {}
    """What to say about an unknown key, in whichever section, in place of the nearest valid one."""

    @model_validator(mode="wrap")  # which runs ahead of a subclass's "before" validators
    @classmethod
    def _choices_in_any_case(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        if isinstance(given, dict):
            kinds = {field.alias or name: field.annotation for name, field in cls.model_fields.items()}
            given = {key: _with_canonical_choices(value, kinds.get(key)) for key, value in given.items()}
        return validate(given)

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
            name, valid = str(error["loc"][-1]), cls._keys_near(error["loc"])
            by_name = {each.rpartition(".")[2]: each for each in valid}  # or `ppo.` makes all keys look alike
            return unknown(noun, key, valid, cls._hints.get(name.lower()) or did_you_mean(name, by_name))
        if error["type"] == "missing" and isinstance(error["loc"][-1], int):
            return f"Bad {noun} {key.rpartition('.')[0]!r}: {brief(error['input'])} is too short."
        if error["type"] == "missing":
            return f"The {noun} {key!r} is missing."
        if error["type"] == "value_error":
            cause = str(error["ctx"]["error"])
            return f"Bad {noun} {key!r}: {cause.removesuffix('.')}." if key else cause
        if error["type"] == "literal_error":
            choices = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            return f"Bad {noun} {key!r}: {unknown('value', error['input'], choices)}"
        return f"Bad {noun} {key!r}: {_cause(error)}."

    @classmethod
    def _keys_near(cls, location: tuple[int | str, ...]) -> list[str]:
        """The valid keys of the section that `location` lies in, and its namesakes in other sections."""
        section = ".".join(str(part) for part in location[:-1] if not isinstance(part, int))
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
