"""The caller's torch settings, threads and forks change no result, and are left as they were."""

import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
import torch
from tiny_runs import tiny_config

import cardzoo
from cardzoo.baselines.neural.isolation import isolated, torch_threads
from cardzoo.baselines.neural.networks import Linear
from cardzoo.training import run

NOISY = """
import torch

class Noisy(torch.nn.Linear):
    def __init__(self, inputs, actions):
        super().__init__(inputs, actions + 1)

    def forward(self, inputs):
        dropped = torch.nn.functional.dropout(inputs, 0.1, self.training)
        outputs = super().forward(dropped * torch.ones(self.in_features))
        return outputs[:, 1:], outputs[:, 0]
"""

FORKING = """
import multiprocessing, sys
import gymnasium, torch
import cardzoo

torch.set_num_threads(2)
torch.ones(10**6).sum()  # starts OpenMP's threads, which a fork loses

def work():
    step = cardzoo.make_batch("schnapsen", 512, seed=0).reset()
    cardzoo.load_agent("ppo", "schnapsen").probabilities(step.observation, step.action_mask)
    cardzoo.train({"game": "schnapsen", "total_steps": 1, "ppo.batch_size": 1024, "eval.opponents": []})
    assert torch.get_num_threads() == 2

assert "cardzoo.baselines.neural.policy" not in sys.modules
worker = multiprocessing.get_context("fork").Process(target=work)
worker.start()
worker.join()
assert worker.exitcode == 0

seen = []
multiprocessing.set_start_method("fork", force=True)
for mode in ("sync", "async"):
    envs = gymnasium.make_vec("cardzoo/schnapsen-v0", 2, vectorization_mode=mode, opponent="ppo")
    seen.append([envs.reset(seed=seed)[0].tolist() for seed in range(4)])
    envs.close()
assert seen[0] == seen[1] and torch.get_num_threads() == 2
"""


@contextmanager
def setting(read, write, value):
    before = read()
    write(value)
    try:
        yield
    finally:
        write(before)


matmul_precision = partial(setting, torch.get_float32_matmul_precision, torch.set_float32_matmul_precision)
SETTINGS = {
    "float64": partial(setting, torch.get_default_dtype, torch.set_default_dtype, torch.float64),
    "autocast": partial(torch.autocast, "cpu"),
    "device": partial(torch.device, "meta"),
    "default_device": partial(setting, lambda: None, torch.set_default_device, "meta"),
    "no_grad": torch.no_grad,
    "inference_mode": torch.inference_mode,
    "precision": partial(matmul_precision, "medium"),
}


def torch_state():
    product = torch.ones(1, 1) @ torch.ones(1, 1, requires_grad=True)
    return (
        (product.dtype, product.device, product.requires_grad, product.is_inference()),
        (torch.get_float32_matmul_precision(), torch.get_num_threads(), torch.get_rng_state().tolist()),
    )


@pytest.fixture(scope="module")
def networks(tmp_path_factory):
    (file := tmp_path_factory.mktemp("networks") / "noisy.py").write_text(NOISY)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run, "draw_curves", lambda rows, title: b"")  # it takes longer than all the rest
        yield [{"kind": "per_suit", "hidden": [8]}, {"factory": f"py:{file}:Noisy"}]


def outcome(network, folder):
    """What a short run learns, with a stop on the way, and how that plays."""
    config = tiny_config(network=network, opponents=["self", "past"], total_steps=500)
    config["ppo"]["batch_size"] = 256
    cardzoo.train(config, folder, overrides="total_steps=1")
    cardzoo.train(config, folder, resume=True)
    agent = cardzoo.load_agent(f"{folder}:network={network['factory']}" if "factory" in network else folder)
    step = cardzoo.make_batch("schnapsen", 64, seed=0).reset()
    probabilities = pickle.loads(pickle.dumps(agent)).probabilities(step.observation, step.action_mask)
    return (folder / "policy.safetensors").read_bytes(), probabilities.tolist()


@pytest.fixture(scope="module")
def undisturbed(networks, tmp_path_factory):
    return [outcome(network, tmp_path_factory.mktemp("undisturbed")) for network in networks]


@pytest.mark.parametrize("name", SETTINGS)
def test_a_setting_of_torch_changes_nothing_and_is_kept(name, networks, undisturbed, tmp_path):
    with SETTINGS[name]():
        before = torch_state()
        outcomes = [outcome(network, tmp_path / str(index)) for index, network in enumerate(networks)]
        assert torch_state() == before
    assert outcomes == undisturbed


def test_matmuls_run_in_full_precision():
    """Few CPUs have the instructions with which a lower one would show in the results."""
    matmul = getattr(torch.backends.mkldnn, "matmul", None)
    read = (lambda: matmul.fp32_precision) if matmul else torch.get_float32_matmul_precision
    with matmul_precision("medium"):
        assert isolated(read)() in ("ieee", "highest") and read() in ("bf16", "medium")


def test_runs_in_threads_give_the_weights_that_each_gives_alone(networks, undisturbed, tmp_path):
    before = torch_state()
    with ThreadPoolExecutor(4) as threads:
        outcomes = list(threads.map(outcome, networks * 2, [tmp_path / str(index) for index in range(4)]))
    assert outcomes == undisturbed * 2 and torch_state() == before


def test_a_runs_threads_are_not_those_of_other_threads():
    def in_a_new_thread():
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(torch.get_num_threads).result()

    own, default = torch.get_num_threads(), in_a_new_thread()
    with torch_threads(default + 2):
        assert (torch.get_num_threads(), in_a_new_thread()) == (default + 2, default)
    assert (torch.get_num_threads(), in_a_new_thread()) == (own, default)


@pytest.mark.parametrize("bias", [True, False])
def test_a_layer_gets_the_weights_that_torchs_own_gets_from_that_seed(bias):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(3)
        expected = torch.nn.init.orthogonal_(torch.nn.Linear(20, 7, bias).weight, 1)
    layer = Linear(20, 7, torch.Generator().manual_seed(3), 1, bias=bias)
    np.testing.assert_array_equal(layer.weight.detach(), expected.detach())


@pytest.mark.slow
def test_forked_workers_play_and_train_after_the_parent_has_used_two_threads(tmp_path):
    settings = {"env": os.environ | {"OMP_NUM_THREADS": "2"}, "cwd": tmp_path, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", FORKING], stderr=subprocess.PIPE, **settings) as process:
        try:
            errors = process.communicate(timeout=180)[1]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)  # with its workers
            raise
    assert process.returncode == 0, errors.decode()
