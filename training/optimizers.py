"""Adam, SOAP and Muon.

They are not `torch.optim` classes, which take seconds to import. The learning rate is a tensor and all
state is made at the start, so that a step can be a CUDA graph.
"""

from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor
from torch.optim.adam import adam

from cardzoo.envs.errors import CardzooError

State = dict[str, Tensor]


class Adam:
    capturable = True
    _BETAS, _EPSILON = (0.9, 0.999), 1e-5

    def __init__(self, parameters: Mapping[str, Tensor]) -> None:
        trained = [
            (index, name, each) for index, (name, each) in enumerate(parameters.items()) if each.requires_grad
        ]
        if not trained:
            raise CardzooError("The network has no weights to train: all of them are frozen.")
        for _, _, weights in trained:
            weights.data = weights.data.contiguous()  # as their gradients are, which fused Adam counts on
        self.weights = {index: weights for index, _, weights in trained}
        self.states = {index: self._first_state(name, weights) for index, name, weights in trained}
        sizes = [each.numel() for each in self.weights.values()]
        self.gradient = trained[0][2].new_zeros(sum(sizes))
        """Of all the weights, end to end, so that it can be averaged and clipped in one go."""
        parts = zip(self.weights.items(), self.gradient.split_with_sizes(sizes), strict=True)
        self._gradients = {index: part.view_as(weights) for (index, weights), part in parts}

    def backward(self, loss: Tensor) -> None:
        """Make `gradient` that of `loss`."""
        loss.backward()  # type: ignore[no-untyped-call]
        parts = []
        for weights in self.weights.values():
            parts.append(
                (torch.zeros_like(weights) if weights.grad is None else weights.grad.to_dense()).flatten()
            )
            weights.grad = None
        torch.cat(parts, out=self.gradient)

    def _first_state(self, name: str, weights: Tensor) -> State:
        moments = {name: torch.zeros_like(weights) for name in ("exp_avg", "exp_avg_sq")}
        return moments | {"step": torch.zeros((), dtype=torch.float32, device=weights.device)}

    @torch.no_grad()
    def step(self, learning_rate: Tensor) -> None:
        self._adam_step(list(self.weights), learning_rate)

    def _adam_step(self, indices: list[int], learning_rate: Tensor) -> None:
        weights = [self.weights[index] for index in indices]
        means, squares, steps = (
            [self.states[index][name] for index in indices] for name in ("exp_avg", "exp_avg_sq", "step")
        )
        adam(
            weights,
            [self._gradients[index] for index in indices],
            means,
            squares,
            [],
            steps,
            fused=True,
            amsgrad=False,
            beta1=self._BETAS[0],
            beta2=self._BETAS[1],
            lr=learning_rate,
            weight_decay=0,
            eps=self._EPSILON,
            maximize=False,
        )


class Muon(Adam):
    """Orthogonalised momentum (Jordan et al., 2024) for matrices with no `head` in their name, and else Adam.

    Steps are scaled to Adam's size (Liu et al., arXiv 2502.16982). torch's own Muon takes one matrix at a
    time and can't be captured in a graph. Here matrices of one shape go together.
    """

    _BETAS, _EPSILON = (0.9, 0.99), 1e-8
    _MOMENTUM, _WARM_UP_STEPS = 0.95, 128

    def __init__(self, parameters: Mapping[str, Tensor]) -> None:
        super().__init__(parameters)
        self._others = [index for index, state in self.states.items() if "exp_avg" in state]
        self._by_shape: dict[torch.Size, list[int]] = defaultdict(list)
        for index in sorted(self.states.keys() - self._others):
            self._by_shape[self.weights[index].shape].append(index)

    def _first_state(self, name: str, weights: Tensor) -> State:
        state = super()._first_state(name, weights)
        is_hidden = weights.ndim == 2 and "head" not in name
        return {"momentum": state["exp_avg"], "step": state["step"]} if is_hidden else state

    @torch.no_grad()
    def step(self, learning_rate: Tensor) -> None:
        steps_taken = next(iter(self.states.values()))["step"]
        learning_rate = learning_rate * ((steps_taken + 1) / self._WARM_UP_STEPS).clamp(max=1)
        self._adam_step(self._others, learning_rate)
        for shape, indices in self._by_shape.items():
            weights = [self.weights[index] for index in indices]
            gradients = [self._gradients[index] for index in indices]
            momenta = [self.states[index]["momentum"] for index in indices]
            torch._foreach_add_([self.states[index]["step"] for index in indices], 1)
            torch._foreach_lerp_(momenta, gradients, 1 - self._MOMENTUM)
            ahead = torch.stack(torch._foreach_lerp(gradients, momenta, self._MOMENTUM))
            changes = orthogonalised(ahead).float().mul_(learning_rate * (0.2 * max(shape) ** 0.5))
            torch._foreach_sub_(weights, changes.unbind())


