"""What ppo-v1 gains by learning from search-v1: `python -m benchmarks.distillation LABELS.npz`.

Labels that are already in that file are used again.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

import cardzoo
from cardzoo.evaluation.blunders import blunders

GAME, OPTIONS = "schnapsen", {"rules": "standard"}
SEEN = ("observation", "action_mask", "history")
DEALS, REPORTED_SEED = 50_000, 2026
KL_PENALTY, LEARNING_RATE = 0.05, 1.5e-3  # the best of six pairs, on seed 7
GAMES_AT_ONCE, KEPT_SHARE = 1024, 0.2
LABELS_PER_SEED, LABEL_SEEDS = 5000, range(101, 109)
UNLABELLED, UPDATES, MINIBATCH = 400_000, 1500, 1024
Table = dict[str, NDArray[Any]]


def load(name: str, **settings: Any) -> Any:
    return cardzoo.load_agent(name, GAME, **settings, **OPTIONS)


def decisions(count: int, seed: int) -> Table:
    """Some of those that offer a choice, from ppo-v1's games against itself."""
    batch = cardzoo.make_batch(GAME, GAMES_AT_ONCE, seed=seed, history=True, **OPTIONS)
    agent, rng, step = load("ppo-v1", seed=seed), np.random.default_rng(seed), batch.reset()
    rows: list[tuple[NDArray[Any], ...]] = []
    while len(rows) < count:
        seen = step.observation, step.action_mask, batch.history()
        kept = (step.action_mask.sum(axis=1) > 1) & (rng.random(GAMES_AT_ONCE) < KEPT_SHARE)
        rows += zip(*(each[kept] for each in seen), strict=True)
        step = batch.step(agent.act(*seen))
    return dict(zip(SEEN, map(np.stack, zip(*rows[:count], strict=True)), strict=True))


def labelled(seed: int) -> Table:
    torch.set_num_threads(1)
    table = decisions(LABELS_PER_SEED, seed)
    return table | {"values": load("search-v1", seed=seed).action_values(**table)}


def student(labels: Table) -> Any:
    """ppo-v1, moved towards the search's better actions, and held near its old play by a KL penalty."""
    agent, unlabelled = load("ppo-v1"), decisions(UNLABELLED, seed=0)
    before, module = agent.as_module(), agent.as_module()
    optimizer, rng = torch.optim.Adam(module.parameters(), LEARNING_RATE), np.random.default_rng(0)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, UPDATES)

    def minibatch(table: Table) -> dict[str, torch.Tensor]:
        rows = rng.integers(len(table["history"]), size=MINIBATCH)
        return {name: torch.from_numpy(column[rows]) for name, column in table.items()}

    for _ in range(UPDATES):
        taught, held = minibatch(labels), minibatch(unlabelled)
        values = taught.pop("values").nan_to_num()
        expected_payoff = (module(**taught)[0] * values).sum(dim=1).mean()
        with torch.no_grad():
            old = before(**held)[0]
        cross_entropy = -(old * module(**held)[0].clamp(min=1e-30).log()).sum(dim=1).mean()
        optimizer.zero_grad()
        (KL_PENALTY * cross_entropy - expected_payoff).backward()
        optimizer.step()
        schedule.step()
    greedy = load("ppo-v1", greedy=True)
    greedy.network.load_state_dict(module.network.state_dict())
    return greedy


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.distillation")
    parser.add_argument("labels", type=Path)
    arguments = parser.parse_args()
    if not arguments.labels.exists():
        with ProcessPoolExecutor() as pool:
            parts = list(pool.map(labelled, LABEL_SEEDS))
        whole = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        np.savez(arguments.labels, allow_pickle=False, **whole)
    agent, before = student(dict(np.load(arguments.labels))), "ppo-v1:greedy=true"
    result = cardzoo.evaluate(agent, before, GAME, deals=DEALS, seed=REPORTED_SEED, **OPTIONS)
    print(f"Taught by the search, against itself untaught: {result.estimate}")
    print(f"Left for the solver to teach: {blunders(before, before, GAME, OPTIONS, DEALS, REPORTED_SEED)}")


if __name__ == "__main__":
    main()
