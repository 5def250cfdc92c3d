"""oneDNN's matrix products, on any CPU that has them, give what torch's own do."""

import copy

import numpy as np
import pytest
import torch
from policies import decisions, opinionated_policy
from setups import GAMES

from cardzoo.baselines.neural import products
from cardzoo.baselines.neural.products import with_quickest_products

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN here")
each_kind = pytest.mark.parametrize("kind", ["mlp", "per_suit"])


@pytest.fixture(autouse=True)
def onednn_for_all_products(monkeypatch):
    monkeypatch.setattr(products, "ONEDNN_IS_QUICKER", True)
    monkeypatch.setattr(products, "_FEWEST_MULTIPLICATIONS", 1)
    monkeypatch.setattr(products, "_FEWEST_INPUTS", 17)


def network_and_inputs(kind):
    policy = opinionated_policy("schnapsen", kind=kind, residual_blocks=1)
    inputs = torch.rand(50, policy.encoder.layout.size, generator=torch.Generator().manual_seed(0))
    return policy.network, inputs


def uses_onednn(work):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        work()
    return any("mkldnn::_linear" in event.name for event in profile.events())


@each_kind
def test_outputs_and_two_orders_of_gradients(kind):
    network, inputs = network_and_inputs(kind)
    leaves = [inputs.requires_grad_(), *network.parameters()]

    def with_gradients(outputs):
        first = torch.autograd.grad(sum(each.square().mean() for each in outputs), leaves, create_graph=True)
        return outputs, first, torch.autograd.grad(sum(each.square().sum() for each in first), leaves)

    ours, plain = with_gradients(with_quickest_products(network, inputs)), with_gradients(network(inputs))
    torch.testing.assert_close(ours, plain, rtol=1e-3, atol=1e-4)


@each_kind
@pytest.mark.parametrize("rows", [1, 33, 48, 513, 600])
def test_a_padded_batch_gives_each_row_its_own_probabilities(kind, rows, monkeypatch):
    policy = opinionated_policy("schnapsen", kind=kind, history="sequence")
    seen = [each[:rows] for each in decisions("schnapsen", count=20)]
    ours = policy.probabilities(*seen)
    monkeypatch.setattr(products, "ONEDNN_IS_QUICKER", False)
    np.testing.assert_allclose(ours, policy.probabilities(*seen), atol=1e-4)


def test_a_network_stays_plain_torch_for_users_even_after_an_error():
    network, inputs = network_and_inputs("mlp")
    assert uses_onednn(lambda: with_quickest_products(network, inputs))
    with pytest.raises(RuntimeError):
        with_quickest_products(network, inputs[:, 1:])
    assert not uses_onednn(lambda: network(inputs))
    expected = network(inputs)[0]
    doubled = copy.deepcopy(network).double()
    torch.testing.assert_close(doubled(inputs.double())[0].float(), expected)
    torch.testing.assert_close(torch.func.vmap(network)(inputs[:, None])[0][:, 0], expected)


@pytest.mark.skipif(not products.ONEDNN_IS_QUICKER, reason="its choice of code depends on the CPU")
@pytest.mark.parametrize("game", GAMES)
@each_kind
def test_no_product_falls_back_to_the_slow_reference_code(game, kind, capfd):
    policy = opinionated_policy(game, kind=kind)
    inputs = torch.zeros(64, policy.encoder.layout.size)
    with torch.backends.mkldnn.verbose(torch.backends.mkldnn.VERBOSE_ON):
        sum(each.sum() for each in with_quickest_products(policy.network, inputs)).backward()
    ran = [line for line in capfd.readouterr().out.splitlines() if ",exec,cpu," in line]
    assert ran and not [line for line in ran if ",ref" in line]


def test_bfloat16_keeps_its_own_products():
    network, inputs = network_and_inputs("mlp")
    with torch.autocast("cpu", torch.bfloat16):
        assert with_quickest_products(network, inputs)[0].dtype == torch.bfloat16


@pytest.mark.slow
def test_off_the_cpu_it_compiles_as_one_graph():
    network, inputs = (each.to("meta") for each in network_and_inputs("mlp"))
    compiled = torch.compile(with_quickest_products, backend="eager", fullgraph=True)
    assert compiled(network, inputs)[1].shape == (50,)
