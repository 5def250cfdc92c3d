"""PPO's loss, and those that the magnet and the card head add, by hand."""

import math

import pytest
import torch
from tiny_runs import tiny_config, trainer_for

from cardzoo.training.extension import Minibatch, masked
from cardzoo.training.ppo import Coefficients, ppo_loss


def minibatch(logits, masks, **columns):
    masks = torch.tensor(masks, dtype=torch.bool)
    has_choice = masks.sum(dim=1) > 1
    known = {
        "masks": masks,
        "policy": masked(logits, masks).softmax(dim=1),
        "log_policy": masked(logits, masks).log_softmax(dim=1),
        "shares": torch.full([len(masks)], 1 / len(masks)),
        "choice_shares": has_choice / has_choice.sum(),
    }
    return Minibatch(**dict.fromkeys(Minibatch._fields) | known | columns)


def test_with_a_clipped_an_unclipped_and_a_forced_move():
    logits = torch.tensor([[0.0, 0, 50], [0, 0, 0], [1, 2, 3]], requires_grad=True)
    values = torch.zeros(3, requires_grad=True)
    batch = minibatch(
        logits,
        [[1, 1, 0], [1, 1, 1], [0, 1, 0]],
        actions=torch.tensor([0, 2, 1]),
        log_probs=torch.tensor([1 / 4, 1 / 3, 1]).log(),
        advantages=torch.tensor([1.0, -2, 100]),
        returns=torch.tensor([1.0, 0, -2]),
        values=values,
    )
    loss, terms = ppo_loss(batch, Coefficients(0.2, 0.5, torch.tensor(0.1), torch.tensor(0.3)))
    loss.backward()

    policy_loss, entropy = -(1.2 * 1 + 1 * -2) / 2, (math.log(2) + math.log(3)) / 2
    assert loss.item() == pytest.approx(policy_loss + 0.5 * 5 / 3 - 0.1 * entropy + 0.3 * entropy)
    expected = [policy_loss, 5 / 3, entropy, (1 - math.log(2)) / 2, 0.5]
    assert [each.item() for each in terms.values()] == pytest.approx(expected)
    torch.testing.assert_close(logits.grad, torch.tensor([[0, 0, 0], [-1 / 3, -1 / 3, 2 / 3], [0, 0, 0]]))
    assert values.grad.tolist() == pytest.approx([-1 / 3, 0, 2 / 3])


def test_the_magnets_divergence_is_over_legal_actions_and_real_choices():
    trainer = trainer_for(tiny_config(ppo={"magnet": 2}))
    logits, masks = torch.zeros(2, 31), torch.zeros(2, 31)
    logits[0, :3], masks[0, :2], masks[1, 1] = torch.tensor([math.log(3), 0, 9]), 1, 1
    inputs = torch.zeros(2, trainer.encoder.layout.size)  # for which the magnet is uniform
    loss, metrics = trainer.model.magnet.loss(minibatch(logits, masks.tolist(), inputs=inputs))
    expected = 3 / 4 * math.log(3 / 2) + 1 / 4 * math.log(1 / 2)
    assert (loss.item(), metrics["magnet_kl"].item()) == pytest.approx((2 * expected, expected))


def test_the_log_loss_of_the_cards_and_of_the_uniform_guess():
    card_loss = trainer_for(tiny_config(network={"predict_cards": True})).model.card_loss

    def metrics(places):
        zeros = torch.zeros(len(places), 2, 5)
        batch = minibatch(
            zeros[:, 0], [[1] * 5] * len(places), places=torch.tensor(places), card_logits=zeros
        )
        return [each.item() for each in card_loss.loss(batch)[1].values()]

    uniform = (3 * math.log(4 / 3) + math.log(4)) / 6
    assert metrics([[0, 0, 0, 1, -1], [1, 1, -1, -1, -1], [-1] * 5]) == pytest.approx([math.log(2), uniform])
    assert metrics([[-1] * 5]) == [0, 0]
