"""A game's derived features. It supplies a function from the observation's groups to theirs, by name."""

from collections.abc import Callable

import numpy as np

from cardzoo.baselines.neural.derived.arrays import Array, Groups, library
from cardzoo.baselines.registry import DERIVED
from cardzoo.envs.base.errors import CardzooError
from cardzoo.envs.base.imports import resolve
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.layout import Group


class DerivedFeatures:
    def __init__(self, game: Game) -> None:
        if game.id not in DERIVED:
            raise CardzooError(f"network.derived needs {game.id} to be registered with derived features.")
        self._derive: Callable[[Groups], Groups] = resolve(DERIVED[game.id])
        self._layout = game.observation
        example = self._by_name(np.zeros((1, self._layout.size), np.float32))
        self.groups = [Group(name, each.size, "derived", each.ndim == 3) for name, each in example.items()]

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
