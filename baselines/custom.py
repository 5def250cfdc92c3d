"""Users' own agents, held to the same checks as ours."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from cardzoo.baselines.agent import FORFEIT, Agent, Fault, split_settings
from cardzoo.envs.arrays import Chances, Features, Histories, Indices, Masks
from cardzoo.envs.cards import card_set
from cardzoo.envs.errors import CardzooError, IllegalActionError, brief
from cardzoo.envs.game import Game, find_game
from cardzoo.envs.user_code import load_user_object
from cardzoo.envs.validation import action_array, checked_seed, illegal_action

_LONGEST_MODE = 20


class CustomAgent(Agent):
    """Wraps any object with `act(observations, masks)`. It may have `probabilities` and `reseed` too.

    If its `wants_history` is true, `act` and `probabilities` get the histories as a third argument.
    """

    def __init__(self, name: str, game: Game, own: Any) -> None:
        super().__init__(name, game, 0)
        if not callable(getattr(own, "act", None)):
            raise CardzooError(
                f"An agent needs a method act(observation, action_mask); {brief(own)} has none."
            )
        _require_support(name, own, game)
        self.own = own
        self.mode = one_line(str(getattr(own, "mode", "custom")), _LONGEST_MODE)
        self.wants_history = bool(getattr(own, "wants_history", False))
        if isinstance(getattr(own, "tallies", None), Counter):
            self.tallies = own.tallies

    def reseed(self, seed: int) -> None:
        if hasattr(self.own, "reseed"):
            with _users_code(f"{self.name}'s reseed()"):
                self.own.reseed(seed)

    def choose(self, observations: Features, masks: Masks, histories: Histories | None = None) -> Indices:
        return legal_actions(self, self._call("act", observations, masks, histories), masks)

    def action_probabilities(
        self, observations: Features, masks: Masks, histories: Histories | None = None
    ) -> Chances:
        if not hasattr(self.own, "probabilities"):
            raise CardzooError(f"{self.name} has no method probabilities(observation, action_mask).")
        weights = np.asarray(self._call("probabilities", observations, masks, histories), np.float32)
        if weights.shape != masks.shape:
            raise CardzooError(f"{self.name} gave probabilities of shape {weights.shape}, not {masks.shape}.")
        return weights

    def _call(self, method: str, observations: Features, masks: Masks, histories: Histories | None) -> Any:
        arguments = (observations, masks.copy())  # our masks must stay true for the checks
        with _users_code(f"{self.name}'s {method}()"):
            return getattr(self.own, method)(*arguments, *([histories] if self.wants_history else []))


class FactoryAgent(CustomAgent):
    """The agent that `py:module:factory` makes. The factory also gets any settings in its name."""

    def __init__(self, name: str, game: Game, options: Mapping[str, Any], seed: int | None) -> None:
        self._recipe = (name, game, dict(options), seed := checked_seed(seed))
        reference, typed = split_settings(name)
        if taken := [key for key in typed if key in ("seed", *game.options.model_fields)]:
            raise CardzooError(
                f"{reference} can't have a setting called {taken[0]!r}: a factory gets the seed and the "
                "game's options by such names."
            )
        settings = {key: _setting_value(text) for key, text in typed.items()}
        factory = load_user_object(reference)
        _require_support(name, factory, game)
        with _users_code(f"{name}, called as factory(game, seed=, **options),"):
            own = factory(game.short_id, seed=seed, **options, **settings)
        super().__init__(name, game, own)
        self.options = dict(options)

    def made_again(self, seed: int) -> "FactoryAgent":
        return FactoryAgent(self.name, self.game, self.options, seed)

    def __reduce__(self) -> tuple[Any, ...]:
        # A class from a file that was loaded by its path can't be found in another process: call the factory.
        return FactoryAgent, self._recipe


def _require_support(name: str, own: Any, game: Game) -> None:
    """`game` must be among a factory's or an agent's `supported_games`. Without those it plays any."""
    named = getattr(own, "supported_games", game)
    games = named if isinstance(named, list | tuple | set | frozenset) else [named]
    if not any(each == game.short_id or _is_game(each, game) for each in games):
        raise CardzooError(f"{name} can't play {game.short_id}: its supported_games are {brief(named)}.")


def _is_game(name: Any, game: Game) -> bool:
    try:
        return find_game(name) is find_game(game)
    except CardzooError:  # such as a user's game that this program has not loaded
        return False


def legal_actions(agent: Agent, chosen: Any, masks: Masks) -> Indices:
    """What `agent` has `chosen` as an array, or a Fault."""
    try:
        actions = action_array(chosen, len(masks))
    except IllegalActionError as error:
        raise Fault(f"From {agent.name}: {one_line(str(error))}") from None
    in_range = (actions >= 0) & (actions < masks.shape[1])
    legal = in_range & (masks[np.arange(len(masks)), actions * in_range] != 0)
    if not legal.all():
        row = legal.argmin()
        allowed = card_set(masks[row].nonzero()[0].tolist())
        message = str(illegal_action(agent.game, actions[row], allowed, agent.name))
        raise Fault(message, np.where(legal, actions, FORFEIT))
    return actions


def one_line(text: str, longest: int = 400) -> str:
    """Of a user's text, which could otherwise fill or repaint the terminal."""
    printable = "".join(each if each.isprintable() else " " for each in text[:longest])
    return printable + "..." * (len(text) > longest)


def _setting_value(text: str) -> Any:
    """What is JSON is read as that, and anything else stays text."""
    try:
        return json.loads(text.lower() if text.lower() in ("true", "false") else text)
    except (ValueError, RecursionError):
        return text


@contextmanager
def _users_code(what: str) -> Iterator[None]:
    try:
        yield
    except Fault:  # from one of our agents, inside the user's
        raise
    except Exception as error:
        cause = one_line(f"{type(error).__name__}: {error}", 2000)
        raise CardzooError(f"{what} failed{_place_of(error)}: {cause}") from error
    except SystemExit as error:  # which would end the program as if all had gone well
        raise CardzooError(f"{what} called sys.exit({brief(error.code)}){_place_of(error)}.") from error


def _place_of(error: BaseException) -> str:
    trace = error.__traceback__
    while trace is not None and trace.tb_next is not None:
        trace = trace.tb_next
    if trace is None or trace.tb_frame.f_code.co_filename == __file__:
        return ""
    return f" at {trace.tb_frame.f_code.co_filename}:{trace.tb_lineno}"
