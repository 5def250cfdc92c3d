import re

import pytest
from ruamel.yaml import YAML

from cardzoo import CardzooError
from cardzoo.training.config import HINTS, Config
from cardzoo.training.config_files import load_config, shipped_configs
from cardzoo.training.yaml_text import dump_yaml

CLEAN = "game: snip_snap_snorum\ntotal_steps: 10000000\nppo:\n  learning_rate: 0.0003\n"
ALIAS_BOMB = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(20))
MERGE_BOMB = ALIAS_BOMB.replace("x", "{}").replace("[", "{<<: [").replace("]", "]}")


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
        load_config(path)  # raises on a mistake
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
        CLEAN.encode("utf-16-le"),
        ("# Für Zoë\n" + CLEAN).encode("cp1252"),
        CLEAN + "options:\nnetwork:\n",
        CLEAN + "network:\n  ignore:\n  arguments:\n  sort_suits: Yes\n",
        CLEAN.replace("10000000", "!!float 1e7") + "seed: 00",
        CLEAN.replace("ppo:\n  ", "ppo."),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace("\n", " \t\n\t\n"),
        f"---\n{CLEAN}---\n",
        CLEAN + "  num_envs: &many 1024\n  minibatch_size: *many\n  max_grad_norm: 1.000",
        '{"game": "snip_snap_snorum", "total_steps": 1E7, "ppo": {"learning_rate": 3E-4}}',
        '{\n\t"game":\t"snip_snap_snorum",\n\t"ppo": {\n\t\t"learning_rate": 3E-4\n\t}\n}',
        CLEAN + "  <<: [{learning_rate: 1, epochs: 1}, {epochs: 2}]",
        CLEAN + "device: ' Auto'\nnetwork: {kind: MLP}\nopponents: Self",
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
        ("game: " + "".join(chr(ord(each) + 0xFEE0) for each in "schnapsen"), "Did you mean 'schnapsen'?"),
        ("seed: 1", "'game' is missing"),
        ("", "should hold keys and values"),
        (
            "game: !!python/object/apply:os.getcwd []",
            "the tag '!!python/object/apply:os.getcwd' is not allowed",
        ),
        (CLEAN + "  learning_rate: 1", "line 5: the key 'learning_rate' is repeated"),
        (CLEAN + "ppo.learning_rate: 1", "'ppo.learning_rate' is repeated"),
        (CLEAN + "seed:\t1", "a tab, where YAML allows only spaces. The line reads 'seed:\\t1'"),
        (CLEAN + "seed:1\ndevice: cpu", "line 5: a line must read 'key: value'"),
        (CLEAN + "   epochs: 2", "line 5: a key can't begin here. Check the indentation"),
        (CLEAN + 'device: "cpu\nseed: 1', "line 5: while scanning a quoted scalar"),
        (CLEAN + "seed: no", "'seed': must be a number, not false"),
        (CLEAN + "seed:", "'seed': it has no value"),
        (CLEAN + "seed: " + "9" * 5000, "line 5: the number has too many digits"),
        (CLEAN + "no: 1", "Unknown config key 'no'"),
        (CLEAN + "rank_timeout: 1:30", "'rank_timeout': must be a number, written like"),
        (CLEAN + "checkpoint_every: 500.000", "'checkpoint_every': 500.000 could mean 500 or 500000"),
        (CLEAN + "  clip: 0,2", "'ppo.clip': must be a number, written like"),
        (CLEAN + "pool: 8", "'pool': should hold keys and values, not 8"),
        (CLEAN + "---\nseed: 1", "line 6: a second document"),
        (CLEAN + "<<: 1", "line 5: only keys and values can be merged"),
        (CLEAN + "[a]: 1", "line 5: a key must be a name"),
        (CLEAN + "opponents: {self: 1e308, rule: 1e308}", "'opponents': the weights are too large"),
        (CLEAN + "opponents: {self: 1, Self: 2}", "'self' is given twice"),
        (CLEAN + "  entropy: 1e39", "'ppo.entropy': 1e+39 is too large"),
        (CLEAN + "  epochs: 1e30", "exceeded maximum size, not 1e+30"),
        (CLEAN + "  clip: -1", "'ppo.clip': should be greater than 0, not -1"),
        (CLEAN + "network: {hidden: []}", "'network.hidden': list should have at least 1 item"),
        (CLEAN + "lr: 1", "'lr'. Did you mean 'ppo.learning_rate'?"),
        (CLEAN + "  lr: 1", "'ppo.lr'. Did you mean 'ppo.learning_rate'?"),
        (CLEAN + "  gamma: 1", "'ppo.gamma'. There is no discount to set"),
        (CLEAN + "  n_steps: 1", "Set 'ppo.batch_size' to that times 'ppo.num_envs'"),
        (CLEAN + "  clip_vloss: 1", "no such setting"),
        (CLEAN + "  tau: 1", "'ppo.tau'. Choose from"),
        (CLEAN + "seed: *none", "undefined alias 'none'"),
        (CLEAN + "options: &self [*self]", "nested more than 32 deep"),
        pytest.param("game: " + "[" * 100_000, "nested more than 32 deep", id="brackets"),
        pytest.param("- " * 50_000, "nested more than 32 deep", id="dashes"),
        pytest.param("ppo." * 40 + "epochs: 1", "nested more than 32 deep", id="dots"),
        pytest.param(ALIAS_BOMB, "more than 10,000 values", id="aliases"),
        pytest.param(MERGE_BOMB, "more than 10,000 values", id="merges"),
        pytest.param(CLEAN + "#" * 200_000, "too large", id="size"),
    ],
)
def test_mistakes_name_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(CardzooError, match=re.escape(cause)) as error:
        load(tmp_path, content)
    assert "my cönfig.yaml" in str(error.value)


