"""Between a game's observations and actions, and a network's inputs and outputs."""

from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.neural.checkpoint import NetworkConfig
from cardzoo.envs.base.errors import CardzooError, unknown
from cardzoo.envs.compiled.bits import list_members, read_set
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.prefetch import prefetch
from cardzoo.envs.compiled.scratch import scratch
from cardzoo.envs.compiled.structs import Features
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.layout import Layout
from cardzoo.envs.play.drivers import Indices, Masks

IndexArray = NDArray[np.uint32]  # unsigned indices spare Numba its check for negative ones


class Encoded(NamedTuple):
    """A batch as the network gets it."""

    inputs: Features
    """[N, I]."""
    masks: Masks
    """[N, A], over the network's actions."""
    meanings: Masks
    """[N, A]: the game's action for each of the network's."""


def suit_features(layout: Layout) -> tuple[IndexArray, IndexArray]:
    """The indices [4, K] of each suit's features, and those [R] of the rest."""
    indices = np.arange(layout.size, dtype=np.uint32)
    blocks = [indices[layout.slices[group.name]].reshape(4, -1) for group in layout.groups if group.by_suit]
    by_suit = np.concatenate([np.empty((4, 0), np.uint32), *blocks], axis=1)
    return by_suit, np.setdiff1d(indices, by_suit)


def suit_actions(game: Game) -> tuple[IndexArray, IndexArray]:
    """The indices [4, M] of each suit's actions, and those of the rest."""
    rows = [[game.action_names.index(name) for name in names] for names in game.actions_by_suit]
    by_suit = np.array(rows or [[]] * 4, np.uint32)
    return by_suit, np.setdiff1d(np.arange(len(game.action_names), dtype=np.uint32), by_suit)


class Encoder:
    """Leaves out ignored groups and sorts the suits.

    All else stays in the observation's order, but that `per_suit` gets one suit after another, then the rest.
    """

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        for name in config.ignore:
            if name not in game.observation.slices:
                raise CardzooError(unknown("group in network.ignore:", name, game.observation.slices))
        self.layout = Layout(*(group for group in game.observation.groups if group.name not in config.ignore))
        if not self.layout.size:
            raise CardzooError("network.ignore leaves nothing of the observation.")
        everything = np.arange(game.observation.size, dtype=np.uint32)
        kept = np.concatenate([everything[game.observation.slices[name]] for name in self.layout.slices])
        (suit_inputs, other_inputs), actions_by_suit = suit_features(self.layout), suit_actions(game)[0]
        sorts = config.sort_suits and bool(game.actions_by_suit)
        self._sort_keys = kept[suit_inputs] if sorts else np.empty((4, 0), np.uint32)
        sources = kept[_relabellings(suit_inputs, len(kept))]
        if config.kind == "per_suit" and config.factory is None:
            sources = sources.take(np.concatenate([*suit_inputs, other_inputs]), axis=1)
        self._sources = np.ascontiguousarray(sources)
        """[256, I]: the feature for each input, in each order of the suits."""
        self._meanings = _relabellings(actions_by_suit, len(game.action_names))

    def encode(self, observations: Features, masks: Masks, out: Encoded | None = None) -> Encoded:
        if out is None:
            inputs = np.empty((len(masks), self.layout.size), np.float32)
            out = Encoded(inputs, np.empty(masks.shape, np.int8), np.empty(masks.shape, np.int8))
        observations = np.ascontiguousarray(observations, np.float32)
        _encode(observations, masks, self._sort_keys, self._sources, self._meanings, *out)
        return out


def _relabellings(by_suit: IndexArray, size: int) -> IndexArray:
    """[256, size]: where each entry comes from, for each order of the suits as `_suit_order` numbers it."""
    table = np.tile(np.arange(size, dtype=np.uint32), (4**4, 1))
    for order in permutations(range(4)):
        table[sum(suit << 2 * place for place, suit in enumerate(order)), by_suit] = by_suit[list(order)]
    return table


@kernel
def _suit_order(features: Features, keys: IndexArray) -> int:
    """The suits by their features, greatest first, as four digits of base 4. Equal ones keep their order."""
    places = scratch(4)
    for suit in range(4):
        for later in range(suit + 1, 4):
            column = 0
            while column < keys.shape[1] and features[keys[suit, column]] == features[keys[later, column]]:
                column += 1
            swapped = column < keys.shape[1] and features[keys[suit, column]] < features[keys[later, column]]
            places[suit if swapped else later] += 1
    order = 0
    for suit in range(4):
        order |= suit << 2 * places[suit]
    return order


@kernel
def _encode(
    observations: Features,
    masks: Masks,
    sort_keys: IndexArray,
    sources: IndexArray,
    actions: IndexArray,
    inputs: Features,
    new_masks: Masks,
    meanings: Masks,
) -> None:
    for row in range(len(observations)):
        prefetch(inputs[min(row + 2, len(inputs) - 1)], 0, inputs.shape[1])
        order = _suit_order(observations[row], sort_keys)
        for index, source in enumerate(sources[order]):
            inputs[row, index] = observations[row, source]
        for index, action in enumerate(actions[order]):
            meanings[row, index], new_masks[row, index] = action, masks[row, action]


@kernel
def widen_range(input_range: Features, inputs: Features) -> None:
    """Make the bounds [2, I] take in `inputs`."""
    low, high = input_range[0], input_range[1]
    for row in range(len(inputs)):
        outside = False  # hardly any row is, and only looking is far quicker
        for index in range(len(low)):
            outside |= (inputs[row, index] < low[index]) | (inputs[row, index] > high[index])
        for index in range(len(low) if outside else 0):
            low[index] = min(low[index], inputs[row, index])
            high[index] = max(high[index], inputs[row, index])


@kernel
def sample_actions(
    logits: Features, masks: Masks, uniform: NDArray[np.float64], actions: Indices, log_probs: Features
) -> None:
    """Draw each row's action from the softmax over its legal ones. It is legal even if the logits are NaN."""
    legal = scratch(64)
    for row in range(len(masks)):
        choices = list_members(read_set(masks[row], 0, masks.shape[1]), legal)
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
