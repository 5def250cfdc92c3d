"""The extra loss of `network.predict_cards`: the log loss of each unseen card's true place."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from cardzoo.baselines.neural.hidden_cards import Places
from cardzoo.envs.compiled.structs import NONE, Features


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
