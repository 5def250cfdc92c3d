"""Agents and `sample_env` on observations and masks that no game gave."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playing import finish, payoffs
from robustness.fuzzing import junk, mostly, seeded
from setups import MAIN_SETUPS, each_game

import cardzoo
from cardzoo import CardzooError
from cardzoo.baselines.neural.checkpoint import NetworkConfig, PolicyInfo
from cardzoo.baselines.neural.policy import Policy

pytestmark = pytest.mark.filterwarnings("ignore:.*encountered in cast")
values = st.sampled_from([0, 1, 1, 0.5, 1 / 66, -1, 2, 1e9, -1e30, np.nan, np.inf])


def real_steps(game, options):
    batch, agent = cardzoo.make_batch(game, 1, seed=0, **options), cardzoo.load_agent("rule", game, **options)
    steps = [batch.reset()]
    while len(steps) < 60:
        steps.append(batch.step(agent.act(*steps[-1][:2])))
    return batch, [(step.observation[0], step.action_mask[0]) for step in steps]


@st.composite
def tampered(draw, steps, layout):
    """A real observation with some features or groups overwritten, and its mask, another's or any."""
    step = st.integers(0, len(steps) - 1).map(steps.__getitem__)
    observation, mask = (each.copy() for each in draw(step))
    places = st.integers(0, len(observation) - 1) | st.sampled_from([*layout.values(), slice(None)])
    for place, value in draw(st.lists(st.tuples(places, values), max_size=4)):
        observation[place] = value
    any_mask = st.integers(0, 2 ** len(mask) - 1).map(lambda bits: [bits >> n & 1 for n in range(len(mask))])
    mask = draw(mostly(st.just(mask), step.map(lambda other: other[1]) | any_mask | junk, one_in=3))
    return draw(mostly(st.just(observation), one_in=20)), mask


@each_game
def test_an_agent_takes_a_legal_action_or_refuses(game):
    options = [options for name, options in MAIN_SETUPS if name == game][-1]
    batch, steps = real_steps(game, options)
    info = PolicyInfo(game=batch.game.id, options={}, network=NetworkConfig(hidden=[8]), steps=0)
    agents = [cardzoo.load_agent(name, game, seed=0, **options) for name in ("random", "rule")]
    agents += [Policy("policy", batch.game, info, seed=0, greedy=greedy) for greedy in (False, True)]
    answers = []

    @seeded(100)
    @given(tampered(steps, batch.observation_layout))
    def check(seen):
        for agent in agents:
            with suppress(CardzooError):
                answers.append(agent.act(*seen))
                weights, legal = agent.probabilities(*seen), np.asarray(seen[1]).astype(bool)
                assert legal[answers[-1]] and weights[legal].sum() == pytest.approx(1, abs=1e-5)

    check()
    assert len(answers) > 100


@each_game
def test_sample_env_gives_back_the_observation_or_refuses(game):
    batch, steps = real_steps(game, {})
    worlds = []

    @seeded(100)
    @given(tampered(steps, batch.observation_layout), mostly(st.integers(0, 99), one_in=20))
    def check(seen, seed):
        try:
            worlds.append(world := cardzoo.sample_env(game, seen[0], seed=0 if seed is None else seed))
        except CardzooError:
            return
        np.testing.assert_array_equal(world.last()[0]["observation"], seen[0])
        assert sum(payoffs(finish(world))) == 0

    check()
    assert worlds
