"""Laying the unseen cards into two hands and a face-down pile, every possible way equally likely.

Ways are counted, not tried: however tight the constraints, this takes a few hundred steps.
"""

import math

import numpy as np

from cardzoo.envs.compiled.bits import count, lowest, only, without_lowest
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.rng import random_below, random_subset
from cardzoo.envs.compiled.structs import Cards, Seat
from cardzoo.envs.dreierschnapsen.cards import CARD_COUNT, suit_cards
from cardzoo.envs.dreierschnapsen.state import State, forehand_has_named_suit

_BINOMIALS = np.array([[math.comb(n, k) for k in range(CARD_COUNT + 1)] for n in range(CARD_COUNT + 1)])


@kernel
def subset_count(cards: Cards, size: int) -> int:
    return int(_BINOMIALS[count(cards), size]) if 0 <= size <= CARD_COUNT else 0


@kernel
def nth_subset(cards: Cards, size: int, index: int) -> Cards:
    chosen = 0
    while count(chosen) < size:
        card, cards = lowest(cards), without_lowest(cards)
        with_card = subset_count(cards, size - count(chosen) - 1)
        if index < with_card:
            chosen |= only(card)
        else:
            index -= with_card
    return chosen


@kernel
def arrange(state: State, unseen: Cards, first: Seat, other: Seat, needed: int, face_down_size: int) -> bool:
    """Give `needed` of the `unseen` cards to `first`, lay some face down, and give the rest to `other`.

    If one of the two is forehand, it must be `first`. Returns False if there is no way.
    """
    named = suit_cards(state.named_suit)
    total = face_down = named_count = 0
    for index in range(subset_count(unseen, face_down_size)):
        pile = nth_subset(unseen, face_down_size, index)
        held = unseen & ~pile
        forced, barred = held & state.excluded[other], held & state.excluded[first]
        if forced & barred:
            continue
        free, wanted = held & ~(forced | barred), needed - count(forced)
        fewest_named = 0 if forced & named or forehand_has_named_suit(state, pile | state.face_down) else 1
        for drawn in range(fewest_named, count(free & named) + 1):
            ways = subset_count(free & named, drawn) * subset_count(free & ~named, wanted - drawn)
            total += ways
            if (
                ways and random_below(state, total) < ways
            ):  # leaves each case chosen in proportion to its ways
                face_down, named_count = pile, drawn
    if total == 0:
        return False

    held = unseen & ~face_down
    free = held & ~(state.excluded[first] | state.excluded[other])
    taken = held & state.excluded[other] | random_subset(state, free & named, named_count)
    taken |= random_subset(state, free & ~named, needed - count(taken))
    state.hands[first] |= taken
    state.hands[other] |= held & ~taken
    state.face_down |= face_down
    return True
