import re

import pytest
from tiny_runs import ROOT

from cardzoo import CardzooError
from cardzoo.training.config import Config
from cardzoo.training.config_file import load_config, shipped_configs

CLEAN = "game: snip_snap_snorum\ntotal_steps: 10000000\nppo:\n  learning_rate: 0.0003\n"


def load(tmp_path, content, *overrides):
    path = tmp_path / "my cönfig.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config(path, overrides)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("schnapsen", {"rules": "house"}),
        ("schnapsen_standard", {"rules": "standard"}),
        ("schnapsen_vu", {"rules": "vu"}),
        ("snip_snap_snorum", {"players": 4}),
        ("snip_snap_snorum_2p", {"players": 2}),
        ("snip_snap_snorum_3p", {"players": 3}),
    ],
)
def test_shipped_configs_train_what_their_names_say(name, options):
    config = load_config(name)
    assert name.startswith(config.game)
    assert options.items() <= config.resolved()["options"].items()


def test_every_shipped_config_loads_and_opens_with_what_it_is_for():
    for path in shipped_configs().values():
        assert load_config(path).total_steps > 0
        assert path.read_text().startswith("# ")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("10000000", "1e7").replace("0.0003", "3e-4"),
        CLEAN.replace("10000000", "10_000_000"),
        CLEAN.replace("10000000", '"10000000"'),
        CLEAN.replace("snip_snap_snorum", "Snip-Snap-Snorum"),
        CLEAN + "options:\nnetwork:\n",
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    assert load(tmp_path, content).resolved() == load(tmp_path, CLEAN).resolved()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + "sed: 1", "Unknown config key 'sed'. Did you mean 'seed'?"),
        (CLEAN + "  entrpy: 1", "Did you mean 'ppo.entropy'?"),
        (CLEAN + "entropy: 1", "Did you mean 'ppo.entropy'?"),
        (CLEAN + "total_steps: 5", "line 5: the key 'total_steps' is repeated"),
        (CLEAN + "\tepochs: 2", "line 5: a tab"),
        (CLEAN + "  gae_lambda: 1.5", "'ppo.gae_lambda': should be less than or equal to 1, not 1.5"),
        (CLEAN + "  epochs: 1.5", "'ppo.epochs'"),
        (CLEAN + "  epochs: yes", "'ppo.epochs': must be a number"),
        (CLEAN + "  clip: .nan", "'ppo.clip'"),
        (CLEAN + "  batch_size: 8", "minibatch_size, 1024, exceeds batch_size, 8"),
        (CLEAN + "device: gpu", "Did you mean 'cpu'?"),
        (CLEAN + "options: {player: 2}", "Did you mean 'players'?"),
        (CLEAN + "opponents: {self: 0}", "needs an opponent"),
        ("game: schnapson", "Did you mean 'schnapsen'?"),
        ("seed: 1", "'game' is missing"),
        ("", "should hold keys and values"),
        ("game: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
    ],
)
def test_mistakes_name_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(CardzooError, match=re.escape(cause)) as error:
        load(tmp_path, content)
    assert "my cönfig.yaml" in str(error.value)


def test_overrides_reach_any_key(tmp_path):
    overrides = ("ppo.learning_rate=1e-3", "options.players=2", "network.hidden=[8, 8]", "opponents.a/b.c=2")
    config = load(tmp_path, CLEAN, *overrides)
    assert (config.ppo.learning_rate, config.options, config.network.hidden) == (1e-3, {"players": 2}, [8, 8])
    assert config.opponents == {"a/b.c": 2}
    assert load_config("schnapsen", {"opponents": "rule"}).opponents == {"rule": 1}


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [(["seed"], "key=value"), (["seed=1", "seed=2"], "twice"), (["game.name=x"], "not a section")],
)
def test_bad_overrides(overrides, cause):
    with pytest.raises(CardzooError, match=cause):
        load_config("schnapsen", overrides)


def test_unknown_config_name():
    with pytest.raises(CardzooError, match="Did you mean 'schnapsen_vu'"):
        load_config("schnapsen_wu")


def test_the_manual_lists_exactly_the_keys():
    page = (ROOT / "docs/training.md").read_text("utf-8").partition("## Config keys")[2].partition("\n## ")[0]
    keys = Config.all_keys()
    leaves = {key for key in keys if not any(other.startswith(f"{key}.") for other in keys)}
    assert set(re.findall(r"^\| `([\w.]+)` \|", page, re.MULTILINE)) == leaves
