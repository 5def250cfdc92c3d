"""A GRU that reads a history event by event."""

import torch
from torch import Generator, Tensor, nn
from torch.nn.functional import embedding

from cardzoo.envs.core.game import Game
from cardzoo.envs.core.history import CALLED, EVENT_NAMES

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
        if not torch.compiler.is_exporting() and len(events):  # an exported graph has one length for all
            events = events[:, : int(last.max()) + 1]
        kinds, sides, items = events.unbind(dim=2)
        who_did_what = embedding(kinds * SIDES + sides.clamp(max=SIDES - 1), self.who_did_what)
        with_what = embedding(torch.where(kinds == CALLED, items + 1 + self.cards, items), self.items)
        states = self.gru.states(who_did_what + with_what)
        return states.gather(1, last[:, None, None].expand(-1, 1, states.shape[2])).squeeze(1)
