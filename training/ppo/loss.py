"""PPO's loss with action masks. B is the size of a minibatch, A the number of actions.

`ppo_loss` is the definition, and runs on a GPU. On a CPU its many small operations would cost a third as
much as the network, so there a kernel computes the same loss and gradients. A test holds the two together.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.function import once_differentiable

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
        self.totals = torch.zeros(len(LOSS_TERMS), dtype=torch.float32, device=device)

    def __call__(self, rows: Tensor, logits: Tensor, values: Tensor) -> Tensor:
        """The loss on the decisions in `rows`. Its terms are added to `totals`."""
        loss, terms = ppo_loss(logits, values, self._targets.of(rows), self._weight)
        self.totals += terms
        return loss


class CompiledLoss:
    def __init__(self, targets: Targets, weight: Coefficients) -> None:
        legal_sets = np.empty(len(targets.masks), np.int64)
        _read_sets(targets.masks, legal_sets)
        self._targets, self._weight = targets._replace(masks=legal_sets), weight
        self.totals = torch.zeros(len(LOSS_TERMS), dtype=torch.float64)

    def __call__(self, rows: Tensor, logits: Tensor, values: Tensor) -> Tensor:
        targets = self._targets.of(rows.numpy())
        loss: Tensor = _KernelLoss.apply(logits, values, targets, self._weight, self.totals.numpy())  # type: ignore[no-untyped-call]
        return loss


class _KernelLoss(torch.autograd.Function):
    """The kernel as a step in torch's graph, so that other losses can be added to it."""

    @staticmethod
    def forward(
        ctx: Any,
        logits: Tensor,
        values: Tensor,
        targets: Targets,
        weight: Coefficients,
        totals: NDArray[np.float64],
    ) -> Tensor:
        grads = (np.zeros(logits.shape, np.float32), np.empty(len(values), np.float32))
        loss = _loss_and_gradients(
            logits.detach().numpy(), values.detach().numpy(), targets, weight, *grads, totals
        )
        ctx.save_for_backward(*map(torch.from_numpy, grads))
        return torch.from_numpy(np.array(loss, np.float32))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, loss_grad: Tensor) -> tuple[Tensor | None, ...]:
        logit_grads, value_grads = ctx.saved_tensors
        return logit_grads * loss_grad, value_grads * loss_grad, None, None, None


@kernel
def _read_sets(masks: Masks, sets: Indices) -> None:
    for row in range(len(masks)):
        sets[row] = read_set(masks[row], 0, masks.shape[1])


@allocating_kernel
def _loss_and_gradients(
    logits: Features,
    values: Features,
    targets: Targets,
    weight: Coefficients,
    logit_grads: Features,
    value_grads: Features,
    totals: NDArray[np.float64],
) -> float:
    """`ppo_loss` and its derivatives, visiting legal actions only. `logit_grads` start as zeros."""
    legal_sets, actions, log_probs, advantages, returns, has_choice = targets
    legal, exp_logits = np.empty(logits.shape[1], np.uint32), np.empty(logits.shape[1], np.float32)
    share, loss = 1 / max(has_choice.sum(), 1), 0.0

    for row in range(len(values)):
        error = values[row] - returns[row]
        value_grads[row] = 2 * weight.value * error / len(values)
        totals[1] += error * error / len(values)
        loss += weight.value * error * error / len(values)
        if not has_choice[row]:
            continue

        choices = list_members(legal_sets[row], legal)
        top = logits[row, legal[0]]
        for choice in range(choices):
            top = max(top, logits[row, legal[choice]])
        total = expected_logit = logit_sum = 0.0
        for choice in range(choices):
            exp_logits[choice] = np.exp(logits[row, legal[choice]] - top)
            total += exp_logits[choice]
            expected_logit += exp_logits[choice] * logits[row, legal[choice]]
            logit_sum += logits[row, legal[choice]]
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

        surrogate, entropy = min(ratio * advantage, clipped * advantage), log_total - expected_logit
        mean_log_policy = logit_sum / choices - log_total
        loss -= share * (surrogate + weight.entropy * entropy + weight.exploration * mean_log_policy)
        totals[0] -= share * surrogate
        totals[2] += share * entropy
        totals[3] += share * (ratio - 1 - log_ratio)
        totals[4] += share * (clipped != ratio)
    return loss
