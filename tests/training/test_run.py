import shutil
import signal
import time
from pathlib import Path

import pytest
import torch
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny_runs import NO_ANNEALING, metrics, start_cardzoo, tiny_config, write_config

import cardzoo
from cardzoo import CardzooError
from cardzoo.training.config_files import load_config

TIMES = ("seconds", "steps_per_second")


def contents(folder):
    return {
        path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock"
    }


def policy_bytes(folder):
    return Path(folder, "policy.safetensors").read_bytes()


def wait_for_rows(process, folder, rows):
    deadline, path = time.monotonic() + 300, folder / "metrics.jsonl"
    while not (path.exists() and path.read_bytes().count(b"\n") >= rows):
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_the_run_folder(trained):
    config = load_config(trained.path / "config.yaml")
    assert config.options["hand_size"] == 5  # resolved
    checkpoints = sorted((trained.path / "checkpoints").iterdir())
    assert len(checkpoints) == 3 and checkpoints[-1].read_bytes() == policy_bytes(trained)
    assert Image.open(trained.path / "curves.png").width > 1000

    rows = metrics(trained)
    assert [row["update"] for row in rows] == list(range(1, len(rows) + 1))
    assert rows[-2]["step"] < config.total_steps <= rows[-1]["step"] == trained.steps
    assert {
        "policy_loss",
        "value_loss",
        "entropy",
        "approx_kl",
        "clip_fraction",
        "grad_norm",
        "explained_variance",
        "learning_rate",
    } <= rows[0].keys()
    assert sum("eval/rule/mean_payoff" in row for row in rows) == 3

    board = EventAccumulator(str(trained.path / "tensorboard")).Reload()
    logged = [event.value for event in board.Scalars("train/entropy")]
    assert logged == pytest.approx([row["entropy"] for row in rows])


def test_the_seed_alone_decides_a_run(tmp_path):
    before = torch.get_rng_state()
    runs = [
        cardzoo.train(tiny_config(seed=seed), tmp_path / str(index)) for index, seed in enumerate((1, 1, 2))
    ]
    assert policy_bytes(runs[0]) == policy_bytes(runs[1]) != policy_bytes(runs[2])
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.slow
def test_a_run_that_is_stopped_and_killed_ends_as_one_that_was_not(tmp_path):
    config = tiny_config(
        options={"episode": "match"},
        total_steps=10**8,  # so that no signal can come too late; without annealing, the end can be set later
        checkpoint_every=7000,
        opponents={"self": 1, "past": 1, "random": 1},
        pool={"size": 3, "every": 3000},
        eval={"opponents": ["random"], "every": 20_000, "deals": 10, "final_deals": 10},
    )
    config["ppo"] |= NO_ANNEALING
    file, whole, broken = write_config(tmp_path, config), tmp_path / "whole", tmp_path / "broken"

    with start_cardzoo("train", file, "--out", broken) as process:
        wait_for_rows(process, broken, 10)
        process.send_signal(signal.SIGINT)
        assert "--resume" in process.communicate()[1] and process.returncode == 130
    with start_cardzoo("train", broken, "--resume") as process:
        wait_for_rows(process, broken, len(metrics(broken)) + 10)
        process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(CardzooError, match="Another process"):
                cardzoo.train(file, broken, resume=True)
        finally:
            process.kill()
    end = {"total_steps": metrics(broken)[-1]["step"] + 40_000}
    with (broken / "metrics.jsonl").open("a") as log:
        log.write('{"step": 12')

    cardzoo.train(file, broken, overrides=end, resume=True)
    cardzoo.train(file, whole, overrides=end)
    assert policy_bytes(broken) == policy_bytes(whole)
    assert metrics(broken, without=TIMES) == metrics(whole, without=TIMES)


def test_a_finished_run_can_be_extended_but_not_changed(tmp_path):
    cardzoo.train(tiny_config(), tmp_path)
    before = contents(tmp_path)
    with pytest.raises(CardzooError, match="already holds a run"):
        cardzoo.train(tiny_config(), tmp_path)
    with pytest.raises(CardzooError, match=r"ppo\.epochs was 1 and is now 2"):
        cardzoo.train(tiny_config(), tmp_path, overrides=["ppo.epochs=2"], resume=True)
    assert contents(tmp_path) == before

    assert cardzoo.train(tiny_config(total_steps=6000), tmp_path, resume=True).steps == 6144
    assert len(metrics(tmp_path)) == 6


