"""Who plays against the learner, in which of the games."""

from collections import deque
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.loading import UnknownAgentError, as_agent
from cardzoo.baselines.neural.checkpoint import PolicyInfo
from cardzoo.baselines.neural.policy import Policy
from cardzoo.envs.adapters.batch import BatchStep
from cardzoo.envs.core.registry import find_game
from cardzoo.envs.play.drivers import Indices
from cardzoo.envs.play.state_batch import StateBatch
from cardzoo.training.config.schema import PAST, SELF, Config

EVERY_SEAT = -1


def share_out(weights: list[float], count: int) -> list[int]:
    """`count` split by `weights`, with at least one for each."""
    spare = np.cumsum([0, *weights]) / sum(weights) * (count - len(weights))
    return [int(share) + 1 for share in np.diff(spare.round())]


def _fixed_opponent(name: str, config: Config) -> Agent:
    try:
        return as_agent(name, find_game(config.game), config.options, config.seed)
    except UnknownAgentError:
        raise UnknownAgentError(name, (SELF, PAST)) from None


class Opponents:
    """Each opponent has a block of the games. There the learner moves on one seat after each game."""

    def __init__(self, config: Config, info: PolicyInfo) -> None:
        game = find_game(config.game)
        self._seats = game.parse_options(config.options).seats
        self._all = np.arange(config.ppo.num_envs)
        self.learner_seats = self._all % self._seats
        self.pool: deque[dict[str, torch.Tensor]] = deque(maxlen=config.pool.size)
        self._blocks: list[tuple[Agent, slice]] = []
        self.past: Policy | None = None

        weights = {name: weight for name, weight in config.opponents.items() if weight > 0}
        start = 0
        for name, share in zip(weights, share_out(list(weights.values()), len(self._all)), strict=True):
            block = slice(start, start := start + share)
            if name == SELF:
                self.learner_seats[block] = EVERY_SEAT
            elif name == PAST:
                self.past = Policy(PAST, game, info, seed=0)
                self.past.options = dict(config.options)
                self._blocks.append((self.past, block))
            else:
                self._blocks.append((_fixed_opponent(name, config), block))
        self._names = [name for name in weights if name != SELF]
        self.want_history = any(agent.wants_history for agent, _ in self._blocks)
        self._totals = np.zeros((len(self._blocks), 2))

    def begin_rollout(self, rng: np.random.Generator) -> None:
        self._totals[:] = 0
        for agent, _ in self._blocks:
            agent.reseed(int(rng.integers(2**32)))
        if self.past is not None:
            self.past.set_tensors(self.pool[rng.integers(len(self.pool))])

    def act(self, games: StateBatch, step: BatchStep, actions: Indices) -> Indices:
        """Fill in the opponents' `actions`, and return the envs at which the learner is on turn."""
        if not self._blocks:
            return self._all
        learners_turn = (self.learner_seats == step.player) | (self.learner_seats == EVERY_SEAT)
        for agent, block in self._blocks:
            envs = self._all[block][~learners_turn[block]]
            if len(envs):
                histories = games.history(envs) if agent.wants_history else None
                actions[envs] = agent.choose(step.observation[envs], step.action_mask[envs], histories)
        return np.flatnonzero(learners_turn)

    def note_results(self, step: BatchStep) -> None:
        for totals, (_, block) in zip(self._totals, self._blocks, strict=True):
            ended = self._all[block][step.done[block]]
            totals += step.rewards[ended, self.learner_seats[ended]].sum(), len(ended)
            self.learner_seats[ended] = (self.learner_seats[ended] + 1) % self._seats

    def results(self) -> dict[str, NDArray[Any]]:
        """For each opponent but `self`: the learner's total payoff in this rollout, and in how many games."""
        return dict(zip(self._names, self._totals, strict=True))
