import importlib
from functools import partial

import numpy as np
import pytest
import supersuit
from pettingzoo.test import parallel_api_test, parallel_seed_test
from pettingzoo.test.state_test import test_parallel_env as check_state
from setups import main_setups

import cardzoo
from cardzoo import CallOrderError, IllegalActionError
from cardzoo.envs import schnapsen_v0


def parallel_env(game, **settings):
    return importlib.import_module(f"cardzoo.envs.{game}_v0").parallel_env(**settings)


def flat(env):
    return supersuit.observation_lambda_v0(
        env, lambda seen, _: seen["observation"], lambda space: space["observation"]
    )


def payoffs_of_lowest_actions(env):
    _, infos = env.reset(seed=0)
    while env.agents:
        actions = {agent: info["action_mask"].argmax() for agent, info in infos.items()}
        observations, rewards, _, _, infos = env.step(actions)
        assert all(env.observation_space(agent).contains(seen) for agent, seen in observations.items())
    return list(rewards.values())


@main_setups
@pytest.mark.filterwarnings("error")
def test_pettingzoos_own_checks(game, options):
    parallel_api_test(parallel_env(game, **options))
    forgiving = partial(parallel_env, game, **options, on_illegal="forfeit")  # these two ignore the mask
    parallel_seed_test(forgiving)
    check_state(forgiving())


@main_setups
def test_it_plays_the_game_of_the_aec_env(game, options):
    env, aec = parallel_env(game, **options, history=True), cardzoo.make(game, **options, history=True)
    observations, infos = env.reset(seed=3)
    aec.reset(seed=3)
    while env.agents:
        np.testing.assert_equal(observations, {agent: aec.observe(agent) for agent in aec.agents})
        assert [agent for agent, info in infos.items() if info["on_turn"]] == [aec.agent_selection]
        action = observations[aec.agent_selection]["action_mask"].argmax()
        observations, *outcome, infos = env.step(dict.fromkeys(env.agents) | {aec.agent_selection: action})
        aec.step(action)
        assert outcome == [aec.rewards, aec.terminations, aec.truncations]
    assert all(aec.terminations.values()) and not any(info["on_turn"] for info in infos.values())


def test_mistakes_change_nothing():
    env = schnapsen_v0.parallel_env()
    with pytest.raises(CallOrderError, match="reset"):
        env.step({})
    observations, _ = env.reset(seed=0)
    before, mover = env.state(), env.aec_env.agent_selection
    for actions in ({}, 3, {mover: observations[mover]["action_mask"].argmin()}):
        with pytest.raises(IllegalActionError, match=mover):
            env.step(actions)
    assert (env.state() == before).all()


@pytest.mark.parametrize(
    ("wrap", "factor"),
    [
        (lambda env: supersuit.reward_lambda_v0(env, lambda reward: reward / 4), 0.25),
        (lambda env: supersuit.clip_reward_v0(env, -3, 3), 1),
        (lambda env: supersuit.action_lambda_v1(env, lambda action, _: action, lambda space: space), 1),
        (supersuit.pad_action_space_v0, 1),
        (flat, 1),
        (lambda env: supersuit.agent_indicator_v0(flat(env)), 1),
        (lambda env: supersuit.frame_stack_v2(flat(env), 3), 1),
        (lambda env: supersuit.normalize_obs_v0(flat(env), -1, 1), 1),
        (lambda env: supersuit.dtype_v0(flat(env), np.float64), 1),
        (lambda env: supersuit.flatten_v0(flat(env)), 1),
        (lambda env: supersuit.pad_observations_v0(flat(env)), 1),
        (lambda env: supersuit.black_death_v3(flat(env)), 0),  # the trap that the manual warns of
    ],
)
def test_what_supersuits_wrappers_pay(wrap, factor):
    plain = payoffs_of_lowest_actions(schnapsen_v0.parallel_env())
    assert any(plain)
    assert payoffs_of_lowest_actions(wrap(schnapsen_v0.parallel_env())) == [factor * each for each in plain]


def test_supersuits_vector_env_pays_each_seat_and_deals_again():
    envs = supersuit.pettingzoo_env_to_vec_env_v1(schnapsen_v0.parallel_env())
    envs = supersuit.concat_vec_envs_v1(envs, 2)
    observations, _ = envs.reset(seed=0)
    payoffs = []
    for _ in range(60):
        observations, rewards, terminations, _, _ = envs.step(observations["action_mask"].argmax(axis=1))
        payoffs += [rewards[:2].tolist()] if terminations[0] else []
    assert len(payoffs) > 1 and payoffs[0] == payoffs_of_lowest_actions(schnapsen_v0.parallel_env())
