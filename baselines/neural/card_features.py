"""A history as features of each card: who played it, when, and on what. C is the number of cards."""

from typing import NamedTuple

import numpy as np

from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.structs import NONE, Features
from cardzoo.envs.core.cards import SUITS
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.history import FOLLOWED, LED, Histories, history_length, read_event
from cardzoo.envs.core.layout import Group
from cardzoo.envs.play.drivers import Indices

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
