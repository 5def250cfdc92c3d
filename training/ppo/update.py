"""The PPO update."""

import numpy as np
import torch
from torch import Tensor, nn

from cardzoo.envs.compiled.structs import Features
from cardzoo.training.config.schema import PpoConfig
from cardzoo.training.ppo.card_loss import CardLoss
from cardzoo.training.ppo.experience import Experience
from cardzoo.training.ppo.loss import LOSS_TERMS, Coefficients, CompiledLoss, Targets, TorchLoss
from cardzoo.training.ppo.magnet import Magnet
from cardzoo.training.ppo.ranks import Ranks

DIAGNOSTICS = (*LOSS_TERMS, "grad_norm")


class ExtraLosses:
    """Those that the config adds to PPO's."""

    def __init__(
        self, experience: Experience, config: PpoConfig, magnet: Magnet | None, device: torch.device
    ) -> None:
        used, places = slice(experience.size), experience.places
        self._config, self._magnet = config, magnet
        if magnet is not None:
            self._masks = torch.from_numpy(experience.masks[used]).to(device)
        self._card_loss = None if places is None else CardLoss(places[used], device)
        self.totals: dict[str, Tensor] = {}
        """Of their metrics, over the minibatches so far."""

    def __call__(self, rows: Tensor, arguments: list[Tensor], outputs: tuple[Tensor, ...]) -> list[Tensor]:
        """Each one, weighted, given what the network took and gave for `rows`."""
        losses, metrics = [], {}
        if self._magnet is not None:
            metrics["magnet_kl"] = self._magnet.divergence(arguments, outputs[0], self._masks[rows])
            losses.append(self._config.magnet * metrics["magnet_kl"])
        if self._card_loss is not None:
            metrics["card_log_loss"], metrics["card_log_loss_uniform"] = self._card_loss(rows, outputs[2])
            losses.append(self._config.card_weight * metrics["card_log_loss"])
        for name, value in metrics.items():
            self.totals[name] = self.totals.get(name, 0) + value.detach()
        return losses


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
    events = None if experience.events is None else torch.from_numpy(experience.events[used]).to(ranks.device)
    extra_losses = ExtraLosses(experience, config, magnet, ranks.device)
    gradient = _joined_gradient(network, ranks.device)
    total_norm = torch.zeros(1, dtype=torch.float32, device=ranks.device)
    for _ in range(config.epochs if minibatches else 0):
        order = torch.from_numpy(rng.permutation(closed)).to(ranks.device)
        for rows in order.tensor_split(minibatches):
            gradient.zero_()
            arguments = [inputs.index_select(0, rows), *([] if events is None else [events[rows].long()])]
            outputs = network(*arguments)
            torch.autograd.backward([loss(rows, *outputs[:2]), *extra_losses(rows, arguments, outputs)])
            ranks.average(gradient)
            norm = gradient.dot(gradient).sqrt_()
            gradient.div_((norm / config.max_grad_norm).clamp_(min=1))
            optimizer.step()
            if config.weight_decay:
                for weights in optimizer.param_groups[0]["params"]:
                    if weights.requires_grad:
                        weights.data.mul_(1 - learning_rate * config.weight_decay)
            total_norm += norm

    totals = dict(zip(DIAGNOSTICS, [*loss.totals.tolist(), total_norm.item()], strict=True))
    totals |= {name: float(total) for name, total in extra_losses.totals.items()}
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
