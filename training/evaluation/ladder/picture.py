"""A ladder as a picture."""

from typing import Any

import numpy as np

from cardzoo.training.evaluation.groups import as_label, draw_band, group_style, picture_bytes
from cardzoo.training.evaluation.intervals import Estimate
from cardzoo.training.evaluation.ladder.entrants import recipe_names
from cardzoo.training.evaluation.ladder.results import Ladder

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
