"""Networks that map inputs [N, I] to logits [N, A] and values [N].

With `history: sequence` they also take histories [N, T, 3], and with `predict_cards` they also give logits
[N, places, C] for where each card is.
"""

import math
from itertools import pairwise
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Generator, Tensor, nn
from torch.nn.functional import embedding

from cardzoo.baselines.neural.checkpoint import NetworkConfig
from cardzoo.baselines.neural.hidden_cards import prediction_shape
from cardzoo.baselines.neural.isolation import isolated, seeded_users_code
from cardzoo.baselines.neural.products import linear
from cardzoo.envs.arrays import Features, Histories
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game, Group, Layout, suit_actions, suit_features
from cardzoo.envs.history import CALLED, EVENT_NAMES, history_shape
from cardzoo.envs.user_code import load_user_object

MASKED_LOGIT = -1e9  # finite, since -inf would make the entropy NaN
RELU_GAIN = math.sqrt(2)
HEAD_GAIN = 0.01  # the first policy is all but uniform
BLOCK_GAIN = 0.25  # so that a step of training moves a deep network no further than a shallow one
Hidden = TypeVar("Hidden")
SIDES = 8
"""Seats further from the observer than this many share an embedding."""


class Gru(nn.GRU):
    def reset_parameters(self) -> None:
        """`nn.GRU` would draw from the global generator here."""

    def states(self, inputs: Tensor) -> Tensor:
        """[N, T, width]: the state after each of `inputs`."""
        if not torch.onnx.is_in_onnx_export():
            states: Tensor = self(inputs)[0]
            return states
        # The exporter would take a minute to trace each step, and end with this one operator.
        weights, recurrent, *biases = (_update_gate_first(each) for each in self.parameters())
        return torch.onnx.ops.symbolic(
            "::GRU",
            [inputs.transpose(0, 1), weights, recurrent, torch.cat(biases, dim=1)],
            {"hidden_size": self.hidden_size, "linear_before_reset": 1},
            dtype=inputs.dtype,
            shape=[inputs.shape[1], 1, inputs.shape[0], self.hidden_size],
        )[:, 0].transpose(0, 1)


def _update_gate_first(weights: Tensor) -> Tensor:
    """As ONNX has them, under an axis for the direction."""
    reset, update, new = (weights.view(3, -1, *weights.shape[1:])[gate] for gate in range(3))
    return torch.cat([update, reset, new]).unsqueeze(0)


class HistoryReader(nn.Module):
    """Maps histories [N, T, 3] to the GRU's state [N, width] after each one's last event."""

    def __init__(self, game: Game, width: int, generator: Generator) -> None:
        super().__init__()
        self.cards = len(game.load_engine().card_names)
        items = 2 + self.cards + len(game.action_names)  # a card or an action, each of which may be unseen
        self.who_did_what, self.items = (
            nn.Parameter(torch.empty(rows, width, dtype=torch.float32))
            for rows in (len(EVENT_NAMES) * SIDES, items)
        )
        self.gru = Gru(width, width, batch_first=True, dtype=torch.float32)
        for table in (self.who_did_what, self.items):
            nn.init.normal_(table, generator=generator)
        for name, weights in self.gru.named_parameters():
            if name.startswith("weight"):
                nn.init.orthogonal_(weights, generator=generator)
            else:
                nn.init.zeros_(weights)

    def forward(self, events: Tensor) -> Tensor:
        last = ((events[..., 0] != 0).sum(dim=1) - 1).clamp(min=0)
        if not (events.is_cuda or torch.compiler.is_exporting()) and len(events):  # graphs have one length
            events = events[:, : int(last.max()) + 1]
        kinds, sides, items = events.unbind(dim=2)
        who_did_what = embedding(kinds * SIDES + sides.clamp(max=SIDES - 1), self.who_did_what)
        with_what = embedding(torch.where(kinds == CALLED, items + 1 + self.cards, items), self.items)
        states = self.gru.states(who_did_what + with_what)
        return states.gather(1, last[:, None, None].expand(-1, 1, states.shape[2])).squeeze(1)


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

    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight, self.bias)


class ResidualBlock(nn.Module):
    """It adds nothing at first, so it can be put on top of a trained network."""

    def __init__(self, width: int, generator: Generator | None, *, pooled: bool = False) -> None:
        """With `pooled`, it takes the four suits [4, N, width], and tells each about their mean."""
        super().__init__()
        self.inner, self.outer = Linear(width, width, generator), Linear(width, width, generator, 0)
        self.shared = Linear(width, width, generator, 1, bias=False) if pooled else None

    def forward(self, hidden: Tensor) -> Tensor:
        inner = self.inner(hidden)
        if self.shared is not None:
            inner = inner + self.shared(_mean_of_suits(hidden))
        return hidden.add(self.outer(inner.relu_()), alpha=BLOCK_GAIN)


def _mean_of_suits(suits: Tensor) -> Tensor:
    return suits.sum(dim=0).mul_(1 / 4)  # its gradient is quicker than `mean`'s


class Network(nn.Module, Generic[Hidden]):
    """One of our own: an encoder, and heads on what it gives. A kind of network supplies both."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.Sequential()
        self.history_reader: HistoryReader | None = None
        """Its outputs are the encoder's last inputs."""
        self.card_head: Linear | None = None
        self.places = 0

    def forward(self, inputs: Tensor, events: Tensor | None = None) -> tuple[Tensor, ...]:
        if self.history_reader is not None:
            inputs = torch.cat([inputs, self.history_reader(events)], dim=1)
        hidden = self.encode(inputs)
        outputs = self.logits_and_values(hidden)
        return outputs if self.card_head is None else (*outputs, self.card_logits(self.card_head, hidden))

    def encode(self, inputs: Tensor) -> Hidden:
        raise NotImplementedError

    def logits_and_values(self, hidden: Hidden) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def add_card_head(self, places: int, cards: int, generator: Generator) -> None:
        raise NotImplementedError

    def card_logits(self, head: Linear, hidden: Hidden) -> Tensor:
        raise NotImplementedError


