"""Checks on the seeds, actions and observations that users and agents hand in."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cardzoo.envs.arrays import Array, Features, Indices, Streams
from cardzoo.envs.cards import members
from cardzoo.envs.errors import CardzooError, IllegalActionError, brief, is_integer, whole_number
from cardzoo.envs.game import Game

ON_ILLEGAL = ("raise", "forfeit")
USUAL_INTEGERS = (int, np.int64)
"""Quicker to test for than integers of any kind."""


def checked_seed(seed: Any) -> int:
    """`seed`, or fresh entropy for None."""
    return whole_number("seed", np.random.SeedSequence().entropy if seed is None else seed, 0)


def derived_seed(seed: int, *purpose: int) -> int:
    """A seed that is independent of `seed` and of those for other purposes."""
    return int(np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1, np.uint64)[0])


def deal_streams(seed: Any, count: int) -> Streams:
    """One stream for each of `count` games. Game i's is the same whatever `count` is."""
    return np.random.PCG64(checked_seed(seed)).random_raw(count)


def agent_seed(seed: int, role: int) -> int:
    """A seed for one agent among several, small enough for any library. In `evaluate`, the opponent is 1."""
    return derived_seed(seed, role) % 2**32


def illegal_action(game: Game, action: Any, legal: int, who: str) -> IllegalActionError:
    """The error for `action`, which names it and the bit set of `legal` ones."""
    names, last = game.action_names, len(game.action_names) - 1
    index = action_in_range(game, action)
    if index is not None:
        cause = f"Action {index} ({names[index]}) is not legal for {who}."
    elif is_integer(action):
        cause = f"Action {brief(int(action))} of {who} is out of range: actions run from 0 to {last}."
    else:
        cause = f"The action of {who} must be an integer, not {brief(action)} ({type(action).__name__})."
    allowed = ", ".join(f"{each} ({names[each]})" for each in members(legal))
    return IllegalActionError(f"{cause} Legal actions: {allowed}.")


def action_in_range(game: Game, action: Any) -> int | None:
    """`action` as an int, if it is one of the game's actions at all."""
    index = int(action) if type(action) in USUAL_INTEGERS or is_integer(action) else -1
    return index if 0 <= index < len(game.action_names) else None


def action_array(actions: Any, count: int) -> Indices:
    """`actions` as `count` integers in the form that kernels take."""
    try:
        array = np.asarray(actions)
    except (ValueError, TypeError, RuntimeError) as error:
        message = f"Expected {count} actions as an array, not {brief(actions)}.{_tensor_hint(actions)}"
        raise IllegalActionError(message) from error
    if array.shape != (count,):
        raise IllegalActionError(f"Expected actions of shape ({count},), one a game, not {array.shape}.")
    if array.dtype.kind not in "iu":
        raise IllegalActionError(f"Actions must be integers, not {array.dtype}: {brief(array[:3].tolist())}.")
    return np.ascontiguousarray(array, np.int64)


def forfeit_payoffs(worst_loss: float, seats: int, offender: int) -> list[float]:
    """The offender takes the worst loss, and the other seats share it."""
    return [-worst_loss if seat == offender else worst_loss / (seats - 1) for seat in range(seats)]


def _tensor_hint(value: Any) -> str:
    if hasattr(value, "cpu") and hasattr(value, "device"):
        return f" The games run on the CPU: call .detach().cpu() on this {value.device} tensor."
    return ""


def as_array(name: str, values: Any, dtype: type | None = None) -> Array:
    if isinstance(values, Mapping):
        raise CardzooError(f"Expected the {name} as an array, not a mapping: pass its {name!r} entry.")
    try:
        return np.asarray(values, dtype)
    except (ValueError, TypeError, OverflowError, RuntimeError) as error:
        message = f"Expected the {name} as an array of numbers, not {brief(values)}.{_tensor_hint(values)}"
        raise CardzooError(message) from error


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise CardzooError(f"{name} must be True or False, not {brief(value)}.")
    return bool(value)


def rows_of(name: str, values: Any, width: int, dtype: type) -> Array:
    """One row [width] or a batch [N, width] as a contiguous array of the same shape."""
    ready = type(values) is np.ndarray and values.dtype == dtype  # as the envs give it
    array = np.asarray(values if ready else as_array(name, values, dtype), order="C")
    if array.ndim not in (1, 2) or array.shape[-1] != width:
        raise CardzooError(f"Expected the {name} of shape ({width},) or (N, {width}), not {array.shape}.")
    return array


def one_row(name: str, values: Any, width: int, dtype: type) -> Array:
    row = rows_of(name, values, width, dtype)
    if row.ndim != 1:
        raise CardzooError(f"Expected one {name}, not a batch of shape {row.shape}.")
    return row


def require_unit_range(observation: Features) -> None:
    if observation.size and not (observation.min() >= 0 and observation.max() <= 1):  # NaN fails too
        raise CardzooError("An observation's features lie from 0 to 1, and these do not.")
