"""Training runs that take a moment."""

import json
import subprocess
import sys
from pathlib import Path

import torch

from cardzoo.training.config_files import load_config
from cardzoo.training.distributed import Ranks
from cardzoo.training.experience import EMPTY
from cardzoo.training.trainer import Trainer
from cardzoo.training.yaml_text import dump_yaml

ROOT = Path(__file__).parents[2]
NO_ANNEALING = {"anneal_learning_rate_to": 1, "anneal_entropy_to": 1}


def tiny_config(game="schnapsen", **changes):
    return {
        "game": game,
        "total_steps": 4000,
        "threads": 1,
        "device": "cpu",
        "checkpoint_every": 2000,
        "network": {"hidden": [32]},
        "ppo": {"num_envs": 32, "batch_size": 1024, "minibatch_size": 256},
        "eval": {"opponents": [], "deals": 20, "final_deals": 20},
    } | changes


def trainer_for(config, acceleration=None):
    config = load_config(config)
    return Trainer(config, Ranks(torch.device("cuda:0" if config.device == "cuda" else "cpu")), acceleration)


def kept_decisions(trainer):
    """The columns of the experience, with a row for each decision in it."""
    experience = trainer.rollout.experience
    columns = experience.columns | {"successors": experience.successors, "rewards": experience.rewards}
    return {name: column[experience.successors != EMPTY] for name, column in columns.items()}


def write_config(folder, config):
    path = folder / "tiny.yaml"
    path.write_text(dump_yaml(config))
    return path


def metrics(folder, without=()):
    rows = map(json.loads, Path(folder, "metrics.jsonl").read_text().splitlines())
    return [{key: value for key, value in row.items() if key not in without} for row in rows]


def start_cardzoo(*arguments, **settings):
    command = [sys.executable, "-m", "cardzoo", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **settings)
