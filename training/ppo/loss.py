"""PPO's loss with action masks. B is the size of a minibatch, A the number of actions.

`ppo_loss` is the definition, and runs on a GPU. On a CPU its many small operations would cost a third as
much as the network, so there a kernel computes the same gradients. A test holds the two together.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cardzoo.envs.compiled.bits import list_members, read_set
from cardzoo.envs.compiled.kernel import allocating_kernel, kernel
from cardzoo.envs.compiled.structs import Features
from cardzoo.envs.play.drivers import Indices, Masks

MASKED_LOGIT = -1e9  # finite, since -inf would make the entropy NaN
LOSS_TERMS = ("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")


class Targets(NamedTuple):
    """What is known of each decision, as arrays or as tensors."""

    masks: Any
    """[B, A], but inside `CompiledLoss` one bit set for each decision."""
    actions: Any
    log_probs: Any
    advantages: Any
    returns: Any
    has_choice: Any
    """False for a forced move, which teaches the value but not the policy."""

    def of(self, rows: Any) -> "Targets":
        return Targets(*(each[rows] for each in self))


class Coefficients(NamedTuple):
    clip: float
    value: float
    entropy: float
    exploration: float


def ppo_loss(logits: Tensor, values: Tensor, targets: Targets, weight: Coefficients) -> tuple[Tensor, Tensor]:
    """From logits [B, A] and values [B]: the loss, and its LOSS_TERMS."""
    log_policy = torch.where(targets.masks != 0, logits, MASKED_LOGIT).log_softmax(dim=1)
    log_ratio = log_policy.gather(1, targets.actions.unsqueeze(1)).squeeze(1) - targets.log_probs
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - weight.clip, 1 + weight.clip)
    share = targets.has_choice / targets.has_choice.sum().clamp(min=1)

    policy_loss = -torch.min(ratio * targets.advantages, clipped * targets.advantages).dot(share)
    value_loss = (values - targets.returns).square().mean()
    entropy = -(log_policy.exp() * log_policy).sum(dim=1).dot(share)
    approx_kl = (ratio - 1 - log_ratio).dot(share)
    clip_fraction = (clipped != ratio).float().dot(share)
    mean_log_policy = ((log_policy * targets.masks).sum(dim=1) / targets.masks.sum(dim=1)).dot(share)
    bonus = weight.entropy * entropy + weight.exploration * mean_log_policy
    loss = policy_loss + weight.value * value_loss - bonus
    return loss, torch.stack([policy_loss, value_loss, entropy, approx_kl, clip_fraction]).detach()


class TorchLoss:
    def __init__(self, targets: Targets, weight: Coefficients, device: torch.device) -> None:
        self._targets = Targets(*(torch.from_numpy(each).to(device) for each in targets))
        self._weight = weight
        self.totals = torch.zeros(len(LOSS_TERMS), device=device)

    def backward(self, rows: Tensor, logits: Tensor, values: Tensor) -> None:
        """Send the gradients for the decisions in `rows` into the network, and add up the terms."""
        loss, terms = ppo_loss(logits, values, self._targets.of(rows), self._weight)
        torch.autograd.backward(loss)
        self.totals += terms


class CompiledLoss:
    def __init__(self, targets: Targets, weight: Coefficients) -> None:
        legal_sets = np.empty(len(targets.masks), np.int64)
        _read_sets(targets.masks, legal_sets)
        self._targets, self._weight = targets._replace(masks=legal_sets), weight
        self.totals = torch.zeros(len(LOSS_TERMS), dtype=torch.float64)

    def backward(self, rows: Tensor, logits: Tensor, values: Tensor) -> None:
        outputs = (logits.detach().numpy(), values.detach().numpy())
        grads = (np.zeros(logits.shape, np.float32), np.empty(len(values), np.float32))
        _differentiate(*outputs, self._targets.of(rows.numpy()), self._weight, *grads, self.totals.numpy())
        count = 2 if values.requires_grad else 1  # a user's network may learn no value
        torch.autograd.backward([logits, values][:count], [torch.from_numpy(each) for each in grads[:count]])


@kernel
def _read_sets(masks: Masks, sets: Indices) -> None:
    for row in range(len(masks)):
        sets[row] = read_set(masks[row], 0, masks.shape[1])


@allocating_kernel
def _differentiate(
    logits: Features,
    values: Features,
    targets: Targets,
    weight: Coefficients,
    logit_grads: Features,
    value_grads: Features,
    totals: NDArray[np.float64],
) -> None:
    """The derivatives of `ppo_loss`, visiting legal actions only. `logit_grads` start as zeros."""
    legal_sets, actions, log_probs, advantages, returns, has_choice = targets
    legal, exp_logits = np.empty(logits.shape[1], np.uint32), np.empty(logits.shape[1], np.float32)
    share = 1 / max(has_choice.sum(), 1)

    for row in range(len(values)):
        error = values[row] - returns[row]
        value_grads[row] = 2 * weight.value * error / len(values)
        totals[1] += error * error / len(values)
        if not has_choice[row]:
            continue

        choices = list_members(legal_sets[row], legal)
        top = logits[row, legal[0]]
        for choice in range(choices):
            top = max(top, logits[row, legal[choice]])
        total = expected_logit = 0.0
        for choice in range(choices):
            exp_logits[choice] = np.exp(logits[row, legal[choice]] - top)
            total += exp_logits[choice]
            expected_logit += exp_logits[choice] * logits[row, legal[choice]]
        expected_logit /= total
        log_total = top + np.log(total)

        log_ratio = logits[row, actions[row]] - log_total - log_probs[row]
        ratio, advantage = np.exp(log_ratio), advantages[row]
        clipped = min(max(ratio, 1 - weight.clip), 1 + weight.clip)
        surrogate_grad = ratio * advantage if ratio * advantage <= clipped * advantage else 0.0
        for choice in range(choices):
            probability, excess = exp_logits[choice] / total, logits[row, legal[choice]] - expected_logit
            bonus = weight.exploration * (1 / choices - probability) - weight.entropy * probability * excess
            logit_grads[row, legal[choice]] = share * (probability * surrogate_grad - bonus)
        logit_grads[row, actions[row]] -= share * surrogate_grad

        totals[0] -= share * min(ratio * advantage, clipped * advantage)
        totals[2] += share * (log_total - expected_logit)
        totals[3] += share * (ratio - 1 - log_ratio)
        totals[4] += share * (clipped != ratio)
