"""A whole policy in torch's own operations, so that it can be exported.

Policies play through the kernels of `encoding`, which are many times quicker. Tests hold the
two together. N is the size of a batch, T of a history, and C the number of cards.
"""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from cardzoo.baselines.neural.encoding import SUIT_ORDERS, CardFaces
from cardzoo.baselines.neural.networks import MASKED_LOGIT
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.history import CALLED, FOLLOWED, LED

if TYPE_CHECKING:
    from cardzoo.baselines.neural.policy import Policy


class PolicyModule(nn.Module):
    """From observations [N, F], masks [N, A] and histories [N, T, 3] to probabilities [N, A] and values [N].

    Only a policy that wants the histories needs them.
    """

    # Tables have a row for each of SUIT_ORDERS.
    orders: Tensor
    sort_keys: Tensor
    sources: Tensor
    labels: Tensor
    network_actions: Tensor
    input_range: Tensor
    options: Tensor

    def __init__(self, policy: "Policy") -> None:
        """A copy of that policy."""
        super().__init__()
        encoder, input_range = policy.encoder, policy.input_range
        _, options, self.payoff_scale = policy.setting()
        self.network, self.greedy = policy.copy_of_network(), policy.greedy
        self._new_agent = partial(type(policy), policy.name, policy.game, policy.info, greedy=self.greedy)
        self._played_options = dict(policy.options)
        self.history, self.derived = encoder.history, encoder.derived
        if self.history == "cards":
            self.card_features = CardFeatures(encoder.faces)
        orders = list(SUIT_ORDERS)
        tables = {
            "orders": np.array(orders),
            "sort_keys": encoder.sort_keys,
            "sources": encoder.sources[orders],
            "network_actions": encoder.meanings[orders].argsort(axis=1),
        }
        if self.history == "sequence":
            tables["labels"] = encoder.labels[orders]
        for name, table in tables.items():
            self.register_buffer(name, torch.from_numpy(table.astype(np.int64)), persistent=False)
        self.register_buffer("input_range", torch.from_numpy(input_range.copy()))
        self.register_buffer("options", torch.from_numpy(options.copy()), persistent=False)

    def forward(
        self, observation: Tensor, action_mask: Tensor, history: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        logits, values, network_actions = self._outputs(observation, history)
        return self._probabilities(logits, action_mask, network_actions), values

    def logits(
        self, observation: Tensor, action_mask: Tensor, history: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """For training: logits [N, A] in place of the probabilities. Those of illegal actions are -1e9."""
        logits, values, _ = self._outputs(observation, history)
        return torch.where(action_mask.bool(), logits, MASKED_LOGIT), values

    def as_agent(self, seed: int = 0) -> "Policy":
        """A copy as it is now, for `collect`, `evaluate` or `ladder`."""
        policy = self._new_agent(seed=seed)
        policy.options = dict(self._played_options)
        own = self.state_dict()
        policy.set_tensors({name: own[name].cpu() for name in policy.tensors()})
        return policy

    def _outputs(self, observation: Tensor, history: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """Logits in the game's order, values, and the network's action for each of the game's."""
        if self.history is not None and history is None:
            raise CardzooError("This policy needs the order of play: pass the history after the action mask.")
        parts = [observation := observation.to(self.input_range.dtype)]
        if history is not None and self.history == "cards":
            parts.append(self.card_features(history.long()))
        if self.derived is not None:
            parts.append(self.derived(observation))
        if self.options.numel():
            parts.append(self.options.expand(observation.shape[0], -1))
        features = torch.cat(parts, dim=1)
        order = self._suit_order(features)
        arguments = [features.gather(1, self.sources[order]).clamp(self.input_range[0], self.input_range[1])]
        if history is not None and self.history == "sequence":
            arguments.append(self._relabelled(history.long(), order))
        logits, values = self.network(*arguments)[:2]
        network_actions = self.network_actions[order]
        return logits.gather(1, network_actions), values * self.payoff_scale, network_actions

    def _suit_order(self, features: Tensor) -> Tensor:
        """[N]: the row of the tables that sorts the suits by their features, greatest first."""
        if not self.sort_keys.numel():
            return torch.zeros_like(features[:, 0], dtype=torch.int64)
        keys, suits = features[:, self.sort_keys], torch.arange(4, device=features.device)
        # [N, 4, 4, K]. The first feature in which two suits differ decides between them.
        signs = (keys[:, None] - keys[:, :, None]).sign()
        decisive = signs.gather(3, signs.abs().argmax(dim=3, keepdim=True)).squeeze(3)
        places = ((decisive > 0) | ((decisive == 0) & (suits < suits[:, None]))).sum(dim=2)
        digits = torch.tensor([1, 4, 16, 64], device=features.device)
        return ((suits * digits[places]).sum(dim=1, keepdim=True) == self.orders).float().argmax(dim=1)

    def _relabelled(self, events: Tensor, order: Tensor) -> Tensor:
        kinds, sides, items = events.unbind(dim=2)
        columns = torch.where(kinds == CALLED, items + self.labels.shape[2], items)
        return torch.stack([kinds, sides, self.labels.flatten(1)[order].gather(1, columns)], dim=2)

    def _probabilities(self, logits: Tensor, action_mask: Tensor, network_actions: Tensor) -> Tensor:
        legal = action_mask.bool()
        logits = torch.where(legal, logits, -torch.inf)
        if self.greedy:  # among equals, the first in the network's order
            best = legal & (logits == logits.amax(dim=1, keepdim=True))
            first = torch.where(best, network_actions, logits.shape[1]).amin(dim=1, keepdim=True)
            return (network_actions == first).to(logits.dtype)
        return torch.where(legal, logits.softmax(dim=1), 0)  # a finished game has no legal action


class CardFeatures(nn.Module):
    """From histories [N, T, 3] to the PLANES of `encoding`, end to end."""

    # By a history's item, which is 1 + the card.
    suits: Tensor
    ranks: Tensor

    def __init__(self, faces: CardFaces) -> None:
        super().__init__()
        for name, table in faces._asdict().items():
            self.register_buffer(name, torch.from_numpy(np.pad(table, (1, 0))), persistent=False)

    def forward(self, events: Tensor) -> Tensor:
        kinds, sides, items = events.unbind(dim=2)
        cards = torch.where((kinds == LED) | (kinds == FOLLOWED), items, 0)
        led, numbers = (kinds == LED) & (cards > 0), (cards > 0).long().cumsum(dim=1)
        tricks = led.long().cumsum(dim=1)
        leads = _group_maxima(cards * led, tricks, events.shape[1] + 1).gather(1, tricks)
        follows = ~led & (cards > 0) & (leads > 0)
        off_suit = follows & (self.suits[cards] != self.suits[leads])
        in_mixed_trick = _group_maxima(off_suit.long(), tricks, events.shape[1] + 1).gather(1, tricks) > 0
        card_count, dtype = len(self.suits) - 1, self.ranks.dtype
        planes = [
            sides == 0,
            sides == 1,
            torch.where(sides > 1, 1 / (sides - 1).clamp(min=1).to(dtype), 0),
            led,
            numbers.to(dtype) / card_count,
            1 / (1 + numbers[:, -1:] - numbers).to(dtype),
            torch.where(follows, self.ranks[leads], 0),
            off_suit | (led & in_mixed_trick),
        ]
        by_event = pad(torch.stack([plane.to(dtype) for plane in planes], dim=1), (1, 0))

        # Each card takes the features of its last play, counted from 1, or else the zeros before the first.
        rows = torch.ones_like(cards).cumsum(dim=1)
        last_plays = _group_maxima(rows, cards, 1 + card_count)[:, None, 1:]
        return by_event.gather(2, last_plays.expand(-1, len(planes), -1)).flatten(1)


def _group_maxima(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """[N, count]: the greatest of the `values` [N, T] in each of the `groups` [N, T], or 0."""
    return values.new_zeros(values.shape[0], count).scatter_reduce(1, groups, values, "amax")
