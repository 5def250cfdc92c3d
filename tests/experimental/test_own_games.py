"""A game outside the package is found, trained, evaluated and pickled."""

import importlib
import json
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import safetensors.numpy

import cardzoo
from cardzoo import CardzooError
from cardzoo.baselines.neural.checkpoint import read_info
from cardzoo.envs import game as registry
from cardzoo.envs.game import find_game


def python(*arguments, cwd, stdin=b""):
    done = subprocess.run([sys.executable, *map(str, arguments)], cwd=cwd, input=stdin, capture_output=True)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


@pytest.fixture(scope="module")
def run(example, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("_games", "_homes"):
            patch.setattr(registry, name, dict(getattr(registry, name)))
        out = tmp_path_factory.mktemp("runs") / "kuhn"
        # With more entropy a short run settles, and ends much the same whatever its seed.
        overrides = ["total_steps=300_000", "ppo.entropy=0.3"]
        return cardzoo.train(example / "kuhn_poker.yaml", out, overrides=overrides)


@pytest.fixture
def own_copy(example, tmp_path, monkeypatch):
    """The example as the module `my_poker` in the current folder."""
    source = (example / "kuhn_poker.py").read_text().replace('name="kuhn_poker"', 'name="my_poker"')
    (tmp_path / "my_poker.py").write_text(source)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "my_poker.py"
    sys.modules.pop("my_poker", None)


def test_the_kit_is_an_attribute_that_loads_when_asked_for(tmp_path):
    script = "import sys, cardzoo; assert 'numba' not in sys.modules; cardzoo.experimental.check_game"
    assert python("-c", script + "; assert 'torch' not in sys.modules", cwd=tmp_path)[0] == 0


def test_the_example_config_trains_a_policy_that_is_hard_to_exploit(run, kuhn, exploitability):
    # Any policy that never mixes its moves gives away 1/6 or more. Seeds 0 to 3 give 0.115 to 0.138.
    assert exploitability(cardzoo.load_agent(run, kuhn)) < 1 / 6
    assert run.evaluations["random"].ci95[0] > 0
    assert read_info(run.path).game == "kuhn_poker-v0"


def test_the_command_evaluates_a_run_only_when_told_where_its_game_is(run, example, kuhn):
    command = ("-m", "cardzoo", "eval", run.path, "rule", "--json")
    status, _, error = python(*command, cwd=example)
    assert status == 1
    assert "'kuhn_poker-v0' is not registered" in error
    assert "--game py:file.py:GAME" in error

    _, printed, error = python(*command, "--game", "py:kuhn_poker.py:GAME", cwd=example)
    assert printed, error
    assert json.loads(printed)["mean_payoff"] == cardzoo.evaluate(run, "rule", kuhn).mean_payoff


def test_a_checkpoint_cannot_name_code_as_its_game(run, tmp_path):
    (tmp_path / "named.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    info = read_info(run.path).model_copy(update={"game": f"py:{tmp_path / 'named.py'}:GAME"})
    tensors = safetensors.numpy.load_file(run.path / "policy.safetensors")
    safetensors.numpy.save_file(tensors, path := tmp_path / "policy.safetensors", info.header())
    for use in (
        lambda: cardzoo.load_agent(path),
        lambda: cardzoo.load_agent(path, "schnapsen"),
        lambda: cardzoo.evaluate(path, "random"),
        lambda: cardzoo.evaluate("random", path),
    ):
        with pytest.raises(CardzooError, match=r"not registered|was trained for"):
            use()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("order", [1, -1])
def test_a_file_loaded_under_several_names_is_one_game(own_copy, order):
    names = ["py:my_poker.py:GAME", f"py:{own_copy}:GAME", "py:my_poker:GAME"][::order]
    first, *others = map(find_game, [*names, "my_poker"])
    assert all(game is first for game in others)
    imported = importlib.import_module("my_poker").GAME
    assert cardzoo.make(imported).game is pickle.loads(pickle.dumps(imported)) is first


def test_a_module_that_runs_again_replaces_its_game(own_copy):
    module = importlib.import_module("my_poker")
    own_copy.write_text(own_copy.read_text().replace("Two seats, three", "A pair of seats, three"))
    importlib.reload(module)
    assert find_game("my_poker").summary.startswith("A pair")


def test_another_file_cannot_take_the_id(own_copy):
    game = find_game("py:my_poker.py:GAME")
    shutil.copy(own_copy, "rival.py")
    with pytest.raises(CardzooError, match="already registered as my_poker-v0"):
        find_game("py:rival.py:GAME")
    assert find_game("my_poker") is game


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("py:my_poker.py:ENGINE", "should be a Game"),
        ("py:my_poker.py:GAMES", "Did you mean 'GAME'"),
        ("py:my_poker.py", "should read py:"),
        ("py:missing.py:GAME", "no file missing.py"),
        ("my_poker.py", "A game of your own is py:file.py:GAME"),
    ],
)
def test_a_bad_name(own_copy, name, words):
    with pytest.raises(CardzooError, match=words):
        find_game(name)


def test_envs_and_agents_pickle_into_a_process_that_has_never_heard_of_the_game(run, kuhn, own_copy):
    imported = importlib.import_module("my_poker").GAME
    envs = [cardzoo.make(game) for game in (kuhn, imported)]
    for env in envs:
        env.reset(seed=3)
        env.step(1)
    policy, batch = cardzoo.load_agent(run, seed=0), cardzoo.make_batch(kuhn, 8, seed=0)
    script = (
        "import pickle, sys; policy, batch, envs = pickle.load(sys.stdin.buffer); step = batch.reset();"
        "print(policy.act(step.observation, step.action_mask), [env.text() for env in envs])"
    )
    _, printed, error = python("-c", script, cwd=own_copy.parent, stdin=pickle.dumps((policy, batch, envs)))
    step = batch.reset()
    assert printed == f"{policy.act(step.observation, step.action_mask)} {[env.text() for env in envs]}\n", (
        error
    )


def test_a_game_that_cannot_be_found_again_is_not_pickled_as_its_namesake(kuhn):
    with pytest.raises(CardzooError, match="register it or keep it in a global variable"):
        pickle.dumps(replace(kuhn, summary="A variant"))
