import json

import numpy as np
import pytest
from blundering import blunders

import cardzoo


class Auditor:
    """Plays `rule`, and keeps its own count of what that throws away."""

    def __init__(self, game, options):
        self.game, self.options, self.losses = game, options, []
        self.rule = cardzoo.load_agent("rule", game, **options)

    def act(self, observations, masks):
        actions = self.rule.act(observations, masks)
        for observation, action in zip(observations, actions, strict=True):
            env = cardzoo.sample_env(self.game, observation, seed=0, **self.options)
            if self.game != "schnapsen" or observation[env.observation_layout["talon_size"]][0]:
                values = cardzoo.solve(env)
                if len(set(values.values())) > 1:
                    self.losses.append(max(values.values()) - values[env.action_names[action]])
        return actions


@pytest.mark.parametrize(
    ("game", "options", "deals"),
    [("schnapsen", {"rules": "vu"}, 60), ("snip_snap_snorum", {"players": 2}, 4)],
)
def test_it_counts_what_solving_each_position_by_hand_does(game, options, deals):
    auditor = Auditor(game, options)
    result = blunders(auditor, "rule", game, options, deals, 3)
    assert (result.decisions, result.unsolved) == (len(auditor.losses), 0)
    assert result.blunders == np.count_nonzero(auditor.losses) > 0
    assert result.mean_loss == pytest.approx(np.mean(auditor.losses))
    assert result.loss_per_game == pytest.approx(sum(auditor.losses) / (2 * deals))
    assert result.ci95[0] < result.rate < result.ci95[1]
    assert f"{result.blunders} of {result.decisions} decisions" in str(result)
    assert json.loads(json.dumps(result.to_dict())) == result.to_dict()


def test_random_blunders_more_than_rule_and_a_seed_repeats():
    careless, careful = (
        blunders(each, "rule", "schnapsen", {"rules": "vu"}, 1000) for each in ("random", "rule")
    )
    assert careful.ci95[1] < careless.ci95[0]
    assert blunders("random", "rule", "schnapsen", {"rules": "vu"}, 1000) == careless


def test_positions_past_the_budget_are_counted_apart():
    result = blunders("rule", "rule", "snip_snap_snorum", {"players": 2}, 5, node_budget=1)
    assert result.unsolved > 20
    assert (result.decisions, result.rate, result.ci95, result.mean_loss) == (0, None, None, None)
    assert f"past the node budget: {result.unsolved}" in str(result)
    assert result.to_dict()["ci95"] is None


def test_a_game_without_a_solver_has_none():
    assert (
        cardzoo.exploit("rule", "schnapsen", episode="points", target=1, deals=2, budget=2).blunders is None
    )
