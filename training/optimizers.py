"""One-sided SOAP (Vyas et al., arXiv 2409.11321): Adam, in the eigenbasis of each layer's input gradients.

A card game's features are strongly correlated, and plain Adam hardly moves along their fine differences.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM, SQUARES_DECAY, COVARIANCE_DECAY = 0.9, 0.99, 0.97
EPSILON = 1e-7
WARM_UP_STEPS = 50
STEPS_PER_COVARIANCE, STEPS_PER_BASIS = 4, 48


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor]) -> None:
        super().__init__(parameters, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weights in group["params"]:
            if weights.grad is not None:
                if not self.state[weights]:
                    self.state[weights] = first_state(weights)
                _step(weights, weights.grad, self.state[weights], group["lr"])


def first_state(weights: Tensor) -> dict[str, Tensor]:
    """Weights that are no matrix get plain Adam."""
    state = {name: torch.zeros_like(weights) for name in ("exp_avg", "exp_avg_sq")}
    if weights.ndim == 2:
        identity = torch.eye(weights.shape[1], dtype=weights.dtype, device=weights.device)
        state |= {"covariance": torch.zeros_like(identity), "basis": identity}
    return state | {"step": torch.tensor(0)}


def _step(weights: Tensor, gradient: Tensor, state: dict[str, Tensor], learning_rate: float) -> None:
    step = int(state["step"].add_(1))
    if "basis" in state:
        if step % STEPS_PER_COVARIANCE == 1:
            state["covariance"].addmm_(gradient.T, gradient, beta=COVARIANCE_DECAY)
        if step in (1, 9) or step % STEPS_PER_BASIS == 0:
            _change_basis(state)
        gradient = gradient @ state["basis"]
    state["exp_avg"].lerp_(gradient, 1 - MOMENTUM)
    state["exp_avg_sq"].lerp_(gradient.square(), 1 - SQUARES_DECAY)
    change = state["exp_avg"] / state["exp_avg_sq"].sqrt().add_(EPSILON)
    size = (
        learning_rate * min(step / WARM_UP_STEPS, 1) * (1 - SQUARES_DECAY**step) ** 0.5 / (1 - MOMENTUM**step)
    )
    weights.sub_(change @ state["basis"].T if "basis" in state else change, alpha=size)


def _change_basis(state: dict[str, Tensor]) -> None:
    covariance = state["covariance"].nan_to_num(0, 0, 0)  # the trainer reports a divergence, in better words
    covariance.diagonal().add_(1e-4 * covariance.diagonal().mean() + 1e-20)
    basis = torch.linalg.eigh(covariance).eigenvectors.contiguous()
    rotation = state["basis"].T @ basis
    state["exp_avg"] = state["exp_avg"] @ rotation
    state["exp_avg_sq"] = state["exp_avg_sq"] @ rotation.square()
    state["basis"] = basis
