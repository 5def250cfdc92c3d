"""Between a game's observations and actions, and a network's inputs and outputs."""

import copy
import math
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.neural.checkpoint import NetworkConfig
from cardzoo.baselines.neural.derived import DerivedFeatures
from cardzoo.envs.arrays import NONE, Actions, Features, Floats, Histories, IndexArray, Indices, Masks
from cardzoo.envs.cards import SUITS
from cardzoo.envs.errors import CardzooError, one_of
from cardzoo.envs.game import MAX_MEMBERS, Game, Group, Layout, suit_actions, suit_features
from cardzoo.envs.history import (
    CALLED,
    FOLLOWED,
    ITEM,
    KIND,
    LED,
    SEAT,
    history_length,
    history_rules,
    read_event,
)
from cardzoo.envs.kernels.bits import lowest, read_set, without_lowest
from cardzoo.envs.kernels.cpu import (
    CPU,
    THREADS_IN_ROW,
    Device,
    each_cell,
    each_row,
    is_gpu,
    prefetch,
    scratch,
)
from cardzoo.envs.kernels.jit import kernel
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
_AT_ONCE = 8
_PLANE_COUNT = len(PLANES)
OWN, NEXT, LATER, WAS_LED, WHEN, RECENCY, ON_RANK, OFF_SUIT = range(_PLANE_COUNT)


SUIT_ORDERS = {
    sum(suit << 2 * place for place, suit in enumerate(order)): order for order in permutations(range(4))
}
"""By the numbers that `_suit_order` gives them. The first changes nothing."""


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


@kernel
def _add_planes(
    histories: Histories, suits: Indices, ranks: Features, features: Features, start: int
) -> None:
    for row in each_row(0, len(features)):
        out = features[row][start : start + _PLANE_COUNT * len(suits)]
        _write_planes(histories[row], suits, ranks, out)


@kernel
def _write_planes(history: Histories, suits: Indices, ranks: Features, out: Features) -> None:
    cards, length = len(suits), history_length(history)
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
        off_suit = follows and suits[card] != suits[lead]
        out[OWN * cards + card] = side == 0
        out[NEXT * cards + card] = side == 1
        out[LATER * cards + card] = 1 / (side - 1) if side > 1 else 0
        out[WAS_LED * cards + card] = kind == LED
        out[WHEN * cards + card] = number / cards
        out[RECENCY * cards + card] = 1 / (1 + total - number)
        out[ON_RANK * cards + card] = ranks[lead] if follows else 0
        out[OFF_SUIT * cards + card] = off_suit
        if off_suit:
            out[OFF_SUIT * cards + lead] = 1


@kernel
def _is_open_play(kind: int, card: int) -> bool:
    return LED <= kind <= FOLLOWED and card != NONE


class Encoded(NamedTuple):
    """A batch as the network gets it."""

    inputs: Features
    """[N, I]."""
    masks: Masks
    """[N, A], over the network's actions."""
    meanings: Masks
    """[N, A]: the game's action for each of the network's."""
    orders: Indices
    """[N]: the row of the encoder's tables that relabelled the suits."""
    events: Histories | None = None
    """For `history: sequence`: the histories, with the network's cards and actions."""


class Encoder:
    """Adds further features to the observation, leaves out ignored groups and sorts the suits.

    All else stays in the observation's order, but that `per_suit` gets one suit after another, then the rest.
    Its tables have 256 rows, of which SUIT_ORDERS are in use.
    """

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        self.history, self.reads_options, self.device = config.history, config.read_options, CPU
        self.derived = DerivedFeatures(game) if config.derived else None
        self.capturable = self.derived is None or self.derived.capturable
        sorts = config.sort_suits and bool(game.actions_by_suit)
        per_suit = config.kind == "per_suit" and config.factory is None
        self.meanings = relabellings(suit_actions(game)[0], len(game.action_names))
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
        sources = kept[relabellings(suit_inputs, len(kept))]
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
        self.cards = relabellings(by_suit, len(cards))
        """[256, C]: the game's card for each of the network's."""
        self.labels = np.zeros((4**4, 2, 1 + MAX_MEMBERS), np.int8)
        """What a history's item becomes: first if it names a card, and then if it names an action."""
        for index, table in enumerate((self.cards, self.meanings)):
            self.labels[:, index, 1 : 1 + table.shape[1]] = 1 + table.argsort(axis=1)

    def on(self, device: Device) -> "Encoder":
        """A copy that encodes the arrays of that device."""
        moved = copy.copy(self)
        for name, table in vars(self).items():
            if isinstance(table, np.ndarray):
                setattr(moved, name, device.array(table))
            elif isinstance(table, CardFaces):
                setattr(moved, name, CardFaces(*map(device.array, table)))
        moved.device = device
        return moved

    def encode(
        self,
        observations: Features,
        masks: Masks,
        histories: Histories | None = None,
        options: Features | None = None,
        inputs: Features | None = None,
    ) -> Encoded:
        """`options` are `option_features`, [K] or [N, K]. `inputs` is an array to put those in."""
        count, empty, launch = len(masks), self.device.empty, self.device.launch
        inputs = empty((count, self.layout.size), np.float32, by_cell=True) if inputs is None else inputs
        orders = empty((count,), np.int64)
        out = Encoded(inputs, empty(masks.shape, np.int8), empty(masks.shape, np.int8), orders)
        features = self._features(observations, histories, options)
        launch(_sort_suits, count, features, masks, self.sort_keys, self.meanings, *out[1:4])
        launch(_gather, THREADS_IN_ROW * count, features, self.sources, orders, inputs)
        if self.history == "sequence":
            assert histories is not None
            out = out._replace(events=empty(histories.shape, np.int8))
            launch(_relabel, count, histories, orders, self.labels, out.events)
        return out

    def _features(
        self, observations: Features, histories: Histories | None, options: Features | None
    ) -> Features:
        count, end = observations.shape
        if end == self.features.size:
            return observations
        features: Features = self.device.empty((count, self.features.size), np.float32)
        features[:, :end] = observations
        if self.history == "cards":
            self.device.launch(_add_planes, count, histories, *self.faces, features, end)
            end += _PLANE_COUNT * len(self.faces.suits)
        if self.derived is not None:
            features[:, end : end + self.derived.size] = self.derived(observations)
            end += self.derived.size
        if self.reads_options:
            features[:, end:] = options
        return features


