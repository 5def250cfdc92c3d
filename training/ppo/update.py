"""The PPO update."""

import numpy as np
import torch
from torch import Tensor, nn

from cardzoo.envs.compiled.structs import Features
from cardzoo.training.config.schema import PpoConfig
from cardzoo.training.ppo.experience import Experience
from cardzoo.training.ppo.loss import LOSS_TERMS, Coefficients, CompiledLoss, Targets, TorchLoss
from cardzoo.training.ppo.magnet import Magnet
from cardzoo.training.ppo.ranks import Ranks

DIAGNOSTICS = (*LOSS_TERMS, "grad_norm")


def annealed(start: float, share_at_end: float, progress: float) -> float:
    return start * (1 - progress * (1 - share_at_end))


@torch.enable_grad()  # whatever the caller has set
def update(
    network: nn.Module,
    optimizer: torch.optim.Optimizer,
    experience: Experience,
    config: PpoConfig,
    *,
    progress: float,
    rng: np.random.Generator,
    ranks: Ranks,
    magnet: Magnet | None,
) -> dict[str, float]:
    """Train on the closed decisions, and return the diagnostics, averaged over all ranks."""
    learning_rate = annealed(config.learning_rate, config.anneal_learning_rate_to, progress)
    entropy_weight = annealed(config.entropy, config.anneal_entropy_to, progress)
    optimizer.param_groups[0]["lr"] = learning_rate

    used, closed = slice(experience.size), experience.closed_rows()
    has_choice = np.einsum("ij->i", experience.masks[used]) > 1  # a quicker sum over short rows
    advantages = experience.advantages(config.gae_lambda)
    mean, variance = _moments(advantages[closed[has_choice[closed]]], ranks)
    targets = Targets(
        masks=experience.masks[used],
        actions=experience.actions[used],
        log_probs=experience.log_probs[used],
        advantages=(advantages - mean) / (variance**0.5 + 1e-8),
        returns=advantages + experience.values[used],
        has_choice=has_choice,
    )
    exploration = config.exploration * config.warm_up_left(progress)
    weight = Coefficients(config.clip, config.value_weight, entropy_weight, exploration)
    on_cpu = ranks.device.type == "cpu"
    loss = CompiledLoss(targets, weight) if on_cpu else TorchLoss(targets, weight, ranks.device)

    # Ranks hold different numbers of rows, but must take the same number of steps.
    minibatches = min(config.batch_size // config.minibatch_size, int(-ranks.max(-len(closed))))
    inputs = torch.from_numpy(experience.inputs[used]).to(ranks.device)
    gradient = _joined_gradient(network, ranks.device)
    masks = torch.from_numpy(targets.masks).to(ranks.device)
    total_norm, total_kl = torch.zeros(2, dtype=torch.float32, device=ranks.device)
    for _ in range(config.epochs if minibatches else 0):
        order = torch.from_numpy(rng.permutation(closed)).to(ranks.device)
        for rows in order.tensor_split(minibatches):
            gradient.zero_()
            minibatch = inputs.index_select(0, rows)
            logits, values = network(minibatch)
            total = loss(rows, logits, values)
            if magnet is not None:
                divergence = magnet.divergence(minibatch, logits, masks[rows])
                total = total + config.magnet * divergence
                total_kl += divergence.detach()
            torch.autograd.backward(total)
            ranks.average(gradient)
            norm = gradient.dot(gradient).sqrt_()
            gradient.div_((norm / config.max_grad_norm).clamp_(min=1))
            optimizer.step()
            total_norm += norm

    totals = dict(zip(DIAGNOSTICS, [*loss.totals.tolist(), total_norm.item()], strict=True))
    if magnet is not None:
        magnet.follow(network, config.magnet_rate)
        totals["magnet_kl"] = total_kl.item()
    means = ranks.sum(list(totals.values())) / (max(config.epochs * minibatches, 1) * ranks.count)
    unexplained, total = (_moments(each[closed], ranks)[1] for each in (advantages, targets.returns))
    return dict(zip(totals, means.tolist(), strict=True)) | {
        "explained_variance": 1 - unexplained / total if total else 0.0,
        "learning_rate": learning_rate,
        "entropy_weight": entropy_weight,
    }


def _joined_gradient(network: nn.Module, device: torch.device) -> Tensor:
    """One vector that all the gradients are views of, to clear, average and clip in one go each."""
    parameters = [each for each in network.parameters() if each.requires_grad]
    sizes = [each.numel() for each in parameters]
    gradient = torch.zeros(sum(sizes), dtype=torch.float32, device=device)
    for parameter, part in zip(parameters, gradient.split_with_sizes(sizes), strict=True):
        parameter.grad = part.view_as(parameter)
    return gradient


def _moments(samples: Features, ranks: Ranks) -> tuple[float, float]:
    """The mean and variance of all ranks' samples together."""
    exact = samples.astype(np.float64)
    count, total, squares = ranks.sum([len(exact), exact.sum(), np.square(exact).sum()]).tolist()
    mean = total / max(count, 1)
    return mean, max(squares / max(count, 1) - mean**2, 0.0)
