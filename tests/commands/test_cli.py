import json
import re
import subprocess
import sys

import pytest
from setups import GAMES
from tiny_runs import tiny_config, write_config

import cardzoo
from cardzoo.training.config_files import load_config, shipped_configs
from cardzoo.training.run import FINAL_SEED


def test_list(command):
    status, out, _ = command("list")
    assert status == 0
    assert set(GAMES) <= set(re.findall(r"^(\w+)-v\d+: ", out, re.MULTILINE))
    first_column = set(re.findall(r"^  (\S+) ", out, re.MULTILINE))
    assert {*shipped_configs(), "rule", "random", "hand_size"} <= first_column


def test_train_with_overrides_and_then_eval_the_folder(command, tmp_path):
    config = write_config(tmp_path, tiny_config())
    status, out, err = command(
        "train", config, "options.rules=vu", "eval.opponents=rule", "--out", tmp_path / "run"
    )
    assert status == 0 and "100%" in err
    assert load_config(tmp_path / "run").options["rules"] == "vu"
    assert "(sampled) against rule-v0" in out
    again = ["eval", tmp_path / "run", "rule", "--deals", 20]
    assert out in command(*again, "--seed", FINAL_SEED)[1] and out not in command(*again)[1]


def test_eval_json_holds_what_it_takes_to_repeat_it(command):
    status, out, _ = command(
        "eval",
        "rule",
        "random",
        "--game",
        "schnapsen",
        "-o",
        "rules=vu",
        "-o",
        "cards=24",
        "--deals",
        40,
        "--seed",
        3,
        "--json",
    )
    result = json.loads(out)
    assert status == 0 and result["games"] == 80 and result["options"]["cards"] == 24
    assert result["ci95"][0] < result["mean_payoff"] < result["ci95"][1] and 0.5 < result["win_rate"] <= 1
    names = (result[key] for key in ("agent", "opponent", "game"))
    assert (
        cardzoo.evaluate(*names, deals=result["deals"], seed=result["seed"], **result["options"]).to_dict()
        == result
    )


def test_json_stays_clean_when_a_users_agent_prints(command, tmp_path):
    (tmp_path / "noisy.py").write_text(
        "class Noisy:\n"
        "    def __init__(self, game, seed): print('loading')\n"
        "    def act(self, observations, masks): return masks.argmax(1)\n"
    )
    _, out, err = command(
        "eval", f"py:{tmp_path}/noisy.py:Noisy", "rule", "--game", "schnapsen", "--deals", 2, "--json"
    )
    assert json.loads(out)["games"] == 4 and "loading" in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("eval rule random", "--game"),
        ("eval rule random --game snapsen", "Did you mean 'schnapsen'"),
        ("eval rle random --game schnapsen", "Did you mean 'rule'"),
        ("eval rule random --game schnapsen -o rules=standart", "Did you mean 'standard'"),
        ("eval rule random --game schnapsen -o seed=1", "Unknown schnapsen option 'seed'"),
        ("eval rule random --game schnapsen -o rules", "key=value"),
        ("eval rule random --game schnapsen --deals 0", "deals must be"),
        ("eval rule random --game schnapsen --deals many", "--deals"),
        ("train schnapsn", "Did you mean 'schnapsen'"),
        ("train schnapsen ppo.lr=1", "ppo.learning_rate"),
        ("train schnapsen --out /dev/null/run", "/dev/null/run"),
        ("train schnapsen ppo.num_envs=1e13", "ppo.num_envs': should be less"),
    ],
)
def test_a_mistake_gives_one_message_and_no_traceback(command, arguments, cause):
    status, out, err = command(*arguments.split())
    assert status != 0 and not out
    assert cause in err and "Traceback" not in err


def test_help_loads_neither_numba_nor_torch():
    command = [sys.executable, "-X", "importtime", "-m", "cardzoo", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "train" in result.stdout and "typer" in imported
    assert not imported & {"numba", "torch"}


def test_a_file_that_an_agent_leaves_open_is_written_when_the_command_ends(tmp_path):
    (tmp_path / "bot.py").write_text(
        "class Bot:\n"
        "    def __init__(self, *arguments, **keywords):\n"
        "        self.itself, self.log = self, open('moves.txt', 'a')\n"
        "    def act(self, observation, mask):\n"
        "        self.log.write('moved\\n')\n"
        "        return mask.argmax(axis=-1)\n"
    )
    command = [sys.executable, "-m", "cardzoo", "eval", "py:bot.py:Bot", "random", "--game", "schnapsen"]
    subprocess.run([*command, "--deals", "2"], capture_output=True, check=True, cwd=tmp_path)
    assert (tmp_path / "moves.txt").read_text().startswith("moved\n")


def test_a_network_that_exits_is_an_error(command, tmp_path):
    (tmp_path / "net.py").write_text(
        "import sys, torch\n"
        "class Net(torch.nn.Linear):\n"
        "    def forward(self, inputs):\n"
        "        logits = super().forward(inputs) if len(inputs) == 3 else sys.exit()\n"
        "        return logits, logits[:, 0]\n"
    )
    status, _, err = command(
        "train", "schnapsen", f"network.factory=py:{tmp_path}/net.py:Net", "--out", tmp_path / "run"
    )
    assert status == 1 and "net.py:4 called sys.exit(None)" in err
