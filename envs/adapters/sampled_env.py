"""Whole games that fit one seat's observation."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cardzoo.envs.adapters.aec import CardEnv
from cardzoo.envs.base.errors import CardzooError
from cardzoo.envs.base.seeding import deal_streams
from cardzoo.envs.compiled.structs import NONE
from cardzoo.envs.core.game import Game
from cardzoo.envs.play.checks import require_unit_range, rows_of
from cardzoo.envs.play.drivers import drivers_for


def sample_env(game: str | Game, observation: Any, *, seed: int | None = None, **options: Any) -> CardEnv:
    """An AEC env in mid-game, in which the seat on turn sees `observation`.

    The cards that it can't see lie at random, every possible way equally likely. The observer is the
    env's `agent_selection`: seats are numbered from the one that opened the deal.
    """
    env = CardEnv(game, **options)
    if isinstance(observation, Mapping) and "observation" in observation:
        observation = observation["observation"]
    features = rows_of("observation", observation, env.game.observation.size, np.float32)
    if features.ndim != 1:
        raise CardzooError(f"sample_env takes one observation, not a batch of shape {features.shape}.")
    require_unit_range(features)

    states, stream = env.blank_state(), deal_streams(seed, 1)
    seat = drivers_for(env.game).sample_one(states, stream, features)
    if seat != NONE:
        env.start_from(states, stream)
        seen, mask = env.episode.observe(seat)
        if mask.any() and np.array_equal(seen, features):
            return env
    raise CardzooError(
        f"No game of {env.game.id} with the options {env.options} fits this observation. "
        "It must be that of the seat on turn, in a game with the same options."
    )
