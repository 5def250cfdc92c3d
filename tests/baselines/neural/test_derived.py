"""`network.derived`, by hand and against the rules."""

import numpy as np
import pytest
from playing import start
from policies import decisions
from tiny_runs import ROOT, tiny_config

import cardzoo
from cardzoo.baselines.neural.derived import DerivedFeatures
from cardzoo.envs.game import Layout, find_game


def derived(game, observations):
    features = DerivedFeatures(find_game(game))
    values = features(np.atleast_2d(observations))
    return {name: values[:, span] for name, span in Layout(*features.groups).slices.items()}


def by_card(game, env, group):
    (values,) = derived(game, env.last()[0]["observation"])[group]
    return {
        name: round(float(value), 2)
        for name, value in zip(env.action_names, values, strict=False)
        if abs(value) > 0.01
    }


def test_schnapsen_cards_win_from_the_top_or_by_drawing_their_suit():
    position = {"hands": ["AS JS TH QC", "KS AH JC TD"], "trump": "D"}
    env = start("schnapsen", position, rules="standard")
    assert by_card("schnapsen", env, "likely_winners") == {"AS": 1, "JS": 1, "QC": 1}


def test_a_schnapsen_follower_sees_which_cards_end_the_deal():
    position = {"hands": ["JC JD", "AS JS JH"], "led": "TS", "talon": "KC QH", "points": [54, 50]}
    env = start("schnapsen", position)
    assert by_card("schnapsen", env, "trick_outcome") == {"AS": 1, "JH": 0.5, "JS": -0.5}


def test_snip_snap_snorums_runs_are_those_of_the_rules():
    batch, agent = (
        cardzoo.make_batch("snip_snap_snorum", 256, seed=0),
        cardzoo.load_agent("random", "snip_snap_snorum", seed=0),
    )
    step, rows, hand = batch.reset(), np.arange(256), batch.observation_layout["hand"]
    for _ in range(8):
        actions, features = (
            agent.act(step.observation, step.action_mask),
            derived("snip_snap_snorum", step.observation),
        )
        before, step = step, batch.step(actions)
        keeps = ~step.done & (step.player == before.player)
        assert np.array_equal(features["keeps_lead"][rows, actions][~step.done], keeps[~step.done])
        own, others = (
            (before.observation - step.observation)[:, span].sum(axis=1)
            for span in (hand, batch.observation_layout["unseen"])
        )
        np.testing.assert_allclose(
            5 * features["run_balance"][rows, actions][keeps], (own - others)[keeps], atol=1e-5
        )


def test_three_player_points_are_those_of_the_seats_own_side():
    position = {"hands": ["AS JH", "KS QH", "QS KH"], "trump": "C", "contract": "normal", "points": [20, 46]}
    for leader, expected in [(0, [1, 3]), (1, [3, 1])]:
        seen = start("dreierschnapsen", position | {"leader": leader}).last()[0]["observation"]
        levels = derived("dreierschnapsen", seen)["point_levels"].reshape(3, -1).sum(axis=1)
        assert levels[:2] == pytest.approx(expected)


@pytest.mark.parametrize("options", [{"cards": 8}, {"cards": 24, "hand_size": 6, "going_out": "claim"}])
def test_they_are_small_numbers_under_any_options(options):
    for name, values in derived("schnapsen", decisions("schnapsen", **options)[0]).items():
        assert np.abs(values).max() < 4, name


@pytest.mark.parametrize(
    ("key", "cause"), [("derived", "registered with derived"), ("read_options", "as_features")]
)
def test_a_game_without_them_is_refused(key, cause, own_registry, tmp_path):
    config = tiny_config(f"py:{ROOT}/examples/kuhn_poker/kuhn_poker.py:GAME", network={key: True})
    with pytest.raises(cardzoo.CardzooError, match=cause):
        cardzoo.train(config, tmp_path / "run")
