"""What a game may add to the search, which needs no more than its engine."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from cardzoo.baselines.registry import TACTICS, has_strategy
from cardzoo.envs.base.imports import resolve
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.structs import Seat
from cardzoo.envs.core.game import Game

Method = Literal["rollout", "ismcts", "guided", "pimc"]


@kernel
def no_change(state: Any) -> None:
    pass


@dataclass(frozen=True, eq=False, kw_only=True)
class Tactics:
    method: Method
    """The one that plays best."""
    budget: Callable[[Any], int] = lambda options: 2000
    """Given the options: playouts that take a few milliseconds."""

    # Kernels. Each takes one state first.
    isolate: Callable[[Any], None] = no_change
    """Make the deal in progress the whole episode, so that no playout goes on into the luck of later ones."""
    worth: Callable[[Any, Seat], float] | None = None
    """What such an episode was worth to a seat, if that is not its payoff."""
    infer: Callable[[Any], None] = no_change
    """Move the cards that the seat on turn can't see to where the others' play suggests that they are."""


def tactics_for(game: Game) -> Tactics:
    registered: Tactics | None = resolve(TACTICS.get(game.id))
    return registered or Tactics(method="rollout" if has_strategy(game) else "ismcts")
