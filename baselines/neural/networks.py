"""Networks that map inputs [N, I] to logits [N, A] and values [N]."""

import math
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from cardzoo.baselines.neural.checkpoint import NetworkConfig
from cardzoo.baselines.neural.encoding import suit_actions, suit_features
from cardzoo.envs.base.errors import CardzooError
from cardzoo.envs.base.imports import load_user_object
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.layout import Layout

HEAD_GAIN = 0.01  # the first policy is all but uniform


def _linear(inputs: int, outputs: int, gain: float = math.sqrt(2), *, bias: bool = True) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.orthogonal_(layer.weight, gain)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


class Mlp(nn.Module):
    def __init__(self, inputs: int, actions: int, hidden: list[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_linear(*widths) for widths in pairwise([inputs, *hidden]))
        self.head = _linear(hidden[-1], actions + 1, HEAD_GAIN)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        for layer in self.layers:
            inputs = layer(inputs).relu_()
        logits, values = self.head(inputs).split_with_sizes([self.head.out_features - 1, 1], dim=1)
        return logits, values.squeeze(1)


class PerSuit(nn.Module):
    """Each layer treats the four suits alike, and tells each about the rest through their mean."""

    action_order: Tensor

    def __init__(self, game: Game, layout: Layout, hidden: list[int]) -> None:
        super().__init__()
        by_suit, other_inputs = suit_features(layout)
        actions, other_actions = suit_actions(game)
        if not (by_suit.size and actions.size and other_inputs.size):
            raise CardzooError(
                f"A per_suit network needs features by suit and others; {game.name} lacks them."
            )
        self.input_sizes = [by_suit.size, other_inputs.size]
        action_order = np.concatenate([actions.ravel(), other_actions]).argsort()
        self.register_buffer("action_order", torch.from_numpy(action_order), persistent=False)
        self.own = nn.ModuleList(
            _linear(*widths, bias=False) for widths in pairwise([by_suit.shape[1], *hidden])
        )
        self.shared = nn.ModuleList(_linear(*widths, 1) for widths in pairwise([other_inputs.size, *hidden]))
        self.suit_head = _linear(hidden[-1], actions.shape[1], HEAD_GAIN)
        self.table_head = _linear(hidden[-1], other_actions.size + 1, HEAD_GAIN)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        suits, table = inputs.split_with_sizes(self.input_sizes, dim=1)
        # [4, N, width]: with the suits first, pooling and spreading run over whole blocks of memory.
        suits = suits.view(len(inputs), 4, self.input_sizes[0] // 4).transpose(0, 1).contiguous()
        for own, shared in zip(self.own, self.shared, strict=True):
            suits = own(suits).add_(shared(table)).relu_()
            table = suits.sum(dim=0).mul_(1 / 4)  # its gradient is quicker than `mean`'s
        outputs = self.table_head(table)
        logits = torch.cat([*self.suit_head(suits), outputs[:, :-1]], dim=1)
        return logits.index_select(1, self.action_order), outputs[:, -1]


def build_network(game: Game, layout: Layout, config: NetworkConfig, seed: int = 0) -> nn.Module:
    """A fresh network for inputs with `layout`. It leaves torch's global generator as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        if config.factory is not None:
            return _users_network(config.factory, layout.size, len(game.action_names), config)
        if config.kind == "per_suit":
            return PerSuit(game, layout, config.hidden)
        return Mlp(layout.size, len(game.action_names), config.hidden)


def _users_network(reference: str, inputs: int, actions: int, config: NetworkConfig) -> nn.Module:
    factory = load_user_object(reference)
    contract = (
        f"{reference}(inputs, actions, **arguments) must give a torch module that maps "
        f"inputs [N, {inputs}] to a pair: logits [N, {actions}] and values [N]."
    )
    try:
        network = factory(inputs, actions, **config.arguments)
        with torch.no_grad():
            shapes = [tuple(output.shape) for output in network.eval()(torch.zeros(3, inputs))]
    except Exception as error:
        raise CardzooError(f"{contract} It failed: {type(error).__name__}: {error}") from error
    if not isinstance(network, nn.Module) or shapes != [(3, actions), (3,)]:
        raise CardzooError(f"{contract} For N = 3 it gave {shapes}.")
    return network