class Mlp(Network[Tensor]):
    def __init__(
        self, inputs: int, actions: int, hidden: list[int], generator: Generator | None = None
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Linear(*widths, generator) for widths in pairwise([inputs, *hidden]))
        self.head = Linear(hidden[-1], actions + 1, generator, HEAD_GAIN)

    def encode(self, inputs: Tensor) -> Tensor:
        for layer in self.layers:
            inputs = layer(inputs).relu_()
        hidden: Tensor = self.blocks(inputs)
        return hidden

    def logits_and_values(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.head(hidden).split_with_sizes([self.head.out_features - 1, 1], dim=1)
        return logits, values.squeeze(1)

    def add_card_head(self, places: int, cards: int, generator: Generator) -> None:
        self.places = places
        self.card_head = Linear(self.head.in_features, places * cards, generator, HEAD_GAIN)

    def card_logits(self, head: Linear, hidden: Tensor) -> Tensor:
        logits: Tensor = head(hidden).unflatten(1, (self.places, -1))
        return logits


class PerSuit(Network[tuple[Tensor, Tensor]]):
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

    def encode(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Each suit's features, and their mean."""
        suits, table = inputs.split_with_sizes(self.input_sizes, dim=1)
        # [4, N, width]: with the suits first, pooling and spreading run over whole blocks of memory.
        suits = torch.unflatten(suits, 1, (4, -1)).transpose(0, 1).contiguous()
        for own, shared in zip(self.own, self.shared, strict=True):
            suits = own(suits).add_(shared(table)).relu_()
            table = _mean_of_suits(suits)
        if self.blocks:
            suits = self.blocks(suits)
            table = _mean_of_suits(suits)
        return suits, table

    def logits_and_values(self, hidden: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        suits, table = hidden
        outputs = self.table_head(table)
        logits = torch.cat([*self.suit_head(suits), outputs[:, :-1]], dim=1)
        return logits.index_select(1, self.action_order), outputs[:, -1]

    def add_card_head(self, places: int, cards: int, generator: Generator) -> None:
        self.places = places
        self.card_head = Linear(self.suit_head.in_features, places * cards // 4, generator, HEAD_GAIN)

    def card_logits(self, head: Linear, hidden: tuple[Tensor, Tensor]) -> Tensor:
        by_suit: Tensor = head(hidden[0]).unflatten(2, (self.places, -1))
        return by_suit.permute(1, 2, 0, 3).flatten(2)


def network_arguments(inputs: Features, events: Histories | None) -> list[Tensor]:
    """What a network is called with."""
    return [torch.from_numpy(inputs), *([] if events is None else [torch.from_numpy(events).long()])]


@isolated
def build_network(game: Game, layout: Layout, config: NetworkConfig, seed: int = 0) -> nn.Module:
    """A fresh network on the CPU, for inputs with `layout`."""
    if config.factory is None:
        return built_in_network(game, layout, config, seed)
    with seeded_users_code(seed):
        return _users_network(config.factory, game, layout.size, config)


def built_in_network(game: Game, layout: Layout, config: NetworkConfig, seed: int = 0) -> nn.Module:
    """On torch's default device."""
    generator = Generator().manual_seed(seed)
    if config.history == "sequence":
        layout = Layout(*layout.groups, Group("history_summary", config.sequence_width, "the GRU's state"))
    network: Network[Any]
    if config.kind == "per_suit":
        network = PerSuit(game, layout, config.hidden, generator)
    else:
        network = Mlp(layout.size, len(game.action_names), config.hidden, generator)
    for _ in range(config.residual_blocks):
        network.blocks.append(ResidualBlock(config.hidden[-1], generator, pooled=config.kind == "per_suit"))
    if config.history == "sequence":
        network.history_reader = HistoryReader(game, config.sequence_width, generator)
    if config.predict_cards:
        network.add_card_head(*prediction_shape(game), generator)
    return network


def _users_network(reference: str, game: Game, inputs: int, config: NetworkConfig) -> nn.Module:
    factory, actions, keywords = load_user_object(reference), len(game.action_names), {}
    takes = {"inputs": torch.zeros(3, inputs)}
    gives: dict[str, tuple[int, ...]] = {"logits": (3, actions), "values": (3,)}
    if config.history == "sequence":
        takes["histories"] = torch.zeros(3, *history_shape(game), dtype=torch.int64)
    if config.predict_cards:
        keywords = dict(zip(("places", "cards"), prediction_shape(game), strict=True))
        gives["card logits"] = (3, *keywords.values())
    taken = {name: tuple(each.shape) for name, each in takes.items()}
    contract = (
        f"{reference}({', '.join(['inputs', 'actions', *keywords])}, **arguments) must give a torch module "
        f"that maps {_listed(taken)} to a tuple: {_listed(gives)}."
    )
    try:
        network = factory(inputs, actions, **keywords, **config.arguments)
        with torch.no_grad():
            shapes = [tuple(output.shape) for output in network.eval()(*takes.values())]
    except (Exception, SystemExit) as error:
        raise CardzooError(f"{contract} It failed: {type(error).__name__}: {error}") from error
    if not isinstance(network, nn.Module) or shapes != list(gives.values()):
        raise CardzooError(f"{contract} For N = 3 it gave {shapes}.")
    return network


def _listed(shapes: dict[str, tuple[int, ...]]) -> str:
    return " and ".join(
        f"{name} [{', '.join(['N', *map(str, shape[1:])])}]" for name, shape in shapes.items()
    )
