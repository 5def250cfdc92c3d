"""The agent `search-v1`."""

import copy
import pickle

import numpy as np
import pytest
from playing import dealt, start
from setups import main_setups

import cardzoo

# Martin Tompa's Schnapsen Log, psellos.com/schnapsen/blog/2012/03/005-first.html
ENDGAME = {"hands": ["KS QH AH QC JC", "TH JH AD QD JD"], "trump": "D", "points": [43, 26]}


def values_by_name(env, agent):
    values = agent.action_values(*env.last()[0].values())
    return {name: value for name, value in zip(env.action_names, values, strict=True) if not np.isnan(value)}


def test_where_nothing_is_hidden_its_values_are_the_solvers_and_its_move_a_best_one():
    env = start("schnapsen", ENDGAME, rules="standard", history=True)
    agent = cardzoo.load_agent("search-v1:policy=random", "schnapsen", seed=0, rules="standard")
    assert values_by_name(env, agent) == cardzoo.solve(env)
    assert {env.action_names[agent.act(*env.last()[0].values())] for _ in range(10)} <= {"KS", "JC", "QC"}


def test_it_values_a_sure_win_as_such_while_cards_are_hidden():
    position = {"hands": ["AH JS JD", "TS QS AD"], "talon": "TD KS AC JH", "points": [60, 10]}
    env = start("schnapsen", position, history=True)
    values = values_by_name(env, cardzoo.load_agent("search-v1", "schnapsen", seed=0))
    assert values["AH"] == 3 > values["JS"]


@main_setups
def test_it_plays_every_game_and_option(game, options):
    options = options | ({"target": 2} if "episode" in options else {})
    assert (
        cardzoo.evaluate("search-v1:budget=2", "random", game, deals=2, **options).agent
        == "search-v1:budget=2"
    )


def test_it_improves_on_its_policy():
    assert (
        cardzoo.evaluate("search-v1:policy=rule,budget=32", "rule", "schnapsen", deals=150, cards=10).ci95[0]
        > 0
    )


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda agent: pickle.loads(pickle.dumps(agent))])
def test_a_copy_and_a_reseeded_agent_choose_alike(duplicate):
    seen = dealt("schnapsen", {}, history=True).last()[0].values()
    agent = cardzoo.load_agent("search-v1:budget=8", "schnapsen", seed=1)
    twin, values = duplicate(agent), agent.action_values(*seen)
    agent.reseed(1)
    assert all(np.array_equal(each.action_values(*seen), values, equal_nan=True) for each in (twin, agent))


def test_a_loaded_agent_follows_other_options():
    loaded = cardzoo.load_agent("search-v1:budget=2", "schnapsen")
    assert cardzoo.evaluate(loaded, "random", deals=2, rules="vu", cards=24).options["cards"] == 24


def test_it_asks_for_the_history():
    seen = dealt("schnapsen", {}).last()[0]
    with pytest.raises(cardzoo.CardzooError, match="needs the order of play: make the env with history=True"):
        cardzoo.load_agent("search-v1", "schnapsen").act(*seen.values())


def test_it_keeps_to_a_narrower_mask_and_refuses_a_wider_one():
    env = start("schnapsen", ENDGAME, rules="standard", history=True)
    agent, (observation, mask, history) = (
        cardzoo.load_agent("search-v1", "schnapsen", rules="standard"),
        env.last()[0].values(),
    )
    narrow = np.isin(env.action_names, ["AH", "JC"])
    assert env.action_names[agent.act(observation, narrow, history)] == "JC"
    assert np.array_equal(~np.isnan(agent.action_values(observation, narrow, history)), narrow)
    with pytest.raises(cardzoo.CardzooError, match="an action that its observation rules out"):
        agent.act(observation, np.ones_like(mask), history)
