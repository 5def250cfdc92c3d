"""Data-parallel training under the real torchrun, on loopback."""

import os
import random
import resource
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import pytest
import safetensors.torch
import torch
from tiny_runs import NO_ANNEALING, metrics, tiny_config, write_config

import cardzoo
from cardzoo.baselines.neural.checkpoint import read_info

ON_LOOPBACK = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}

# Each rank leaves its process id and, on exit, its own weights: rank 0 alone writes the run folder.
NETWORK = """
import atexit, os, pathlib
import safetensors.torch
from cardzoo.baselines.neural.networks import Mlp

made = []

def make(inputs, actions):
    made.append(Mlp(inputs, actions, [64]))
    if "RANK" in os.environ and len(made) == 1:
        own = pathlib.Path(__file__).with_name("rank" + os.environ["RANK"])
        own.with_suffix(".pid").write_text(str(os.getpid()))
        atexit.register(lambda: safetensors.torch.save_file(made[0].state_dict(), own))
    return made[-1]
"""

LEAVING = """
import os, sys, torch, weakref
from cardzoo.training.distributed import RankLostError
from cardzoo.training.distributed import join_ranks

class Interrupting:
    def __reduce__(self):
        raise KeyboardInterrupt

try:
    with join_ranks("cpu", 120) as ranks:
        default_group, own_group = torch.distributed.group.WORLD, weakref.ref(ranks.group)
        ranks.sum(1), ranks.average(torch.ones(1)), ranks.gather(1), ranks.from_leader(int)
        if sys.argv[1] == "lost":
            ranks.sum(1) if ranks.leads else os._exit(0)
        if sys.argv[1] == "interrupted":
            ranks.gather(Interrupting())
except (RankLostError, KeyboardInterrupt) as error:
    kept = error
assert ("kept" in globals()) == (sys.argv[1] != "finished")
assert default_group._get_sequence_number_for_group() == 0, "the default group has done work"
assert own_group() is None, "the group that did the work is alive, and so are its threads"
"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "network.py").write_text(NETWORK)
    settings = tiny_config(
        total_steps=80_000,
        checkpoint_every=10_000,
        opponents={"self": 1, "random": 1},  # so that the ranks collect different numbers of rows
        network={"factory": "py:network.py:make"},
        ppo={"num_envs": 128, "batch_size": 2048, "minibatch_size": 256, "learning_rate": 4e-3},
        eval={"opponents": ["random"], "final_deals": 500},
    )
    return write_config(tmp_path, settings)


def free_port():
    """From below those that the system hands out, which another test could get before torchrun binds it."""
    for port in random.SystemRandom().sample(range(20_000, 32_000), 100):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError("No port is free.")


def torchrun(nodes):
    """The start of each launcher's command, for two ranks in all."""
    command = [sys.executable, "-m", "torch.distributed.run", f"--nnodes={nodes}"]
    command += [f"--nproc-per-node={2 // nodes}", "--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    return [[*command, f"--node-rank={node}"] for node in range(nodes)]


@contextmanager
def launchers(nodes, config, *arguments, on_node_1=()):
    """Two ranks, from one launcher or from two. Each launcher has a working folder of its own."""
    with ExitStack() as stack:
        started = []
        for node, launcher in enumerate(torchrun(nodes)):
            folder = config.parent / f"node{node}"
            folder.mkdir(exist_ok=True)
            command = [*launcher, "-m", "cardzoo", "train", str(config), "--out", "run", *arguments]
            command += on_node_1 if node else ()
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            started.append(
                stack.enter_context(subprocess.Popen(command, cwd=folder, env=ON_LOOPBACK, **pipes))
            )
            stack.callback(started[-1].terminate)
        yield started


def run_to_the_end(nodes, config, *arguments):
    with launchers(nodes, config, *arguments) as started:
        outputs = [each.communicate(timeout=600)[0] for each in started]
        assert [each.returncode for each in started] == [0] * nodes, "".join(outputs)
    return "".join(outputs)


def rank_after_a_checkpoint(rank, started, folder):
    """Its process id, once these launchers have saved a checkpoint of their own."""
    deadline, checkpoints = time.monotonic() + 300, folder / "node0/run/checkpoints"
    before = len(list(checkpoints.glob("step-*")))
    while len(list(checkpoints.glob("step-*"))) == before:
        assert all(each.poll() is None for each in started) and time.monotonic() < deadline
        time.sleep(0.01)
    return int((folder / f"rank{rank}.pid").read_text())


@pytest.mark.parametrize("nodes", [1, 2])
def test_two_ranks_play_their_own_deals_and_learn_the_same_weights(config, tmp_path, nodes):
    output = run_to_the_end(nodes, config)
    run = tmp_path / "node0/run"
    first, second = (safetensors.torch.load_file(tmp_path / f"rank{rank}") for rank in (0, 1))
    saved = safetensors.torch.load_file(run / "policy.safetensors")
    for name, weights in first.items():
        assert torch.equal(weights, second[name]) and torch.equal(weights, saved[f"network.{name}"])
    agent = f"{run}:network=py:{tmp_path / 'network.py'}:make"
    assert cardzoo.evaluate(agent, "random", deals=500, seed=1).ci95[0] > 0.4

    state = safetensors.torch.load_file(run / "resume.safetensors")
    assert not {*state["rank/0/games/streams"].tolist()} & {*state["rank/1/games/streams"].tolist()}
    assert metrics(run)[0]["step"] >= 2 * 2048 * 15 / 16  # against opponents, a few slots stay empty
    assert output.count("mean payoff") == 1 and not (tmp_path / "node1/run").exists()


def test_a_history_network_that_predicts_cards_resumes_exactly(tmp_path):
    settings = tiny_config(
        network={"hidden": [16], "history": "sequence", "sequence_width": 8, "predict_cards": True},
        opponents=["self", "past"],
        ppo={"num_envs": 32, "batch_size": 512, "minibatch_size": 256, "magnet": 0.1} | NO_ANNEALING,
    )
    config, run = write_config(tmp_path, settings), tmp_path / "node0/run"
    run_to_the_end(1, config)
    whole = run.rename(tmp_path / "whole")
    run_to_the_end(1, config, "total_steps=2000")
    run_to_the_end(1, config, "--resume")
    assert (run / "policy.safetensors").read_bytes() == (whole / "policy.safetensors").read_bytes()
    assert metrics(run)[-1]["card_log_loss"] == metrics(whole)[-1]["card_log_loss"]


def test_a_run_that_is_stopped_killed_and_out_of_disk_resumes_exactly(config, tmp_path):
    # No signal can come too late, and without annealing the end can be set afterwards.
    run, constant = tmp_path / "node0/run", [f"ppo.{key}={value}" for key, value in NO_ANNEALING.items()]
    endless = [*constant, "total_steps=1e8"]
    with launchers(1, config, *endless) as started:
        rank_after_a_checkpoint(0, started, tmp_path)
        started[0].terminate()
        assert "Stopped at" in started[0].communicate(timeout=120)[0]
    assert read_info(run).steps == metrics(run)[-1]["step"]

    for dead, alive in ((1, 0), (0, 1)):
        with launchers(2, config, *endless, "--resume") as started:
            os.kill(rank_after_a_checkpoint(dead, started, tmp_path), signal.SIGKILL)
            assert (
                f"Rank {alive} lost contact with another rank" in started[alive].communicate(timeout=120)[0]
            )
            assert started[alive].returncode != 0

    with launchers(2, config, *endless, "--resume") as started:
        resource.prlimit(rank_after_a_checkpoint(0, started, tmp_path), resource.RLIMIT_FSIZE, (200_000,) * 2)
        assert "resume.safetensors: File too large" in started[0].communicate(timeout=120)[0]

    ending = [*constant, f"total_steps={read_info(run).steps + 50_000}"]
    run_to_the_end(2, config, *ending, "--resume")
    resumed = run.rename(tmp_path / "resumed")
    run_to_the_end(1, config, *ending)
    assert (resumed / "policy.safetensors").read_bytes() == (run / "policy.safetensors").read_bytes()
    times = ("seconds", "steps_per_second")
    assert metrics(resumed, without=times) == metrics(run, without=times)
    with pytest.raises(cardzoo.CardzooError, match="had 2 rank"):
        cardzoo.train(config, resumed, overrides=ending, resume=True)


def test_machines_with_different_configs_do_not_start(config, tmp_path):
    with launchers(2, config, on_node_1=["seed=1"]) as started:
        outputs = [each.communicate(timeout=120)[0] for each in started]
    assert all("not all given the same config" in output for output in outputs)
    assert "seed was 0 and is now 1" in outputs[1] and not (tmp_path / "node0/run").exists()


def test_a_frozen_rank_ends_the_run_after_the_timeout(config, tmp_path):
    with launchers(2, config, "rank_timeout=30", "total_steps=1e8") as started:
        os.kill(frozen := rank_after_a_checkpoint(1, started, tmp_path), signal.SIGSTOP)
        try:
            assert "Rank 0 lost contact with another rank" in started[0].communicate(timeout=200)[0]
        finally:
            os.kill(frozen, signal.SIGKILL)


@pytest.mark.parametrize("ending", ["finished", "lost", "interrupted"])
def test_no_thread_that_handled_tensors_is_left_to_abort_the_exit(tmp_path, ending):
    (tmp_path / "leaving.py").write_text(LEAVING)
    command = [*torchrun(1)[0], "leaving.py", ending]
    left = subprocess.run(command, cwd=tmp_path, env=ON_LOOPBACK, capture_output=True, text=True, timeout=300)
    assert left.returncode == 0, left.stderr
