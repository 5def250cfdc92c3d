"""What a ladder found, as a table and as a picture."""

from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardzoo.evaluation.agent_processes import Faults
from cardzoo.evaluation.compare import aligned, as_label, draw_band, group_style, one_line, picture_bytes
from cardzoo.evaluation.entrants import Place, recipe_names, seed_groups
from cardzoo.evaluation.intervals import UNBOUNDED, Estimate, Scale, across_runs


def rating_scale(payoffs: Scale, agents: int) -> Scale:
    """The highest rating is for the best possible result against every other agent."""
    share = (agents - 1) / agents
    highest = share * (payoffs.high - payoffs.low) / 2
    return Scale(-highest, highest, share * payoffs.typical)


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
    scale: Scale = UNBOUNDED
    """Of the payoffs."""
    on_fault: str = "stop"
    move_timeout: float | None = None
    faults: dict[str, Faults] = field(default_factory=dict)
    """Of each agent that has forfeited games."""
    differences: dict[str, Estimate] = field(default_factory=dict)
    """For each recipe with several seeds but the first, by name: its last rating less the first one's."""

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
                self.agents[other]: across_runs([self.payoff(each, other) for each in members], self.scale)
                for other, place in enumerate(self.places)
                if place is None or place.recipe != own[0].recipe
            }
            names, steps = tuple(self.agents[index] for index in members), min(each.steps for each in own)
            ratings = [self.rating(each) for each in members]
            rating = across_runs(ratings, rating_scale(self.scale, len(self.agents)))
            groups.append(SeedGroup(names, steps, rating, payoffs))
        return groups

    def _name_of(self, group: SeedGroup) -> str:
        place = self.places[self.agents.index(group.agents[0])]
        return recipe_names(self.places)[place.recipe] if place else ""

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints: the figures, and what it takes to get them again.

        Beside `agents`, `modes`, the payoffs, the ratings and `differences`, it has `seed_groups`, each with
        its `name`, `agents`, `steps`, `rating` and `payoffs` against the other agents. `faults` gives each
        agent's forfeited `games` and its `first` message.
        """
        setup = {
            name: getattr(self, name)
            for name in ("game", "options", "deals", "seed", "on_fault", "move_timeout")
        }
        arrays = ("payoffs", "payoffs_ci95", "ratings", "ratings_ci95")
        groups = [
            {
                "name": self._name_of(group),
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
            | {"faults": {name: each._asdict() for name, each in self.faults.items()}}
            | {"differences": {name: each.to_dict() for name, each in self.differences.items()}}
            | {"seed_groups": groups, "cardzoo": version("cardzoo")}
        )

    def __str__(self) -> str:
        order = self.ranking
        rows = [["", "agent", "rating", *(f"against {rank}" for rank in range(1, len(order) + 1))]]
        for rank, agent in enumerate(order, 1):
            cells = ["" if other == agent else str(self.payoff(agent, other)) for other in order]
            name = f"{self.agents[agent]} ({self.modes[agent]})"
            rows.append([str(rank), name, str(self.rating(agent)), *cells])
        if self.on_fault == "forfeit":
            games = [self.faults.get(self.agents[agent], Faults()).games for agent in order]
            for row, cell in zip(rows, ["forfeits", *(f"{each:,}" for each in games)], strict=True):
                row.insert(3, cell)
        lines = [*aligned(rows), "Mean payoffs, with 95% intervals over deals."]
        lines += [
            f"First fault of {name}: {one_line(each.first or '')}" for name, each in self.faults.items()
        ]
        for group in self.seed_groups:
            config = self._name_of(group) or "one config"
            lines.append(f"\nSeeds of {config}, with 95% intervals across runs: {', '.join(group.agents)}")
            lines.append(f"  rating {group.rating}")
            lines += [f"  against {name}: {payoff}" for name, payoff in group.payoffs.items()]
        if self.differences:
            lines.append(f"\nDifferences in rating from {self._name_of(self.seed_groups[0])}:")
            lines += [f"  {name}: {difference}" for name, difference in self.differences.items()]
        return "\n".join(lines)


_MOST_CELLS_WITH_NUMBERS = 12


def draw_ladder(ladder: Ladder, file_format: str = "png") -> bytes:
    """Ratings beside the payoff table, or with runs' checkpoints, their learning curves."""
    from matplotlib.figure import Figure  # slow to import; and unlike pyplot it needs no display

    runs = [place.run for place in ladder.places if place]
    if len(runs) > len(set(runs)):
        figure = Figure(figsize=(7, 5), layout="constrained")
        _draw_curves(figure.subplots(), ladder)
    else:
        size = len(ladder.agents)
        figure = Figure(figsize=(7.5 + 0.6 * size, 1.8 + 0.45 * size), layout="constrained")
        ratings, table = figure.subplots(1, 2, sharey=True)
        _draw_ratings(ratings, ladder)
        _draw_table(table, ladder)
    figure.suptitle(f"{ladder.game}, {ladder.deals:,} deals, 95% intervals")
    return picture_bytes(figure, file_format)


