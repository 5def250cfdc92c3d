"""What derived features are written in: operations that NumPy arrays and torch tensors share.

So one function serves both for playing, where NumPy is several times quicker, and for exporting. The batch
is the last axis, which makes small operations quick: a group by suit is [4, K, N], and any other [K, N].
"""

from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from cardzoo.baselines.registry import DERIVED
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game, Group
from cardzoo.envs.user_code import resolve

Array = Any
Groups = dict[str, Array]
CARDS = (0, 1)
"""The axes to sum over for a total of all suits."""
_on_gpu: dict[Any, Array] = {}
"""Constants, since a CUDA graph can't copy them from the CPU."""


def library(array: Array) -> Any:
    return np if isinstance(array, np.ndarray) else import_module("torch")  # checking a game needs none


def constant(values: Any, like: Array) -> Array:
    if isinstance(like, np.ndarray):
        return np.asarray(values, like.dtype)
    if not like.is_cuda:
        return like.new_tensor(values)
    key = repr(np.asarray(values).tolist()), like.dtype, like.device
    if key not in _on_gpu:
        _on_gpu[key] = like.new_tensor(values)
    return _on_gpu[key]


def column(values: Sequence[float], like: Array) -> Array:
    return constant(values, like)[:, None]


def per_suit(cards: Array) -> Array:
    """[4, 1, N]: the totals of the suits."""
    return cards.sum(1)[:, None]


def count_above(cards: Array) -> Array:
    """For each card, the total over the higher cards of its suit."""
    return constant(_lower_triangle(cards.shape[1]).T, cards) @ cards


def count_below(cards: Array) -> Array:
    return constant(_lower_triangle(cards.shape[1]), cards) @ cards


@cache
def _lower_triangle(size: int) -> Array:
    return np.tri(size, k=-1, dtype=np.float32)


def at_least(numbers: Array, bound: Array) -> Array:
    """1 or 0, for whole numbers."""
    return (numbers - bound + 1).clip(0, 1)


def ramps(numbers: Array, *bounds: int) -> Array:
    """Each of the `numbers` [K, N] as features that rise from 0 to 1, one between each two `bounds`.

    A network is slow to learn a threshold such as 66 from a single number.
    """
    edges = column(bounds, numbers)
    levels = ((numbers[:, None] - edges[:-1]) / (edges[1:] - edges[:-1])).clip(0, 1)
    return levels.reshape(levels.shape[0] * levels.shape[1], -1)


class DerivedFeatures:
    def __init__(self, game: Game) -> None:
        if game.id not in DERIVED:
            raise CardzooError(f"network.derived needs {game.id} to be registered with derived features.")
        self._derive: Callable[[Groups], Groups] = resolve(DERIVED[game.id])
        self._layout = game.observation
        example = self._by_name(np.zeros((1, self._layout.size), np.float32))
        self.groups = [Group(name, each.size, "derived", each.ndim == 3) for name, each in example.items()]
        self.size = sum(group.size for group in self.groups)
        self.capturable = self._derive.__module__.startswith("cardzoo.")
        """Whether it is known to run in a CUDA graph."""

    def __call__(self, observations: Array) -> Array:
        """From observations [N, F] to the features of `groups`, end to end."""
        derived = zip(self.groups, self._by_name(observations).values(), strict=True)
        return library(observations).concatenate([each.reshape(group.size, -1) for group, each in derived]).T

    def _by_name(self, observations: Array) -> Groups:
        columns = (
            np.ascontiguousarray(observations.T) if isinstance(observations, np.ndarray) else observations.T
        )
        seen = {}
        for group in self._layout.groups:
            part = columns[self._layout.slices[group.name]]
            seen[group.name] = part.reshape(4, group.size // 4, -1) if group.by_suit else part
        return self._derive(seen)
