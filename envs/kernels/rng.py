"""Random numbers from a state's own generator: SplitMix64 (Steele, Lea and Flood, 2014)."""

import numpy as np

from cardzoo.envs.arrays import BaseState, Cards, Ints, Streams
from cardzoo.envs.kernels.bits import count, lowest, nth, only, without_lowest
from cardzoo.envs.kernels.cpu import scratch
from cardzoo.envs.kernels.jit import kernel

_MOST_CARDS = 64
_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@kernel
def _scrambled(value: np.uint64) -> np.uint64:
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def next_seed(streams: Streams, index: int) -> np.uint64:
    """Each episode takes a fresh seed from its stream, so how one is played never changes the next."""
    streams[index] += _STRIDE
    return _scrambled(streams[index])


@kernel
def next_uniform(streams: Streams, index: int) -> float:
    """From 0 to just below 1."""
    return float(next_seed(streams, index) >> np.uint64(11)) / 2.0**53


@kernel
def random_below(state: BaseState, limit: int) -> int:
    """A number from 0 to `limit - 1`, for limits far below 2**32."""
    state.rng += _STRIDE
    return (int(np.int64(_scrambled(state.rng) >> np.uint64(32))) * limit) >> 32


@kernel
def random_member(state: BaseState, bits: int) -> int:
    return nth(bits, random_below(state, count(bits)))


@kernel
def random_subset(state: BaseState, cards: Cards, size: int) -> Cards:
    """`size` of `cards`, each choice equally likely."""
    chosen = 0
    for _ in range(size):
        chosen |= only(random_member(state, cards & ~chosen))
    return chosen


@kernel
def shuffle_into(state: BaseState, pile: Ints, start: int, cards: Cards) -> None:
    """Lay `cards` in random order into `pile`, from index `start` on."""
    size, places = count(cards), scratch(_MOST_CARDS)
    for laid in range(size):  # in a loop of their own, several are drawn at once
        places[laid] = start + random_below(state, laid + 1)
    for laid in range(size):
        place = places[laid]
        pile[start + laid] = pile[place]
        pile[place] = lowest(cards)
        cards = without_lowest(cards)
