"""Solving positions from Python, and `cardzoo.solve`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cardzoo.baselines.registry import cached_per_game
from cardzoo.baselines.search.solver import (
    SolverWorkspace,
    alpha_beta_for,
    begin_problem,
    new_solver_workspace,
    solver_for,
    why_unsolvable,
)
from cardzoo.envs.aec import CardEnv
from cardzoo.envs.arrays import Floats, Indices, StateArray
from cardzoo.envs.cards import members
from cardzoo.envs.errors import CallOrderError, CardzooError, brief, whole_number
from cardzoo.envs.game import Game
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.options import GameOptions
from cardzoo.envs.states import StateBatch

DEFAULT_NODE_BUDGET = 50_000_000
MAX_NODE_BUDGET = 10**15
_NODES_PER_WORLD = 4000


class NodeBudgetError(CardzooError):
    """A position that the solver could not settle within its node budget."""


class PositionSolver:
    """Solves one position after another. A node is one action taken in the search."""

    def __init__(self, game: Game, options: GameOptions, node_budget: int) -> None:
        if (reason := why_unsolvable(game, options)) is not None:
            raise CardzooError(reason)
        self.node_budget = whole_number("node_budget", node_budget, 1, MAX_NODE_BUDGET)
        rules = solver_for(game)
        assert rules is not None
        self.hides_nothing, self.gives_payoffs = rules.hides_nothing, rules.gives_payoffs
        self._alpha_beta = alpha_beta_for(game)
        self._workspace = new_solver_workspace(game.load_engine().dtype, self.node_budget)
        self._found: Indices = np.zeros((len(game.action_names), 2), np.int64)

    @property
    def nodes(self) -> int:
        """Those that the last position took."""
        return int(self._workspace.counters[0]["nodes"])

    def value(self, states: StateArray, row: int) -> int | None:
        """For the seat on turn, or None past the budget."""
        begin_problem(self._workspace, self.node_budget)
        low, high = self._alpha_beta.value(self._workspace, states, row, int(states[row]["player"]))
        return low if low == high else None

    def action_values(self, states: StateArray, row: int, legal: int) -> dict[int, int] | None:
        """Likewise for each action in the bit set `legal`."""
        begin_problem(self._workspace, self.node_budget)
        if not self._alpha_beta.action_values(self._workspace, states, row, legal, self._found):
            return None
        return {action: int(self._found[action, 0]) for action in members(legal)}

    def settle_open_games(self, games: StateBatch, seats: Indices, values: Floats) -> None:
        """Where nothing is hidden: write the game's value to its seat, and leave it no legal actions."""
        settle = _settler_for(games.game)
        settle(self._workspace, self.node_budget, games.states, games.legal, seats, values)


def solver_for_search(game: Game, options: GameOptions, worlds: int) -> PositionSolver | None:
    """With nodes to suit a search in so many worlds, if the game can be solved."""
    if why_unsolvable(game, options) is not None:
        return None
    return PositionSolver(game, options, _NODES_PER_WORLD * max(worlds, 64))


@cached_per_game
def _settler_for(game: Game) -> Callable[..., None]:
    solver = solver_for(game)
    assert solver is not None
    hides_nothing, value = solver.hides_nothing, alpha_beta_for(game).value

    @kernel
    def settle(
        workspace: SolverWorkspace,
        nodes: int,
        states: StateArray,
        legal: Indices,
        seats: Indices,
        values: Floats,
    ) -> None:
        for row in range(len(states)):
            if legal[row] and hides_nothing(states[row]):
                begin_problem(workspace, nodes)
                low, high = value(workspace, states, row, seats[row])
                if low == high:
                    values[row], legal[row] = low, 0

    return settle


def solve(env: Any, *, node_budget: int = DEFAULT_NODE_BUDGET) -> dict[str, int]:
    """Each legal action's value for the seat on turn, if all cards lay open and both seats played perfectly.

    That is this deal's game points in Schnapsen, and +1 or -1 in two-seat Snip Snap Snorum. The env is left
    as it was. If the values take more than `node_budget` nodes, this raises `NodeBudgetError`.
    """
    card_env = getattr(env, "unwrapped", None)
    if not isinstance(card_env, CardEnv):
        raise CardzooError(f"solve takes an env from cardzoo.make or cardzoo.sample_env, not {brief(env)}.")
    solver = PositionSolver(card_env.game, card_env.options, node_budget)
    if not card_env.episode.legal:
        raise CallOrderError("The episode is over, so there is nothing to solve: call reset().")
    values = solver.action_values(card_env.episode.states, 0, card_env.episode.legal)
    if values is None:
        raise NodeBudgetError(
            f"This position takes more than {solver.node_budget:,} nodes to solve. Raise node_budget."
        )
    return {card_env.game.action_names[action]: value for action, value in values.items()}
