"""`python -m benchmarks [ROW ...]` prints the tables of docs/performance.md."""

import argparse
import os
import platform
from importlib.metadata import version

from benchmarks import agents, environments, learning, states, waiting

USUAL = {
    "pgx": environments.beside_pgx,
    "batch": environments.batch,
    "threads": environments.threads,
    "spinning": environments.spinning,
    "scaling": environments.scaling,
    "aec": environments.aec,
    "playouts": environments.playouts,
    "vector": environments.vector,
    "history": states.history,
    "states": states.states,
    "ppo-peer": learning.ppo_peer,
    "ppo-limit": learning.ppo_limit,
    "ppo-history": learning.ppo_history,
    "ppo-bfloat16": learning.ppo_bfloat16,
    "moves": agents.moves,
    "start-up": waiting.start_up,
    "first-win": waiting.first_win,
}
ALL = USUAL | {"memory": waiting.memory}
PACKAGES = ("numba", "torch", "pettingzoo", "gymnasium", "pgx", "open_spiel", "schnapsen", "sb3_contrib")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("rows", nargs="*", help=f"any of: {', '.join(ALL)}. By default all but memory.")
    rows = parser.parse_args().rows or list(USUAL)
    if unknown := [name for name in rows if name not in ALL]:
        parser.error(f"unknown: {', '.join(unknown)}. Choose from: {', '.join(ALL)}")
    print(f"{os.cpu_count()} CPUs ({platform.machine()}), Python {platform.python_version()}")
    print(", ".join(f"{name} {version(name)}" for name in PACKAGES))
    for name in rows:
        ALL[name]()


if __name__ == "__main__":
    main()
