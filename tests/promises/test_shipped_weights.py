"""The agent `ppo`. A released version's files, and the games that it plays with them, never change."""

import hashlib
import json
from pathlib import Path

import pytest
from playing import dealt, over
from tiny_runs import ROOT

import cardzoo
from cardzoo.baselines.neural.checkpoint import read_info
from cardzoo.baselines.neural.shipped import WEIGHTS
from cardzoo.envs.core.registry import find_game
from cardzoo.training.config.loading import load_config, shipped_configs

PINNED = json.loads(Path(__file__).with_name("shipped_weights.json").read_text("utf-8"))
each_file = pytest.mark.parametrize("name", PINNED)


def setting(name):
    info = read_info(WEIGHTS / f"ppo-v0-{name}.safetensors")
    return info.game, info.options


def greedy_game(game, options):
    env, agent = dealt(game, options, seed=1), cardzoo.load_agent("ppo", game, greedy=True, **options)
    played = []
    while not over(env):
        action = agent.act(**env.last()[0])
        played.append(env.action_names[action])
        env.step(action)
    return " ".join(played)


@each_file
def test_the_version_plays_as_it_always_has(name):
    content = (WEIGHTS / f"ppo-v0-{name}.safetensors").read_bytes()
    assert len(content) <= 2_000_000
    assert PINNED[name] == {
        "sha256": hashlib.sha256(content).hexdigest(),
        "game": greedy_game(*setting(name)),
    }


@each_file
def test_the_weights_come_from_the_committed_config(name):
    info = read_info(WEIGHTS / f"ppo-v0-{name}.safetensors")
    config = load_config(ROOT / "configs" / "ppo-v0" / f"{name}.yaml")
    options = find_game(config.game).parse_options(info.options).model_dump()  # with the later ones' defaults
    assert (options, info.network) == (config.resolved()["options"], config.network)
    assert 0 <= info.steps - config.total_steps < config.ppo.batch_size


@pytest.mark.parametrize("name", sorted({*shipped_configs()} - {"schnapsen_8", "schnapsen_10"}))
def test_it_beats_rule_wherever_there_is_a_shipped_config(name):
    config = load_config(name)
    result = cardzoo.evaluate("ppo", "rule", config.game, deals=2000, **config.options)
    assert (result.agent, result.agent_mode) == ("ppo-v0", "sampled") and result.ci95[0] > 0


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("schnapsen", {"rules": "standard", "episode": "match", "target": 3}),
        ("dreierschnapsen", {"episode": "match"}),
        ("snip_snap_snorum", {"auto_follow": False}),
    ],
)
def test_it_plays_the_same_deals_in_other_forms(game, options):
    result = cardzoo.evaluate("ppo:greedy=true", "rule", game, deals=1000, **options)
    assert result.agent_mode == "greedy" and result.ci95[0] > 0


@pytest.mark.parametrize("options", [{"cards": 24}, {"episode": "points"}, {"going_out": "claim"}])
def test_it_says_when_it_was_not_trained_for_the_options(options):
    with pytest.raises(
        cardzoo.CardzooError, match=f"not trained for .* with {next(iter(options))}=.*rules=vu"
    ):
        cardzoo.load_agent("ppo", "schnapsen", **options)


def test_it_says_when_it_was_not_trained_for_the_game(own_registry):
    with pytest.raises(cardzoo.CardzooError, match="not trained for kuhn_poker-v0"):
        cardzoo.load_agent("ppo", f"py:{ROOT}/examples/kuhn_poker/kuhn_poker.py:GAME")
