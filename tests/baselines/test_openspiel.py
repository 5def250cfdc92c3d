"""Agents on their way to and from the real OpenSpiel. The slow checks are in benchmarks/openspiel.py."""

from pathlib import Path

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import exploitability
from open_spiel.python.policy import UniformRandomPolicy

import cardzoo
from cardzoo.baselines.openspiel import AgentBot, AgentPolicy, OpenSpielAgent
from cardzoo.envs.openspiel import to_openspiel
from cardzoo.evaluation.best_response import best_response


def test_our_bot_beats_its_random_one_in_its_own_match():
    game = to_openspiel("schnapsen")
    bots = [AgentBot(game, "rule"), pyspiel.make_uniform_random_bot(1, 0)]
    payoffs = [pyspiel.evaluate_bots(game.new_initial_state(), bots, seed)[0] for seed in range(100)]
    assert np.mean(payoffs) > 4 * np.std(payoffs) / 10


@pytest.mark.parametrize("name", ["rule", "random"])
def test_its_best_response_agrees_with_ours(own_registry, name):
    game = to_openspiel(f"py:{Path(__file__).parents[2] / 'examples/kuhn_poker/kuhn_poker.py'}:GAME")
    policy = AgentPolicy(game, name)
    ours = best_response(policy.agent, game.game, game.options).exploitability
    assert exploitability.exploitability(game, policy) == pytest.approx(ours, abs=1e-6)


@pytest.mark.parametrize("name", ["schnapsen", "dreierschnapsen", "snip_snap_snorum"])
@pytest.mark.parametrize("wrapper", [AgentBot, AgentPolicy])
def test_an_agent_that_goes_there_and_back_plays_as_before(name, wrapper):
    game = to_openspiel(name)
    back, rule = OpenSpielAgent(game, wrapper(game, "rule"), seed=0), cardzoo.load_agent("rule", name)
    env = cardzoo.make(name, history=True)
    env.reset(seed=3)
    while not any(env.terminations.values()):
        action = rule.act(**env.last()[0])
        assert back.act(**env.last()[0]) == action
        env.step(action)


def test_its_policies_and_bots_are_evaluated():
    game = to_openspiel("schnapsen", cards=8)
    for player in (
        UniformRandomPolicy(game),
        [pyspiel.make_uniform_random_bot(seat, 0) for seat in range(2)],
    ):
        result = cardzoo.evaluate(OpenSpielAgent(game, player), "rule", "schnapsen", deals=100, cards=8)
        assert result.ci95[1] < 0


def test_a_bot_that_draws_its_moves_is_measured_by_its_policy_or_refused():
    game = to_openspiel("schnapsen", cards=8)
    uniform = OpenSpielAgent(game, [pyspiel.make_uniform_random_bot(seat, 0) for seat in range(2)])
    env = cardzoo.make("schnapsen", cards=8, history=True)
    env.reset(seed=0)
    seen = env.last()[0]
    assert uniform.probabilities(**seen) == pytest.approx(seen["action_mask"] / seen["action_mask"].sum())
    with pytest.raises(cardzoo.CardzooError, match="doesn't say how likely"):
        cardzoo.exploit("py:cardzoo.baselines.openspiel:ismcts", "schnapsen", method="exact", cards=8)
    with pytest.raises(cardzoo.CardzooError, match="can still play as an AgentBot"):
        AgentPolicy(game, "search-v1")


def test_its_agent_plays_under_no_other_options():
    game = to_openspiel("schnapsen")
    with pytest.raises(cardzoo.CardzooError, match="can't play with rules=standard"):
        cardzoo.evaluate(OpenSpielAgent(game, UniformRandomPolicy(game)), "rule", rules="standard")


def test_its_ismcts_has_a_name_and_follows_the_seed():
    name = "py:cardzoo.baselines.openspiel:ismcts:simulations=5"
    batch = cardzoo.make_batch("schnapsen", 12, history=True)
    step = batch.reset(seed=0)
    first, again, other = (
        cardzoo.load_agent(name, "schnapsen", seed=seed).act(
            step.observation, step.action_mask, batch.history()
        )
        for seed in (1, 1, 2)
    )
    assert first.tolist() == again.tolist() != other.tolist()


def test_mistakes():
    game = to_openspiel("schnapsen")
    with pytest.raises(cardzoo.CardzooError, match=r"a game from cardzoo\.to_openspiel"):
        AgentBot(pyspiel.load_game("kuhn_poker"), "rule")
    with pytest.raises(cardzoo.CardzooError, match="policy or bot, or a list of 2"):
        OpenSpielAgent(game, "rule")
    with pytest.raises(cardzoo.CardzooError, match="a seat that is on turn"):
        AgentBot(game, "rule").step(game.new_initial_state())
