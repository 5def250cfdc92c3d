"""Searching Schnapsen."""

from cardzoo.baselines.search.tactics import Tactics
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.structs import Seat
from cardzoo.envs.schnapsen.state import DEAL, MATCH, State


@kernel
def isolate(state: State) -> None:
    """A race for points keeps its way of scoring, and ends with the first deal that is not tied."""
    if state.episode == MATCH:
        state.episode = DEAL
    state.target = 1
    state.score[0] = state.score[1] = 0


@kernel
def worth(state: State, seat: Seat) -> float:
    return float(state.score[seat] - state.score[1 - seat])


TACTICS = Tactics(method="guided", isolate=isolate, worth=worth)
