import csv
import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from tiny_runs import start_cardzoo, tiny_config, write_config

import cardzoo
from cardzoo import CardzooError
from cardzoo.evaluation.intervals import across_runs, widest_scale
from cardzoo.training.config_files import load_config
from cardzoo.training.sweep_plan import plan_sweep
from cardzoo.training.sweep_results import Outcome, summarize

CONFIG = tiny_config(
    total_steps=2000, threads=None, eval={"opponents": ["rule"], "deals": 10, "final_deals": 40}
)
VARY = {"ppo.entropy": [0, "2e-1"], "ppo.epochs": [2]}

# An opponent that sends one signal, if a file beside it says so. Process 0 is its whole group.
SABOTEUR = """
import os, signal, types
from pathlib import Path

def act(observations, masks):
    for name, victim, number in [("kill", os.getpid(), signal.SIGKILL), ("interrupt", 0, signal.SIGINT)]:
        try:
            Path(__file__).with_name(name).unlink()
        except FileNotFoundError:
            continue
        os.kill(victim, number)
    return masks.argmax(axis=1)

def make(game, seed):
    return types.SimpleNamespace(act=act)
"""


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    return cardzoo.sweep(CONFIG, VARY, seeds=2, out=tmp_path_factory.mktemp("sweeps") / "swept")


@pytest.fixture
def no_curves(monkeypatch):
    """Drawing takes longer than these runs do."""
    monkeypatch.setattr("cardzoo.training.run.draw_curves", lambda *_: b"")


def policies(folder):
    found = {path.relative_to(folder): path.read_bytes() for path in folder.glob("*/*/policy.safetensors")}
    assert found
    return found


def test_groups_are_named_by_what_differs_and_compared_over_seeds(swept):
    first, second = swept.groups
    assert (first.name, second.name) == ("ppo.entropy=0.0", "ppo.entropy=0.2")
    configs = [load_config(path) for path in second.runs]
    assert [(each.seed, each.ppo.entropy, each.ppo.epochs, each.threads) for each in configs] == [
        (0, 0.2, 2, 1),
        (1, 0.2, 2, 1),
    ]
    finals = [run.evaluations["rule"] for run in second.runs.values()]
    by_deal = np.array([each.payoffs.mean(axis=1) for each in finals])
    assert by_deal.shape == (2, 40) and len({each.seed for each in finals}) == 1
    assert second.payoffs["rule"] == across_runs(by_deal, widest_scale([each.scale for each in finals]))
    mean, low, high = second.differences["rule"]
    assert low < mean < high and mean == pytest.approx(
        second.payoffs["rule"].mean - first.payoffs["rule"].mean
    )
    assert not first.differences and str(second.differences["rule"]) in str(swept)


def test_its_files(swept):
    assert json.loads((swept.path / "sweep.json").read_text()) == swept.to_dict()
    first, second = csv.DictReader((swept.path / "sweep.csv").read_text().splitlines())
    assert (first["ppo.entropy"], first["runs"], first["difference"]) == ("0.0", "2", "")
    assert float(second["difference_high"]) == swept.groups[1].differences["rule"].high
    colours = {colour[:3] for _, colour in Image.open(swept.path / "sweep.png").getcolors(2**24)}
    assert {(31, 119, 180), (255, 127, 14)} <= colours  # Matplotlib's first two


def test_a_users_text_stays_text_in_the_csv_and_in_folders_names(tmp_path):
    names = ["=1+1", "@a", "-a", "1-2", 'a,"b"', "../../a", "a/b", "A_b", "x" * 300, "x" * 301]
    plan = plan_sweep(CONFIG, {"start_from": names}, 1, tmp_path, ())
    paths = [path for group in plan.groups for path in group.runs]
    assert len({str(path).lower() for path in paths}) == len(names)
    assert all(path.parent.parent == tmp_path and len(path.parent.name) < 100 for path in paths)
    result = summarize(plan, dict.fromkeys(paths, Outcome.failed(OSError("full"))))
    cells = [row["start_from"] for row in csv.DictReader(result.to_csv().splitlines())]
    assert cells[:5] == ["'=1+1", "'@a", "'-a", "'1-2", 'a,"b"']


def test_it_ends_when_its_executor_cancels_the_runs(tmp_path, no_curves):
    class ShutDown(ThreadPoolExecutor):
        calls = 0

        def submit(self, *call):
            future, self.calls = super().submit(*call), self.calls + 1
            if self.calls == 4:  # the check, and three runs
                self.shutdown(wait=False, cancel_futures=True)
            return future

    with ShutDown(1) as executor:
        result = cardzoo.sweep(CONFIG, out=tmp_path, executor=executor)
    assert result.failures[tmp_path / "all" / "seed-2"] == "CancelledError: by the executor"
    with pytest.raises(CardzooError, match=r"client\.get_executor"):
        cardzoo.sweep(CONFIG, executor=object())


@pytest.mark.parametrize(
    ("steps", "seeds", "cause"), [(1000, 2, "begin a new sweep"), (3000, 3, "other runs begin afresh")]
)
def test_resuming_never_compares_runs_that_trained_unequally(swept, steps, seeds, cause):
    configs = {path: path.read_text() for path in swept.path.glob("*/*/config.yaml")}
    with pytest.raises(CardzooError, match=f"has total_steps=2000, and the sweep now has {steps}.*{cause}"):
        cardzoo.sweep(
            CONFIG, VARY, seeds=seeds, out=swept.path, resume=True, overrides={"total_steps": steps}
        )
    assert len(configs) == 4 and all(path.read_text() == text for path, text in configs.items())


