import json

import numpy as np
import pytest
from setups import main_setups
from tiny_runs import ROOT

import cardzoo


class Lowest:
    """It has only `act`."""

    def act(self, observations, masks):
        return masks.argmax(axis=1)


def test_it_wins_more_from_rule_than_the_policy_that_it_improves_on():
    found = cardzoo.exploit("rule", "schnapsen", method="search", cards=8, deals=200, budget=32)
    assert (
        found.start_from == "rule-v0"
        and cardzoo.evaluate("rule", "rule", "schnapsen", cards=8).mean_payoff == 0
    )
    assert 0.1 < found.lower_bound < found.response.mean_payoff


@main_setups
def test_it_plays_every_game_against_an_agent_that_only_acts(game, options):
    options = options | ({"target": 2} if "episode" in options else {})
    found = cardzoo.exploit(Lowest(), game, method="search", deals=2, budget=4, **options)
    assert found.response.deals == 2 and found.response.opponent == "Lowest"


def test_it_plays_a_game_without_histories(own_registry):
    game = f"py:{ROOT / 'examples/kuhn_poker/kuhn_poker.py'}:GAME"
    found = cardzoo.exploit("random", game, method="search", deals=400, budget=64)
    assert found.response.ci95[0] < 11 / 24 < found.response.ci95[1] and found.lower_bound > 0.25


def test_a_search_that_runs_out_of_time_is_the_start_of_a_longer_one():
    short, longer = (
        cardzoo.exploit("rule", "schnapsen", method="search", cards=8, budget=8, **limit)
        for limit in ({"minutes": 1e-9}, {"deals": 6})
    )
    assert np.array_equal(short.response.payoffs, longer.response.payoffs[:2])


def test_the_command(command):
    arguments = (
        "exploit",
        "rule",
        "--game",
        "schnapsen",
        "-o",
        "cards=8",
        "--method",
        "search",
        "--budget",
        4,
        "--deals",
        3,
    )
    status, out, _ = command(*arguments, "--json")
    figures = json.loads(out)
    assert (status, figures["method"], figures["budget"], figures["path"]) == (0, "search", 4, None)
    assert figures["lower_bound"] == max(figures["response"]["ci95"][0], 0)
    assert "--budget 4 --deals 3" in command(*arguments)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "serch"}, "Did you mean 'search'"),
        ({"budget": 8}, "budget is for the method 'search', and the method is 'ppo'"),
        ({"method": "search", "out": "here"}, "out is for the method 'ppo'"),
        ({"method": "search", "budget": 0}, "budget must be a whole number"),
        ({"method": "search", "budget": 10**9}, "would allocate"),
        ({"method": "search", "minutes": float("nan")}, "minutes must be a number above 0"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(cardzoo.CardzooError, match=message):
        cardzoo.exploit("rule", "schnapsen", **arguments)
