"""Searches that use a game's solver: in sampled worlds, and in positions that hide nothing."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.search.rollout import Scores, best_of
from cardzoo.baselines.search.worlds import WORLD, Desk, worlds_for
from cardzoo.baselines.solvers.memory import Memory, begin_problem
from cardzoo.baselines.solvers.solver import UNBOUNDED, solving_for
from cardzoo.baselines.strategies import solver_for
from cardzoo.envs.compiled.bits import has, lowest, only
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.records import Actions
from cardzoo.envs.game import Game

NODES_PER_PLAYOUT = 16
"""The solver's nodes that count as one playout, and take about as long."""
Found = NDArray[np.int64]
"""[A, 2]: the least and the most that each action can be worth."""


@kernel
def not_shown_worse(actions: Actions, found: Found) -> Actions:
    """Those that are certainly best or, if the solver could prove that of none, those that may be."""
    assured = hoped_for = -UNBOUNDED
    for action in range(len(found)):
        if has(actions, action):
            assured, hoped_for = max(assured, found[action, 0]), max(hoped_for, found[action, 1])
    kept = 0
    for action in range(len(found)):
        if has(actions, action) and (found[action, 0] == hoped_for or found[action, 1] > assured):
            kept |= only(action)
    return kept


class Solved:
    def __init__(self, game: Game) -> None:
        solver = solver_for(game)
        assert solver is not None
        imagine, action_values = worlds_for(game).imagine, solving_for(game).action_values
        hides_nothing, open_nodes = solver.hides_nothing, solver.open_nodes

        @kernel
        def perfect_actions(
            desk: Desk, actions: Actions, nodes: int, memory: Memory, found: Found
        ) -> Actions:
            """The best of `actions` in `desk.states[WORLD]`, or none if that world is only a guess."""
            if not hides_nothing(desk.states[WORLD]):
                return 0
            begin_problem(memory, max(nodes, open_nodes))
            action_values(memory, desk.states, WORLD, actions, found)
            return not_shown_worse(actions, found)

        @kernel
        def pimc(
            desk: Desk, actions: Actions, nodes: int, memory: Memory, found: Found, totals: Scores
        ) -> int:
            """Perfect-information Monte Carlo: the best action on average over worlds with all cards open.

            A world that the nodes don't last for is left out. With none at all, the guide decides.
            """
            while nodes > 0:
                imagine(desk)
                begin_problem(memory, nodes)
                if action_values(memory, desk.states, WORLD, actions, found):
                    for action in range(len(totals)):
                        totals[action] += found[action, 0] if has(actions, action) else 0
                nodes -= memory.meters[0].nodes + NODES_PER_PLAYOUT  # dealing a world is work too
            return lowest(best_of(actions, totals, desk.prior, 0.0, 1))

        self.perfect_actions, self.pimc = perfect_actions, pimc


@cache
def solved_for(game: Game) -> Solved:
    return Solved(game)
