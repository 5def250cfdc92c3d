"""Searching Schnapsen."""

from functools import partial

import numpy as np

from cardzoo.baselines.search.tactics import PAYOFF, MatchPayoffs, Prospects, Tactics, Unit, chances_to_win
from cardzoo.envs.arrays import Features, Floats, Indices, Seat, StateArray
from cardzoo.envs.kernels.bits import nth, only
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.kernels.rng import shuffle_into
from cardzoo.envs.schnapsen.observation import AT
from cardzoo.envs.schnapsen.rules import talon_is_open
from cardzoo.envs.schnapsen.spec import Options
from cardzoo.envs.schnapsen.state import DEAL, MATCH, State

_RACE = 0.6, 60.0
"""For `chances_to_win`: fitted to races of `ppo-v2` against itself."""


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


def _expected_payoffs(target: int, observations: Features, worths: Floats) -> Floats:
    to_go = np.round(target * (1 - observations[:, AT.score : AT.score + 2].astype(np.float64)))
    return _match_payoffs(to_go, worths)


def _match_payoffs(to_go: Floats, worths: Floats) -> Floats:
    own, other = to_go[:, 0] - worths.clip(0, None), to_go[:, 1] + worths.clip(None, 0)
    # Within 0.06 of a match to 12 or fewer in which each deal is a toss-up for 1, 2 or 3 game points.
    undecided = np.tanh((other - own) / np.sqrt(2.1 * (own + other + 6)))
    return np.where(own <= 0, 1.0, np.where(other <= 0, -1.0, undecided))


def prospects(options: Options) -> Prospects | None:
    def by_score(states: StateArray, seats: Indices, solved: Floats) -> Floats:
        scores = np.take_along_axis(states["score"], np.column_stack([seats, 1 - seats]), axis=1)
        to_go = states["target"][:, np.newaxis] - scores.astype(np.float64)
        if options.episode == "match":
            return _match_payoffs(to_go, solved)
        return 2 * chances_to_win(to_go, *_RACE)[:, 0] - 1

    return None if options.episode == "deal" else by_score


def unit(options: Options) -> Unit:
    if options.episode == "deal":
        return Unit("game points", "A deal pays its winner 1 to 3 game points, and costs its loser as many.")
    whole = "match" if options.episode == "match" else "race"
    return PAYOFF._replace(meaning=f"The {whole} pays +1 to its winner, and -1 to its loser.")


TACTICS = Tactics(
    method="guided",
    match_payoffs=match_payoffs,
    prospects=prospects,
    unit=unit,
    isolate=isolate,
    worth=worth,
    reshuffle=reshuffle,
)
