"""The PPO update, with action masks. B is the size of a minibatch, A the number of actions."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cardzoo.envs.compiled.records import Features
from cardzoo.training.config import PpoConfig
from cardzoo.training.experience import Experience
from cardzoo.training.ranks import Ranks

MASKED_LOGIT = -1e9  # finite, since -inf would make the entropy NaN
DIAGNOSTICS = ("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction", "grad_norm")


class Minibatch(NamedTuple):
    legal: Tensor
    """[B, A] bool."""
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    has_choice: Tensor
    """[B]: 1, or 0 for a forced move, which teaches the value but not the policy."""


def annealed(start: float, share_at_end: float, progress: float) -> float:
    return start * (1 - progress * (1 - share_at_end))


def ppo_loss(
    logits: Tensor, values: Tensor, batch: Minibatch, config: PpoConfig, entropy_weight: float
) -> tuple[Tensor, Tensor]:
    """The loss, and the first five of DIAGNOSTICS."""
    log_policy = torch.where(batch.legal, logits, MASKED_LOGIT).log_softmax(dim=1)
    log_ratio = log_policy.gather(1, batch.actions.unsqueeze(1)).squeeze(1) - batch.log_probs
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
    weights = batch.has_choice / batch.has_choice.sum().clamp(min=1)

    policy_loss = -torch.min(ratio * batch.advantages, clipped * batch.advantages).dot(weights)
    entropy = -(log_policy.softmax(dim=1) * log_policy).sum(dim=1).dot(weights)
    value_loss = nn.functional.mse_loss(values, batch.returns)
    loss = policy_loss + config.value_weight * value_loss - entropy_weight * entropy

    with torch.no_grad():
        approx_kl = (ratio - 1 - log_ratio).dot(weights)
        clip_fraction = (clipped != ratio).float().dot(weights)
        return loss, torch.stack([policy_loss, value_loss, entropy, approx_kl, clip_fraction])


def update(
    network: nn.Module,
    optimizer: torch.optim.Optimizer,
    experience: Experience,
    config: PpoConfig,
    *,
    progress: float,
    rng: np.random.Generator,
    ranks: Ranks,
) -> dict[str, float]:
    """Train on the closed decisions, and return the diagnostics, averaged over all ranks."""
    learning_rate = annealed(config.learning_rate, config.anneal_learning_rate_to, progress)
    entropy_weight = annealed(config.entropy, config.anneal_entropy_to, progress)
    optimizer.param_groups[0]["lr"] = learning_rate

    size, closed = experience.size, experience.closed_rows()
    legal = experience.masks[:size].view(np.bool_)
    has_choice = np.einsum("ij->i", experience.masks[:size]) > 1
    advantages = experience.advantages(config.gae_lambda)
    returns = advantages + experience.values[:size]
    mean, variance = _moments(advantages[closed[has_choice[closed]]], ranks)
    normalised = (advantages - mean) / (variance**0.5 + 1e-8)
    columns = (
        legal,
        experience.actions[:size],
        experience.log_probs[:size],
        normalised,
        returns,
        has_choice.astype(np.float32),
    )
    inputs, *tensors = (
        torch.from_numpy(each).to(ranks.device) for each in (experience.inputs[:size], *columns)
    )

    # Ranks hold different numbers of rows, but must take the same number of steps.
    minibatches = min(config.batch_size // config.minibatch_size, int(-ranks.max(-len(closed))))
    parameters = list(network.parameters())
    totals = torch.zeros(len(DIAGNOSTICS), device=ranks.device)
    for _ in range(config.epochs if minibatches else 0):
        order = torch.from_numpy(rng.permutation(closed)).to(ranks.device)
        shuffled = [each.index_select(0, order).tensor_split(minibatches) for each in tensors]
        for rows, *batch in zip(order.tensor_split(minibatches), *shuffled, strict=True):
            logits, values = network(inputs.index_select(0, rows))
            loss, diagnostics = ppo_loss(logits, values, Minibatch(*batch), config, entropy_weight)
            optimizer.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            ranks.average_gradients(parameters)
            grad_norm = nn.utils.clip_grad_norm_(parameters, config.max_grad_norm, foreach=True)
            optimizer.step()
            totals += torch.cat([diagnostics, grad_norm.unsqueeze(0)])

    means = ranks.sum(totals.cpu().numpy()) / (max(config.epochs * minibatches, 1) * ranks.count)
    unexplained, total = (_moments(each[closed], ranks)[1] for each in (advantages, returns))
    return dict(zip(DIAGNOSTICS, means.tolist(), strict=True)) | {
        "explained_variance": 1 - unexplained / total if total else 0.0,
        "learning_rate": learning_rate,
        "entropy_weight": entropy_weight,
    }


def _moments(samples: Features, ranks: Ranks) -> tuple[float, float]:
    """The mean and variance of all ranks' samples together."""
    exact = samples.astype(np.float64)
    count, total, squares = ranks.sum([len(exact), exact.sum(), np.square(exact).sum()]).tolist()
    mean = total / max(count, 1)
    return mean, max(squares / max(count, 1) - mean**2, 0.0)
