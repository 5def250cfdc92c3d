"""What a game may add to the search, which needs no more than its engine."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from cardzoo.baselines.registry import TACTICS, cached_per_game, has_strategy
from cardzoo.envs.arrays import Features, Floats, Indices, Seat, StateArray
from cardzoo.envs.game import Game
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.user_code import resolve

Method = Literal["rollout", "ismcts", "guided", "pimc"]
MatchPayoffs = Callable[[Features, Floats], Floats]
"""From observations [N, F], and what their deals came to be `worth`, to the payoffs to expect then."""
Prospects = Callable[[StateArray, Indices, Floats], Floats]
"""The episode's payoff that each seat can expect by the score, once a solver's value is added to that."""


class Unit(NamedTuple):
    """What payoffs are counted in."""

    name: str
    """In the plural."""
    meaning: str
    """A sentence."""


PAYOFF = Unit("payoff points", "A payoff is what the whole game pays.")


@kernel
def no_change(state: Any) -> None:
    pass


@dataclass(frozen=True, eq=False, kw_only=True)
class Tactics:
    method: Method
    """The one that plays best."""
    budget: Callable[[Any], int] = lambda options: 2000
    """Given the options: playouts that take a few milliseconds."""

    candidates_per_world: int = 8
    """The worlds that are weighed by the others' play, for each one that is played out."""
    trust: float = 0.25
    """In standard errors: what `search-v1` asks of a move for each nat by which its network dislikes it."""
    match_payoffs: Callable[[Any], MatchPayoffs | None] = lambda options: None
    """Given the options: how a deal counts towards the match for `search-v1`, if it plays for the match."""
    prospects: Callable[[Any], Prospects | None] = lambda options: None
    """Given the options, if an episode has several deals. Without it, a review plays them all out."""
    unit: Callable[[Any], Unit] = lambda options: PAYOFF

    # Kernels. Each takes one state first.
    isolate: Callable[[Any], None] = no_change
    """Make the deal in progress the whole episode, so that no playout goes on into the luck of later ones."""
    worth: Callable[[Any, Seat], float] | None = None
    """What such an episode was worth to a seat, if that is not its payoff."""
    infer: Callable[[Any], None] = no_change
    """Move the cards that the seat on turn can't see to where the others' play suggests that they are."""
    reshuffle: Callable[[Any], None] = no_change
    """Put the cards that nobody has seen into a new random order, or a fixed one if they will stay unseen."""


def tactics_for(game: Game) -> Tactics:
    registered: Tactics | None = resolve(TACTICS.get(game.id))
    return registered or Tactics(method="rollout" if has_strategy(game) else "ismcts")


def chances_to_win(to_go: Floats, steepness: float, offset: float) -> Floats:
    """[N, P]: in a race with so many points still to go for each seat, and luck in every deal.

    A random walk spreads with the root of its length, so a lead counts for less the further off the end is.
    """
    behind = np.sqrt(to_go.clip(0, None) + offset)
    odds = np.exp(steepness * (behind.min(axis=1, keepdims=True) - behind))
    chances: Floats = odds / odds.sum(axis=1, keepdims=True)
    return chances


class BatchTactics:
    """A game's tactics for many states at once."""

    def __init__(self, game: Game) -> None:
        tactics = tactics_for(game)
        worth = tactics.worth or game.load_engine().payoff

        @kernel
        def write_worth(states: StateArray, seats: Indices, out: Floats) -> None:
            for row in range(len(states)):
                out[row] = worth(states[row], seats[row])

        self.isolate, self.reshuffle = _for_each(tactics.isolate), _for_each(tactics.reshuffle)
        self._write_worth = write_worth

    def worth(self, states: StateArray, seats: Indices) -> Floats:
        self._write_worth(states, seats, out := np.empty(len(states)))
        return out


def _for_each(change: Callable[[Any], None]) -> Callable[[StateArray], None]:
    @kernel
    def change_each(states: StateArray) -> None:
        for row in range(len(states)):
            change(states[row])

    return change_each


batch_tactics_for = cached_per_game(BatchTactics)
