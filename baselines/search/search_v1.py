"""The agent `search-v1`: lookahead with a network for every seat, and the solver where nothing is hidden."""

from typing import Any

import numpy as np
from pydantic import Field

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.search.beliefs import likelihood_of
from cardzoo.baselines.search.lookahead import MAX_BUDGET, LookaheadAgent, OutcomesOf, best_among, legal_in
from cardzoo.baselines.search.playouts import Playouts, greedy_form
from cardzoo.baselines.search.solve import PositionSolver, solver_for_search
from cardzoo.baselines.search.solver import solver_for
from cardzoo.baselines.search.tactics import tactics_for
from cardzoo.envs.arrays import Features, Flags, Floats, Indices, Sights
from cardzoo.envs.game import Game
from cardzoo.envs.options import GameOptions
from cardzoo.envs.settings import Float, Int, Settings
from cardzoo.envs.states import StateBatch

_LEAST_PROBABILITY = 1e-4


class NetworkSearchSettings(Settings):
    budget: Int = Field(default=64, ge=2, le=MAX_BUDGET)
    """The worlds that each action is played out in, at most."""
    policy: str | None = None
    """The agent that it improves on, and takes the others to play like. By default a network, else `rule`."""
    epsilon: Float = Field(default=0.02, gt=0, le=1)
    """The share of the others' past moves that it takes to be random, so that odd ones don't mislead it."""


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
        super().__init__(name, game, options, greedy_form(model), model, settings.budget, seed)
        self.settings, self._match_payoffs = settings, tactics_for(game).match_payoffs(options)
        self.epsilon = settings.epsilon

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        self.model.reseed(seed)

    def action_values(self, observation: Any, action_mask: Any, history: Any = None) -> Features:
        """Each action's expected payoff from this deal, in the shape of the mask. Illegal ones have NaN."""
        (observations, masks, histories), single = self._checked(observation, action_mask, history)
        values = np.full(masks.shape, np.nan, np.float32)
        for row in range(len(masks)):
            worlds = self.sample(observations[[row]], None if histories is None else histories[[row]]).worlds
            solved = self._solved(worlds)
            values[row, legal_in(worlds)] = self._played_out(worlds) if solved is None else solved
        values[masks == 0] = np.nan
        return values.reshape(-1) if single else values

    def playouts(self) -> Playouts:
        everybody, solver = likelihood_of(self.policy), self._solver()
        return Playouts(everybody, everybody, self.rng, solver if solver and solver.gives_payoffs else None)

    def clear_gains(self, sights: Sights, usual: Indices, effective_sizes: Floats) -> Floats:
        """More for a move that the network dislikes, and more where few worlds fit the others' play."""
        if self.policy is self.model:  # no network, and so no degrees of dislike
            gains = super().clear_gains(sights, usual, effective_sizes)
        else:
            chances = self.others.probabilities(*sights).clip(_LEAST_PROBABILITY, None)
            odds = np.take_along_axis(chances, usual[:, np.newaxis], axis=1) / chances
            gains = tactics_for(self.game).trust * np.log(odds.clip(1, None), dtype=np.float64)
        return gains * np.sqrt(np.maximum(self.budget / effective_sizes, 1))[:, np.newaxis]

    def as_episode_payoffs(self, outcomes: OutcomesOf, observations: Features) -> OutcomesOf:
        if (payoffs := self._match_payoffs) is None:
            return outcomes
        return lambda worlds, actions: payoffs(observations[worlds // self.budget], outcomes(worlds, actions))

    def solve(self, worlds: StateBatch) -> Floats | None:
        """Not in a match, where the most to expect from this deal need not be the best for the match."""
        return super().solve(worlds) if self._match_payoffs is None else None

    def best_actions(self, worlds: StateBatch, allowed: Flags) -> Flags:
        """Of the actions that the solver finds equally good, the best against an opponent that may err."""
        safe = best_among(allowed, worlds, self._solved(worlds))
        return safe if safe.sum() == 1 else super().best_actions(worlds, safe)

    def _played_out(self, worlds: StateBatch) -> Floats:
        actions = np.flatnonzero(legal_in(worlds))
        rows = np.tile(np.arange(self.budget), len(actions))
        worth = self.playouts().after(worlds, rows, actions.repeat(self.budget)).worth()
        means: Floats = worth.reshape(len(actions), self.budget).mean(axis=1)
        return means

    def _solver(self) -> PositionSolver | None:
        """A new one each time, so that the agent can be copied, or shared among threads."""
        return solver_for_search(self.game, self.rules, self.budget)

    def _solved(self, worlds: StateBatch) -> Floats | None:
        rules = solver_for(self.game)
        if rules is None or not rules.hides_nothing(worlds.states[0]) or (solver := self._solver()) is None:
            return None
        values = solver.action_values(worlds.states, 0, int(worlds.legal[0]))
        return None if values is None else np.array(list(values.values()), np.float64)
