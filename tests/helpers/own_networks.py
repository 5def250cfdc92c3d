"""Users' networks, for `network.factory`."""

import torch
from torch import nn


class BagOfEvents(nn.Module):
    """Takes the histories, and predicts the hidden cards."""

    def __init__(self, inputs, actions, places, cards):
        super().__init__()
        self.items, self.shape = nn.Embedding(64, 8), (places, cards)
        self.policy, self.value, self.cards = (
            nn.Linear(inputs + 8, outputs) for outputs in (actions, 1, places * cards)
        )

    def forward(self, inputs, histories):
        seen = torch.cat([inputs, self.items(histories[..., 2]).mean(dim=1)], dim=1)
        return self.policy(seen), self.value(seen).squeeze(1), self.cards(seen).unflatten(1, self.shape)


class Branching(nn.Linear):
    """What it computes depends on its inputs' values, which no exported graph can follow."""

    def forward(self, inputs):
        logits = super().forward(inputs)
        return (logits if inputs.sum() > 0 else -logits), logits[:, 0]


class Counting(nn.Linear):
    """`len` turns the size of the batch into a constant."""

    def forward(self, inputs):
        logits = super().forward(inputs).reshape(len(inputs), -1)
        return logits, logits[:, 0]


class Halving(nn.Linear):
    """It changes its inputs in place, and its weights are not contiguous."""

    def __init__(self, inputs, actions, plain=False):
        super().__init__(inputs, actions)
        self.plain = plain
        if not plain:
            self.weight.data = self.weight.data.T.contiguous().T

    def forward(self, inputs):
        logits = super().forward(inputs / 2 if self.plain else inputs.div_(2))
        return logits, logits[:, 0]
