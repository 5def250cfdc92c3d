import math

import numpy as np
import pytest
import torch

from cardzoo.training.ppo import Coefficients, CompiledLoss, Targets, TorchLoss

WEIGHT = Coefficients(clip=0.2, value=0.5, entropy=0.1, exploration=0.3)


def torch_loss(targets, weight):
    return TorchLoss(targets, weight, torch.device("cpu"))


def run(make_loss, targets, rows, logits, values):
    """The loss, its terms, and the gradients of the logits and the values."""
    outputs = [torch.tensor(each, dtype=torch.float32, requires_grad=True) for each in (logits, values)]
    loss = make_loss(targets, WEIGHT)
    (value := loss(torch.tensor(rows), *outputs)).backward()
    return value.item(), loss.totals.numpy(), *(each.grad.numpy() for each in outputs)


@pytest.mark.parametrize("make_loss", [torch_loss, CompiledLoss])
def test_by_hand_with_a_clipped_an_unclipped_and_a_forced_move(make_loss):
    targets = Targets(
        masks=np.array([[1, 1, 0], [1, 1, 1], [0, 1, 0]], np.int8),
        actions=np.array([0, 2, 1]),
        log_probs=np.log(np.float32([1 / 4, 1 / 3, 1])),
        advantages=np.float32([1, -2, 100]),
        returns=np.float32([1, 0, -2]),
        has_choice=np.array([True, True, False]),
    )
    logits = [[0, 0, 50], [0, 0, 0], [1, 2, 3]]
    loss, terms, logit_grads, value_grads = run(make_loss, targets, [0, 1, 2], logits, [0, 0, 0])

    policy_loss, entropy = -(1.2 * 1 + 1 * -2) / 2, (math.log(2) + math.log(3)) / 2
    assert loss == pytest.approx(policy_loss + 0.5 * 5 / 3 - 0.1 * entropy + 0.3 * entropy)
    assert terms == pytest.approx([policy_loss, 5 / 3, entropy, (1 - math.log(2)) / 2, 0.5])
    np.testing.assert_allclose(logit_grads, [[0, 0, 0], [-1 / 3, -1 / 3, 2 / 3], [0, 0, 0]], atol=1e-6)
    assert value_grads == pytest.approx([-1 / 3, 0, 2 / 3])


def test_another_loss_can_be_added_to_the_compiled_one():
    targets = Targets(
        np.ones((1, 2), np.int8), np.array([0]), *np.float32([[math.log(1 / 2)], [1], [1]]), np.array([True])
    )
    logits, values = torch.zeros(1, 2, requires_grad=True), torch.zeros(1, requires_grad=True)
    (3 * CompiledLoss(targets, WEIGHT)(torch.tensor([0]), logits, values) + logits.sum()).backward()
    assert logits.grad.tolist() == [[3 * -0.5 + 1, 3 * 0.5 + 1]] and values.grad.tolist() == [3 * -1]


@pytest.mark.parametrize("legal_share", [0.0, 0.1, 1.0])
def test_the_kernel_is_the_derivative_of_the_torch_loss(legal_share):
    rng = np.random.default_rng(0)
    actions, rows = rng.integers(31, size=500), rng.permutation(500)[:300]
    masks = ((rng.random((500, 31)) < legal_share) | np.eye(31, dtype=bool)[actions]).astype(np.int8)
    log_probs = np.log(rng.uniform(0.3, 1.5, 500) / masks.sum(axis=1)).astype(np.float32)
    targets = Targets(
        masks, actions, log_probs, *rng.normal(size=(2, 500)).astype(np.float32), masks.sum(1) > 1
    )
    outputs = (rng.normal(size=(300, 31)), rng.normal(size=300))
    for expected, got in zip(
        *(run(each, targets, rows, *outputs) for each in (torch_loss, CompiledLoss)), strict=True
    ):
        np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-7)
