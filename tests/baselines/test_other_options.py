"""An agent that was loaded for one set of options, and is given to a game with another."""

import dataclasses
import pickle

import gymnasium
import numpy as np
import pytest

import cardzoo
from cardzoo import CardzooError
from cardzoo.baselines.loading import WEIGHTS, strongest_agent
from cardzoo.envs.game import find_game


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


def test_ppo_is_refused_where_it_has_no_weights():
    agent = cardzoo.load_agent("ppo", "schnapsen")
    payoffs(agent, episode="match")
    with pytest.raises(CardzooError, match="not trained for schnapsen-v0 with cards=24"):
        payoffs(agent, cards=24)


def test_weights_that_the_user_has_changed_are_not_replaced():
    agent = cardzoo.load_agent("ppo:greedy=true", "schnapsen")
    agent.set_tensors({name: -each if "network" in name else each for name, each in agent.tensors().items()})
    assert payoffs(agent, rules="standard").mean() < payoffs("ppo:greedy=true", rules="standard").mean() - 1


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(
        "class Own:\n"
        "    def __init__(self, game, seed, **options): self.got = options\n"
        "    def act(self, observations, masks): return masks.argmax(axis=1)\n"
        "class ForSchnapsen(Own):\n"
        "    supported_games = ['Schnapsen', 'briscola']\n"
    )
    return f"py:{tmp_path}/own.py"


def test_a_users_agent_that_was_made_for_other_options_is_refused(own):
    agent = cardzoo.load_agent(f"{own}:Own", "schnapsen")
    with pytest.raises(CardzooError, match=r"with the default options, and can't play with rules=standard"):
        payoffs(agent, rules="standard")
    payoffs(agent, rules="house")


def test_so_is_openspiels():
    from cardzoo.baselines.openspiel import ismcts

    with pytest.raises(CardzooError, match="can't play with rules=standard"):
        payoffs(ismcts("schnapsen"), rules="standard")


@pytest.mark.parametrize("given", [{}, {"rules": "house"}, {"rules": "vu", "episode": "match"}])
def test_a_factory_gets_the_options_that_were_given_and_no_others(own, given):
    assert cardzoo.load_agent(f"{own}:Own", "schnapsen", **given).own.got == given


def test_a_factory_can_say_which_games_it_plays(own):
    for game in ("schnapsen", "dreierschnapsen"):
        assert cardzoo.load_agent(f"{own}:Own", game).game is find_game(game)
    agent = cardzoo.load_agent(f"{own}:ForSchnapsen", "schnapsen")
    for each in (f"{own}:ForSchnapsen", agent.own):
        with pytest.raises(CardzooError, match="can't play dreierschnapsen: its supported_games are"):
            cardzoo.evaluate(each, "rule", "dreierschnapsen")


def test_the_order_of_two_checkpoints_never_picks_the_rules():
    house, standard = (WEIGHTS / f"ppo-v0-schnapsen_{each}.safetensors" for each in ("house", "standard"))
    for first, second in [(house, standard), (standard, house), (cardzoo.load_agent(house), standard)]:
        with pytest.raises(CardzooError, match=r"is for rules=\w+, but .* is for rules=\w+\. Say which"):
            cardzoo.evaluate(first, second)
        with pytest.raises(CardzooError, match="Say which"):
            cardzoo.ladder(["rule", first, second], episode="match")
        assert cardzoo.evaluate(first, second, deals=2, rules="house").options["hand_size"] == 3
    unconcerned = cardzoo.load_agent("rule", "schnapsen")
    assert cardzoo.evaluate(unconcerned, standard, deals=2).options["rules"] == "standard"


def test_the_strongest_agent_is_the_newest_network_that_has_weights():
    game = find_game("snip_snap_snorum")
    assert strongest_agent(game, game.parse_options({"players": 3})) == "ppo-v2"
    unknown = dataclasses.replace(game, name="unknown")
    assert strongest_agent(unknown, game.parse_options({})) == "random"
