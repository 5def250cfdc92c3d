"""How often an agent throws away value in positions that hide nothing."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.search.solve import PositionSolver
from cardzoo.envs.arrays import Indices
from cardzoo.envs.game import Game
from cardzoo.envs.options import GameOptions
from cardzoo.envs.states import StateBatch
from cardzoo.evaluation.intervals import Estimate, ratio_over_deals

MAX_DEALS = 1000
"""Blunders are counted in the first so many."""
NODE_BUDGET = 5_000_000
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


class BlunderCounter:
    """Solves each of an agent's positions that hides nothing, as a `Pairing` shows them to `judge`."""

    def __init__(self, game: Game, options: GameOptions, node_budget: int = NODE_BUDGET) -> None:
        self._game, self._options = game, options
        self._solver = PositionSolver(game, options, node_budget)
        self._tallies = np.zeros((MAX_DEALS, 4), np.int64)

    def judge(self, games: StateBatch, on_turn: Indices, actions: Indices, deals: slice) -> None:
        for row, action in zip(on_turn.tolist(), actions.tolist(), strict=True):
            legal, deal = int(games.legal[row]), deals.start + row
            counts = deal < MAX_DEALS and legal.bit_count() > 1
            if not (counts and self._solver.hides_nothing(games.states[row])):
                continue
            values = self._solver.action_values(games.states, row, legal)
            if values is None:
                self._tallies[deal, _UNSOLVED] += 1
            elif (best := max(values.values())) > min(values.values()):
                self._tallies[deal, _DECISIONS] += 1
                self._tallies[deal, _BLUNDERS] += values[action] < best
                self._tallies[deal, _LOST] += best - values[action]

    def result(self, agent: Agent, opponent: Agent, deals: int, seed: int) -> Blunders:
        """Of the first `deals`, which must have been played to their end."""
        tallies = self._tallies[:deals]
        decisions, mistakes, lost, unsolved = map(int, tallies.sum(axis=0))
        return Blunders(
            agent=agent.name,
            agent_mode=agent.mode,
            opponent=opponent.name,
            opponent_mode=opponent.mode,
            game=self._game.id,
            options=self._options.model_dump(),
            seed=seed,
            deals=len(tallies),
            node_budget=self._solver.node_budget,
            decisions=decisions,
            blunders=mistakes,
            rate=mistakes / decisions if decisions else None,
            ci95=ratio_over_deals(tallies[:, _BLUNDERS], tallies[:, _DECISIONS])[1:] if decisions else None,
            mean_loss=lost / decisions if decisions else None,
            loss_per_game=lost / (len(tallies) * self._options.seats),
            unsolved=unsolved,
        )
