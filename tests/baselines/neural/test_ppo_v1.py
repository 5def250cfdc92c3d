import pickle

import numpy as np
import pytest
import torch
from setups import ALL_SETUPS, main_setups

import cardzoo


def test_it_plays_every_option_set():
    for game, options in ALL_SETUPS:
        batch = cardzoo.make_batch(game, 4, seed=0, history=True, **options)
        agent, step = cardzoo.load_agent("ppo-v1", game, seed=0, **options), batch.reset()
        for _ in range(3):
            actions = agent.act(step.observation, step.action_mask, batch.history())
            assert step.action_mask[np.arange(4), actions].all(), options
            step = batch.step(actions)


@main_setups
def test_it_beats_rule(game, options):
    deals = 1000 if options.get("episode", "deal") == "deal" else 200
    assert cardzoo.evaluate("ppo-v1:greedy=true", "rule", game, deals=deals, **options).ci95[0] > 0


@pytest.mark.parametrize(
    ("game", "options"),
    [("schnapsen", {"rules": "standard"}), ("dreierschnapsen", {}), ("snip_snap_snorum", {"players": 2})],
)
def test_it_beats_the_first_version(game, options):
    result = cardzoo.evaluate("ppo-v1:greedy=true", "ppo:greedy=true", game, deals=2000, **options)
    assert (result.agent, result.opponent) == ("ppo-v1", "ppo-v0") and result.ci95[0] > 0


def test_its_module_can_be_pickled():
    batch = cardzoo.make_batch("schnapsen", 4, seed=0, history=True)
    agent, seen = cardzoo.load_agent("ppo-v1", "schnapsen"), (*batch.reset()[:2], batch.history())
    module = pickle.loads(pickle.dumps(agent.as_module()))
    probabilities = module(*map(torch.from_numpy, seen))[0].detach()
    np.testing.assert_allclose(probabilities, agent.probabilities(*seen), atol=1e-5)
