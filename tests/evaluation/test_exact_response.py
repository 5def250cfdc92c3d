import json

import numpy as np
import pytest
from tiny_runs import ROOT, metrics, tiny_config

import cardzoo

KUHN = f"py:{ROOT / 'examples/kuhn_poker/kuhn_poker.py'}:GAME"


def test_the_command_gives_each_seats_figure_and_their_mean(command, own_registry):
    arguments = ("exploit", "random", "--game", KUHN, "--method", "exact")
    figures = json.loads(command(*arguments, "--json")[1])
    assert figures["exploitability_by_seat"] == pytest.approx([1 / 2, 5 / 12])
    assert figures["exploitability"] == figures["lower_bound"] == pytest.approx(11 / 24)
    assert figures["response"]["mean_payoff"] == pytest.approx(11 / 24, abs=0.03)
    assert "Exploitability is 0.4583 a game" in command(*arguments)[1]


def test_a_large_game_is_refused_with_the_methods_that_apply():
    with pytest.raises(cardzoo.CardzooError, match=r"too large.*'search' and 'ppo'"):
        cardzoo.exploit("rule", "schnapsen", method="exact")


def test_a_config_can_ask_for_it(tmp_path, own_registry):
    asking = {"opponents": [], "exploitability": True, "every": 2000}
    run = cardzoo.train(tiny_config(KUHN, eval=asking), tmp_path / "run")
    logged = [row["eval/exploitability"] for row in metrics(run.path) if "eval/exploitability" in row]
    assert len(logged) == 2
    assert logged[-1] == pytest.approx(cardzoo.exploit(run, KUHN, method="exact", deals=2).exploitability)
    with pytest.raises(cardzoo.CardzooError, match=r"'eval\.exploitability'.*too large"):
        cardzoo.train(tiny_config(eval=asking), tmp_path / "large")
    assert not (tmp_path / "large").exists()


def test_an_agent_that_chooses_at_random_needs_probabilities():
    class Dice:
        rng = np.random.default_rng(0)

        def act(self, observations, masks):
            return (masks * self.rng.random(masks.shape)).argmax(axis=1)

    with pytest.raises(cardzoo.CardzooError, match="needs a method probabilities"):
        cardzoo.exploit(Dice(), "schnapsen", method="exact", cards=8)
