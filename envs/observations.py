"""Checks on the observations that users hand back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.errors import CardzooError, brief


def rows_of(name: str, values: Any, width: int, dtype: type) -> NDArray[Any]:
    """One row [width] or a batch [N, width] as a contiguous array of the same shape."""
    if isinstance(values, Mapping):
        raise CardzooError(f"Expected the {name} as an array, not a mapping: pass its {name!r} entry.")
    try:
        array: NDArray[Any] = np.asarray(values, dtype, order="C")
    except (ValueError, TypeError, OverflowError, RuntimeError) as error:
        raise CardzooError(f"Expected the {name} as an array of numbers, not {brief(values)}.") from error
    if array.ndim not in (1, 2) or array.shape[-1] != width:
        raise CardzooError(f"Expected the {name} of shape ({width},) or (N, {width}), not {array.shape}.")
    return array


def require_unit_range(observation: NDArray[np.float32]) -> None:
    if observation.size and not (observation.min() >= 0 and observation.max() <= 1):  # NaN fails too
        raise CardzooError("An observation's features lie from 0 to 1, and these do not.")
