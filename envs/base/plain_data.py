"""Nested values from outside, within limits that keep every later walk over them short."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from cardzoo.envs.base.errors import CardzooError

MAX_DEPTH = 32
MAX_VALUES = 10_000
TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep"
TOO_MANY = f"there are more than {MAX_VALUES:,} values"


def plain_copy(data: Any, source: str) -> Any:
    """A copy in dicts and lists, with paths as text and NumPy's values as Python's."""
    count = 0

    def copied(value: Any, depth: int) -> Any:
        nonlocal count
        count += 1
        if depth > MAX_DEPTH or count > MAX_VALUES:
            raise CardzooError(f"{source}: {TOO_DEEP if depth > MAX_DEPTH else TOO_MANY}.")
        value = _simple(value)
        if isinstance(value, Mapping):
            return {_simple(key): copied(each, depth + 1) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [copied(each, depth + 1) for each in value]
        return value

    return copied(data, 0)


def _simple(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
