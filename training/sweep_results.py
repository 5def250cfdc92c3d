"""What a sweep found, as a table and as a picture."""

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cardzoo.baselines.custom import one_line
from cardzoo.envs.arrays import Floats
from cardzoo.evaluation.compare import (
    aligned,
    as_label,
    differences_from_first,
    draw_band,
    group_style,
    picture_bytes,
    spelt,
)
from cardzoo.evaluation.evaluate import Evaluation
from cardzoo.evaluation.intervals import UNBOUNDED, Estimate, Scale, across_runs, over_runs, widest_scale
from cardzoo.evaluation.workers import cause_of
from cardzoo.training.sweep_plan import Plan


class Outcome(NamedTuple):
    evaluations: dict[str, Evaluation]
    """The final ones, by opponent."""
    curves: list[dict[str, float]]
    """The rows of its metrics that hold an evaluation."""
    error: str | None = None

    @classmethod
    def failed(cls, error: BaseException) -> "Outcome":
        return cls({}, [], cause_of(error))


class Group(NamedTuple):
    """The runs of one combination of settings. The intervals are across those that finished."""

    name: str
    settings: dict[str, Any]
    runs: dict[Path, Outcome]
    """Those that finished, by folder."""
    payoffs: dict[str, Estimate]
    """By opponent."""
    differences: dict[str, Estimate]
    """By opponent: its payoff less that of the first group that has one. Empty for that group.

    The intervals of all the groups' differences hold together.
    """

    def to_dict(self) -> dict[str, Any]:
        runs = {
            str(path): {opponent: each.estimate.to_dict() for opponent, each in run.evaluations.items()}
            for path, run in self.runs.items()
        }
        return {"name": self.name, "settings": self.settings, "runs": runs} | {
            key: {opponent: each.to_dict() for opponent, each in getattr(self, key).items()}
            for key in ("payoffs", "differences")
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class Sweep:
    path: Path
    groups: tuple[Group, ...]
    failures: dict[Path, str]
    """The message of each run that failed, by its folder."""
    opponents: tuple[str, ...]
    seeds: tuple[int, ...]
    deals: int

    def to_dict(self) -> dict[str, Any]:
        return {
            "path": str(self.path),
            "opponents": list(self.opponents),
            "seeds": list(self.seeds),
            "deals": self.deals,
            "groups": [group.to_dict() for group in self.groups],
            "failures": {str(path): message for path, message in self.failures.items()},
            "cardzoo": version("cardzoo"),
        }

    def to_csv(self) -> str:
        """A row for each group and opponent."""
        figures = ["mean_payoff", "ci95_low", "ci95_high", "difference", "difference_low", "difference_high"]
        rows: list[list[Any]] = [["group", *self.groups[0].settings, "opponent", "runs", "failed", *figures]]
        for group in self.groups:
            counts = len(group.runs), len(self.seeds) - len(group.runs)
            for opponent in self.opponents:
                payoff, difference = (
                    each.get(opponent, [""] * 3) for each in (group.payoffs, group.differences)
                )
                rows.append([group.name, *group.settings.values(), opponent, *counts, *payoff, *difference])
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)
        return text.getvalue()

    def __str__(self) -> str:
        headings = (cell for each in self.opponents for cell in (f"against {each}", "difference"))
        rows = [["group", "runs", *headings]]
        for group in self.groups:
            cells = [
                str(each.get(opponent, ""))
                for opponent in self.opponents
                for each in (group.payoffs, group.differences)
            ]
            rows.append([group.name, f"{len(group.runs)}/{len(self.seeds)}", *cells])
        note = (
            f"Mean payoffs on the same {self.deals:,} deals, and differences from the first group, "
            "with 95% intervals over seeds and deals. Those of the differences hold all together."
        )
        failures = [f"Failed: {path}: {one_line(message)}" for path, message in self.failures.items()]
        return "\n".join([*aligned(rows), note, *failures])


def _cell(value: Any) -> Any:
    """A spreadsheet would take `=a`, `-a` or `@a` for a formula, and `1-2` for a date."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    text = spelt(value)
    return text if not text or text[0].isalpha() or text[0] in "[{/" else f"'{text}"


def summarize(plan: Plan, outcomes: dict[Path, Outcome]) -> Sweep:
    configs = list(plan.groups[0].runs.values())
    opponents = tuple(dict.fromkeys(configs[0].eval.opponents))
    finished = {path: each for path, each in outcomes.items() if each.error is None}
    scale = _scale_of(finished.values())
    groups = [
        Group(name, settings, {path: finished[path] for path in runs if path in finished}, {}, {})
        for name, settings, runs in plan.groups
    ]
    for opponent in opponents:
        results = {number: _by_deal(each, opponent) for number, each in enumerate(groups) if each.runs}
        for number, runs in results.items():
            groups[number].payoffs[opponent] = across_runs(runs, _scale_of(groups[number].runs.values()))
        for number, difference in differences_from_first(results, scale, len(opponents)).items():
            groups[number].differences[opponent] = difference

    in_order = (path for group in plan.groups for path in group.runs)
    return Sweep(
        path=plan.path,
        groups=tuple(groups),
        failures={path: error for path in in_order if (error := outcomes[path].error) is not None},
        opponents=opponents,
        seeds=tuple(config.seed for config in configs),
        deals=configs[0].eval.final_deals,
    )


def _scale_of(runs: Iterable[Outcome]) -> Scale:
    scales = [each.scale for run in runs for each in run.evaluations.values() if each.scale]
    return widest_scale(scales) if scales else UNBOUNDED


def _by_deal(group: Group, opponent: str) -> Floats:
    return np.array([run.evaluations[opponent].payoffs.mean(axis=1) for run in group.runs.values()])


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
    key = f"eval/{opponent}/mean_payoff"
    tables = [[(row["step"], row[key]) for row in run.curves if key in row] for run in group.runs.values()]
    curves = [np.array(each).T for each in tables if each]
    steps = curves[0][0].tolist() if curves else []
    scale, estimates = _scale_of(group.runs.values()), []
    for step in steps:
        means = [float(np.interp(step, *curve)) for curve in curves]
        estimates.append(over_runs(means, scale) if len(means) > 1 else Estimate(*means * 3))
    return steps, estimates


def _draw_final(axes: Any, number: int, group: Group, opponent: str) -> None:
    """A tick for each run. One run alone has no interval over seeds."""
    colour, (mean, low, high) = group_style(number)["color"], group.payoffs[opponent]
    means = [run.evaluations[opponent].mean_payoff for run in group.runs.values()]
    margins = [[mean - low], [high - mean]] if len(means) > 1 else None
    axes.errorbar(mean, number, xerr=margins, fmt="o", capsize=4, color=colour)
    axes.plot(means, [number] * len(means), "|", color=colour)
