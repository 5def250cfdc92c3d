"""Exact exploitability against training on 8 cards: `python -m benchmarks.regularisation RUNS PLOT.png`.

Runs that are already in the folder RUNS are resumed.
"""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure

import cardzoo

SETTINGS = {
    "entropy 0.02": {"ppo.entropy": 0.02, "ppo.magnet": 0},
    "entropy 0.5": {"ppo.entropy": 0.5, "ppo.magnet": 0},
    "entropy 0.5 and magnet 0.5": {"ppo.entropy": 0.5, "ppo.magnet": 0.5},
}
SEEDS = (1, 2, 3)
SHORT_RUN = {"total_steps": 2_000_000, "eval.every": 400_000, "eval.opponents": []}
SCHEDULE = {"ppo.learning_rate": 8e-3, "ppo.anneal_learning_rate_to": 0.1, "ppo.anneal_entropy_to": 0}


def curve(folder: Path, overrides: dict[str, object]) -> list[tuple[float, float]]:
    """Millions of decisions, each with the exploitability there."""
    cardzoo.train("schnapsen_8", folder, overrides=overrides, resume=folder.exists())
    rows = map(json.loads, (folder / "metrics.jsonl").read_text("utf-8").splitlines())
    return [(row["step"] / 1e6, row["eval/exploitability"]) for row in rows if "eval/exploitability" in row]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.regularisation")
    parser.add_argument("runs", type=Path)
    parser.add_argument("plot", type=Path)
    arguments = parser.parse_args()
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for seed in SEEDS:
        for index, (name, setting) in enumerate(SETTINGS.items()):
            folder = arguments.runs / f"{name.replace(' ', '-')}-seed-{seed}"
            steps, values = zip(*curve(folder, SHORT_RUN | SCHEDULE | setting | {"seed": seed}), strict=True)
            axes.plot(steps, values, f"C{index}.-", label=name if seed == SEEDS[0] else None)
            print(f"{name}, seed {seed}: {values[-1]:.4f}", flush=True)
    axes.set(xlabel="million decisions", ylabel="exploitability, game points a deal", yscale="log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set_yticks([0.01, 0.02, 0.05, 0.1, 0.2, 0.5])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(arguments.plot, dpi=100)


if __name__ == "__main__":
    main()
