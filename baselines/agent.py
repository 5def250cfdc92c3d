"""What every agent offers, whose turn it is, and the settings in an agent's name."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from cardzoo.envs.arrays import NONE, Array, Chances, Features, Floats, Histories, Indices, Masks, Sights
from cardzoo.envs.errors import CardzooError, IllegalActionError
from cardzoo.envs.files import user_path
from cardzoo.envs.game import Game
from cardzoo.envs.history import checked_histories
from cardzoo.envs.kernels.bits import read_set
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.states import StateBatch
from cardzoo.envs.validation import checked_seed, rows_of

FORFEIT = -1
"""In place of an action."""


class Fault(IllegalActionError):
    """An agent has no legal move for some games of a batch. Where faults forfeit, the other games go on."""

    def __init__(self, message: str, actions: Indices | None = None) -> None:
        super().__init__(message)
        self.actions = actions
        """[N], with FORFEIT for those games. None if it has no move for any."""


class Agent:
    """Chooses from an observation, a mask and perhaps a history, and sees nothing else.

    A subclass implements `choose`, and `action_probabilities` unless it always makes the same choice.
    """

    mode = "deterministic"
    """How it picks its moves, for results to state: deterministic, sampled or greedy."""
    wants_history = False
    """Whether it needs the order of play too. Otherwise any history is ignored."""

    def __init__(self, name: str, game: Game, seed: int | None) -> None:
        self.name, self.game = name, game
        self.options: dict[str, Any] = {}
        """The game's options that it was loaded with."""
        self.tallies: Counter[str] = Counter()
        """Whatever it counts as it plays, such as unusable replies. Results say by how much these grew."""
        self.rng = np.random.default_rng(checked_seed(seed))

    def __repr__(self) -> str:
        return f"<{self.name} agent for {self.game.id}>"

    def reseed(self, seed: int) -> None:
        """Make its random choices from here on depend on `seed` alone."""
        self.rng = np.random.default_rng(checked_seed(seed))

    def act(self, observation: Any, action_mask: Any, history: Any = None) -> Any:
        """An int for one observation [F] and mask [A]; an array [N] for a batch [N, F] and [N, A]."""
        decisions, single = self._checked(observation, action_mask, history)
        actions = self.choose(*decisions)
        return int(actions[0]) if single else actions

    def probabilities(self, observation: Any, action_mask: Any, history: Any = None) -> Chances:
        """How likely `act` is to take each action, in the shape of the mask."""
        decisions, single = self._checked(observation, action_mask, history)
        weights = self.action_probabilities(*decisions)
        return weights.reshape(-1) if single else weights

    def choose(self, observations: Features, masks: Masks, histories: Histories | None = None) -> Indices:
        """Actions [N], without input checks: the batch comes straight from the engine."""
        raise NotImplementedError

    def action_probabilities(
        self, observations: Features, masks: Masks, histories: Histories | None = None
    ) -> Chances:
        """Action probabilities [N, A], without input checks."""
        return np.eye(masks.shape[1], dtype=np.float32)[self.choose(observations, masks, histories)]

    def _checked(self, observation: Any, action_mask: Any, history: Any) -> tuple[Sights, bool]:
        """The arguments of `choose`, and whether they are of a single observation."""
        observations = rows_of("observation", observation, self.game.observation.size, np.float32)
        own_kind = getattr(action_mask, "dtype", None) == np.int8  # as the envs give it: no need to convert
        masks = rows_of(
            "action_mask", action_mask, len(self.game.action_names), np.int8 if own_kind else np.bool_
        )
        if observations.shape[:-1] != masks.shape[:-1]:
            raise CardzooError(
                f"Observations of shape {observations.shape} don't match masks of {masks.shape}."
            )
        single = masks.ndim == 1
        if single:
            observations, masks = observations[np.newaxis], masks[np.newaxis]
        masks = masks if own_kind else masks.view(np.int8)
        if (row := _empty_row_finder(masks.shape[1])(masks)) != NONE:
            where = "The action mask" if single else f"Row {row} of the action mask"
            raise CardzooError(f"{where} is all zeros: that seat is not on turn, or its game is over.")
        if not self.wants_history:
            return (observations, masks, None), single
        if history is None:
            raise CardzooError(
                f"{self.name} needs the order of play: make the env with history=True, and pass the history "
                "after the action mask."
            )
        return (observations, masks, checked_histories(self.game, history, count=len(masks))), single


def some_of(sights: Sights, rows: Any) -> Sights:
    observations, masks, histories = sights
    return observations[rows], masks[rows], None if histories is None else histories[rows]


def drawn(weights: Array, luck: Floats) -> Indices:
    """An action for each row of `weights` [N, A], in proportion to them. `luck` [N] is uniform below 1."""
    cumulative = weights.cumsum(axis=1, dtype=np.float64)
    actions: Indices = (cumulative > luck[:, np.newaxis] * cumulative[:, -1:]).argmax(axis=1)
    return actions


@cache
def _empty_row_finder(action_count: int) -> Callable[[Masks], int]:
    @kernel
    def first_empty_row(masks: Masks) -> int:
        for row in range(len(masks)):
            if read_set(masks[row], 0, action_count) == 0:
                return row
        return NONE

    return first_empty_row


def turns(games: StateBatch, players: Sequence[Agent], first: int = 0) -> Iterator[tuple[Agent, Indices]]:
    """Each agent with the games in which it is on turn, until all are over. The caller steps those games.

    `players` has an agent for each seat. The seat `first` is asked first, and by itself. Other seats that
    have one agent are asked together.
    """
    is_first = np.arange(len(players)) == first
    others = dict.fromkeys(agent for seat, agent in enumerate(players) if seat != first)
    holders = [(players[first], is_first)]
    holders += [(agent, np.array([each is agent for each in players]) & ~is_first) for agent in others]
    while games.legal.any():
        for agent, seats in holders:
            if len(rows := np.flatnonzero((games.legal != 0) & seats.take(games.players, mode="clip"))):
                yield agent, rows


def path_exists(path: str) -> bool:
    return bool(path) and os.path.exists(user_path(path))  # noqa: PTH110 (Path.exists raises on long names)


def split_settings(name: str) -> tuple[str, dict[str, str]]:
    """A path may itself look as if it had settings: the longest that exists is meant."""
    if path_exists(name):
        return name, {}
    name = name.strip()
    ends = [*(colon.start() for colon in re.finditer(r":(?=\w+=)", name)), len(name)]
    end = next((each for each in reversed(ends) if path_exists(name[:each])), ends[0])
    return name[:end], _parse_settings(name[end + 1 :])


def with_settings(base: str, settings: Mapping[str, Any]) -> str:
    return base + ":" * bool(settings) + ",".join(f"{key}={value}" for key, value in settings.items())


def _parse_settings(text: str) -> dict[str, str]:
    """A value that is a path, as a search's guide may be, can hold commas."""
    settings, pieces = {}, re.split(r",(?=\w+=)", text) if text else []
    while pieces:
        key, _, pieces[0] = pieces[0].partition("=")
        taken = next((n for n in range(len(pieces), 1, -1) if path_exists(",".join(pieces[:n]))), 1)
        settings[key], pieces = ",".join(pieces[:taken]), pieces[taken:]
    return settings
