"""What a ladder found, as a table and as a picture."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from cardzoo.baselines.custom import one_line
from cardzoo.envs.arrays import Floats, Indices
from cardzoo.evaluation.compare import aligned, as_label, draw_band, group_style, picture_bytes
from cardzoo.evaluation.entrants import Place, recipe_names
from cardzoo.evaluation.evaluate import spelt_tallies
from cardzoo.evaluation.intervals import Estimate, Scale
from cardzoo.evaluation.pairing import Faults

_MOST_COLUMNS_WITH_NUMBERS = 12


class SeedGroup(NamedTuple):
    """Runs of one config at one stage. The intervals are across the runs."""

    agents: tuple[str, ...]
    steps: int
    rating: Estimate
    payoffs: dict[str, Estimate]
    """Against each agent that is not a run of this config."""
    name: str
    """By the settings in which the ladder's configs differ."""

    def to_dict(self) -> dict[str, Any]:
        payoffs = {name: each.to_dict() for name, each in self.payoffs.items()}
        return self._asdict() | {
            "agents": list(self.agents),
            "rating": self.rating.to_dict(),
            "payoffs": payoffs,
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class Ladder:
    """The figures are NaN for a disqualified agent, and for games that were not played before a stop."""

    agents: tuple[str, ...]
    modes: tuple[str, ...]
    payoffs: Floats
    """[agent, opponent]: the agent's mean payoff with the opponent in all the other seats."""
    payoffs_ci95: Floats
    """[agent, opponent, 2], over deals."""
    ratings: Floats
    """[agent]: the numbers whose differences fit `payoffs` best, by least squares. They add up to 0."""
    ratings_ci95: Floats
    """[agent, 2], over deals."""
    behind_ci95: Floats
    """[agent, 2]: of the best rating less this one. These intervals hold all together."""
    game: str
    options: dict[str, Any]
    deals: int
    """The most that any pair has played."""
    deals_by_pair: Indices
    """[agent, opponent]: all the same, unless there was a `precision` or a stop."""
    precision: float | None
    seed: int
    places: tuple[Place | None, ...]
    scale: Scale
    """Of the payoffs."""
    seed_groups: list[SeedGroup]
    differences: dict[str, Estimate]
    """For each recipe with several seeds but the first, by name: its last rating less the first one's.

    These intervals hold all together.
    """
    on_fault: str
    move_timeout: float | None
    faults: dict[str, Faults]
    """Of each agent that has forfeited any: how many `games`, and its `first` message."""
    tallies: dict[str, dict[str, int]]
    """What agents have counted, such as a `TextAgent`'s replies and unusable replies."""
    disqualified: dict[str, str]
    """The reason, by the agent's name. The others are rated as if these had not entered."""

    def payoff(self, agent: int, opponent: int) -> Estimate:
        return Estimate(float(self.payoffs[agent, opponent]), *self.payoffs_ci95[agent, opponent].tolist())

    def rating(self, agent: int) -> Estimate:
        return Estimate(float(self.ratings[agent]), *self.ratings_ci95[agent].tolist())

    def behind(self, agent: int) -> Estimate:
        """How far its rating is below the best. It is shown to be weaker only if `low` is above 0."""
        gap = self.ratings[self.ranking[0]] - self.ratings[agent]
        return Estimate(float(gap), *self.behind_ci95[agent].tolist())

    @property
    def ranking(self) -> list[int]:
        """The indices of the agents that have a rating, best first."""
        return sorted(
            np.flatnonzero(~np.isnan(self.ratings)).tolist(), key=lambda index: -self.ratings[index]
        )

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints: the figures and settings, with None for NaN, and the version of `cardzoo`."""
        plain = {
            name: _as_json(value) for name, value in vars(self).items() if name not in ("places", "scale")
        }
        return plain | {
            "seed_groups": [group.to_dict() for group in self.seed_groups],
            "differences": {name: each.to_dict() for name, each in self.differences.items()},
            "faults": {name: each._asdict() for name, each in self.faults.items()},
            "cardzoo": version("cardzoo"),
        }

    def __str__(self) -> str:
        notes = ["Mean payoffs, with 95% intervals over deals. Those under 'behind 1' hold all together."]
        if (
            self.precision
            and np.nanmax(abs(self.payoffs_ci95.T - self.payoffs.T), initial=0) > self.precision
        ):
            notes.append(f"Some pairs ended before the precision of {self.precision:g} was reached.")
        unrated = (self.agents[each] for each in np.flatnonzero(np.isnan(self.ratings)))
        notes += [f"{name} has no result yet." for name in unrated if name not in self.disqualified]
        notes += [f"{name} is disqualified. {reason}" for name, reason in self.disqualified.items()]
        notes += [f"{name} {faults}" for name, faults in self.faults.items()]
        notes += [f"{name} counted {spelt_tallies(each)}." for name, each in self.tallies.items()]
        for group in self.seed_groups:
            config = f"{group.name or 'one config'} at {group.steps:,} steps"
            notes += ["", f"Seeds of {config}, with 95% intervals across runs: {', '.join(group.agents)}"]
            notes.append(f"  rating {group.rating}")
            notes += [f"  against {name}: {payoff}" for name, payoff in group.payoffs.items()]
        if self.differences:
            notes += ["", f"Differences in rating from {self.seed_groups[0].name}, which hold all together:"]
            notes += [f"  {name}: {difference}" for name, difference in self.differences.items()]
        return "\n".join([*aligned(self._rows()), *(one_line(note, 2000) for note in notes)])

    def _rows(self) -> list[list[str]]:
        order = self.ranking
        rows = [["", "agent", "rating", "behind 1", *(f"against {rank + 1}" for rank in range(len(order)))]]
        for rank, agent in enumerate(order, 1):
            cells = [
                str(self.payoff(agent, each)) if self.deals_by_pair[agent, each] else "" for each in order
            ]
            name, behind = f"{self.agents[agent]} ({self.modes[agent]})", str(self.behind(agent))
            rows.append([str(rank), name, str(self.rating(agent)), behind if rank > 1 else "", *cells])
        if self.on_fault == "forfeit":
            games = [self.faults.get(self.agents[agent], Faults()).games for agent in order]
            for row, cell in zip(rows, ["forfeits", *(f"{each:,}" for each in games)], strict=True):
                row.insert(4, cell)
        return rows


def _as_json(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return np.where(np.isnan(value), np.array(None), value).tolist()
    return list(value) if isinstance(value, tuple) else value


def draw_ladder(ladder: Ladder, file_format: str = "png") -> bytes:
    """Ratings beside the payoff table, or with runs' checkpoints, their learning curves."""
    from matplotlib.figure import Figure  # slow to import; and unlike pyplot it needs no display

    runs = [place.run for place in ladder.places if place]
    if len(runs) > len(set(runs)):
        figure = Figure(figsize=(7, 5), layout="constrained")
        _draw_curves(figure.subplots(), ladder)
    else:
        size = len(ladder.ranking)
        inches = 7.5 + 0.6 * min(size, _MOST_COLUMNS_WITH_NUMBERS), 1.8 + min(0.45 * size, 5 + 0.15 * size)
        figure = Figure(figsize=inches, layout="constrained")
        ratings, table = figure.subplots(1, 2, sharey=True)
        _draw_ratings(ratings, ladder)
        if ladder.deals:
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
    reach = 1.6 * np.nanmax(abs(payoffs), initial=0) or 1  # pale enough for black figures
    axes.imshow(payoffs, cmap="RdBu", vmin=-reach, vmax=reach, aspect="auto")
    columns = np.arange(0, len(order), 1 + len(order) // (_MOST_COLUMNS_WITH_NUMBERS + 1))
    axes.set_xticks(columns, columns + 1)
    axes.set(xlabel="mean payoff against")
    for (row, column), payoff in np.ndenumerate(payoffs):
        if row != column and len(order) <= _MOST_COLUMNS_WITH_NUMBERS:
            axes.text(column, row, f"{payoff:+.2f}", ha="center", va="center", fontsize=9)


def _draw_curves(axes: Any, ladder: Ladder) -> None:
    """A colour for each recipe, with a band across its seeds, and a level for each other agent."""
    curves: dict[str, dict[tuple[str, str], list[tuple[int, Estimate]]]] = {}
    for index in sorted(ladder.ranking):
        if place := ladder.places[index]:
            runs = curves.setdefault(place.recipe, {})
            runs.setdefault((place.run, place.name), []).append((place.steps, ladder.rating(index)))
        else:
            axes.axhline(ladder.ratings[index], color="grey", linestyle="--", linewidth=0.8)
            spot = {"xy": (1, ladder.ratings[index]), "xycoords": ("axes fraction", "data"), "va": "center"}
            axes.annotate(f" {as_label(ladder.agents[index])}", **spot)

    bands: dict[str, list[tuple[int, Estimate]]] = {}
    for group in ladder.seed_groups:
        bands.setdefault(group.name, []).append((group.steps, group.rating))
    for number, (recipe, name) in enumerate(recipe_names(ladder.places).items()):
        for (_, run), points in curves.get(recipe, {}).items():
            steps, ratings = zip(*points, strict=True)
            if name in bands:
                means = [each.mean for each in ratings]
                axes.plot(np.divide(steps, 1e6), means, linewidth=0.6, alpha=0.6, **group_style(number))
            else:
                draw_band(axes, number, run, steps, ratings)
        if name in bands:
            draw_band(axes, number, name or "the mean across seeds", *zip(*bands[name], strict=True))
    axes.set(ylabel="rating")
    axes.figure.legend(loc="outside lower center", fontsize=8)
