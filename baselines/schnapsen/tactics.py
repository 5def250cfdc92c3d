"""Searching Schnapsen."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.search.tactics import MatchPayoffs, Tactics
from cardzoo.envs.kernels.bits import nth, only
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.kernels.rng import shuffle_into
from cardzoo.envs.kernels.structs import Features, Seat
from cardzoo.envs.schnapsen.observation import AT
from cardzoo.envs.schnapsen.rules import talon_is_open
from cardzoo.envs.schnapsen.spec import Options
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


def match_payoffs(options: Options) -> MatchPayoffs | None:
    return (
        partial(_expected_payoffs, options.target) if options.episode == "match" and options.target else None
    )


def _expected_payoffs(
    target: int, observations: Features, worths: NDArray[np.float64]
) -> NDArray[np.float64]:
    to_go = np.round(target * (1 - observations[:, AT.score : AT.score + 2].astype(np.float64)))
    own, other = to_go[:, 0] - worths.clip(0, None), to_go[:, 1] + worths.clip(None, 0)
    # Within 0.06 of a match to 12 or fewer in which each deal is a toss-up for 1, 2 or 3 game points.
    undecided = np.tanh((other - own) / np.sqrt(2.1 * (own + other + 6)))
    return np.where(own <= 0, 1.0, np.where(other <= 0, -1.0, undecided))


TACTICS = Tactics(
    method="guided", match_payoffs=match_payoffs, isolate=isolate, worth=worth, reshuffle=reshuffle
)
