"""How often an agent throws away value in positions that hide nothing."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from cardzoo.baselines.loading import as_agent
from cardzoo.baselines.search.solve import PositionSolver
from cardzoo.baselines.search.solver import solver_for, why_unsolvable
from cardzoo.envs.drivers import Indices
from cardzoo.envs.errors import whole_number
from cardzoo.envs.game import Game, find_game
from cardzoo.envs.states import StateBatch
from cardzoo.envs.validation import agent_seed, checked_seed
from cardzoo.evaluation.evaluate import play_duplicate
from cardzoo.evaluation.intervals import Estimate, rate_over_deals

DEFAULT_NODE_BUDGET = 5_000_000
MAX_DEALS = 10_000_000
_DECISIONS, _BLUNDERS, _LOST, _UNSOLVED = range(4)


@dataclass(frozen=True, kw_only=True)
class Blunders:
    agent: str
    agent_mode: str
    opponent: str
    opponent_mode: str
    game: str
    options: dict[str, Any]
    seed: int
    deals: int
    node_budget: int
    decisions: int
    """The agent's, in positions that hide nothing, where some legal action was worse than the best."""
    blunders: int
    """Those in which it took such an action."""
    rate: float | None
    """Blunders divided by decisions. None if there were no decisions, as are the next two."""
    ci95: tuple[float, float] | None
    """Of the rate. Over deals, since the decisions of one deal are not independent."""
    mean_loss: float | None
    """The value thrown away in a decision, on average, in the units of `cardzoo.solve`."""
    loss_per_game: float
    unsolved: int
    """Positions that passed the node budget. They count for nothing else."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"ci95": self.ci95 and list(self.ci95)}

    def __str__(self) -> str:
        who = f"{self.agent} ({self.agent_mode}) against {self.opponent} ({self.opponent_mode})"
        unsolved = f"positions past the node budget: {self.unsolved:,}"
        if self.rate is None or self.ci95 is None:
            return f"{who}: no mistake was possible in a solved position that hides nothing; {unsolved}"
        estimate = Estimate(self.rate, *self.ci95)
        rate, low, high = (f"{each:.{estimate.decimals - 2}%}" for each in estimate)
        return (
            f"{who}: throws away value in {self.blunders:,} of {self.decisions:,} decisions that hide "
            f"nothing and allow a mistake, {rate}, 95% interval [{low}, {high}]; "
            f"mean loss {self.mean_loss:.3f} a decision, {self.loss_per_game:.3f} a game; {unsolved}"
        )


def why_no_blunders(game: str | Game, options: Mapping[str, Any]) -> str | None:
    """The reason that `blunders` would refuse a game with these options, or None if it can measure it."""
    game = find_game(game)
    return why_unsolvable(game, game.parse_options(options))


def blunders(
    agent: Any,
    opponent: Any,
    game: str | Game,
    options: Mapping[str, Any],
    deals: int = 1000,
    seed: int = 0,
    *,
    node_budget: int = DEFAULT_NODE_BUDGET,
) -> Blunders:
    """Play the games that `evaluate` would, and solve each of the agent's positions that hides nothing."""
    game = find_game(game)
    resolved = game.parse_options(options)
    deals, seed = whole_number("deals", deals, 2, MAX_DEALS), checked_seed(seed)
    position_solver = PositionSolver(game, resolved, node_budget)
    judged, other = (
        as_agent(each, game, options, agent_seed(seed, role)) for role, each in enumerate((agent, opponent))
    )
    tallies = np.zeros((deals, 4), np.int64)

    def judge(games: StateBatch, on_turn: Indices, actions: Indices, chunk: slice) -> None:
        _judge(games, on_turn, actions, position_solver, tallies[chunk])

    play_duplicate(judged, other, game, resolved, deals, seed, judge=judge)
    decisions, mistakes, lost, unsolved = map(int, tallies.sum(axis=0))
    return Blunders(
        agent=judged.name,
        agent_mode=judged.mode,
        opponent=other.name,
        opponent_mode=other.mode,
        game=game.id,
        options=resolved.model_dump(),
        seed=seed,
        deals=deals,
        node_budget=position_solver.node_budget,
        decisions=decisions,
        blunders=mistakes,
        rate=mistakes / decisions if decisions else None,
        ci95=rate_over_deals(tallies[:, _BLUNDERS], tallies[:, _DECISIONS])[1:] if decisions else None,
        mean_loss=lost / decisions if decisions else None,
        loss_per_game=lost / (deals * resolved.seats),
        unsolved=unsolved,
    )


def _judge(
    games: StateBatch, on_turn: Indices, actions: Indices, position_solver: PositionSolver, tallies: Indices
) -> None:
    solver = solver_for(games.game)
    assert solver is not None
    for row, action in zip(on_turn.tolist(), actions.tolist(), strict=True):
        legal = int(games.legal[row])
        if legal.bit_count() == 1 or not solver.hides_nothing(games.states[row]):
            continue
        values = position_solver.action_values(games.states, row, legal)
        if values is None:
            tallies[row, _UNSOLVED] += 1
        elif (best := max(values.values())) > min(values.values()):
            tallies[row, _DECISIONS] += 1
            tallies[row, _BLUNDERS] += values[action] < best
            tallies[row, _LOST] += best - values[action]
