"""Try each action in the same worlds, and let `rule` play every seat from there.

The budget goes by sequential halving (Karnin, Koren and Somekh, 2013): each round drops the worse half of
the actions. The guide's favourites get a start, of the size of the noise in the comparison.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.registry import cached_per_game
from cardzoo.baselines.search.determinize import PLAYOUT, WORLD, SearchWorkspace, determinizer_for
from cardzoo.envs.compiled.bits import count, highest, lowest, only, without_lowest
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.structs import NONE, Actions, Features
from cardzoo.envs.core.game import Game

Scores = NDArray[np.float64]
TRUST = 1.5
"""The guide's start, in standard deviations."""
LEAST_PRIOR = 0.01
TIE_BREAK = 1e-6


@kernel
def best_of(actions: Actions, totals: Scores, prior: Features, start: float, wanted: int) -> Actions:
    """The `wanted` actions with the highest totals. A prior of 1 is worth `start` more than one of 0."""
    chosen = 0
    for _ in range(wanted):
        best, best_score, rest = NONE, 0.0, actions & ~chosen
        while rest:
            action, rest = lowest(rest), without_lowest(rest)
            favour = math.log(prior[action] + LEAST_PRIOR) / -math.log(LEAST_PRIOR)
            score = totals[action] + (start + TIE_BREAK) * favour
            if best == NONE or score > best_score:
                best, best_score = action, score
        chosen |= only(best)
    return chosen


@cached_per_game
def rollout_for(game: Game) -> Callable[[SearchWorkspace, Actions, int, Scores], int]:
    determinizer, step = determinizer_for(game), game.load_engine().step
    sample_world, play_out, worth = determinizer.sample_world, determinizer.play_out, determinizer.worth

    @kernel
    def try_each(workspace: SearchWorkspace, actions: Actions, totals: Scores) -> float:
        """In one new world. Returns the variance among the results."""
        sample_world(workspace)
        seat, rest, total, squares = workspace.states[WORLD].player, actions, 0.0, 0.0
        while rest:
            action, rest = lowest(rest), without_lowest(rest)
            workspace.states[PLAYOUT] = workspace.states[WORLD]
            step(workspace.states[PLAYOUT], action)
            play_out(workspace, True)
            result = worth(workspace.states[PLAYOUT], seat)
            totals[action] += result
            total, squares = total + result, squares + result**2
        return max(squares - total**2 / count(actions), 0.0) / (count(actions) - 1)

    @kernel
    def rollout(workspace: SearchWorkspace, actions: Actions, budget: int, totals: Scores) -> int:
        """`totals` [A] is zero so far."""
        variance, tried = 0.0, 0
        while count(actions) > 1:
            rounds_left = highest(count(actions) - 1) + 1
            for _ in range(max(budget // (rounds_left * count(actions)), 1)):
                variance += try_each(workspace, actions, totals)
                budget -= count(actions)
                tried += 1
            noise = math.sqrt(variance)  # the standard deviation of a total
            actions = best_of(actions, totals, workspace.prior, TRUST * noise, (count(actions) + 1) // 2)
        return lowest(actions)

    return rollout
