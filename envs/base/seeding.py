"""From a user's seed to independent streams of deals."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.base.errors import whole_number


def checked_seed(seed: Any) -> int:
    """`seed`, or fresh entropy for None."""
    return whole_number("seed", np.random.SeedSequence().entropy if seed is None else seed, 0)


def derived_seed(seed: int, *purpose: int) -> int:
    """A seed that is independent of `seed` and of those for other purposes."""
    return int(np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1, np.uint64)[0])


def deal_streams(seed: Any, count: int) -> NDArray[np.uint64]:
    """One stream for each of `count` games. Game i's is the same whatever `count` is."""
    return np.random.PCG64(checked_seed(seed)).random_raw(count)


def agent_seed(seed: int, role: int) -> int:
    """A seed for one agent among several, small enough for any library. In `evaluate`, the opponent is 1."""
    return derived_seed(seed, role) % 2**32
