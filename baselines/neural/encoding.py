"""Between a game's observations and actions, and a network's inputs and outputs."""

from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.neural.card_features import CardFaces, card_groups, with_card_features
from cardzoo.baselines.neural.checkpoint import NetworkConfig
from cardzoo.baselines.neural.derived.features import DerivedFeatures
from cardzoo.envs.base.errors import CardzooError, one_of
from cardzoo.envs.compiled.bits import list_members, read_set
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.prefetch import prefetch
from cardzoo.envs.compiled.scratch import scratch
from cardzoo.envs.compiled.structs import Features
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.history import CALLED, ITEM, KIND, Histories
from cardzoo.envs.core.layout import MAX_MEMBERS, Group, Layout
from cardzoo.envs.core.options import GameOptions
from cardzoo.envs.play.drivers import Indices, Masks
from cardzoo.envs.play.history import history_rules

IndexArray = NDArray[np.uint32]  # unsigned indices spare Numba its check for negative ones
SUIT_ORDERS = {
    sum(suit << 2 * place for place, suit in enumerate(order)): order for order in permutations(range(4))
}
"""By the numbers that `_suit_order` gives them. The first changes nothing."""


class Encoded(NamedTuple):
    """A batch as the network gets it."""

    inputs: Features
    """[N, I]."""
    masks: Masks
    """[N, A], over the network's actions."""
    meanings: Masks
    """[N, A]: the game's action for each of the network's."""
    events: Histories | None = None
    """For `history: sequence`: the histories, with the network's cards and actions."""
    cards: IndexArray | None = None
    """For `predict_cards`, [N, C]: the game's card for each of the network's."""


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
    """Adds further features to the observation, leaves out ignored groups and sorts the suits.

    All else stays in the observation's order, but that `per_suit` gets one suit after another, then the rest.
    Its tables have 256 rows, of which SUIT_ORDERS are in use.
    """

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        self.history, self._predicts_cards = config.history, config.predict_cards
        self.reads_options = config.read_options
        self.derived = DerivedFeatures(game) if config.derived else None
        sorts = config.sort_suits and bool(game.actions_by_suit)
        per_suit = config.kind == "per_suit" and config.factory is None
        self.meanings = _relabellings(suit_actions(game)[0], len(game.action_names))
        """[256, A]: the game's action for each of the network's."""
        if config.history or config.predict_cards:
            self._tabulate_cards(game, needs_suits=sorts or per_suit)

        self.features = features = Layout(
            *game.observation.groups,
            *(card_groups(self.faces) if self.history == "cards" else ()),
            *(self.derived.groups if self.derived else ()),
            *([_options_group(game)] if config.read_options else ()),
        )
        """All that the inputs are taken from."""
        ignored = [one_of("group in network.ignore:", name, tuple(features.slices)) for name in config.ignore]
        self.layout = Layout(*(group for group in features.groups if group.name not in ignored))
        if not self.layout.size:
            raise CardzooError("network.ignore leaves nothing of the observation.")
        everything = np.arange(features.size, dtype=np.uint32)
        kept = np.concatenate([everything[features.slices[name]] for name in self.layout.slices])
        suit_inputs, other_inputs = suit_features(self.layout)
        self.sort_keys = kept[suit_inputs] if sorts else np.empty((4, 0), np.uint32)
        sources = kept[_relabellings(suit_inputs, len(kept))]
        if per_suit:
            sources = sources.take(np.concatenate([*suit_inputs, other_inputs]), axis=1)
        self.sources = np.ascontiguousarray(sources)
        """[256, I]: the feature for each input."""

    def input_names(self) -> list[tuple[str, int]]:
        """Each input's group, and its place in that."""
        names = [(group.name, place) for group in self.features.groups for place in range(group.size)]
        return [names[feature] for feature in self.sources[next(iter(SUIT_ORDERS))]]

    def _tabulate_cards(self, game: Game, *, needs_suits: bool) -> None:
        if self.history:
            history_rules(game)  # refuses a game without them
        self.faces = CardFaces.of(game)
        if needs_suits and not self.faces.in_four_blocks:
            raise CardzooError(
                f"The card_names of {game.id} are not four suits in turn, as a Deck gives them, so its cards "
                "can't be relabelled. Use network.kind=mlp and network.sort_suits=false."
            )
        cards = np.arange(len(self.faces.suits), dtype=np.uint32)
        by_suit = cards.reshape(4, -1) if needs_suits else np.empty((4, 0), np.uint32)
        self._cards = _relabellings(by_suit, len(cards))
        self.labels = np.zeros((4**4, 2, 1 + MAX_MEMBERS), np.int8)
        """What a history's item becomes: first if it names a card, and then if it names an action."""
        for index, table in enumerate((self._cards, self.meanings)):
            self.labels[:, index, 1 : 1 + table.shape[1]] = 1 + table.argsort(axis=1)

    def encode(
        self,
        observations: Features,
        masks: Masks,
        out: Encoded | None = None,
        histories: Histories | None = None,
        options: Features | None = None,
    ) -> Encoded:
        """`out` has the first three arrays, to be filled. `options` are `option_features`, [K] or [N, K]."""
        if out is None:
            inputs = np.empty((len(masks), self.layout.size), np.float32)
            out = Encoded(inputs, np.empty(masks.shape, np.int8), np.empty(masks.shape, np.int8))
        features, orders = self._features(observations, histories, options), np.empty(len(masks), np.uint8)
        _encode(features, masks, self.sort_keys, self.sources, self.meanings, *out[:3], orders)
        if self.history == "sequence":
            assert histories is not None
            events = histories.copy()
            _relabel(events, orders, self.labels)
            out = out._replace(events=events)
        return out._replace(cards=self._cards[orders]) if self._predicts_cards else out

    def _features(
        self, observations: Features, histories: Histories | None, options: Features | None
    ) -> Features:
        parts = [observations := np.ascontiguousarray(observations, np.float32)]
        if self.history == "cards":
            assert histories is not None
            parts = [with_card_features(observations, histories, self.faces)]
        if self.derived is not None:
            parts.append(self.derived(observations))
        if self.reads_options:
            assert options is not None
            parts.append(np.broadcast_to(options, (len(observations), options.shape[-1])))
        if len(parts) == 1:
            return parts[0]
        return np.concatenate(
            parts, axis=1, out=np.empty((len(observations), self.features.size), np.float32)
        )


