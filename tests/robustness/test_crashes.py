"""`cardzoo train` in real processes, struck at each moment at which it touches the run folder."""

import itertools
import os
import resource
import shlex
import signal
import sys
import time
import traceback
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny_runs import metrics, start_cardzoo, tiny_config, write_config

import cardzoo
from cardzoo.cli import main
from cardzoo.training import run

# A fork costs a hundredth of a fresh start.
pytestmark = [
    pytest.mark.skipif(
        torch.cuda.is_available() or sys.platform != "linux", reason="autograd can't fork beside a GPU"
    ),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]
CONFIG = tiny_config(
    total_steps=500,
    checkpoint_every=300,
    opponents={"self": 1, "past": 1, "random": 1},
    pool={"size": 2, "every": 100},
    network={"hidden": [8]},
    ppo={"num_envs": 8, "batch_size": 128, "minibatch_size": 64},
    eval={"opponents": ["random"], "deals": 2, "final_deals": 2},
)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """The run that nothing disturbed. Drawing would take longer than all the rest, so it is left out."""
    folder = tmp_path_factory.mktemp("crashes")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run, "draw_curves", lambda rows, title: str(len(rows)).encode())
        yield cardzoo.train(write_config(folder, CONFIG), folder / "whole", progress=True).path


def command(whole, folder, *arguments, first=lambda: None):
    """The exit status and output of `cardzoo train` in a child process that calls `first` first."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        status = 99
        try:
            os.dup2(writing, 2)
            sys.stdout = sys.stderr = os.fdopen(2, "w", buffering=1)
            signal.alarm(120)
            first()
            main(["train", str(whole.parent / "tiny.yaml"), "--out", str(folder), *arguments])
        except SystemExit as exit:
            status = exit.code
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)
    os.close(writing)
    with os.fdopen(reading) as output:
        text = output.read()
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), text


def strike(folder, moment, *signals, at="", pause=0):
    """Have the process signal itself just before it writes or renames a file whose path holds `at`."""
    moments = itertools.count()

    def watch(event, arguments):
        writes = event == "os.rename" or (event == "open" and arguments[2] & os.O_CREAT)
        path = str(arguments[0]) if writes else ""
        if path.startswith(str(folder)) and at in path[len(str(folder)) :] and next(moments) == moment:
            for index, number in enumerate(signals):
                time.sleep(pause * index)
                os.kill(os.getpid(), number)

    return lambda: sys.addaudithook(watch)


def killed_after_a_checkpoint(whole, folder):
    command(whole, folder, first=strike(folder, 2, signal.SIGKILL, at="resume"))
    assert cardzoo.load_agent(folder).info.steps < metrics(folder)[-1]["step"]


def outcome(folder):
    board = EventAccumulator(str(folder / "tensorboard")).Reload()
    files = {str(path.relative_to(folder)) for path in folder.rglob("*") if "tfevents" not in path.name}
    return {
        "policies": {path.name: path.read_bytes() for path in folder.rglob("[ps]*.safetensors")},
        "metrics": metrics(folder, without=("seconds", "steps_per_second")),
        "board": [(event.step, event.value) for event in board.Scalars("train/entropy")],
        "files": files - {".lock"},
    }


def assert_resumes_to(whole, folder):
    """Only a run that was stopped on request has a checkpoint more than `whole`."""
    for file in folder.rglob("[ps]*.safetensors"):
        assert cardzoo.load_agent(file).info.steps > 0
    cardzoo.train(whole.parent / "tiny.yaml", folder, resume=True)
    expected, found = outcome(whole), outcome(folder)
    extra = found["policies"].keys() - expected["policies"].keys()
    found["files"] -= {f"checkpoints/{name}" for name in extra}
    found["policies"] = {name: each for name, each in found["policies"].items() if name not in extra}
    assert found == expected


@pytest.mark.slow
def test_kill_9_at_every_moment(whole, tmp_path):
    left_behind = set()
    for moment in itertools.count():
        folder = tmp_path / str(moment)
        status, output = command(whole, folder, first=strike(folder, moment, signal.SIGKILL))
        if status == 0:
            break
        assert status == -signal.SIGKILL, output
        left_behind.add(
            tuple((folder / name).exists() for name in ("resume.safetensors", "policy.safetensors"))
        )
        assert_resumes_to(whole, folder)
    assert left_behind == {(False, False), (True, False), (True, True)}


def test_a_folder_without_its_config_says_how_to_go_on(whole, tmp_path):
    command(whole, tmp_path, first=strike(tmp_path, 0, signal.SIGKILL, at="config"))
    with pytest.raises(cardzoo.CardzooError, match="Name the config that its run began with, and add --out"):
        cardzoo.train(tmp_path, resume=True)


def test_kill_9_again_and_again_while_resuming(whole, tmp_path):
    killed_after_a_checkpoint(whole, tmp_path)
    for file in ("metrics", "config", "step-", "policy", "resume"):
        status, output = command(
            whole, tmp_path, "--resume", first=strike(tmp_path, 1, signal.SIGKILL, at=file)
        )
        assert status == -signal.SIGKILL, output
    assert_resumes_to(whole, tmp_path)


@pytest.mark.parametrize(
    ("file", "signals"),
    [
        ("config", [signal.SIGTERM]),
        ("tensorboard", [signal.SIGINT, signal.SIGINT]),  # as `timeout` sends it
        ("resume", [signal.SIGHUP]),
        ("curves", [signal.SIGTERM, signal.SIGTERM]),
    ],
)
def test_a_signal_saves_every_update_and_says_how_to_go_on(whole, tmp_path, file, signals):
    folder = tmp_path / "Zoë's run"
    status, output = command(whole, folder, first=strike(folder, 1, *signals, at=file))
    assert status == 130, output
    assert shlex.split(output.partition("Go on with: ")[2]) == ["cardzoo", "train", str(folder), "--resume"]
    assert cardzoo.load_agent(folder).info.steps == metrics(folder)[-1]["step"]
    assert_resumes_to(whole, folder)


def test_a_second_ctrl_c_stops_at_once(whole, tmp_path):
    twice = strike(tmp_path, 2, signal.SIGINT, signal.SIGINT, at="metrics", pause=1.05)
    status, output = command(whole, tmp_path, first=twice)
    assert status == 130 and "--resume" in output and "Traceback" not in output
    assert not (tmp_path / "resume.safetensors").exists()
    cardzoo.train(tmp_path, resume=True)  # by its folder, though it has no checkpoint
    assert outcome(tmp_path) == outcome(whole)


def test_a_signal_while_torch_loads_leaves_nothing(whole, tmp_path):
    with start_cardzoo("train", "schnapsen", "--out", tmp_path / "run") as process:
        while "libtorch" not in Path(f"/proc/{process.pid}/maps").read_text():
            assert process.poll() is None
            time.sleep(0.01)
        process.terminate()
        assert process.communicate()[1].startswith("Stopped.") and process.returncode == 130
    assert not (tmp_path / "run").exists()


def test_a_closed_terminal_or_pipe_does_not_end_the_run(whole, tmp_path):
    def close_the_pipe():
        reading, writing = os.pipe()
        os.dup2(writing, 2)
        os.close(reading)

    command(whole, tmp_path, "eval.every=1", first=close_the_pipe)
    assert outcome(tmp_path)["policies"] == outcome(whole)["policies"]


@pytest.mark.parametrize(
    ("room", "file"),
    [(0, "config.yaml"), (1200, "metrics.jsonl"), (20_000, "resume.safetensors")],
)
def test_a_full_disk(whole, tmp_path, room, file):
    status, output = command(
        whole, tmp_path, first=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    assert status == 1 and f"cardzoo: Could not write {tmp_path / file}: File too large" in output
    assert len(metrics(tmp_path)) >= bool(room)  # and no row is torn
    assert not list(tmp_path.rglob("*.partial"))
    assert_resumes_to(whole, tmp_path)


def test_a_full_disk_keeps_the_checkpoint_before(whole, tmp_path):
    killed_after_a_checkpoint(whole, tmp_path)
    before = (tmp_path / "resume.safetensors").read_bytes()
    room = (len(before) // 2,) * 2
    status, output = command(
        whole, tmp_path, "--resume", first=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, room)
    )
    assert status == 1 and "resume.safetensors: File too large" in output
    assert (tmp_path / "resume.safetensors").read_bytes() == before
    assert_resumes_to(whole, tmp_path)


def test_of_runs_that_start_together_one_gets_the_folder(whole, tmp_path):
    def a_rival_slips_in():
        def watch(event, arguments):
            if event == "os.mkdir" and not started and str(arguments[0]) == str(tmp_path / "run"):
                started.append(True)
                cardzoo.train(whole.parent / "tiny.yaml", tmp_path / "run")

        started = []
        sys.addaudithook(watch)

    status, output = command(whole, tmp_path / "run", "seed=1", first=a_rival_slips_in)
    assert status == 1 and "already holds a run" in output, output
    assert outcome(tmp_path / "run") == outcome(whole)