def _draw_ratings(axes: Any, ladder: Ladder) -> None:
    order = ladder.ranking
    ratings, rows = ladder.ratings[order], np.arange(len(order))
    axes.errorbar(ratings, rows, xerr=abs(ladder.ratings_ci95[order].T - ratings), fmt="o", capsize=4)
    axes.set_yticks(rows, [f"{rank}  {as_label(ladder.agents[each])}" for rank, each in enumerate(order, 1)])
    axes.set(xlabel="rating")
    axes.grid(alpha=0.3)


def _draw_table(axes: Any, ladder: Ladder) -> None:
    order = ladder.ranking
    payoffs = ladder.payoffs[np.ix_(order, order)]
    reach = 1.6 * abs(payoffs).max() or 1  # pale enough for black figures
    axes.imshow(payoffs, cmap="RdBu", vmin=-reach, vmax=reach, aspect="auto")
    axes.set_xticks(range(len(order)), range(1, len(order) + 1))
    axes.set(xlabel="mean payoff against")
    for (row, column), payoff in np.ndenumerate(payoffs):
        if row != column and len(order) <= _MOST_CELLS_WITH_NUMBERS:
            axes.text(column, row, f"{payoff:+.2f}", ha="center", va="center", fontsize=9)


def _draw_curves(axes: Any, ladder: Ladder) -> None:
    """A colour for each recipe, with a band across its seeds, and a level for each other agent."""
    curves: dict[str, dict[tuple[str, str], list[tuple[int, Estimate]]]] = {}
    for index, place in enumerate(ladder.places):
        if place:
            runs = curves.setdefault(place.recipe, {})
            runs.setdefault((place.run, place.name), []).append((place.steps, ladder.rating(index)))
        else:
            axes.axhline(ladder.ratings[index], color="grey", linestyle="--", linewidth=0.8)
            spot = {"xy": (1, ladder.ratings[index]), "xycoords": ("axes fraction", "data"), "va": "center"}
            axes.annotate(f" {as_label(ladder.agents[index])}", **spot)

    bands: dict[str, list[tuple[int, Estimate]]] = {}
    for group in ladder.seed_groups:
        if first := ladder.places[ladder.agents.index(group.agents[0])]:
            bands.setdefault(first.recipe, []).append((group.steps, group.rating))
    for number, (recipe, name) in enumerate(recipe_names(ladder.places).items()):
        for (_, run), points in curves[recipe].items():
            steps, ratings = zip(*points, strict=True)
            if recipe in bands:
                means = [each.mean for each in ratings]
                axes.plot(np.divide(steps, 1e6), means, linewidth=0.6, alpha=0.6, **group_style(number))
            else:
                draw_band(axes, number, run, steps, ratings)
        if recipe in bands:
            draw_band(axes, number, name or "the mean across seeds", *zip(*bands[recipe], strict=True))
    axes.set(ylabel="rating")
    axes.figure.legend(loc="outside lower center", fontsize=8)
