"""`python -m benchmarks.solvers` prints how many nodes opening deals take, as in docs/search.md."""

import argparse
import time

import numpy as np

from benchmarks.timing import heading, rate, row
from cardzoo.baselines.search.solve import PositionSolver
from cardzoo.envs.game import find_game
from cardzoo.envs.states import StateBatch

SETUPS = [
    ("schnapsen", {"rules": "house"}),
    ("schnapsen", {"rules": "standard"}),
    ("schnapsen", {"rules": "vu"}),
    ("snip_snap_snorum", {"players": 2}),
]
NODE_BUDGET = 5_000_000


def measure(name: str, options: dict[str, object], deals: int, seed: int) -> None:
    game = find_game(name)
    games = StateBatch(game, game.parse_options(options), deals, seed)
    games.deal(games.all)
    oracle = PositionSolver(game, games.options, NODE_BUDGET)
    oracle.value(games.states, 0)  # compile
    nodes, decided, began = np.zeros(deals), 0, time.process_time()
    for deal in range(deals):
        decided += oracle.value(games.states, deal) is not None
        nodes[deal] = oracle.nodes
    milliseconds = 1000 * (time.process_time() - began) / deals
    row(
        " ".join([name, *(f"{key}={value}" for key, value in options.items())]),
        f"{decided:,} of {deals:,}",
        f"{rate(nodes.mean())} ± {rate(1.96 * nodes.std(ddof=1) / deals**0.5)}",
        rate(np.median(nodes)),
        rate(nodes.max()),
        f"{milliseconds:.2f} ms",
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.solvers")
    parser.add_argument("--deals", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=2026)
    arguments = parser.parse_args()
    if arguments.deals < 2 or arguments.seed < 0:
        parser.error("--deals must be 2 or more, and --seed 0 or more")
    decided = f"Decided within {rate(NODE_BUDGET)} nodes"
    heading("The value of an opening deal", "Game", decided, "Mean nodes", "Median", "Most", "Mean time")
    for name, options in SETUPS:
        measure(name, options, arguments.deals, arguments.seed)


if __name__ == "__main__":
    main()