def option_features(options: GameOptions) -> Features:
    return np.array(list(options.as_features().values()), np.float32)


def _options_group(game: Game) -> Group:
    if not (size := len(game.parse_options({}).as_features())):
        raise CardzooError(f"network.read_options needs the options of {game.id} to define as_features.")
    return Group("game_options", size, "the options that the game is played with")


def _relabellings(by_suit: IndexArray, size: int) -> IndexArray:
    """[256, size]: where each entry comes from, for each order of the suits."""
    table = np.tile(np.arange(size, dtype=np.uint32), (4**4, 1))
    for number, order in SUIT_ORDERS.items():
        table[number, by_suit] = by_suit[list(order)]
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
    orders: NDArray[np.uint8],
) -> None:
    for row in range(len(observations)):
        prefetch(inputs[min(row + 2, len(inputs) - 1)], 0, inputs.shape[1])
        order = orders[row] = _suit_order(observations[row], sort_keys)
        for index, source in enumerate(sources[order]):
            inputs[row, index] = observations[row, source]
        for index, action in enumerate(actions[order]):
            meanings[row, index], new_masks[row, index] = action, masks[row, action]


@kernel
def _relabel(events: Histories, orders: NDArray[np.uint8], labels: NDArray[np.int8]) -> None:
    for row in range(len(events)):
        for event in events[row]:
            event[ITEM] = labels[orders[row], int(event[KIND] == CALLED), event[ITEM]]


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
