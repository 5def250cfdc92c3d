"""Checks on the actions that users and agents hand in."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.cards import members
from cardzoo.envs.errors import IllegalActionError, brief, is_integer
from cardzoo.envs.game import Game

ON_ILLEGAL = ("raise", "forfeit")


def illegal_action(game: Game, action: Any, legal: int, who: str) -> IllegalActionError:
    """The error for `action`, which names it and the bit set of `legal` ones."""
    names = game.action_names
    index = action_in_range(game, action)
    if index is not None:
        cause = f"Action {index} ({names[index]}) is not legal for {who}."
    elif is_integer(action):
        cause = (
            f"Action {brief(int(action))} of {who} is out of range: actions run from 0 to {len(names) - 1}."
        )
    else:
        cause = f"The action of {who} must be an integer, not {brief(action)} ({type(action).__name__})."
    allowed = ", ".join(f"{each} ({names[each]})" for each in members(legal))
    return IllegalActionError(f"{cause} Legal actions: {allowed}.")


def action_in_range(game: Game, action: Any) -> int | None:
    """`action` as an int, if it is one of the game's actions at all."""
    return int(action) if is_integer(action) and 0 <= action < len(game.action_names) else None


def action_array(actions: Any, count: int) -> NDArray[np.int64]:
    """`actions` as `count` integers in the form that kernels take."""
    try:
        array = np.asarray(actions)
    except (ValueError, TypeError, RuntimeError) as error:
        raise IllegalActionError(f"Expected {count} actions as an array, not {brief(actions)}.") from error
    if array.shape != (count,):
        raise IllegalActionError(f"Expected actions of shape ({count},), one a game, not {array.shape}.")
    if array.dtype.kind not in "iu":
        raise IllegalActionError(f"Actions must be integers, not {array.dtype}: {brief(array[:3].tolist())}.")
    return np.ascontiguousarray(array, np.int64)


def forfeit_payoffs(worst_loss: float, seats: int, offender: int) -> list[float]:
    """The offender takes the worst loss, and the other seats share it."""
    return [-worst_loss if seat == offender else worst_loss / (seats - 1) for seat in range(seats)]
