"""The agent `search-v2`."""

import pickle

import numpy as np
import pytest
from playing import dealt, start
from setups import main_setups

import cardzoo

ENDGAME = {"hands": ["KS QH AH QC JC", "TH JH AD QD JD"], "trump": "D", "points": [43, 26]}
QUICK = "search-v2:policy=rule,budget=16"


def test_its_probabilities_depend_on_the_position_alone_and_are_those_of_its_moves():
    batch = cardzoo.make_batch("schnapsen", 8, seed=0, history=True, cards=10)
    seen = (*batch.reset()[:2], batch.history())
    one, other = (cardzoo.load_agent(QUICK, "schnapsen", seed=seed, cards=10) for seed in (1, 2))
    chances = one.probabilities(*seen)
    assert np.array_equal(
        pickle.loads(pickle.dumps(other)).probabilities(*(each[::-1] for each in seen)), chances[::-1]
    )
    row = chances.max(axis=1).argmin()
    moves = other.act(*(each[[row] * 200] for each in seen))
    assert chances[row].max() < 0.9
    assert np.bincount(moves, minlength=chances.shape[1]) / 200 == pytest.approx(chances[row], abs=0.1)


def test_where_nothing_is_hidden_it_makes_only_the_solvers_best_moves_that_the_mask_allows():
    env = start("schnapsen", ENDGAME, rules="standard", history=True)
    agent = cardzoo.load_agent("search-v2:policy=random", "schnapsen", rules="standard")
    observation, mask, history = env.last()[0].values()

    def moves(allowed):
        return set(np.array(env.action_names)[agent.probabilities(observation, allowed, history) > 0])

    assert moves(mask) == {"KS", "JC", "QC"} and moves(np.isin(env.action_names, ["AH", "JC"])) == {"JC"}
    with pytest.raises(cardzoo.CardzooError, match="an action that its observation rules out"):
        moves(np.ones_like(mask))


def test_it_improves_on_its_policy():
    assert cardzoo.evaluate(QUICK, "rule", "schnapsen", deals=60, cards=8).ci95[0] > 0


@main_setups
def test_it_plays_every_game_and_option(game, options):
    agent = cardzoo.load_agent("search-v2:budget=2", game, greedy=True, **options)
    seen = dealt(game, options, history=True).last()[0]
    assert seen["action_mask"][agent.act(**seen)] and (agent.name, agent.mode) == (
        "search-v2:budget=2",
        "greedy",
    )


def test_a_loaded_agent_follows_other_options():
    loaded = cardzoo.load_agent("search-v2:budget=2,policy=rule", "schnapsen")
    assert cardzoo.evaluate(loaded, "random", deals=2, cards=8).options["cards"] == 8
