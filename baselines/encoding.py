"""Between a game's observations and actions, and a network's inputs and outputs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.checkpoint import NetworkConfig
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.records import Features
from cardzoo.envs.compiled.scratch import scratch
from cardzoo.envs.drivers import Indices, Masks
from cardzoo.envs.errors import CardzooError, unknown
from cardzoo.envs.game import Game
from cardzoo.envs.layout import Layout

Table = NDArray[np.uint32]  # unsigned indices spare Numba its check for negative ones


class Encoded(NamedTuple):
    """A batch as the network gets it."""

    inputs: Features
    """[N, I]."""
    masks: Masks
    """[N, A], over the network's actions."""
    meanings: Masks
    """[N, A]: the game's action for each of the network's."""


def suit_features(layout: Layout) -> tuple[Table, Table]:
    """The indices [4, K] of each suit's features, and those [R] of the rest."""
    indices = np.arange(layout.size, dtype=np.uint32)
    blocks = [indices[layout.slices[group.name]].reshape(4, -1) for group in layout.groups if group.by_suit]
    by_suit = np.concatenate([np.empty((4, 0), np.uint32), *blocks], axis=1)
    return by_suit, np.setdiff1d(indices, by_suit)


def suit_actions(game: Game) -> tuple[Table, Table]:
    """The indices [4, M] of each suit's actions, and those of the rest."""
    rows = [[game.action_names.index(name) for name in names] for names in game.actions_by_suit]
    by_suit = np.array(rows or [[]] * 4, np.uint32)
    return by_suit, np.setdiff1d(np.arange(len(game.action_names), dtype=np.uint32), by_suit)


class Encoder:
    """Leaves out ignored groups and sorts the suits. All else stays in the observation's order."""

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        for name in config.ignore:
            if name not in game.observation.slices:
                raise CardzooError(unknown("group in network.ignore:", name, game.observation.slices))
        self.layout = Layout(*(group for group in game.observation.groups if group.name not in config.ignore))
        if not self.layout.size:
            raise CardzooError("network.ignore leaves nothing of the observation.")
        everything = np.arange(game.observation.size, dtype=np.uint32)
        kept = np.concatenate([everything[game.observation.slices[name]] for name in self.layout.slices])
        suit_inputs, other_inputs = suit_features(self.layout)
        self._sorts = config.sort_suits and bool(game.actions_by_suit)
        self._tables = (kept[suit_inputs], suit_inputs, kept[other_inputs], other_inputs, *suit_actions(game))

    def encode(self, observations: Features, masks: Masks, out: Encoded | None = None) -> Encoded:
        if out is None:
            inputs = np.empty((len(masks), self.layout.size), np.float32)
            out = Encoded(inputs, np.empty_like(masks), np.empty_like(masks))
        _encode(observations, masks, self._sorts, *self._tables, *out)
        return out


@kernel
def _comes_first(features: Features, columns: Table, suit: int, other: int) -> bool:
    """Suits compare by their features in the layout's order."""
    for column in range(columns.shape[1]):
        own, others = features[columns[suit, column]], features[columns[other, column]]
        if own != others:
            return bool(own > others)
    return False


@kernel
def _encode(
    observations: Features,
    masks: Masks,
    sorts: bool,
    suit_sources: Table,
    suit_targets: Table,
    other_sources: Table,
    other_targets: Table,
    actions_by_suit: Table,
    other_actions: Table,
    inputs: Features,
    new_masks: Masks,
    meanings: Masks,
) -> None:
    order = scratch(4)
    for row in range(len(observations)):
        features = observations[row]
        for suit in range(4):
            place = suit
            while sorts and place > 0 and _comes_first(features, suit_sources, suit, order[place - 1]):
                order[place] = order[place - 1]
                place -= 1
            order[place] = suit

        for place in range(4):
            sources, targets = suit_sources[order[place]], suit_targets[place]
            for column in range(len(sources)):
                inputs[row, targets[column]] = features[sources[column]]
            meant, named = actions_by_suit[order[place]], actions_by_suit[place]
            for column in range(len(meant)):
                meanings[row, named[column]] = meant[column]
                new_masks[row, named[column]] = masks[row, meant[column]]
        for column in range(len(other_sources)):
            inputs[row, other_targets[column]] = features[other_sources[column]]
        for action in other_actions:
            meanings[row, action] = action
            new_masks[row, action] = masks[row, action]


@kernel
def sample_actions(
    logits: Features, masks: Masks, uniform: NDArray[np.float64], actions: Indices, log_probs: Features
) -> None:
    """Draw each row's action from the softmax over its legal ones. It is legal even if the logits are NaN."""
    legal = scratch(64)
    for row in range(len(masks)):
        choices = 0
        for action in range(masks.shape[1]):
            legal[choices] = action
            choices += masks[row, action] != 0
        top = logits[row, legal[0]]
        for choice in range(1, choices):
            top = max(top, logits[row, legal[choice]])
        total = 0.0
        for choice in range(choices):
            total += np.exp(logits[row, legal[choice]] - top)
        remaining, choice = uniform[row] * total, 0
        while choice < choices - 1:
            remaining -= np.exp(logits[row, legal[choice]] - top)
            if remaining < 0:
                break
            choice += 1
        actions[row] = legal[choice]
        log_probs[row] = logits[row, legal[choice]] - top - np.log(total)
