"""The games and PPO on a GPU. Pgx needs JAX's CUDA build here."""

import json
import os
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch

import cardzoo
from benchmarks.learning import our_ppo
from benchmarks.timing import GAMES, Work, heading, laps, paired_ratio, rate, row
from benchmarks.waiting import start_training
from cardzoo.training.config_files import load_config
from cardzoo.training.opponents import pick_at_random

STEPS = 20
"""In one graph or scan."""
PPO_V2 = Path(__file__).parents[1] / "configs" / "ppo-v2"


def batch_env(game: str, size: int, *, graphed: bool = True) -> Work:
    env = cardzoo.make_batch(game, size, seed=0, copy=False, device="cuda", **GAMES[game])
    env.reset()
    gpu, rng = env.games.device, np.random.default_rng(0)
    dice, actions = gpu.array(rng.integers(2**64, size=size, dtype=np.uint64)), gpu.empty((size,), np.int64)

    def play() -> None:
        for _ in range(STEPS):
            gpu.launch(pick_at_random, size, env.games.legal, dice, actions)
            env.step(actions)

    play()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        play()

    def advance() -> int:
        graph.replay() if graphed else play()
        torch.cuda.synchronize()
        return STEPS * size

    return advance


def pgx_leduc(size: int) -> Work:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    env = pgx.make("leduc_holdem")

    def step(state: Any, key: Any) -> tuple[Any, None]:
        for_actions, for_deals = jax.random.split(key)
        actions = act_randomly(for_actions, state.legal_action_mask)
        return jax.vmap(auto_reset(env.step, env.init))(
            state, actions, jax.random.split(for_deals, size)
        ), None

    @jax.jit
    def play(state: Any, key: Any) -> tuple[Any, Any]:
        keys = jax.random.split(key, STEPS + 1)
        return jax.lax.scan(step, state, keys[1:])[0], keys[0]

    if jax.default_backend() != "gpu":
        raise RuntimeError('JAX finds no GPU: pip install "jax[cuda13]"')
    key = jax.random.PRNGKey(0)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(key, size))

    def advance() -> int:
        nonlocal state, key
        state, key = jax.block_until_ready(play(state, key))
        return STEPS * size

    return advance


def beside_pgx() -> None:
    title = f"Beside Pgx's Leduc hold'em, {STEPS} steps in a graph or scan, {torch.cuda.get_device_name()}"
    heading(title, "games", "game", "decisions/s", "Pgx", "ratio", "stepped from Python")
    for size in (1024, 16_384, 262_144):
        contestants = {
            (game, each): batch_env(game, size, graphed=each) for game in GAMES for each in (True, False)
        }
        rates = laps(contestants | {("pgx", True): pgx_leduc(size)}, 9, 0.03)
        for game in GAMES:
            ours, pgx, eager = rates[game, True], rates["pgx", True], rates[game, False]
            row(
                f"{size:,}",
                game,
                rate(median(ours)),
                rate(median(pgx)),
                paired_ratio(ours, pgx),
                rate(median(eager)),
            )


def ppo() -> None:
    heading(f"PPO, {torch.cuda.get_device_name()}", "config", "decisions/s")
    for name, source in {
        "ppo-v2/schnapsen": PPO_V2 / "schnapsen.yaml",
        "schnapsen_gpu": "schnapsen_gpu",
    }.items():
        update = our_ppo(load_config(source, ["device=cuda"]))
        update()  # which compiles; the next one captures the graphs
        row(name, rate(median(laps({name: update}, 9, 0.25)[name])))


def first_win() -> None:
    """The whole command, evaluations included: with all caches empty, and then once more."""
    columns = "start", "seconds", "of them in updates after the first two", "greedy against greedy ppo-v1"
    heading(f"cardzoo train schnapsen_gpu, {torch.cuda.get_device_name()}", *columns)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = f"{scratch}/torch"
        os.environ["TRITON_CACHE_DIR"] = f"{scratch}/triton"
        for seed, start in enumerate(("cold", "warm"), 101):
            folder, began = Path(scratch, start), time.perf_counter()
            if start_training(
                "schnapsen_gpu", str(folder), f"seed={seed}", cache=f"{scratch}/kernels"
            ).wait():
                raise RuntimeError("The run failed.")
            seconds = time.perf_counter() - began
            rows = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
            updating = sum(rows[0]["step"] / each["steps_per_second"] for each in rows[2:])
            agents: list[Any] = [
                cardzoo.load_agent(each, "schnapsen", greedy=True, rules="standard")
                for each in (folder, "ppo-v1")
            ]
            result = cardzoo.evaluate(*(each.to("cuda") for each in agents), deals=100_000, seed=2027)
            row(start, f"{seconds:.0f}", f"{updating:.0f}", result.estimate)
