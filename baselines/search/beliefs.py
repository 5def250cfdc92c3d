"""Sampling the hidden cards by how the other seats have played."""

from functools import partial

import numpy as np

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.custom import CustomAgent
from cardzoo.envs.compiled.structs import Features
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.history import Histories
from cardzoo.envs.core.options import GameOptions
from cardzoo.envs.play.sampling import Likelihood, log_likelihoods, resample, sample_worlds_with_pasts
from cardzoo.envs.play.state_batch import StateBatch

_CANDIDATES_AT_ONCE = 8192


def likelihood_of(agent: Agent, epsilon: float) -> Likelihood:
    """An agent that has only `act` is taken to be deterministic."""
    acts_only = isinstance(agent, CustomAgent) and not hasattr(agent.own, "probabilities")
    probabilities = partial(Agent.action_probabilities, agent) if acts_only else agent.action_probabilities
    return Likelihood(probabilities, agent.wants_history, epsilon)


def sample_likely_worlds(
    game: Game,
    options: GameOptions,
    observations: Features,
    histories: Histories,
    likelihood: Likelihood,
    worlds: int,
    candidates: int,
    rng: np.random.Generator,
) -> StateBatch:
    """`worlds` for each observation, by importance resampling from `candidates` that fit its history."""
    result = StateBatch(game, options, len(observations) * worlds, 0, history=True)
    at_once = max(_CANDIDATES_AT_ONCE // candidates, 1)
    for start in range(0, len(observations), at_once):
        chunk = slice(start, start + at_once)
        games, pasts = sample_worlds_with_pasts(
            game, options, observations[chunk], histories[chunk], candidates, rng, first_row=start
        )
        chosen = resample(log_likelihoods(games, pasts, likelihood).reshape(-1, candidates), worlds, rng)
        rows = (chosen + candidates * np.arange(len(chosen))[:, np.newaxis]).ravel()
        result.put(start * worlds + np.arange(len(rows)), games.take(rows))
    return result
