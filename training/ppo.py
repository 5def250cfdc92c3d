"""The PPO update.

`ppo_loss` is the definition, and runs on a GPU. On a CPU its many small operations would cost a third as
much as the network, so there a kernel computes the same loss and gradients. A test holds the two together.

Self-play circles around an equilibrium. An entropy bonus damps that, but pulls towards the uniform policy for
good. A magnet that follows the policy damps it too, and its pull fades as the policy settles.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn.functional import cross_entropy

from cardzoo.baselines.neural.hidden_cards import Places
from cardzoo.envs.drivers import Indices, Masks
from cardzoo.envs.kernels.bits import list_members, read_set
from cardzoo.envs.kernels.jit import allocating_kernel, kernel
from cardzoo.envs.kernels.structs import NONE, Features
from cardzoo.training.config import PpoConfig
from cardzoo.training.distributed import Ranks
from cardzoo.training.rollout import Experience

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


class CardLoss:
    def __init__(self, places: Places, device: torch.device) -> None:
        self._places = torch.from_numpy(places).to(device)
        self._uniform = torch.from_numpy(_uniform_log_loss(places)).to(device)

    def __call__(self, rows: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        """From logits [B, places, C]: the mean log loss of an unseen card, and that of the uniform guess."""
        places = self._places[rows].long()
        unseen = (places != NONE).sum().clamp(min=1)
        total = cross_entropy(logits, places, ignore_index=NONE, reduction="sum")
        return total / unseen, self._uniform[rows].sum() / unseen


def _uniform_log_loss(places: Places) -> Features:
    """Each row's total, if a card's chance of being in a place is that place's share of the unseen cards."""
    sizes = np.stack([(places == place).sum(axis=1) for place in range(int(places.max(initial=0)) + 1)])
    losses: Features = (sizes * np.log(sizes.sum(axis=0).clip(min=1) / sizes.clip(min=1))).sum(axis=0)
    return losses.astype(np.float32)


class Magnet:
    def __init__(self, network: nn.Module) -> None:
        """`network` becomes its own."""
        self.network = network.requires_grad_(False).eval()

    def follow(self, network: nn.Module, rate: float) -> None:
        """Move each weight that share of the way to `network`'s."""
        goals = network.state_dict()
        for name, own in self.network.state_dict().items():
            if own.is_floating_point():
                own.lerp_(goals[name], rate)
            else:
                own.copy_(goals[name])

    def divergence(self, arguments: list[Tensor], logits: Tensor, masks: Tensor) -> Tensor:
        """KL(policy ‖ magnet), as a mean over the decisions that have a choice."""
        legal = masks != 0
        log_policy, log_magnet = (
            torch.where(legal, each, MASKED_LOGIT).log_softmax(dim=1)
            for each in (logits, self.network(*arguments)[0])
        )
        choices = (legal.sum(dim=1) > 1).sum().clamp(min=1)  # a forced move adds 0 to the total
        return (log_policy.exp() * (log_policy - log_magnet)).sum() / choices


class InBfloat16(nn.Module):
    """Takes and gives what `network` does, in 32 bits, and shares its weights."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor, *events: Tensor) -> tuple[Tensor, ...]:
        with torch.autocast(inputs.device.type, torch.bfloat16):
            return tuple(output.float() for output in self.network(inputs, *events))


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
