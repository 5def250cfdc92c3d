import json
import signal

import pytest
import torch
from safetensors.torch import load_file
from tiny_runs import ROOT, tiny_config

import cardzoo
from cardzoo.envs.kernels.cache import cache_folder
from cardzoo.evaluation import exploit, trained_response
from cardzoo.training.config_files import load_config

KUHN = f"py:{ROOT}/examples/kuhn_poker/kuhn_poker.py:GAME"
SMALL = ["ppo.num_envs=128", "ppo.batch_size=1024", "ppo.minibatch_size=256", "eval.deals=2", "threads=1"]


@pytest.mark.parametrize(("agent", "exact"), [("random", 11 / 24), ("rule", 1 / 6)])
def test_it_finds_the_known_exploitability_of_kuhn_poker(agent, exact, tmp_path, own_registry):
    overrides = [*SMALL, "total_steps=60000", "network.hidden=[32]", "ppo.learning_rate=4e-3"]
    overrides.append("ppo.entropy=0.2")  # so short a run can settle on a second-best reply
    result = cardzoo.exploit(agent, KUHN, out=tmp_path, overrides=overrides, deals=100_000)
    assert result.response.mean_payoff == pytest.approx(exact, abs=0.012)  # about four standard errors
    assert 0 < result.response.mean_payoff - result.lower_bound < 0.008
    assert result.blunders is None and result.start_from is None


@pytest.mark.slow
def test_a_weak_policy_is_attacked_from_our_strongest_and_judged_by_the_solver(
    command, trained, tmp_path, monkeypatch
):
    monkeypatch.setattr(exploit, "_TRIAL_DEALS", 100)
    arguments = ["exploit", trained.path, *SMALL, "total_steps=2000", "--deals", 100, "--out", tmp_path]
    status, out, _ = command(*arguments, "--json")
    result, config = json.loads(out), load_config(tmp_path)
    assert status == 0 and config.start_from == "ppo-v2" and config.options["rules"] == "standard"
    again = cardzoo.evaluate(f"{tmp_path}:greedy=true", trained, deals=100)
    assert result["response"]["ci95"] == list(again.ci95)
    assert result["lower_bound"] == max(again.ci95[0], 0)
    assert 0 < result["blunders"]["rate"] < 1
    assert "already holds a run" in command(*arguments)[2]
    assert f"{again.mean_payoff:+.3f}" in command(*arguments, "--resume")[1]


@pytest.mark.slow
def test_on_a_gpu_one_response_starts_from_scratch_and_the_better_one_counts(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(trained_response, "_stays_on_a_gpu", lambda config: True)
    monkeypatch.setattr(exploit, "strongest_agent", lambda *_: "rule")
    overrides = [*SMALL, "total_steps=1", "precision=float32", "ppo.optimizer=adam"]
    result = cardzoo.exploit(trained.path, out=tmp_path, overrides=overrides, deals=200)
    assert (result.path, result.start_from) == (tmp_path, str(trained.path))
    assert load_config(tmp_path / "from-scratch").start_from is None
    assert (
        cardzoo.exploit(trained.path, out=tmp_path, overrides=overrides, deals=200, resume=True).steps
        == result.steps
    )


def test_a_stopped_training_measures_the_response_so_far(tmp_path, own_registry, monkeypatch):
    def stopped_at_once(*arguments, **settings):
        return cardzoo.train(*arguments, **settings, on_update=lambda row: signal.raise_signal(signal.SIGINT))

    monkeypatch.setattr(trained_response, "train", stopped_at_once)
    with pytest.raises(KeyboardInterrupt, match="--resume goes on") as stop:
        cardzoo.exploit("rule", KUHN, out=tmp_path, overrides=SMALL, deals=50)
    assert 0 < stop.value.result.steps < 5000 and stop.value.result.response.deals == 50


@pytest.mark.parametrize("out", ["~/x:lr=0.1", "ppo"])
def test_the_response_is_played_from_a_folder_of_any_name(command, tmp_path, monkeypatch, own_registry, out):
    monkeypatch.setenv("CARDZOO_CACHE_DIR", str(cache_folder()))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    arguments = ["rule", "--game", KUHN, *SMALL, "total_steps=1", "--deals", 2, f"--out={out}"]
    status, printed, _ = command("exploit", *arguments, "--json")
    response = json.loads(printed)["response"]
    assert status == 0 and response["agent_mode"] == "greedy"
    assert tmp_path / response["agent"] == tmp_path / out.removeprefix("~/")


@pytest.mark.parametrize("override", ["opponents=random", "options.rules=vu", "game=snip_snap_snorum"])
def test_the_response_is_trained_for_what_it_is_measured_on(override, tmp_path):
    with pytest.raises(cardzoo.CardzooError, match="don't set it"):
        cardzoo.exploit("rule", "schnapsen", out=tmp_path, overrides=[override])


def test_a_run_starts_from_given_weights(trained, tmp_path):
    config = tiny_config(start_from=str(trained.path), total_steps=1, network={"hidden": [64]})
    run = cardzoo.train(config, tmp_path, overrides=["ppo.learning_rate=1e-9"])
    before, after = (load_file(each.path / "policy.safetensors") for each in (trained, run))
    assert all(torch.allclose(before[name], after[name], atol=1e-6) for name in before if "network" in name)
    assert (after["input_range"][1] >= before["input_range"][1]).all()


def test_starting_needs_weights_that_fit(trained, tmp_path):
    for start, cause in [(str(trained.path), r"network.hidden=\[64\]"), ("rule", "has no weights")]:
        with pytest.raises(cardzoo.CardzooError, match=cause):
            cardzoo.train(tiny_config(start_from=start), tmp_path / "run")
    assert not (tmp_path / "run").exists()