def test_what_is_written_for_a_run_reads_back_the_same(tmp_path):
    arguments = {
        "rate": 1e-5,
        "texts": ["1e3", "010", "no", "1:30", "", "null", "a:\xa0b \n c", "é"],
        "more": ["2024-05-01", "0b1", "y", "=", "<<"],
        "on": (1, 2),
    }
    network = {"factory": "py:net:Net", "arguments": arguments}
    config = load_config({"game": "schnapsen", "network": network, "opponents": tmp_path / "2024-05-01"})
    assert load(tmp_path, dump_yaml(config.resolved())).resolved() == config.resolved()
    assert YAML(typ="safe").load(dump_yaml(config.resolved())) == config.resolved()
    assert config.network.arguments == arguments | {"on": [1, 2]}


def test_a_networks_arguments_are_plain_data():
    overrides = [
        "network.factory=py:net:Net",
        "network.arguments={eps: 1e-5, on: no, day: 2024-05-01, n: 010}",
    ]
    arguments = load_config("schnapsen", overrides).network.arguments
    assert arguments == {"eps": 1e-5, "on": False, "day": "2024-05-01", "n": 10}
    with pytest.raises(CardzooError, match=r"'network\.arguments': .* must be plain data"):
        load_config("schnapsen", {"network.factory": "py:net:Net", "network.arguments.layer": object})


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


def test_hints_for_other_libraries_name_real_keys():
    named = set(re.findall(r"'([\w.]+)'", " ".join(HINTS.values())))
    assert "ppo.clip" in named and named <= set(Config.all_keys())


def test_unknown_config_name():
    with pytest.raises(CardzooError, match="Did you mean 'schnapsen_vu'"):
        load_config("schnapsen_wu")


def test_an_opponent_with_settings_is_found_beside_the_config(tmp_path):
    (tmp_path / "bot.py").touch()
    (tmp_path / "own.yaml").write_text("game: schnapsen\nopponents: ['py:bot.py:make:depth=2']")
    assert list(load_config(tmp_path / "own.yaml").opponents) == [f"py:{tmp_path / 'bot.py'}:make:depth=2"]
