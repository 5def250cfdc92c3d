"""Searching Schnapsen."""

from cardzoo.baselines.search.tactics import Tactics
from cardzoo.envs.compiled.bits import nth, only
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.rng import shuffle_into
from cardzoo.envs.compiled.structs import Seat
from cardzoo.envs.schnapsen.rules import talon_is_open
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


@kernel
def reshuffle(state: State) -> None:
    face_down = 0
    for place in range(1, state.talon_size):
        face_down |= only(state.talon[place])
    if talon_is_open(state):
        shuffle_into(state, state.talon, 1, face_down)
    else:  # so that worlds which differ in nothing else count as one
        for place in range(1, state.talon_size):
            state.talon[place] = nth(face_down, place - 1)


TACTICS = Tactics(method="guided", isolate=isolate, worth=worth, reshuffle=reshuffle)
