"""A sweep as a picture."""

from typing import Any

import numpy as np

from cardzoo.training.evaluation.groups import as_label, draw_band, group_style, picture_bytes
from cardzoo.training.evaluation.intervals import Estimate, across_runs
from cardzoo.training.sweep.results import Group, Sweep, scale_of


def draw_sweep(sweep: Sweep) -> bytes:
    """A PNG with a row for each opponent: the learning curves, beside the final payoffs."""
    from matplotlib.figure import Figure  # slow to import; and unlike pyplot it needs no display

    height = min(0.5 + max(3.2, 0.35 * len(sweep.groups)) * len(sweep.opponents), 100)
    figure = Figure(figsize=(12, height), layout="constrained")
    rows = figure.subplots(len(sweep.opponents), 2, squeeze=False, width_ratios=(3, 2))
    for opponent, (curves, finals) in zip(sweep.opponents, rows, strict=True):
        for number, group in enumerate(sweep.groups):
            if group.runs:
                draw_band(curves, number, group.name, *_learning_curve(group, opponent))
                _draw_final(finals, number, group, opponent)
        curves.set(title=f"against {as_label(opponent)}", ylabel="mean payoff")
        finals.set_yticks(range(len(sweep.groups)), [as_label(group.name) for group in sweep.groups])
        finals.set(xlabel=f"final mean payoff, {sweep.deals:,} deals", ylim=(len(sweep.groups) - 0.5, -0.5))
        finals.grid(alpha=0.3)
    figure.suptitle(f"{as_label(sweep.path.name)}: 95% intervals over {len(sweep.seeds)} seeds")
    return picture_bytes(figure, "png")


def _learning_curve(group: Group, opponent: str) -> tuple[list[float], list[Estimate]]:
    """At the first run's steps. The other seeds were evaluated at nearly, not exactly, the same ones."""
    keys = ["step", *(f"eval/{opponent}/{each}" for each in ("mean_payoff", "ci95_low", "ci95_high"))]
    tables = [
        [[row[key] for key in keys] for row in run.curves if keys[1] in row] for run in group.runs.values()
    ]
    curves = [np.array(each).T for each in tables if each]
    steps = curves[0][0].tolist() if curves else []
    scale, estimates = scale_of(list(group.runs.values())), []
    for step in steps:
        runs = [Estimate(*(np.interp(step, curve[0], each) for each in curve[1:])) for curve in curves]
        estimates.append(across_runs(runs, scale) if len(runs) > 1 else Estimate(*[runs[0].mean] * 3))
    return steps, estimates


def _draw_final(axes: Any, number: int, group: Group, opponent: str) -> None:
    """A tick for each run. One run alone has no interval over seeds."""
    colour, (mean, low, high) = group_style(number)["color"], group.payoffs[opponent]
    means = [run.evaluations[opponent].mean_payoff for run in group.runs.values()]
    margins = [[mean - low], [high - mean]] if len(means) > 1 else None
    axes.errorbar(mean, number, xerr=margins, fmt="o", capsize=4, color=colour)
    axes.plot(means, [number] * len(means), "|", color=colour)
