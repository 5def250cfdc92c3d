"""The PPO update: its loss, and the gradient steps on a batch of experience."""

import math
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from cardzoo.baselines.neural.products import padded_size
from cardzoo.envs.errors import CardzooError
from cardzoo.training.distributed import Ranks
from cardzoo.training.experience import Experience
from cardzoo.training.extension import Minibatch, masked
from cardzoo.training.gpu import Acceleration
from cardzoo.training.model import Model, in_precision
from cardzoo.training.optimizers import OPTIMIZERS

Metrics = dict[str, Tensor]
_RUNS_METRICS = (
    "step",
    "update",
    "episodes",
    "seconds",
    "steps_per_second",
    "grad_norm",
    "explained_variance",
    "learning_rate",
    "entropy_weight",
)


class Coefficients(NamedTuple):
    """Those that change during a run are tensors, which a CUDA graph reads anew each time."""

    clip: float
    value: float
    entropy: Tensor
    exploration: Tensor | None


def ppo_loss(batch: Minibatch, weight: Coefficients) -> tuple[Tensor, Metrics]:
    log_ratio = batch.log_policy.gather(1, batch.actions.unsqueeze(1)).squeeze(1) - batch.log_probs
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - weight.clip, 1 + weight.clip)
    surrogate = torch.min(ratio * batch.advantages, clipped * batch.advantages)
    entropy = -(batch.policy * batch.log_policy).sum(dim=1)
    objective = surrogate + weight.entropy * entropy
    if weight.exploration is not None:
        legal = batch.masks.float()
        objective = objective + weight.exploration * (batch.log_policy * legal).sum(dim=1) / legal.sum(dim=1)
    value_loss = batch.mean((batch.values - batch.returns).square())
    with torch.no_grad():
        metrics = {
            "policy_loss": -batch.mean_over_choices(surrogate),
            "value_loss": value_loss.detach(),
            "entropy": batch.mean_over_choices(entropy),
            "approx_kl": batch.mean_over_choices(ratio - 1 - log_ratio),
            "clip_fraction": batch.mean_over_choices(clipped != ratio),
        }
    return weight.value * value_loss - batch.mean_over_choices(objective), metrics


