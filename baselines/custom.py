"""Users' own agents, held to the same checks as ours."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.agent import Agent
from cardzoo.envs.base.errors import CardzooError, IllegalActionError, brief
from cardzoo.envs.base.imports import load_user_object
from cardzoo.envs.base.seeding import checked_seed
from cardzoo.envs.compiled.structs import Features
from cardzoo.envs.core.cards import card_set
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.history import Histories
from cardzoo.envs.play.checks import action_array, illegal_action
from cardzoo.envs.play.drivers import Indices, Masks


class CustomAgent(Agent):
    """Wraps any object with `act(observations, masks)`. It may have `probabilities` and `reseed` too."""

    def __init__(self, name: str, game: Game, own: Any) -> None:
        super().__init__(name, game, 0)
        if not callable(getattr(own, "act", None)):
            raise CardzooError(
                f"An agent needs a method act(observation, action_mask); {brief(own)} has none."
            )
        self.own = own
        self.mode = str(getattr(own, "mode", "custom"))

    def reseed(self, seed: int) -> None:
        if hasattr(self.own, "reseed"):
            self.own.reseed(seed)

    def choose(self, observations: Features, masks: Masks, histories: Histories | None = None) -> Indices:
        chosen = self._call("act", observations, masks)
        try:
            actions = action_array(chosen, len(masks))
        except IllegalActionError as error:
            raise IllegalActionError(f"From {self.name}: {error}") from None
        in_range = (actions >= 0) & (actions < masks.shape[1])
        legal = in_range & (masks[np.arange(len(masks)), actions * in_range] != 0)
        if not legal.all():
            row = legal.argmin()
            raise illegal_action(
                self.game, actions[row], card_set(masks[row].nonzero()[0].tolist()), self.name
            )
        return actions

    def action_probabilities(
        self, observations: Features, masks: Masks, histories: Histories | None = None
    ) -> NDArray[np.float32]:
        if not hasattr(self.own, "probabilities"):
            raise CardzooError(f"{self.name} has no method probabilities(observation, action_mask).")
        weights = np.asarray(self._call("probabilities", observations, masks), np.float32)
        if weights.shape != masks.shape:
            raise CardzooError(f"{self.name} gave probabilities of shape {weights.shape}, not {masks.shape}.")
        return weights

    def _call(self, method: str, observations: Features, masks: Masks) -> Any:
        try:
            return getattr(self.own, method)(observations, masks.copy())  # ours must stay true for the checks
        except Exception as error:
            raise _failure(f"{self.name}'s {method}()", error) from error


class FactoryAgent(CustomAgent):
    """The agent that `py:module:factory` makes."""

    def __init__(self, reference: str, game: Game, options: Mapping[str, Any], seed: int | None) -> None:
        self._recipe = (reference, game, dict(options), seed := checked_seed(seed))
        factory = load_user_object(reference)
        try:
            own = factory(game.short_id, seed=seed, **options)
        except Exception as error:
            raise _failure(f"{reference}, called as factory(game, seed=, **options),", error) from error
        super().__init__(reference, game, own)

    def __reduce__(self) -> tuple[Any, ...]:
        # A class from a file that was loaded by its path can't be found in another process: call the factory.
        return FactoryAgent, self._recipe


def _failure(what: str, error: Exception) -> CardzooError:
    trace = error.__traceback__
    while trace is not None and trace.tb_next is not None:
        trace = trace.tb_next
    place = ""
    if trace is not None and trace.tb_frame.f_code.co_filename != __file__:
        place = f" at {trace.tb_frame.f_code.co_filename}:{trace.tb_lineno}"
    return CardzooError(f"{what} failed{place}: {type(error).__name__}: {error}")
