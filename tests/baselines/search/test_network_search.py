"""The agent `search-v1`."""

import copy
import pickle

import numpy as np
import pytest
from playing import dealt, legal, over, start
from setups import main_setups

import cardzoo
from cardzoo.baselines.search.tactics import tactics_for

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


def test_in_a_match_a_deal_counts_by_what_it_does_to_the_score():
    env = cardzoo.make("schnapsen", episode="match").unwrapped
    payoffs, worths = tactics_for(env.game).match_payoffs(env.options), np.array([-3.0, -2, -1, 1, 2, 3])
    observations = np.zeros((6, env.game.observation.size), np.float32)
    level = payoffs(observations, worths)
    assert (np.diff(level) > 0).all() and level == pytest.approx(-level[::-1])
    observations[:, env.observation_layout["score"]] = 6 / 7, 5 / 7
    assert payoffs(observations, worths).tolist() == [-1, -1, 0, 1, 1, 1]
    assert tactics_for(env.game).match_payoffs(env.game.parse_options({})) is None


def test_a_history_with_a_seat_that_the_game_lacks_is_refused():
    observation, mask, history = dealt("dreierschnapsen", {}, history=True).last()[0].values()
    history[0, 1] = 3
    with pytest.raises(cardzoo.CardzooError, match=r"Row 0 of a history, .* is no event"):
        cardzoo.load_agent("search-v1:budget=2,policy=random", "dreierschnapsen").act(
            observation, mask, history
        )


def defending_a_zehnergang(seed):
    """A defender may double, against a declarer that has bid as `ppo-v1` does."""
    env = dealt("dreierschnapsen", {}, seed=seed, history=True)
    network, played = cardzoo.load_agent("ppo-v1", "dreierschnapsen", greedy=True), None
    while not over(env) and not (played == "bid:zehnergang" and "double" in legal(env)):
        env.step(action := network.act(**env.last()[0]))
        played = env.action_names[action]
    return None if over(env) else env.last()[0]


@pytest.mark.slow
def test_a_defender_does_not_double_on_the_few_worlds_that_fit_a_high_bid():
    positions = [seen for seed in range(40) if (seen := defending_a_zehnergang(seed))]
    batch = {key: np.stack([seen[key] for seen in positions]) for key in positions[0]}
    usual = cardzoo.load_agent("ppo-v1", "dreierschnapsen", greedy=True).act(**batch)
    searched = cardzoo.load_agent("search-v1", "dreierschnapsen", seed=0).act(**batch)
    assert len(positions) >= 10 and (searched != usual).sum() <= 1
