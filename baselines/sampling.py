"""`cardzoo.sample_states`."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from cardzoo.baselines.loading import as_agent
from cardzoo.baselines.search import beliefs
from cardzoo.envs.arrays import Features, Floats, Histories
from cardzoo.envs.errors import CardzooError, brief, whole_number
from cardzoo.envs.game import Game, find_game
from cardzoo.envs.history import checked_histories
from cardzoo.envs.options import AnyOptions, GameOptions, takes_options
from cardzoo.envs.sampling import sample_worlds, sample_worlds_with_pasts
from cardzoo.envs.states import StateBatch, States
from cardzoo.envs.validation import agent_seed, checked_seed, require_unit_range, rows_of

MAX_WORLDS = 2**22
MAX_CANDIDATES = 2**21
"""For one observation."""
_ENOUGH_FITS = 64
"""Independent ones, unless fewer worlds are asked for."""


@takes_options
def sample_states(
    game: str | Game,
    observations: Any,
    *,
    history: Any = None,
    policy: Any = None,
    worlds: int = 1,
    candidates: int | None = None,
    epsilon: float = 0.0,
    seed: int | None = None,
    options: AnyOptions = None,
    **keywords: Any,
) -> States:
    """`worlds` whole games for each observation [N, F] of a seat on turn. Row i gives rows `worlds * i` on.

    The hidden cards lie at random. With `history` [N, T, 3], each game has a past that gives the seat exactly
    that history. With `policy` too, an agent or its name, games are drawn in proportion to how likely it was
    to make the other seats' moves in them, of which a share `epsilon` is taken to be random.

    They are drawn from at least `candidates` for each observation, by default eight times `worlds` and at
    least 512. More are tried until those that fit are worth `worlds` independent games, or 64. If 2,097,152
    are not enough, that is an error.
    """
    game = find_game(game)
    options = game.parse_options(options)
    worlds, seed = whole_number("worlds", worlds, 1, MAX_WORLDS), checked_seed(seed)
    if candidates is None:
        candidates = min(max(8 * worlds, 512), MAX_CANDIDATES)
    candidates = whole_number("candidates", candidates, 1, MAX_CANDIDATES)
    if not isinstance(epsilon, Real) or not 0 <= epsilon <= 1:
        raise CardzooError(f"epsilon must be a number from 0 to 1, not {brief(epsilon)}.")
    if isinstance(observations, Mapping) and "observation" in observations:
        history = observations.get("history") if history is None else history
        observations = observations["observation"]
    features = np.atleast_2d(rows_of("observation", observations, game.observation.size, np.float32))
    require_unit_range(features)
    if len(features) * worlds > MAX_WORLDS:
        raise CardzooError(
            f"worlds={worlds:,} for each of {len(features):,} observations is over {MAX_WORLDS:,}."
        )

    rng = np.random.default_rng(seed)
    if history is None:
        if policy is not None:
            raise CardzooError("policy needs history too: without it, the other seats' moves are not known.")
        return States(sample_worlds(game, options, features, worlds, rng))
    histories = checked_histories(game, history, options.seats, len(features))
    if policy is None:
        return States(sample_worlds_with_pasts(game, options, features, histories, worlds, rng)[0])
    agent = as_agent(policy, game, options, agent_seed(seed, 1))
    others = beliefs.likelihood_of(agent, float(epsilon))
    return States(_by_policy(game, options, features, histories, others, worlds, candidates, rng))


class _Reservoir:
    """A sample of one observation's worlds, by weight, from all the candidates that it has been offered."""

    def __init__(self, sample: StateBatch, rows: slice) -> None:
        self._sample, self._rows = sample, sample.all[rows]
        self._log_total = self._log_squares = -np.inf
        self.offered = 0

    @property
    def fits(self) -> float:
        """How many independent worlds the candidates are worth."""
        return float(np.exp(2 * self._log_total - self._log_squares)) if self._log_total > -np.inf else 0.0

    def offer(self, games: StateBatch, first: int, log_weights: Floats, rng: np.random.Generator) -> None:
        """The candidates from row `first` on take their share of the places."""
        self.offered += len(log_weights)
        if (log_sum := np.logaddexp.reduce(log_weights)) == -np.inf:
            return
        self._log_total = np.logaddexp(self._log_total, log_sum)
        self._log_squares = np.logaddexp(self._log_squares, np.logaddexp.reduce(2 * log_weights))
        places = int(len(self._rows) * np.exp(log_sum - self._log_total) + rng.random())
        if places := min(places, len(self._rows)):
            chosen = beliefs.resample(np.exp(log_weights - log_sum), places, rng)
            self._sample.put(rng.choice(self._rows, places, replace=False), games.take(first + chosen))


def _by_policy(
    game: Game,
    options: GameOptions,
    observations: Features,
    histories: Histories,
    others: beliefs.Likelihood,
    worlds: int,
    least: int,
    rng: np.random.Generator,
) -> StateBatch:
    sample = StateBatch(game, options, len(observations) * worlds, 0, history=True)
    reservoirs = [
        _Reservoir(sample, slice(row * worlds, (row + 1) * worlds)) for row in range(len(observations))
    ]

    def draw(rows: slice, count: int) -> None:
        seen = observations[rows], histories[rows]
        games, log_weights = beliefs.candidates(
            game, options, *seen, others, count, rng, first_row=rows.start
        )
        for index, reservoir in enumerate(reservoirs[rows]):
            reservoir.offer(games, index * count, log_weights[index], rng)

    first_round = min(least, beliefs.CANDIDATES_AT_ONCE)
    at_once, enough = beliefs.CANDIDATES_AT_ONCE // first_round, min(worlds, _ENOUGH_FITS)
    for start in range(0, len(observations), at_once):
        draw(slice(start, start + at_once), first_round)
    for row, reservoir in enumerate(reservoirs):
        while reservoir.offered < least or round(reservoir.fits) < enough:
            if reservoir.offered >= MAX_CANDIDATES:
                raise CardzooError(
                    f"Of {reservoir.offered:,} candidates for the observation in row {row}, only about "
                    f"{reservoir.fits:.0f} fit the policy's play, and {enough} are needed. "
                    "If the other seats may play otherwise, allow for random moves, as with epsilon=0.01."
                )
            draw(slice(row, row + 1), min(reservoir.offered, 4 * beliefs.CANDIDATES_AT_ONCE))
    beliefs.renew_generators(sample, rng)
    return sample
