"""The networks. A released version's files, and the games that it plays with them, never change."""

import hashlib
import json
from pathlib import Path

import pytest
from playing import dealt, over
from tiny_runs import ROOT

import cardzoo
from cardzoo.baselines.loading import WEIGHTS
from cardzoo.baselines.neural.checkpoint import read_info
from cardzoo.envs.game import find_game
from cardzoo.training.config_files import load_config, shipped_configs

PINNED = json.loads(Path(__file__).with_name("shipped_weights.json").read_text("utf-8"))
each_file = pytest.mark.parametrize("path", sorted(WEIGHTS.glob("*.safetensors")), ids=lambda path: path.stem)


def greedy_game(path):
    info, version = read_info(path), path.stem.rpartition("-")[0]
    agent = cardzoo.load_agent(version, info.game, greedy=True, **info.options)
    env, played = dealt(info.game, info.options, seed=1, history=agent.wants_history), []
    while not over(env):
        action = agent.act(**env.last()[0])
        played.append(env.action_names[action])
        env.step(action)
    return " ".join(played)


def test_no_file_is_missing_and_all_of_them_stay_small():
    sizes = {path.stem: path.stat().st_size for path in WEIGHTS.glob("*.safetensors")}
    assert set(sizes) == set(PINNED) and sum(sizes.values()) <= 20_000_000


@each_file
def test_the_version_plays_as_it_always_has(path):
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    assert PINNED[path.stem] == {"sha256": sha256, "game": greedy_game(path)}


@each_file
def test_the_weights_come_from_the_committed_config(path):
    info, (version, _, name) = read_info(path), path.stem.rpartition("-")
    config = load_config(ROOT / "configs" / version / f"{name}.yaml")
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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "options"),
    [("schnapsen", {"rules": "vu"}), ("dreierschnapsen", {}), ("snip_snap_snorum", {"players": 2})],
)
def test_ppo_v2_beats_ppo_v1(game, options):
    deals = 3000 if game == "dreierschnapsen" else 800
    result = cardzoo.evaluate("ppo-v2", "ppo-v1", game, deals=deals, **options)
    assert result.ci95[0] > 0


@pytest.mark.parametrize("options", [{"cards": 24}, {"episode": "points"}, {"going_out": "claim"}])
def test_it_says_when_it_was_not_trained_for_the_options(options):
    with pytest.raises(
        cardzoo.CardzooError, match=f"not trained for .* with {next(iter(options))}=.*rules=vu"
    ):
        cardzoo.load_agent("ppo", "schnapsen", **options)


def test_it_says_when_it_was_not_trained_for_the_game(own_registry):
    with pytest.raises(cardzoo.CardzooError, match="not trained for kuhn_poker-v0"):
        cardzoo.load_agent("ppo", f"py:{ROOT}/examples/kuhn_poker/kuhn_poker.py:GAME")
