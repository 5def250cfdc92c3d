"""The batch env on a GPU: `make test-gpu`."""

import copy

import numpy as np
import pytest
import torch
from setups import ALL_SETUPS
from tiny_runs import ROOT

import cardzoo

pytestmark = pytest.mark.gpu
KUHN = f"py:{ROOT / 'examples/kuhn_poker/kuhn_poker.py'}:GAME"


def assert_same(on_gpu, on_cpu):
    for ours, expected in zip(on_gpu, on_cpu, strict=True):
        assert ours.is_cuda
        np.testing.assert_array_equal(ours.cpu().numpy(), expected, strict=True)


def random_actions(step, rng):
    return (rng.uniform(1, 2, step.action_mask.shape) * step.action_mask).argmax(axis=1)


def twins(game="schnapsen", count=100, **settings):
    return [cardzoo.make_batch(game, count, seed=3, device=each, **settings) for each in ("cuda", "cpu")]


@pytest.mark.parametrize(("game", "options"), [*ALL_SETUPS, (KUHN, {})], ids=str)
def test_the_same_seed_and_actions_give_the_same_arrays(game, options, own_registry):
    history, rng = game != KUHN, np.random.default_rng(0)
    gpu, cpu = twins(game, 500, history=history, options=options)
    assert_same(gpu.reset(), step := cpu.reset())
    for _ in range(100):
        actions = random_actions(step, rng)
        assert_same(gpu.step(torch.from_numpy(actions).cuda()), step := cpu.step(actions))
        assert_same(
            *(
                [each.state(), each.state("mover"), *([each.history()] if history else [])]
                for each in (gpu, cpu)
            )
        )
    np.testing.assert_array_equal(gpu.states().observe().observation, step.observation)
    assert_same(gpu.reset(seed=5), cpu.reset(seed=5))


@pytest.mark.parametrize("count", [1, 65])
def test_actions_may_be_any_integers_from_either_device_and_a_copy_goes_on_alike(count):
    (gpu, cpu), rng = twins(count=count), np.random.default_rng(0)
    gpu.reset()
    step = cpu.reset()
    for convert in (
        list,
        np.int8,
        torch.tensor,
        lambda each: torch.tensor(each).int().repeat(2, 1).T.cuda()[:, 0],
    ):
        gpu, actions = copy.deepcopy(gpu), random_actions(step, rng)
        assert_same(gpu.step(convert(actions)), step := cpu.step(actions))
    with pytest.raises(cardzoo.IllegalActionError, match="must be integers"):
        gpu.step(torch.zeros(count, device="cuda"))
    with pytest.raises(cardzoo.IllegalActionError, match="Expected actions of shape"):
        gpu.step(torch.zeros(count + 1, dtype=torch.int64, device="cuda"))


@pytest.mark.parametrize("wrong", [-1, 30, 64, 2**40])
def test_an_illegal_action_is_the_same_error_and_changes_no_game(wrong):
    gpu, cpu = twins()
    gpu.reset()
    legal = cpu.reset().action_mask.argmax(axis=1)
    actions, messages = np.where(np.isin(range(100), [7, 90]), wrong, legal), []
    for env, given in ((gpu, torch.tensor(actions).cuda()), (cpu, actions)):
        with pytest.raises(cardzoo.IllegalActionError, match="in game 7") as error:
            env.step(given)
        messages.append(str(error.value))
    assert messages[0] == messages[1]
    assert_same(gpu.step(legal), cpu.step(legal))


def test_steps_run_in_a_users_graph_and_an_illegal_one_is_raised_after_it():
    gpu, cpu = twins(copy=False)
    step, expected = gpu.reset(), cpu.reset()
    gpu.step(step.action_mask.argmax(dim=1))
    error, graph = torch.zeros(100, dtype=torch.int64, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        gpu.step(step.action_mask.argmax(dim=1) + error)
    for _ in range(30):
        graph.replay()
    for _ in range(31):
        expected = cpu.step(expected.action_mask.argmax(axis=1))
    assert_same(step, expected)

    error[4] = 100
    graph.replay(), graph.replay()
    with pytest.raises(cardzoo.IllegalActionError, match="in game 4 is out of range"):
        gpu.observe()
    assert_same(gpu.observe(), cpu.observe())
