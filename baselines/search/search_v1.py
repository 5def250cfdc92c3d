"""The agent `search-v1`: lookahead with a network for every seat, and the solver where nothing is hidden."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.search.beliefs import Sample, Weights, likelihood_of
from cardzoo.baselines.search.lookahead import (
    LookaheadAgent,
    Outcomes,
    Playouts,
    Trial,
    best_among,
    greedy_form,
    legal_in,
)
from cardzoo.baselines.search.solve import PositionSolver
from cardzoo.baselines.search.solver import solver_for, why_unsolvable
from cardzoo.baselines.search.tactics import tactics_for
from cardzoo.envs.drivers import Flags, Indices, Masks
from cardzoo.envs.game import Game
from cardzoo.envs.history import Histories
from cardzoo.envs.kernels.structs import Features
from cardzoo.envs.options import GameOptions
from cardzoo.envs.settings import Float, Int, Settings
from cardzoo.envs.states import StateBatch

NODES_PER_WORLD = 4000
"""For the solver in a position that hides nothing."""
LEAST_PROBABILITY = 1e-4


class NetworkSearchSettings(Settings):
    budget: Int = Field(default=64, ge=2, le=1_000_000)
    """The worlds that each action is played out in, at most."""
    policy: str | None = None
    """The agent that it improves on, and takes the others to play like. By default `ppo-v1`, else `rule`."""
    epsilon: Float = Field(default=0.02, gt=0, le=1)
    """The share of the others' past moves that it takes to be random, so that odd ones don't mislead it."""


class Trials(NamedTuple):
    """How the legal actions of one decision did."""

    outcomes: Outcomes
    """[legal action, world]. All actions met the same worlds, so their differences are surer than they."""
    exact: bool
    """Whether nothing was hidden, and these are the solver's values."""
    doubt: float = 1.0
    """How many times wider an interval must be than if the worlds were independent."""


class NetworkSearchAgent(LookaheadAgent):
    def __init__(
        self,
        name: str,
        game: Game,
        options: GameOptions,
        settings: NetworkSearchSettings,
        model: Agent,
        seed: int | None,
    ) -> None:
        super().__init__(name, game, options, greedy_form(model) or model, model, settings.budget, seed)
        self.settings, self._match_payoffs = settings, tactics_for(game).match_payoffs(options)
        self.epsilon = settings.epsilon

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        self.model.reseed(seed)

    def action_values(self, observation: Any, action_mask: Any, history: Any = None) -> NDArray[np.float32]:
        """Each action's expected payoff from this deal, in the shape of the mask. Illegal ones have NaN."""
        observations, masks, single = self._as_batch(observation, action_mask)
        histories, values = self._as_histories(history, len(masks)), np.full(masks.shape, np.nan, np.float32)
        for row in range(len(masks)):
            sample = self.sample(observations[[row]], None if histories is None else histories[[row]])
            values[row, legal_in(sample.worlds)] = self._trials(sample).outcomes.mean(axis=1)
        values[masks == 0] = np.nan
        return values.reshape(-1) if single else values

    def trials(self, observation: Features, history: Histories | None) -> Trials:
        return self._trials(
            self.sample(observation[np.newaxis], None if history is None else history[np.newaxis])
        )

    def playouts(self) -> Playouts:
        solver = solver_for(self.game)
        everybody = likelihood_of(self.policy, 0)
        finishes = solver is not None and solver.gives_payoffs
        return Playouts(everybody, everybody, self.rng, self._solver() if finishes else None)

    def clear_gains(
        self,
        observations: Features,
        masks: Masks,
        histories: Histories | None,
        usual: Indices,
        effective_sizes: Weights,
    ) -> Weights:
        """More for a move that the network dislikes, and more where few worlds fit the others' play."""
        if self.policy is self.model:  # no network, and so no degrees of dislike
            gains = super().clear_gains(observations, masks, histories, usual, effective_sizes)
        else:
            chances = self.others.probabilities(observations, masks, histories).clip(LEAST_PROBABILITY, None)
            odds = np.take_along_axis(chances, usual[:, np.newaxis], axis=1) / chances
            gains = tactics_for(self.game).trust * np.log(odds.clip(1, None), dtype=np.float64)
        return gains * self._doubts(effective_sizes)[:, np.newaxis]

    def as_episode_payoffs(self, outcomes: Trial, observations: Features) -> Trial:
        if (payoffs := self._match_payoffs) is None:
            return outcomes
        return lambda worlds, actions: payoffs(observations[worlds // self.budget], outcomes(worlds, actions))

    def solve(self, worlds: StateBatch) -> Weights | None:
        """Not in a match, where the most to expect from this deal need not be the best for the match."""
        return super().solve(worlds) if self._match_payoffs is None else None

    def best_actions(self, worlds: StateBatch, allowed: Flags) -> Flags:
        """Of the actions that the solver finds equally good, the best against an opponent that may err."""
        safe = best_among(allowed, worlds, self._solved(worlds))
        return safe if safe.sum() == 1 else super().best_actions(worlds, safe)

    def _doubts(self, effective_sizes: Weights) -> Weights:
        return np.sqrt(np.maximum(self.budget / effective_sizes, 1))

    def _trials(self, sample: Sample) -> Trials:
        worlds, doubt = sample.worlds, float(self._doubts(sample.effective_sizes)[0])
        if (values := self._solved(worlds)) is not None:
            return Trials(values[:, np.newaxis], exact=True)
        actions = np.flatnonzero(legal_in(worlds))
        rows = np.tile(np.arange(self.budget), len(actions))
        outcomes = self.playouts().outcomes(worlds, rows, actions.repeat(self.budget))
        return Trials(outcomes.reshape(len(actions), self.budget), exact=False, doubt=doubt)

    def _solver(self) -> PositionSolver | None:
        """A new one each time, so that the agent can be copied, or shared among threads."""
        if why_unsolvable(self.game, self.rules) is not None:
            return None
        return PositionSolver(self.game, self.rules, NODES_PER_WORLD * max(self.budget, 64))

    def _solved(self, worlds: StateBatch) -> Outcomes | None:
        rules = solver_for(self.game)
        if rules is None or not rules.hides_nothing(worlds.states[0]) or (solver := self._solver()) is None:
            return None
        values = solver.action_values(worlds.states, 0, int(worlds.legal[0]))
        return None if values is None else np.array(list(values.values()), np.float64)
