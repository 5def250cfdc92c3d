"""What a ladder found."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardzoo.training.evaluation.ladder.entrants import Place, seed_groups

_T_FOR_FEW = (12.706, 4.303, 3.182, 2.776)


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.mean:+.3f} ± {self.high - self.mean:.3f}"

    def to_dict(self) -> dict[str, Any]:
        return {"mean": self.mean, "ci95": [self.low, self.high]}


def student_t(freedom: int) -> float:
    """The 97.5% point: tabulated, and then by Fisher's expansion, which is within 0.01 from there on."""
    if freedom <= len(_T_FOR_FEW):
        return _T_FOR_FEW[freedom - 1]
    return 1.96 + 2.372 / freedom + 2.823 / freedom**2 + 2.556 / freedom**3


def across_runs(figures: Sequence[float]) -> Estimate:
    """The mean of a few runs' figures, with its 95% interval."""
    mean = statistics.fmean(figures)
    margin = student_t(len(figures) - 1) * statistics.stdev(figures) / math.sqrt(len(figures))
    return Estimate(mean, mean - margin, mean + margin)


class SeedGroup(NamedTuple):
    """Runs of one config at one stage. The intervals are across the runs."""

    agents: tuple[str, ...]
    steps: int
    rating: Estimate
    payoffs: dict[str, Estimate]
    """Against each agent that is not a run of this config."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Ladder:
    agents: tuple[str, ...]
    modes: tuple[str, ...]
    payoffs: NDArray[np.float64]
    """[agent, opponent]: the agent's mean payoff with the opponent in all the other seats."""
    payoffs_ci95: NDArray[np.float64]
    """[agent, opponent, 2], over deals."""
    ratings: NDArray[np.float64]
    """[agent]: the numbers whose differences fit `payoffs` best, by least squares. They add up to 0."""
    ratings_ci95: NDArray[np.float64]
    """[agent, 2], over deals."""
    game: str
    options: dict[str, Any]
    deals: int
    seed: int
    places: tuple[Place | None, ...]

    def payoff(self, agent: int, opponent: int) -> Estimate:
        return Estimate(float(self.payoffs[agent, opponent]), *self.payoffs_ci95[agent, opponent].tolist())

    def rating(self, agent: int) -> Estimate:
        return Estimate(float(self.ratings[agent]), *self.ratings_ci95[agent].tolist())

    @property
    def ranking(self) -> list[int]:
        """The agents' indices, best first."""
        return sorted(range(len(self.agents)), key=lambda index: -self.ratings[index])

    @property
    def seed_groups(self) -> list[SeedGroup]:
        groups = []
        for members in seed_groups(self.places):
            own = [place for index in members if (place := self.places[index])]
            payoffs = {
                self.agents[other]: across_runs(self.payoffs[members, other].tolist())
                for other, place in enumerate(self.places)
                if place is None or place.recipe != own[0].recipe
            }
            names, steps = tuple(self.agents[index] for index in members), min(each.steps for each in own)
            groups.append(SeedGroup(names, steps, across_runs(self.ratings[members].tolist()), payoffs))
        return groups

    def to_dict(self) -> dict[str, Any]:
        """The figures, and what it takes to get them again."""
        setup = {name: getattr(self, name) for name in ("game", "options", "deals", "seed")}
        arrays = ("payoffs", "payoffs_ci95", "ratings", "ratings_ci95")
        groups = [
            {
                "agents": list(group.agents),
                "steps": group.steps,
                "rating": group.rating.to_dict(),
                "payoffs": {name: each.to_dict() for name, each in group.payoffs.items()},
            }
            for group in self.seed_groups
        ]
        return (
            setup
            | {"agents": list(self.agents), "modes": list(self.modes)}
            | {name: getattr(self, name).tolist() for name in arrays}
            | {"seed_groups": groups, "cardzoo": version("cardzoo")}
        )

    def __str__(self) -> str:
        order = self.ranking
        rows = [["", "agent", "rating", *(f"against {rank}" for rank in range(1, len(order) + 1))]]
        for rank, agent in enumerate(order, 1):
            cells = ["" if other == agent else str(self.payoff(agent, other)) for other in order]
            name = f"{self.agents[agent]} ({self.modes[agent]})"
            rows.append([str(rank), name, str(self.rating(agent)), *cells])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        lines.append("Mean payoffs, with 95% intervals over deals.")
        for group in self.seed_groups:
            lines.append(f"\nSeeds of one config, with 95% intervals across runs: {', '.join(group.agents)}")
            lines.append(f"  rating {group.rating}")
            lines += [f"  against {name}: {payoff}" for name, payoff in group.payoffs.items()]
        return "\n".join(lines)
