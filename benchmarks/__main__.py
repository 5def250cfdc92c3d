"""`python -m benchmarks [ROW ...]` prints the tables of docs/performance.md."""

import argparse
import os
import platform
from importlib.metadata import distributions

from benchmarks import agents, environments, gpu, learning, states, waiting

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
    "onednn": learning.onednn,
    "moves": agents.moves,
    "start-up": waiting.start_up,
    "commands": waiting.commands,
    "first-win": waiting.first_win,
}
ON_A_GPU = {"gpu-envs": gpu.beside_pgx, "gpu-ppo": gpu.ppo, "gpu-first-win": gpu.first_win}
ALL = USUAL | ON_A_GPU | {"memory": waiting.memory, "ppo-release": learning.ppo_release}
PACKAGES = (
    "numba",
    "numba_cuda",
    "jax",
    "torch",
    "pettingzoo",
    "gymnasium",
    "pgx",
    "open_spiel",
    "schnapsen",
    "sb3_contrib",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("rows", nargs="*", help=f"any of: {', '.join(ALL)}. By default up to first-win.")
    rows = parser.parse_args().rows or list(USUAL)
    if unknown := [name for name in rows if name not in ALL]:
        parser.error(f"unknown: {', '.join(unknown)}. Choose from: {', '.join(ALL)}")
    print(f"{os.cpu_count()} CPUs ({platform.machine()}), Python {platform.python_version()}")
    installed = {each.name.lower().replace("-", "_"): each.version for each in distributions()}
    print(", ".join(f"{name} {installed[name]}" for name in PACKAGES if name in installed))
    for name in rows:
        ALL[name]()


if __name__ == "__main__":
    main()
