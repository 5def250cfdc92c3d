"""What every agent offers, and the checks on what it is given."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.compiled.records import Features
from cardzoo.envs.drivers import Indices, Masks
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.observations import rows_of
from cardzoo.envs.seeding import checked_seed


class Agent:
    """Chooses from an observation and a mask, and sees nothing else.

    A subclass implements `choose`, and `weigh` unless it always makes the same choice.
    """

    mode = "deterministic"
    """How it picks its moves, for results to state: deterministic, sampled or greedy."""

    def __init__(self, name: str, game: Game, seed: int | None) -> None:
        self.name, self.game = name, game
        self.options: dict[str, Any] = {}
        """The game's options that it was loaded with."""
        self.rng = np.random.default_rng(checked_seed(seed))

    def __repr__(self) -> str:
        return f"<{self.name} agent for {self.game.id}>"

    def reseed(self, seed: int) -> None:
        """Make its random choices from here on depend on `seed` alone."""
        self.rng = np.random.default_rng(checked_seed(seed))

    def act(self, observation: Any, action_mask: Any) -> Any:
        """An int for one observation [F] and mask [A]; an array [N] for a batch [N, F] and [N, A]."""
        observations, masks, single = self._as_batch(observation, action_mask)
        actions = self.choose(observations, masks)
        return int(actions[0]) if single else actions

    def probabilities(self, observation: Any, action_mask: Any) -> NDArray[np.float32]:
        """How likely `act` is to take each action, in the shape of the mask."""
        observations, masks, single = self._as_batch(observation, action_mask)
        weights = self.weigh(observations, masks)
        return weights.reshape(-1) if single else weights

    def choose(self, observations: Features, masks: Masks) -> Indices:
        """`act` for a batch that needs no checks, because it comes straight from the engine."""
        raise NotImplementedError

    def weigh(self, observations: Features, masks: Masks) -> NDArray[np.float32]:
        """`probabilities` for such a batch."""
        return np.eye(masks.shape[1], dtype=np.float32)[self.choose(observations, masks)]

    def _as_batch(self, observation: Any, action_mask: Any) -> tuple[Features, Masks, bool]:
        observations = rows_of("observation", observation, self.game.observation.size, np.float32)
        masks = rows_of("action_mask", action_mask, len(self.game.action_names), np.bool_)
        if observations.shape[:-1] != masks.shape[:-1]:
            raise CardzooError(
                f"Observations of shape {observations.shape} don't match masks of {masks.shape}."
            )
        single = masks.ndim == 1
        observations, masks = np.atleast_2d(observations), np.atleast_2d(masks)
        if not (has_action := masks.any(axis=1)).all():
            where = "The action mask" if single else f"Row {has_action.argmin()} of the action mask"
            raise CardzooError(f"{where} is all zeros: that seat is not on turn, or its game is over.")
        return observations, masks.view(np.int8), single