def orthogonalised(matrices: Tensor) -> Tensor:
    """[K, M, N] with all singular values near 1, by five Newton–Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT.contiguous()
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    if matrices.is_cuda:
        matrices = matrices.bfloat16()
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices


class Soap(Adam):
    """One-sided SOAP (Vyas et al., arXiv 2409.11321): Adam, in the eigenbasis of each layer's inputs.

    A card game's features are strongly correlated, and plain Adam hardly moves along their fine differences.
    """

    capturable = False  # finding a basis waits for the GPU
    _BETAS, _EPSILON = (0.9, 0.99), 1e-7
    _COVARIANCE_DECAY, _WARM_UP_STEPS = 0.97, 50
    _STEPS_PER_COVARIANCE, _STEPS_PER_BASIS = 4, 48

    def _first_state(self, name: str, weights: Tensor) -> State:
        """Weights that are no matrix get plain Adam."""
        state = super()._first_state(name, weights) | {"step": torch.tensor(0)}
        if weights.ndim == 2:
            identity = torch.eye(weights.shape[1], dtype=weights.dtype, device=weights.device)
            state |= {"covariance": torch.zeros_like(identity), "basis": identity}
        return state

    @torch.no_grad()
    def step(self, learning_rate: Tensor) -> None:
        rate = float(learning_rate)
        for index, weights in self.weights.items():
            self._step_one(weights, self._gradients[index], self.states[index], rate)

    def _step_one(self, weights: Tensor, gradient: Tensor, state: State, learning_rate: float) -> None:
        step, (momentum, decay) = int(state["step"].add_(1)), self._BETAS
        if "basis" in state:
            if step % self._STEPS_PER_COVARIANCE == 1:
                state["covariance"].addmm_(gradient.T, gradient, beta=self._COVARIANCE_DECAY)
            if step in (1, 9) or step % self._STEPS_PER_BASIS == 0:
                _change_basis(state)
            gradient = gradient @ state["basis"]
        state["exp_avg"].lerp_(gradient, 1 - momentum)
        state["exp_avg_sq"].lerp_(gradient.square(), 1 - decay)
        change = state["exp_avg"] / state["exp_avg_sq"].sqrt().add_(self._EPSILON)
        warmed_up = learning_rate * min(step / self._WARM_UP_STEPS, 1)
        size = warmed_up * (1 - decay**step) ** 0.5 / (1 - momentum**step)
        weights.sub_(change @ state["basis"].T if "basis" in state else change, alpha=size)


def _change_basis(state: State) -> None:
    covariance = state["covariance"].nan_to_num(0, 0, 0)  # the trainer reports a divergence, in better words
    covariance.diagonal().add_(1e-4 * covariance.diagonal().mean() + 1e-20)
    basis = torch.linalg.eigh(covariance).eigenvectors.contiguous()
    rotation = state["basis"].T @ basis
    state["exp_avg"] = state["exp_avg"] @ rotation
    state["exp_avg_sq"] = state["exp_avg_sq"] @ rotation.square()
    state["basis"] = basis


OPTIMIZERS = {"adam": Adam, "soap": Soap, "muon": Muon}