class Ppo:
    def __init__(
        self, model: Model, experience: Experience, ranks: Ranks, acceleration: Acceleration
    ) -> None:
        self._model, self._experience, self._ranks = model, experience, ranks
        self._config = config = model.config.ppo
        self.optimizer = OPTIMIZERS[config.optimizer](dict(model.named_parameters()))
        self._minibatches = config.batch_size // config.minibatch_size
        self._fills_minibatches = acceleration.needs_fixed_shapes
        usual_size = len(experience.new_slots) * len(experience.latest) / self._minibatches
        self._capacity = 128 * (math.ceil(usual_size / 128) + 1)
        """Of a minibatch. It has room to spare, since the number of closed decisions varies a little."""

        # All that a gradient step reads and writes stays in one place, so that the step can be a graph.
        zeros = partial(torch.zeros, dtype=torch.float32, device=model.device)
        self._learning_rate, self._total_norm = zeros(()), zeros(())
        self._weight = Coefficients(
            config.clip, config.value_weight, zeros(()), zeros(()) if config.exploration else None
        )
        self._columns: dict[str, Tensor] = {}
        """The experience and its targets, with a row for each slot."""
        self._rows, self._shares = zeros(0).long(), zeros(2, 0)
        """The minibatch: its rows of `_columns`, and their weights in the two kinds of mean."""
        self._metric_names: list[str] = []
        self._totals = zeros(0)

        self._loss = acceleration.fused(self._loss_of, model.capturable)
        self._backward = acceleration.graphed(self._find_gradient, model.capturable)
        self._step = acceleration.graphed(self._take_step, model.capturable and self.optimizer.capturable)

    @torch.enable_grad()  # whatever the caller has set
    def update(self, progress: float, seed: int) -> dict[str, float]:
        """Train on the closed decisions, and return the metrics, averaged over all ranks."""
        config, ranks = self._config, self._ranks
        learning_rate = _annealed(config.learning_rate, config.anneal_learning_rate_to, progress)
        entropy_weight = _annealed(config.entropy, config.anneal_entropy_to, progress)
        self._learning_rate.fill_(learning_rate)
        self._weight.entropy.fill_(entropy_weight)
        if self._weight.exploration is not None:
            self._weight.exploration.fill_(config.exploration * config.warm_up_left(progress))

        closed, has_choice, explained_variance = self._set_targets()
        # Ranks hold different numbers of decisions, but must take the same number of steps.
        count = int(
            ranks.max(max(min(self._minibatches, len(closed)), math.ceil(len(closed) / self._capacity)))
        )
        generator = torch.Generator(closed.device).manual_seed(seed)
        self._totals.zero_()
        self._total_norm.zero_()
        for _ in range(config.epochs if count else 0):
            for rows, shares in zip(*self._shuffled(closed, has_choice, count, generator), strict=True):
                self._rows.resize_(rows.shape).copy_(rows)
                self._shares.resize_(shares.shape).copy_(shares)
                self._backward()
                ranks.average(self.optimizer.gradient)
                self._step()

        totals = ranks.sum([*self._totals.tolist(), self._total_norm.item()])
        means = totals / (max(config.epochs * count, 1) * ranks.count)
        return dict(zip([*self._metric_names, "grad_norm"], means.tolist(), strict=True)) | {
            "explained_variance": explained_variance,
            "learning_rate": learning_rate,
            "entropy_weight": entropy_weight,
        }

    def _set_targets(self) -> tuple[Tensor, Tensor, float]:
        """Fill `_columns`. Gives the closed rows, where there was a choice, and the explained variance."""
        experience, device = self._experience, self._model.device
        columns, closed = dict(experience.columns), experience.closed
        advantages = experience.advantages(self._config.gae_lambda)
        columns["returns"] = advantages + columns.pop("values")
        has_choice = columns["masks"].view(torch.int8).sum(dim=2, dtype=torch.int8) > 1
        mean, variance = self._moments(advantages, closed & has_choice)
        columns["advantages"] = (advantages - mean) / (variance**0.5 + 1e-8)
        for name, column in columns.items():
            column = column.flatten(0, 1).to(device)
            if self._columns.setdefault(name, column).data_ptr() != column.data_ptr():
                self._columns[name].copy_(column)
        unexplained, total = (self._moments(each, closed)[1] for each in (advantages, columns["returns"]))
        explained = 1 - unexplained / total if total else 0.0
        return closed.flatten().nonzero()[:, 0].to(device), has_choice.flatten().to(device), explained

    def _moments(self, samples: Tensor, counted: Tensor) -> tuple[float, float]:
        """The mean and variance of all ranks' samples together."""
        exact = samples.double() * counted
        sums = torch.stack([counted.sum(), exact.sum(), exact.square().sum()])
        count, total, squares = self._ranks.sum(sums.tolist()).tolist()
        mean = total / max(count, 1)
        return mean, max(squares / max(count, 1) - mean**2, 0.0)

    def _shuffled(
        self, closed: Tensor, has_choice: Tensor, count: int, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """Each minibatch's rows [count, B] and shares [count, 2, B]. Repeats with no share fill them up."""
        size = self._capacity if self._fills_minibatches else padded_size(math.ceil(len(closed) / count) or 1)
        places = torch.arange(size * count, device=closed.device).view(size, count).T.contiguous()
        if len(closed):
            order = closed[torch.randperm(len(closed), generator=generator, device=closed.device)]
        else:  # only another rank has any
            order = closed.new_full([1], len(has_choice) - 1)
        rows, counts = order[places % len(order)], places < len(closed)
        shares = torch.stack([counts, counts & has_choice[rows]], dim=1).float()
        return rows, shares / shares.sum(dim=2, keepdim=True).clamp(min=1)

    def _loss_of(self, columns: Mapping[str, Tensor], rows: Tensor, shares: Tensor) -> tuple[Tensor, Metrics]:
        model, taken = self._model, {name: column.index_select(0, rows) for name, column in columns.items()}
        if "events" in taken:
            taken["events"] = taken["events"].long()
        logits, values, *card_logits = model(taken["inputs"], taken.get("events"))
        logits = masked(logits, taken["masks"])
        batch = Minibatch(
            **taken,
            policy=logits.softmax(dim=1),
            log_policy=logits.log_softmax(dim=1),
            values=values,
            shares=shares[0],
            choice_shares=shares[1],
            card_logits=card_logits[0] if card_logits else None,
        )
        loss, metrics = ppo_loss(batch, self._weight)
        if model.has_critic:
            critic_loss = batch.mean((model.critic(batch.inputs, batch.state) - batch.returns).square())
            loss, metrics["critic_loss"] = loss + self._weight.value * critic_loss, critic_loss.detach()
        for extension in model.extensions.values():
            with in_precision(model.config, model.device):
                added, more = _checked(extension.loss(batch), metrics)
            loss, metrics = loss + added, metrics | {name: each.detach() for name, each in more.items()}
        return loss, metrics

    def _find_gradient(self) -> None:
        loss, metrics = self._loss(self._columns, self._rows, self._shares)
        self.optimizer.backward(loss)
        if not self._metric_names:
            self._metric_names, self._totals = list(metrics), self._totals.new_zeros(len(metrics))
        if list(metrics) != self._metric_names:
            raise CardzooError("An extension's loss must give the same metrics for each minibatch.")
        self._totals.add_(torch.stack(list(metrics.values())))

    @torch.no_grad()
    def _take_step(self) -> None:
        config, gradient = self._config, self.optimizer.gradient
        norm = gradient.dot(gradient).sqrt_()
        gradient.div_((norm / config.max_grad_norm).clamp_(min=1))
        self._total_norm.add_(norm)
        self.optimizer.step(self._learning_rate)
        if config.weight_decay:
            torch._foreach_mul_(
                list(self.optimizer.weights.values()), 1 - self._learning_rate * config.weight_decay
            )


def _checked(result: tuple[Tensor | float, Metrics], taken: Metrics) -> tuple[Tensor | float, Metrics]:
    """What an extension's `loss` gave."""
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
        raise CardzooError("An extension's loss must return a pair: the loss, and a dict of metrics.")
    if result[0].ndim if isinstance(result[0], Tensor) else not isinstance(result[0], int | float):
        raise CardzooError(
            "An extension's loss must be one number. Use batch.mean(...) for a mean over decisions."
        )
    for name, value in result[1].items():
        if name in taken or name in _RUNS_METRICS:
            raise CardzooError(f"An extension's metric can't be called {name!r}, as one of the run's own is.")
        if not isinstance(value, Tensor) or value.ndim:
            raise CardzooError(f"The extension's metric {name!r} must be a tensor of one number.")
    return result


def _annealed(start: float, share_at_end: float, progress: float) -> float:
    return start * (1 - progress * (1 - share_at_end))
