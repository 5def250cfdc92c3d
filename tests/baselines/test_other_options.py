"""An agent that was loaded for one set of options, and is given to a game with another."""

import pickle

import gymnasium
import numpy as np
import pytest

import cardzoo

pytestmark = pytest.mark.filterwarnings("error:.*was loaded for")


def payoffs(agent, **options):
    return cardzoo.evaluate(agent, "rule", "schnapsen", deals=30, **options).payoffs


@pytest.mark.parametrize(
    "name", ["ppo", "ppo:greedy=true", "rule", "random", "search:budget=20", "search:budget=20,guide=ppo"]
)
def test_it_plays_as_if_loaded_for_them(name):
    house, standard = (
        cardzoo.load_agent(name, "schnapsen", seed=1, rules=each) for each in ("house", "standard")
    )
    expected = payoffs(standard, rules="standard")
    np.testing.assert_array_equal(payoffs(pickle.loads(pickle.dumps(house)), rules="standard"), expected)
    np.testing.assert_array_equal(payoffs(house, rules="standard"), expected)
    if name != "random":  # which needs no stand-in, and so has used its generator
        fresh = cardzoo.load_agent(name, "schnapsen", seed=1)
        np.testing.assert_array_equal(payoffs(house), payoffs(fresh))
    assert house.options == {"rules": "house"}


def test_so_it_does_on_a_ladder_and_as_an_opponent():
    agent = cardzoo.load_agent("ppo", "schnapsen")
    ladder = cardzoo.ladder([agent, "ppo", "rule"], "schnapsen", deals=30, rules="standard")
    assert ladder.payoff(0, 2) == ladder.payoff(1, 2)

    seen = []
    for opponent in (agent, "ppo"):
        env = gymnasium.make_vec("cardzoo/schnapsen-v0", 32, opponent=opponent, seat=1, rules="standard")
        seen.append(env.reset(seed=0)[0])
    np.testing.assert_array_equal(*seen)


def test_ppo_warns_where_it_has_no_weights():
    agent = cardzoo.load_agent("ppo", "schnapsen")
    payoffs(agent, episode="match")
    with pytest.warns(UserWarning, match="plays unchanged .* not trained for schnapsen-v0 with cards=24"):
        payoffs(agent, cards=24)


def test_weights_that_the_user_has_changed_are_not_replaced():
    agent = cardzoo.load_agent("ppo", "schnapsen")
    agent.set_tensors({name: each * 0.5 for name, each in agent.tensors().items()})
    with pytest.warns(UserWarning, match="weights have been changed"):
        payoffs(agent, rules="standard")


def test_a_users_agent_plays_on_with_a_warning(tmp_path):
    (tmp_path / "own.py").write_text(
        "class Own:\n"
        "    moves = 0\n"
        "    def __init__(self, game, **_): pass\n"
        "    def act(self, observations, masks):\n"
        "        self.moves += 1\n"
        "        return masks.argmax(axis=1)\n"
    )
    agent = cardzoo.load_agent(f"py:{tmp_path}/own.py:Own", "schnapsen")
    with pytest.warns(UserWarning, match="rules='house'.* plays unchanged with .*rules='vu'"):
        payoffs(agent, rules="vu")
    assert agent.own.moves > 0
    payoffs(agent, rules="house")
