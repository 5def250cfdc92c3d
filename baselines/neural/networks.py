"""Networks that map inputs [N, I] to logits [N, A] and values [N]."""

import math
from itertools import pairwise

import numpy as np
import torch
from torch import Generator, Tensor, nn

from cardzoo.baselines.neural.checkpoint import NetworkConfig
from cardzoo.baselines.neural.encoding import suit_actions, suit_features
from cardzoo.baselines.neural.isolation import isolated, seeded_users_code
from cardzoo.envs.base.errors import CardzooError
from cardzoo.envs.base.imports import load_user_object
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.layout import Layout

RELU_GAIN = math.sqrt(2)
HEAD_GAIN = 0.01  # the first policy is all but uniform


class Linear(nn.Linear):
    """An orthogonal layer that depends on neither torch's global generator nor its default dtype."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        generator: Generator | None,
        gain: float = RELU_GAIN,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(inputs, outputs, bias, dtype=torch.float32)
        for parameter in self.parameters():  # draws as `nn.Linear` does, so that a seed keeps its weights
            nn.init.uniform_(parameter, generator=generator)
        nn.init.orthogonal_(self.weight, gain, generator=generator)
        if bias:
            nn.init.zeros_(self.bias)

    def reset_parameters(self) -> None:
        """`nn.Linear` would draw from the global generator here."""


class Mlp(nn.Module):
    def __init__(
        self, inputs: int, actions: int, hidden: list[int], generator: Generator | None = None
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Linear(*widths, generator) for widths in pairwise([inputs, *hidden]))
        self.head = Linear(hidden[-1], actions + 1, generator, HEAD_GAIN)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        for layer in self.layers:
            inputs = layer(inputs).relu_()
        logits, values = self.head(inputs).split_with_sizes([self.head.out_features - 1, 1], dim=1)
        return logits, values.squeeze(1)


class PerSuit(nn.Module):
    """Each layer treats the four suits alike, and tells each about the rest through their mean."""

    action_order: Tensor

    def __init__(self, game: Game, layout: Layout, hidden: list[int], generator: Generator) -> None:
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
            Linear(*widths, generator, bias=False) for widths in pairwise([by_suit.shape[1], *hidden])
        )
        self.shared = nn.ModuleList(
            Linear(*widths, generator, 1) for widths in pairwise([other_inputs.size, *hidden])
        )
        self.suit_head = Linear(hidden[-1], actions.shape[1], generator, HEAD_GAIN)
        self.table_head = Linear(hidden[-1], other_actions.size + 1, generator, HEAD_GAIN)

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


@isolated
def build_network(game: Game, layout: Layout, config: NetworkConfig, seed: int = 0) -> nn.Module:
    """A fresh network on the CPU, for inputs with `layout`."""
    if config.factory is None:
        return built_in_network(game, layout, config, seed)
    with seeded_users_code(seed):
        return _users_network(config.factory, layout.size, len(game.action_names), config)


def built_in_network(game: Game, layout: Layout, config: NetworkConfig, seed: int = 0) -> nn.Module:
    """On torch's default device."""
    generator = Generator().manual_seed(seed)
    if config.kind == "per_suit":
        return PerSuit(game, layout, config.hidden, generator)
    return Mlp(layout.size, len(game.action_names), config.hidden, generator)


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
