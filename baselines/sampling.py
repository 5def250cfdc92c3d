"""`cardzoo.sample_states`."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from cardzoo.baselines.loading import as_agent
from cardzoo.baselines.search.beliefs import likelihood_of, sample_likely_worlds
from cardzoo.envs.drivers import checked_histories
from cardzoo.envs.errors import CardzooError, brief, whole_number
from cardzoo.envs.game import Game, find_game
from cardzoo.envs.memory import require_memory
from cardzoo.envs.sampling import sample_worlds, sample_worlds_with_pasts
from cardzoo.envs.states import MAX_GAMES, States, bytes_for_games
from cardzoo.envs.validation import agent_seed, checked_seed, require_unit_range, rows_of

_SETTINGS = ("history", "policy", "worlds", "candidates", "epsilon", "seed")


def sample_states(
    game: str | Game,
    observations: Any,
    *,
    history: Any = None,
    policy: Any = None,
    worlds: int = 1,
    candidates: int | None = None,
    epsilon: float = 1e-4,
    seed: int | None = None,
    **options: Any,
) -> States:
    """`worlds` whole games for each observation [N, F] of a seat on turn. Row i gives rows `worlds * i` on.

    The hidden cards lie at random. With `history` [N, T, 3], each game has a past that gives the seat exactly
    that history. With `policy` too, an agent or its name, games are drawn in proportion to how likely it was
    to make the other seats' moves in them. They are drawn from `candidates` for each observation, by default
    eight times `worlds` and at least 512. A share `epsilon` of those moves is taken to be random.
    """
    game = find_game(game)
    resolved = game.parse_options(options, beside=_SETTINGS)
    worlds, seed = whole_number("worlds", worlds, 1, MAX_GAMES), checked_seed(seed)
    candidates = (
        max(8 * worlds, 512) if candidates is None else whole_number("candidates", candidates, 1, MAX_GAMES)
    )
    if not isinstance(epsilon, Real) or not 0 < epsilon <= 1:
        raise CardzooError(f"epsilon must be a number above 0 and up to 1, not {brief(epsilon)}.")
    if isinstance(observations, Mapping) and "observation" in observations:
        history = observations.get("history") if history is None else history
        observations = observations["observation"]
    features = np.atleast_2d(rows_of("observation", observations, game.observation.size, np.float32))
    require_unit_range(features)
    count = len(features) * worlds
    require_memory(
        bytes_for_games(game, count + (0 if policy is None else candidates)),
        f"worlds={worlds:,} for each of {len(features):,} observations",
    )

    rng = np.random.default_rng(seed)
    if history is None:
        if policy is not None:
            raise CardzooError("policy needs history too: without it, the other seats' moves are not known.")
        return States(sample_worlds(game, resolved, features, worlds, rng))
    histories = checked_histories(game, history, resolved.seats)
    histories = histories.reshape(-1, *histories.shape[-2:])
    if len(histories) != len(features):
        raise CardzooError(f"There are {len(features):,} observations, but {len(histories):,} histories.")
    if policy is None:
        return States(sample_worlds_with_pasts(game, resolved, features, histories, worlds, rng)[0])
    likelihood = likelihood_of(as_agent(policy, game, options, agent_seed(seed, 1)), float(epsilon))
    return States(
        sample_likely_worlds(game, resolved, features, histories, likelihood, worlds, candidates, rng).worlds
    )
