"""PPO's speed, in the learner's decisions a second, collecting and updating."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from statistics import median
from typing import Any
from unittest.mock import patch

import gymnasium
import torch
from torch import nn

import cardzoo
from benchmarks.timing import GAMES, Work, heading, laps, paired_ratio, race, rate, ratio, row
from cardzoo.baselines.neural import products
from cardzoo.baselines.neural.products import with_quickest_products
from cardzoo.training.config import Config
from cardzoo.training.config_files import load_config, shipped_configs
from cardzoo.training.distributed import Ranks
from cardzoo.training.trainer import Trainer

PEER_ENV_COUNTS = (32, 128, 512, 2048)
RELEASE = "f4d2d04"
TAKING_TURNS = """
import sys, tempfile, cardzoo

def wait_for_turn(row):
    print(row["steps_per_second"], flush=True)
    if not sys.stdin.readline():
        sys.exit()

with tempfile.TemporaryDirectory() as folder:
    cardzoo.train(sys.argv[1], folder, overrides=sys.argv[2:], on_update=wait_for_turn)
"""


def new_trainer(config: Config) -> Trainer:
    return Trainer(config, Ranks(torch.device("cuda:0" if config.device == "cuda" else "cpu")))


def our_ppo(config: Config) -> Work:
    trainer = new_trainer(config)

    def update() -> int:
        before = trainer.steps
        trainer.advance()
        return trainer.steps - before

    return update


def bare_torch(config: Config) -> Work:
    """The same network's forward passes, backward passes and optimiser steps, and nothing else."""
    trainer, ppo = new_trainer(config), config.ppo
    trainer.advance()
    network = partial(with_quickest_products, trainer.network)
    optimizer = torch.optim.Adam(trainer.network.parameters(), 0, fused=True)
    inputs = trainer.rollout.experience.columns["inputs"].flatten(0, 1)
    rollout, minibatch = inputs[-ppo.batch_size :][: ppo.num_envs], inputs[: ppo.minibatch_size]
    gradients = [torch.randn_like(output) * 1e-4 for output in network(minibatch)]

    def update() -> int:
        with torch.no_grad():
            for _ in range(ppo.batch_size // ppo.num_envs):
                network(rollout)
        for _ in range(ppo.epochs * ppo.batch_size // ppo.minibatch_size):
            optimizer.zero_grad()
            torch.autograd.backward(network(minibatch), gradients)
            optimizer.step()
        return ppo.batch_size

    return update


def maskable_ppo(config: Config, env_count: int) -> Work:
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
    from stable_baselines3.common.vec_env import DummyVecEnv

    class Trunk(BaseFeaturesExtractor):  # type: ignore[misc]
        """Shared by the policy and the value, as ours is."""

        def __init__(self, space: Any) -> None:
            super().__init__(space, config.network.hidden[-1])
            widths = pairwise([space.shape[0], *config.network.hidden])
            self.layers = nn.Sequential(
                *(part for each in widths for part in (nn.Linear(*each), nn.ReLU(True)))
            )

        def forward(self, observations: torch.Tensor) -> Any:
            return self.layers(observations)

    make = partial(gymnasium.make, f"cardzoo/{config.game}-v0", opponent="rule", **config.options)
    model = MaskablePPO(
        "MlpPolicy",
        DummyVecEnv([make] * env_count),
        n_steps=config.ppo.batch_size // env_count,
        batch_size=config.ppo.minibatch_size,
        n_epochs=config.ppo.epochs,
        policy_kwargs={"features_extractor_class": Trunk, "net_arch": []},
        device="cpu",
        seed=0,
    )

    def update() -> int:
        model.learn(config.ppo.batch_size, reset_num_timesteps=False)
        return config.ppo.batch_size

    return update


def ppo_peer() -> None:
    title = f"PPO against rule, default settings, {torch.get_num_threads()} threads"
    heading(title, "game", "decisions/s", "MaskablePPO", "at its best number of envs", "ratio")
    for game, options in GAMES.items():
        config = load_config({"game": game, "options": options, "opponents": "rule", "total_steps": 10**9})
        peers = {count: maskable_ppo(config, count) for count in PEER_ENV_COUNTS}
        rates = race({0: our_ppo(config)} | peers, rounds=3, seconds=0.8)
        best = max(peers, key=rates.__getitem__)
        row(game, rate(rates[0]), rate(rates[best]), best, ratio(rates[0], rates[best]))


def ppo_limit() -> None:
    heading(
        f"PPO in self-play, {torch.get_num_threads()} threads",
        "game",
        "settings",
        "decisions/s",
        "bare torch",
        "ratio",
    )
    for game, options in GAMES.items():
        sources: dict[str, Any] = {"default": {"game": game, "options": options}, "shipped config": game}
        for name, source in sources.items():
            config = load_config(source, {"total_steps": 10**9, "opponents": "self"})
            ours, limit = laps({"ours": our_ppo(config), "limit": bare_torch(config)}, 21, 0.25).values()
            row(game, name, rate(median(ours)), rate(median(limit)), paired_ratio(ours, limit))


def ppo_history() -> None:
    networks: dict[str, dict[str, Any]] = {
        "plain": {},
        "cards": {"history": "cards"},
        "cards, predict_cards": {"history": "cards", "predict_cards": True},
        "sequence": {"history": "sequence"},
    }
    title = f"PPO's speed with histories against the plain network's, {torch.get_num_threads()} threads"
    heading(title, "game", *networks)
    for game, options in GAMES.items():
        base = {"game": game, "options": options, "total_steps": 10**9, "ppo": {"batch_size": 8192}}
        trainers = {name: our_ppo(load_config(base | {"network": each})) for name, each in networks.items()}
        plain, *others = laps(trainers, 9, 0.25).values()
        row(game, rate(median(plain)), *(paired_ratio(each, plain) for each in others))


def ppo_bfloat16() -> None:
    """Whether it gains depends on the processor."""
    title = f"PPO in bfloat16 against float32, {torch.get_num_threads()} threads"
    heading(title, "game", "decisions/s", "in float32", "ratio")
    for game, options in GAMES.items():
        base = {"game": game, "options": options, "total_steps": 10**9}
        trainers = {
            each: our_ppo(load_config(base | {"precision": each})) for each in ("bfloat16", "float32")
        }
        halved, full = laps(trainers, 9, 0.25).values()
        row(game, rate(median(halved)), rate(median(full)), paired_ratio(halved, full))


def onednn() -> None:
    """Whether it gains depends on the processor, and so does whether it is used."""
    heading(f"oneDNN's matrix products over torch's, {torch.get_num_threads()} threads", "work", "ratio")
    policy = cardzoo.load_agent("ppo-v2", "schnapsen", rules="standard")
    batch = cardzoo.make_batch("schnapsen", 1024, seed=0, history=True, rules="standard")
    seen = (*batch.reset()[:2], batch.history())
    works = {
        "1,024 moves of ppo-v2": lambda: len(policy.act(*seen)),
        "PPO, default settings": our_ppo(load_config({"game": "schnapsen", "total_steps": 10**9})),
    }
    for name, work in works.items():
        both = {str(each): patch.object(products, "ONEDNN_IS_QUICKER", each)(work) for each in (True, False)}
        row(name, paired_ratio(*laps(both, 15, 0.25).values()))


def ppo_release() -> None:
    """Two processes make their updates in turns, with the release's configs."""
    heading(
        f"PPO over that of {RELEASE}, {torch.get_num_threads()} threads",
        "config",
        "decisions/s",
        "then",
        "ratio",
    )
    endless = ["total_steps=1e9", "checkpoint_every=1e9", "eval.every=1e9", "device=cpu"]
    cases = [[name] for name in shipped_configs() if "gpu" not in name]
    cases += [
        [game, f"opponents={each}"] for each in ("rule", "{self: 2, past: 1, rule: 1}") for game in GAMES
    ]
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.run(["git", "archive", RELEASE], check=True, capture_output=True).stdout
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        for name, *changes in cases:
            arguments = [f"{release}/configs/{name}.yaml", *changes, *endless]
            now, then = _rates_in_turns([os.curdir, release], arguments)
            row(" ".join([name, *changes]), rate(median(now)), rate(median(then)), paired_ratio(now, then))


def _rates_in_turns(trees: list[str], arguments: list[str], rounds: int = 41) -> list[list[float]]:
    with ExitStack() as stack:
        command, pipe = [sys.executable, "-c", TAKING_TURNS, *arguments], subprocess.PIPE
        trainers: list[Any] = [
            stack.enter_context(subprocess.Popen(command, cwd=tree, stdin=pipe, stdout=pipe, text=True))
            for tree in trees
        ]
        rates: list[list[float]] = [[] for _ in trees]
        for trainer in trainers:
            trainer.stdout.readline()  # the first update compiles
        for _ in range(rounds):
            for trainer, own in zip(trainers, rates, strict=True):
                print(file=trainer.stdin, flush=True)
                own.append(float(trainer.stdout.readline()))
    return rates