def test_default_folders_are_new_and_resume_takes_the_latest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = tiny_config(total_steps=1)
    paths = [cardzoo.train(config, resume=resume).path for resume in (False, False, True)]
    assert paths == [Path("runs/schnapsen"), Path("runs/schnapsen-2"), Path("runs/schnapsen-2")]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"opponents": "rul"}, "'opponents': .*Did you mean 'rule'"),
        ({"start_from": "pop"}, "'start_from': Unknown agent"),
        ({"opponents": "slef"}, "Did you mean 'self'"),
        ({"eval": {"opponents": ["randm"]}}, "'eval.opponents': .*Did you mean 'random'"),
        ({"network": {"ignore": ["scores"]}}, "Did you mean 'score'"),
        ({"network": {"factory": "py:torch.nn:Linear"}}, "logits"),
    ],
)
def test_a_refused_config_leaves_no_folder(tmp_path, changes, cause):
    with pytest.raises(CardzooError, match=cause):
        cardzoo.train(tiny_config(**changes), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_nothing_to_resume(tmp_path):
    with pytest.raises(CardzooError, match="no run to resume"):
        cardzoo.train(tiny_config(), tmp_path / "run", resume=True)


def test_a_run_resumes_after_the_policy_that_it_started_from_has_moved(trained, tmp_path):
    start = Path(shutil.copy(trained.path / "policy.safetensors", tmp_path / "start.safetensors"))
    config = tiny_config(start_from=str(start), network={"hidden": [64]}, opponents=["self", "past"])
    config["ppo"] |= NO_ANNEALING
    whole = cardzoo.train(config, tmp_path / "whole")
    (unsaved := tmp_path / "unsaved").mkdir()  # as a run leaves it that dies before its first checkpoint
    (unsaved / "metrics.jsonl").touch()
    cardzoo.train(config, unsaved, overrides="total_steps=1", resume=True)
    start.unlink()
    assert policy_bytes(cardzoo.train(config, unsaved, resume=True)) == policy_bytes(whole)


def test_a_tilde_in_out_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    assert cardzoo.train(tiny_config(total_steps=1), "~/run").path == tmp_path / "home/run"
    assert (tmp_path / "home/run/policy.safetensors").exists() and not (tmp_path / "~").exists()


def test_a_diverging_run_stops_and_says_whether_it_has_a_checkpoint(tmp_path):
    (tmp_path / "breaking.py").write_text(
        "from cardzoo.baselines.neural.networks import Mlp\n"
        "class Breaking(Mlp):\n"
        "    steps = 0\n"
        "    def forward(self, inputs):\n"
        "        self.steps += self.training\n"
        "        return super().forward(inputs if self.steps <= 12 else inputs * float('nan'))\n"
    )
    factory = f"py:{tmp_path / 'breaking.py'}:Breaking"
    config = tiny_config(total_steps=10_000, network={"factory": factory, "arguments": {"hidden": [8]}})
    with pytest.raises(CardzooError, match=r"diverged in update 4.* No checkpoint had been saved"):
        cardzoo.train(config | {"checkpoint_every": 10_000}, tmp_path / "unsaved")
    with pytest.raises(CardzooError, match=r"diverged in update 4.* The last checkpoint is kept"):
        cardzoo.train(config, tmp_path / "run")
    assert cardzoo.load_agent(f"{tmp_path / 'run'}:network={factory}").info.steps == 2048


def test_cuda_trains_or_says_that_there_is_none(tmp_path):
    if torch.cuda.is_available():
        assert cardzoo.train(tiny_config(device="cuda"), tmp_path).steps == 4096
    else:
        with pytest.raises(CardzooError, match="no GPU"):
            cardzoo.train(tiny_config(device="cuda"), tmp_path)


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("ppo.num_envs=1e7", "ppo.num_envs"),
        ("ppo.batch_size=1e9", "ppo.batch_size"),
        ("eval.final_deals=1e9", "eval.final_deals"),
        ("pool.size=1e18", "pool.size"),
        ("network.hidden=[8192,8192,8192]", "weights, and the limit is 100,000,000"),
    ],
)
def test_a_run_past_a_limit_is_refused_by_its_key(tmp_path, override, cause):
    with pytest.raises(CardzooError, match=cause):
        cardzoo.train(tiny_config(), tmp_path / "run", overrides=[override])
    assert not (tmp_path / "run").exists()


def test_resuming_cannot_lower_the_steps_below_those_made(tmp_path):
    cardzoo.train(tiny_config(), tmp_path)
    config = (tmp_path / "config.yaml").read_text()
    with pytest.raises(CardzooError, match="has made 4,096 steps, so total_steps can't be lowered"):
        cardzoo.train(tmp_path, resume=True, overrides=["total_steps=1000"])
    assert (tmp_path / "config.yaml").read_text() == config


def test_a_plain_evaluation_does_not_repeat_the_deals_of_the_final_one(trained):
    final = trained.evaluations["rule"]
    assert cardzoo.evaluate(trained, "rule", deals=final.deals).mean_payoff != final.mean_payoff
    assert cardzoo.evaluate(trained, "rule", deals=final.deals, seed=final.seed).to_dict() == final.to_dict()
