"""The record that holds a game of Schnapsen."""

from typing import Annotated, Protocol

import numpy as np

from cardzoo.envs.compiled.structs import BaseState, Card, Cards, Flag, Ints, Number, Seat, Small, Suit
from cardzoo.envs.core.cards import card_set
from cardzoo.envs.schnapsen.cards import CARD_COUNT
from cardzoo.envs.schnapsen.spec import ACTION_NAMES, DECK, EPISODES, PACKS, RULE_SETS, Options

HOUSE, STANDARD, VU = range(len(RULE_SETS))
DEAL, MATCH, POINTS = range(len(EPISODES))
MARRY, EXCHANGE, CLOSE, CLAIM = map(ACTION_NAMES.index, ("marry:S", "exchange", "close", "claim"))
OUT = 66
MAX_POINTS = 220
"""Every card and every marriage: the most that a position may start a seat with."""


class State(BaseState, Protocol):
    # Options
    rules: Small
    deck: Cards
    hand_size: Small
    must_claim: Flag
    episode: Small
    target: Number

    # The episode
    score: Annotated[Ints, np.int32, 2]
    first_leader: Seat

    # Where the cards are
    hands: Annotated[Ints, np.int64, 2]
    talon: Annotated[Ints, np.int8, CARD_COUNT]
    """From the bottom up, so the face-up card is first."""
    talon_size: Small
    led: Card
    won: Annotated[Ints, np.int64, 2]
    set_aside: Cards
    """Those that a given position left out."""

    # The deal
    trump: Suit
    points: Annotated[Ints, np.int16, 2]
    pending: Annotated[Ints, np.int8, 2]
    has_trick: Annotated[Ints, np.int8, 2]
    marriages: Annotated[Ints, np.int8, 2]
    """Bit sets of suits."""
    must_lead: Suit
    closer: Seat
    points_at_close: Number
    trick_at_close: Flag
    """Like `points_at_close`, about the seat that did not close."""

    # What play has given away about the hands
    shown: Cards
    excluded: Annotated[Ints, np.int64, 2]


def configure(state: State, options: Options) -> None:
    state.rules = RULE_SETS.index(options.rules)
    state.deck = card_set(DECK.names.index(name) for name in PACKS[options.cards].names)
    state.hand_size = options.hand_size
    state.must_claim = options.going_out == "claim"
    state.episode = EPISODES.index(options.episode)
    state.target = options.target or 1
