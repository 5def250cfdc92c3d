"""Between a game's observations and actions, and a network's inputs and outputs."""

from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.neural.checkpoint import NetworkConfig
from cardzoo.baselines.neural.derived import DerivedFeatures
from cardzoo.envs.cards import SUITS
from cardzoo.envs.drivers import Indices, Masks, history_rules
from cardzoo.envs.errors import CardzooError, one_of
from cardzoo.envs.game import MAX_MEMBERS, Game, Group, IndexArray, Layout, suit_actions, suit_features
from cardzoo.envs.history import CALLED, FOLLOWED, ITEM, KIND, LED, Histories, history_length, read_event
from cardzoo.envs.kernels.bits import list_members, read_set
from cardzoo.envs.kernels.cpu import prefetch, scratch
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.kernels.structs import NONE, Features
from cardzoo.envs.options import GameOptions

PLANES = {
    "history_own": "the seat played it",
    "history_next": "the next seat played it",
    "history_later": "a later seat played it: 1 for the one after the next, then 1/2, and so on",
    "history_led": "it was led",
    "history_when": "its number among the cards played, divided by C",
    "history_recency": "1 for the last card played, 1/2 for the one before, and so on",
    "history_on_rank": "the rank of the lead that it was played on, from above 0 to 1",
    "history_off_suit": "it was played on a lead of another suit, or is such a lead",
}
"""None depends on the number of seats, so one network can play with any."""
OWN, NEXT, LATER, WAS_LED, WHEN, RECENCY, ON_RANK, OFF_SUIT = range(len(PLANES))


class CardFaces(NamedTuple):
    """What the cards' names say. Unless they end in suits, the cards count as one suit."""

    suits: Indices
    ranks: Features
    """Each card's place in its suit, from above 0 to 1."""

    @classmethod
    def of(cls, game: Game) -> "CardFaces":
        suits = np.array([SUITS.find(name[-1]) for name in game.load_engine().card_names], np.int64)
        if (suits < 0).any():
            suits[:] = 0
        alike = suits[:, np.newaxis] == suits
        return cls(suits, (np.tril(alike).sum(axis=1) / alike.sum(axis=1)).astype(np.float32))

    @property
    def in_four_blocks(self) -> bool:
        """Whether the cards are numbered as a `by_suit` group is laid out."""
        return np.array_equal(self.suits, np.arange(4).repeat(len(self.suits) // 4))


def card_groups(faces: CardFaces) -> list[Group]:
    return [Group(name, len(faces.suits), meaning, faces.in_four_blocks) for name, meaning in PLANES.items()]


def with_card_features(observations: Features, histories: Histories, faces: CardFaces) -> Features:
    """Each observation, followed by the PLANES."""
    size = observations.shape[1] + len(PLANES) * len(faces.suits)
    features = np.empty((len(observations), size), np.float32)
    _extend(observations, histories, faces, features)
    return features


@kernel
def _extend(observations: Features, histories: Histories, faces: CardFaces, features: Features) -> None:
    for row in range(len(observations)):
        observation, out = observations[row], features[row]
        for index in range(len(observation)):
            out[index] = observation[index]
        _write_planes(histories[row], faces, out[len(observation) :])


@kernel
def _write_planes(history: Histories, faces: CardFaces, out: Features) -> None:
    cards, length = len(faces.suits), history_length(history)
    for index in range(len(out)):
        out[index] = 0
    total = 0
    for row in range(length):
        kind, _, card = read_event(history, row)
        total += _is_open_play(kind, card)

    number, lead = 0, NONE
    for row in range(length):
        kind, side, card = read_event(history, row)
        if not _is_open_play(kind, card):
            continue
        number += 1
        lead = card if kind == LED else lead
        follows = kind == FOLLOWED and lead != NONE
        off_suit = follows and faces.suits[card] != faces.suits[lead]
        out[OWN * cards + card] = side == 0
        out[NEXT * cards + card] = side == 1
        out[LATER * cards + card] = 1 / (side - 1) if side > 1 else 0
        out[WAS_LED * cards + card] = kind == LED
        out[WHEN * cards + card] = number / cards
        out[RECENCY * cards + card] = 1 / (1 + total - number)
        out[ON_RANK * cards + card] = faces.ranks[lead] if follows else 0
        out[OFF_SUIT * cards + card] = off_suit
        if off_suit:
            out[OFF_SUIT * cards + lead] = 1


@kernel
def _is_open_play(kind: int, card: int) -> bool:
    return LED <= kind <= FOLLOWED and card != NONE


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
