"""Searches that use a game's solver: in sampled worlds, and in positions that hide nothing."""

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.registry import cached_per_game
from cardzoo.baselines.search.determinize import WORLD, SearchWorkspace, determinizer_for
from cardzoo.baselines.search.rollout import Scores, best_of
from cardzoo.baselines.solvers.solver import UNBOUNDED, alpha_beta_for, solver_for
from cardzoo.baselines.solvers.workspace import SolverWorkspace, begin_problem
from cardzoo.envs.compiled.bits import has, lowest, only
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.structs import Actions
from cardzoo.envs.core.game import Game

NODES_PER_PLAYOUT = 16
"""The solver's nodes that count as one playout, and take about as long."""
ValueBounds = NDArray[np.int64]
"""[A, 2]: the least and the most that each action can be worth."""


@kernel
def not_shown_worse(actions: Actions, bounds: ValueBounds) -> Actions:
    """Those that are certainly best or, if the solver could prove that of none, those that may be."""
    assured = hoped_for = -UNBOUNDED
    for action in range(len(bounds)):
        if has(actions, action):
            assured, hoped_for = max(assured, bounds[action, 0]), max(hoped_for, bounds[action, 1])
    kept = 0
    for action in range(len(bounds)):
        if has(actions, action) and (bounds[action, 0] == hoped_for or bounds[action, 1] > assured):
            kept |= only(action)
    return kept


class SolverSearch:
    def __init__(self, game: Game) -> None:
        solver = solver_for(game)
        assert solver is not None
        sample_world, action_values = determinizer_for(game).sample_world, alpha_beta_for(game).action_values
        hides_nothing, open_nodes = solver.hides_nothing, solver.open_nodes

        @kernel
        def perfect_actions(
            workspace: SearchWorkspace,
            actions: Actions,
            nodes: int,
            solver_workspace: SolverWorkspace,
            bounds: ValueBounds,
        ) -> Actions:
            """The best of `actions` in `workspace.states[WORLD]`, or none if that world is only a guess."""
            if not hides_nothing(workspace.states[WORLD]):
                return 0
            begin_problem(solver_workspace, max(nodes, open_nodes))
            action_values(solver_workspace, workspace.states, WORLD, actions, bounds)
            return not_shown_worse(actions, bounds)

        @kernel
        def pimc(
            workspace: SearchWorkspace,
            actions: Actions,
            nodes: int,
            solver_workspace: SolverWorkspace,
            bounds: ValueBounds,
            totals: Scores,
        ) -> int:
            """Perfect-information Monte Carlo: the best action on average over worlds with all cards open.

            A world that the nodes don't last for is left out. With none at all, the guide decides.
            """
            while nodes > 0:
                sample_world(workspace)
                begin_problem(solver_workspace, nodes)
                if action_values(solver_workspace, workspace.states, WORLD, actions, bounds):
                    for action in range(len(totals)):
                        totals[action] += bounds[action, 0] if has(actions, action) else 0
                nodes -= solver_workspace.counters[0].nodes + NODES_PER_PLAYOUT  # dealing a world is work too
            return lowest(best_of(actions, totals, workspace.prior, 0.0, 1))

        self.perfect_actions, self.pimc = perfect_actions, pimc


@cached_per_game
def solver_search_for(game: Game) -> SolverSearch:
    return SolverSearch(game)