def option_features(options: GameOptions) -> Features:
    return np.array(list(options.as_features().values()), np.float32)


def _options_group(game: Game) -> Group:
    if not (size := len(game.parse_options({}).as_features())):
        raise CardzooError(f"network.read_options needs the options of {game.id} to define as_features.")
    return Group("game_options", size, "the options that the game is played with")


def relabellings(by_suit: IndexArray, size: int) -> IndexArray:
    """[256, size]: where each entry comes from, for each order of the suits."""
    table = np.tile(np.arange(size, dtype=np.uint32), (4**4, 1))
    for number, order in SUIT_ORDERS.items():
        table[number, by_suit] = by_suit[list(order)]
    return table


@kernel
def _are_alike(features: Features, keys: IndexArray, suit: int, other: int, start: int) -> bool:
    """In some columns. With no early exit, a GPU fetches them all at once."""
    alike = True
    for offset in range(_AT_ONCE):
        alike &= features[keys[suit, start + offset]] == features[keys[other, start + offset]]
    return alike


@kernel
def _suit_order(features: Features, keys: IndexArray) -> int:
    """The suits by their features, greatest first, as four digits of base 4. Equal ones keep their order."""
    places = scratch(4)
    for suit in range(4):
        for later in range(suit + 1, 4):
            column = 0
            while (
                is_gpu()
                and column + _AT_ONCE <= keys.shape[1]
                and _are_alike(features, keys, suit, later, column)
            ):
                column += _AT_ONCE
            while column < keys.shape[1] and features[keys[suit, column]] == features[keys[later, column]]:
                column += 1
            swapped = column < keys.shape[1] and features[keys[suit, column]] < features[keys[later, column]]
            places[suit if swapped else later] += 1
    order = 0
    for suit in range(4):
        order |= suit << 2 * places[suit]
    return order


@kernel
def _sort_suits(
    features: Features,
    masks: Masks,
    keys: IndexArray,
    actions: IndexArray,
    new_masks: Masks,
    meanings: Masks,
    orders: Indices,
) -> None:
    for row in each_row(0, len(features)):
        order = orders[row] = _suit_order(features[row], keys)
        for index, action in enumerate(actions[order]):
            meanings[row, index], new_masks[row, index] = action, masks[row, action]


@kernel
def _gather(features: Features, sources: IndexArray, orders: Indices, inputs: Features) -> None:
    rows, columns = each_cell(len(inputs), inputs.shape[1])
    for row in rows:
        prefetch(inputs[min(row + 2, len(inputs) - 1)], 0, inputs.shape[1])
        given, places, out = features[row], sources[orders[row]], inputs[row]
        for index in columns:
            out[index] = given[places[index]]


@kernel
def _relabel(events: Histories, orders: Indices, labels: NDArray[np.int8], out: Histories) -> None:
    for row in each_row(0, len(events)):
        for index in range(events.shape[1]):
            kind, seat, item = events[row, index, KIND], events[row, index, SEAT], events[row, index, ITEM]
            out[row, index, KIND], out[row, index, SEAT] = kind, seat
            out[row, index, ITEM] = labels[orders[row], int(kind == CALLED), item]


@kernel
def draw_action(logits: Features, mask: Masks, uniform: float) -> tuple[int, float]:
    """From the softmax over the legal actions, with its log-probability. It is legal even for NaN logits."""
    legal = read_set(mask, 0, len(mask))
    top, total, left = logits[likeliest_action(logits, legal)], 0.0, legal
    while left:
        total += math.exp(logits[lowest(left)] - top)
        left = without_lowest(left)
    remaining = uniform * total
    while without_lowest(legal):
        remaining -= math.exp(logits[lowest(legal)] - top)
        if remaining < 0:
            break
        legal = without_lowest(legal)
    return lowest(legal), logits[lowest(legal)] - top - math.log(total)


@kernel
def likeliest_action(logits: Features, legal: Actions) -> int:
    """The first among equals."""
    best = lowest(legal)
    while legal:
        best = lowest(legal) if logits[lowest(legal)] > logits[best] else best
        legal = without_lowest(legal)
    return best


@kernel
def choose_actions(
    logits: Features, masks: Masks, meanings: Masks, uniform: Floats | None, actions: Indices
) -> None:
    """The game's actions for the network's logits. Without `uniform` random numbers, the likeliest."""
    for row in each_row(0, len(actions)):
        if uniform is None:
            action = likeliest_action(logits[row], read_set(masks[row], 0, masks.shape[1]))
        else:
            action = draw_action(logits[row], masks[row], uniform[row])[0]
        actions[row] = meanings[row, action]