def test_a_sweep_that_release_0_2_left_unfinished_opens_and_goes_on(tmp_path, no_curves):
    stored = Path(__file__).parents[1] / "fixtures" / "0.2" / "sweep"
    out = shutil.copytree(stored, tmp_path / "sweep")
    finished, stopped = (out / f"ppo.epochs={epochs}" / "seed-0" for epochs in (1, 2))
    assert [cardzoo.load_agent(each).info.steps < 1000 for each in (finished, stopped)] == [False, True]
    result = cardzoo.sweep(stored.with_suffix(".yaml"), {"ppo.epochs": [1, 2]}, seeds=2, out=out, resume=True)
    assert not result.failures and [len(group.runs) for group in result.groups] == [2, 2]
    assert cardzoo.load_agent(stopped).info.steps >= 1000
    kept = finished / "policy.safetensors", stored / finished.relative_to(out) / "policy.safetensors"
    now, before = (cardzoo.load_agent(each).tensors() for each in kept)
    assert all(now[name].equal(each) for name, each in before.items())


def test_a_failed_run_stops_no_other(command, tmp_path, no_curves):
    vary = ["--vary", "ppo.learning_rate=[1e30,1e-3]", "--seeds", 1, "--out", tmp_path / "out"]
    status, out, err = command("sweep", write_config(tmp_path, CONFIG), "seed=5", *vary, "--json")
    result = json.loads(out)
    ((path, message),) = result["failures"].items()
    assert status == 1 and path.endswith("1e+30/seed-5") and "diverged" in message and "[2/2]" in err
    assert [len(group["runs"]) for group in result["groups"]] == [0, 1]
    assert result["groups"][1]["payoffs"]["rule"]["ci95"] == [-3, 3]  # one seed says nothing about others


def test_resuming_adds_seeds_and_refuses_another_config(swept, tmp_path, no_curves):
    out = shutil.copytree(swept.path, tmp_path / "copy")
    with pytest.raises(CardzooError, match="already holds a sweep"):
        cardzoo.sweep(CONFIG, VARY, out=out)
    with pytest.raises(CardzooError, match=r"ppo\.clip was 0\.2 and is now 0\.1"):
        cardzoo.sweep(CONFIG, VARY, out=out, resume=True, overrides=["ppo.clip=0.1"])
    with ThreadPoolExecutor(2) as threads:
        more = cardzoo.sweep(
            CONFIG,
            {"ppo.epochs": np.array([2]), "ppo.entropy": (0.2,)},
            out=out,
            resume=True,
            executor=threads,
        )
    assert len(more.groups[0].runs) == 3 and len(policies(out)) == 5
    assert policies(out).items() >= policies(swept.path).items()


@pytest.mark.slow
def test_jobs_survive_ctrl_c_and_a_killed_worker_and_end_as_one_job_does(tmp_path, no_curves):
    (tmp_path / "saboteur.py").write_text(SABOTEUR)
    config = write_config(tmp_path, CONFIG | {"opponents": [f"py:{tmp_path}/saboteur.py:make"]})
    whole, out = cardzoo.sweep(config, seeds=2, out=tmp_path / "whole"), tmp_path / "out"

    (tmp_path / "interrupt").touch()
    arguments = ["sweep", config, "--seeds", 1, "--jobs", 2, "--out", out]
    process = start_cardzoo(*arguments, start_new_session=True)  # its own group, as in a terminal
    _, err = process.communicate(timeout=300)
    assert process.returncode == 130 and "--resume" in err and "Traceback" not in err
    assert (out / "all" / "seed-0" / "resume.safetensors").exists()

    (tmp_path / "kill").touch()
    damaged = cardzoo.sweep(config, seeds=2, out=out, jobs=2, resume=True)
    assert list(damaged.failures.values()) == [f"its process was killed by signal {signal.SIGKILL:d}"]
    assert len(damaged.groups[0].runs) == 1

    resumed = cardzoo.sweep(config, seeds=2, out=out, resume=True)
    assert policies(out) == policies(whole.path) and resumed.to_csv() == whole.to_csv()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--vary", "ppo.entropi=[1,2]"], "Did you mean 'ppo.entropy'"),
        (["--vary", "ppo.entropy=0.1,0.2"], "as in 'ppo.entropy=[A,B]'"),
        (["--vary", "ppo.entropy=[0.1,1e-1]"], "ppo.entropy=0.1 twice"),
        (["--vary", "ppo.batch_size=[1024,64]"], "With ppo.batch_size=64:"),
        (["--vary", "opponents=[self,rulr]"], "Did you mean 'rule'"),
        (["--vary", "seed=[1,2]"], "--seeds"),
        (["--vary", "eval.final_deals=[10,20]"], "can't be varied"),
        (["--vary", "ppo.epochs=[1,2]", "ppo.epochs=3"], "both set and varied"),
        (["eval.opponents=[]"], "there are none"),
        (["--seeds", 0], "seeds must be"),
        (["--jobs", 0], "jobs must be"),
        (["--resume"], "no sweep to resume"),
        (["--out", "."], "is not empty"),
    ],
)
def test_a_mistake_is_refused_before_anything_trains(command, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    status, out, err = command("sweep", write_config(tmp_path, CONFIG), *arguments)
    assert (status, out) == (1, "") and cause in err and not Path("runs").exists()
