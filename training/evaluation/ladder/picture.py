"""A ladder as a picture."""

import io
from typing import Any

import numpy as np

from cardzoo.training.evaluation.ladder.results import Ladder

_MOST_CELLS_WITH_NUMBERS = 12


def draw_ladder(ladder: Ladder, file_format: str = "png") -> bytes:
    """Ratings beside the payoff table, or with runs' checkpoints, their learning curves."""
    from matplotlib.figure import Figure  # slow to import; and unlike pyplot it needs no display

    runs = [place.run for place in ladder.places if place]
    if len(runs) > len(set(runs)):
        figure = Figure(figsize=(7, 4), layout="constrained")
        _draw_curves(figure.subplots(), ladder)
    else:
        size = len(ladder.agents)
        figure = Figure(figsize=(7.5 + 0.6 * size, 1.8 + 0.45 * size), layout="constrained")
        ratings, table = figure.subplots(1, 2, sharey=True)
        _draw_ratings(ratings, ladder)
        _draw_table(table, ladder)
    figure.suptitle(f"{ladder.game}, {ladder.deals:,} deals, 95% intervals")
    picture = io.BytesIO()
    figure.savefig(picture, format=file_format, dpi=100)
    return picture.getvalue()


def _as_typed(name: str) -> str:
    return name.replace("$", r"\$")  # Matplotlib would take a pair of them for a formula


def _draw_ratings(axes: Any, ladder: Ladder) -> None:
    order = ladder.ranking
    ratings, rows = ladder.ratings[order], np.arange(len(order))
    axes.errorbar(ratings, rows, xerr=abs(ladder.ratings_ci95[order].T - ratings), fmt="o", capsize=4)
    axes.set_yticks(rows, [f"{rank}  {_as_typed(ladder.agents[each])}" for rank, each in enumerate(order, 1)])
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
    """Each run's ratings, a band across the seeds of each config, and a level for each other agent."""
    curves: dict[tuple[str, str], list[tuple[float, ...]]] = {}
    for index, place in enumerate(ladder.places):
        if place:
            curves.setdefault((place.recipe, place.run), []).append(
                (place.steps / 1e6, *ladder.rating(index))
            )
        else:
            axes.axhline(ladder.ratings[index], color="grey", linestyle="--", linewidth=0.8)
            spot = {"xy": (1, ladder.ratings[index]), "xycoords": ("axes fraction", "data"), "va": "center"}
            axes.annotate(f" {_as_typed(ladder.agents[index])}", **spot)
    for (_, run), points in curves.items():
        steps, means, *ends = np.array(points).T
        axes.errorbar(steps, means, abs(ends - means), marker=".", linewidth=1, label=_as_typed(run))

    bands: dict[str, list[tuple[float, ...]]] = {}
    for group in ladder.seed_groups:
        if first := ladder.places[ladder.agents.index(group.agents[0])]:
            bands.setdefault(first.recipe, []).append((group.steps / 1e6, *group.rating))
    for number, points in enumerate(bands.values()):
        steps, _, lows, highs = np.array(points).T
        label = None if number else "the mean across seeds"
        axes.fill_between(steps, lows, highs, color="grey", alpha=0.25, linewidth=0, label=label)
    axes.set(xlabel="million decisions", ylabel="rating")
    axes.legend(fontsize=8)
