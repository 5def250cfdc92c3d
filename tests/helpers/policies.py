"""Policies with strong random opinions, and decisions to ask them about."""

import numpy as np
import torch
from tiny_runs import ROOT

import cardzoo
from cardzoo.baselines.neural.checkpoint import NetworkConfig, PolicyInfo
from cardzoo.baselines.neural.policy import Policy
from cardzoo.envs.game import find_game

OWN_NETWORKS = f"py:{ROOT / 'tests/helpers/own_networks.py'}"
OWN_HISTORY_NETWORK = {"factory": f"{OWN_NETWORKS}:BagOfEvents", "history": "sequence", "predict_cards": True}


def opinionated_policy(game, greedy=False, **network):
    info = PolicyInfo(
        game=find_game(game).id, options={}, network=NetworkConfig(hidden=[16, 16], **network), steps=0
    )
    policy = Policy("test", find_game(game), info, seed=0, greedy=greedy)
    generator = torch.Generator().manual_seed(0)
    for parameter in policy.network.parameters():
        parameter.data.normal_(std=0.2, generator=generator)
    return policy


def decisions(game, count=8, moves=32, **options):
    """Observations, masks and histories from all stages of random games."""
    batch = cardzoo.make_batch(game, count, seed=0, history=True, **options)
    step, agent, seen = batch.reset(), cardzoo.load_agent("random", game, seed=0), []
    for _ in range(moves):
        seen.append((step.observation, step.action_mask, batch.history()))
        step = batch.step(agent.act(step.observation, step.action_mask))
    return tuple(map(np.concatenate, zip(*seen, strict=True)))
