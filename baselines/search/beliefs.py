"""Sampling the hidden cards by how the other seats have played.

Candidates are drawn evenly from the worlds that fit a seat's history. Each is weighed by how likely the other
seats were to make their moves in it, and the sample is drawn from the candidates by weight.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.agent import Agent, some_of
from cardzoo.baselines.custom import CustomAgent
from cardzoo.baselines.search.tactics import batch_tactics_for
from cardzoo.envs.arrays import NONE, Array, Chances, Features, Flags, Floats, Histories, Indices, Masks
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.history import checked_histories
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.options import GameOptions
from cardzoo.envs.sampling import sample_worlds, sample_worlds_with_pasts
from cardzoo.envs.states import StateBatch
from cardzoo.envs.validation import require_unit_range

CANDIDATES_AT_ONCE = 8192
_SPREAD_OVER = 8
"""The fewest candidates that a search's worlds may rest on."""
_HOPELESS = np.log(1000)
"""How far behind those in log-likelihood a candidate may be dropped."""
_PROBED_GAMES = 4
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Likelihood(NamedTuple):
    """How a seat is taken to play."""

    probabilities: Callable[[Features, Masks, Histories | None], Chances]
    wants_history: bool
    epsilon: float
    """The share of its past moves that are taken to have been random, so that no move is impossible."""

    def at(self, games: StateBatch, rows: Indices) -> tuple[Chances, Masks]:
        """The probabilities and the masks [n, A] of those seats on turn. Like positions are asked once."""
        observations, masks, histories = games.decision(rows, self.wants_history)
        firsts, kinds = distinct_rows(observations, histories)
        return self.probabilities(*some_of((observations, masks, histories), firsts))[kinds], masks


def acts_only(agent: Agent) -> bool:
    return isinstance(agent, CustomAgent) and not hasattr(agent.own, "probabilities")


def likelihood_of(agent: Agent, epsilon: float = 0) -> Likelihood:
    """An agent without probabilities gives all the weight to the move that it makes when it is asked."""
    ask = partial(Agent.action_probabilities, agent) if acts_only(agent) else agent.action_probabilities

    def probabilities(observations: Features, masks: Masks, histories: Histories | None) -> Chances:
        chances = np.where(masks, ask(observations, masks, histories), np.float32(0))
        totals = chances.sum(axis=1, keepdims=True)
        sound = (np.abs(totals[:, 0] - 1) < 1e-3) & (chances.min(axis=1) >= 0)
        if not sound.all():
            row = sound.argmin()
            raise CardzooError(
                f"{agent.name} gave its legal actions the probabilities {chances[row][masks[row] != 0]}. "
                "They must be 0 or more, and add up to 1."
            )
        normalised: Chances = chances / totals
        return normalised

    return Likelihood(probabilities, agent.wants_history, epsilon)


def why_no_probabilities(agent: Agent, options: GameOptions) -> str | None:
    """Why the agent's answers are draws and not its policy, unless a few games show no sign of it."""
    own = agent.own if isinstance(agent, CustomAgent) else agent
    if getattr(own, "draws_its_moves", False):
        return no_probabilities(agent)
    games = StateBatch(agent.game, options, _PROBED_GAMES, 0, history=agent.wants_history)
    games.deal(games.all)
    policy, rng = likelihood_of(agent), np.random.default_rng(0)
    for _ in range(16):
        if not len(rows := np.flatnonzero(games.legal)):
            break
        chances, masks = policy.at(games, rows)
        if not np.allclose(chances, policy.at(games, rows)[0], atol=1e-5):
            return no_probabilities(agent)
        games.step(rows, (masks * rng.uniform(1, 2, masks.shape)).argmax(axis=1))
    return None


def no_probabilities(agent: Agent) -> str:
    return (
        f"{agent.name} draws its moves at random, and doesn't say how likely each is. "
        "That needs a method probabilities(observations, masks) whose answer depends on nothing else."
    )


class Sample(NamedTuple):
    worlds: StateBatch
    effective_sizes: Floats
    """For each observation: how many independent worlds its candidates are worth."""


def likely_worlds(
    game: Game,
    options: GameOptions,
    observations: Features,
    histories: Histories | None,
    others: Likelihood,
    count: int,
    rng: np.random.Generator,
) -> Sample:
    """`count` worlds for each observation, for a search, from as many candidates.

    The weights are flattened until they rest on several candidates. Without histories, all weigh the same.
    """
    require_unit_range(observations)
    effective_sizes = np.full(len(observations), float(count))
    if histories is None:
        worlds = sample_worlds(game, options, observations, count, rng)
    else:
        histories = checked_histories(game, histories, options.seats)
        worlds = StateBatch(game, options, len(observations) * count, 0, history=True)
        at_once = max(CANDIDATES_AT_ONCE // count, 1)
        for start in range(0, len(observations), at_once):
            chunk = slice(start, start + at_once)
            seen = observations[chunk], histories[chunk]
            games, log_weights = candidates(
                game, options, *seen, others, count, rng, first_row=start, keep=_SPREAD_OVER
            )
            weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
            effective_sizes[chunk] = [effective_size(each) for each in weights]
            chosen = np.array([resample(_flattened(each), count, rng) for each in weights])
            rows = (chosen + count * np.arange(len(chosen))[:, np.newaxis]).ravel()
            worlds.put(start * count + np.arange(len(rows)), games.take(rows))
        renew_generators(worlds, rng)
    batch_tactics_for(game).reshuffle(worlds.states)
    return Sample(worlds, effective_sizes)


def candidates(
    game: Game,
    options: GameOptions,
    observations: Features,
    histories: Histories,
    others: Likelihood,
    count: int,
    rng: np.random.Generator,
    *,
    first_row: int = 0,
    keep: int | None = None,
) -> tuple[StateBatch, Floats]:
    """`count` for each observation, and the log-likelihood [observation, candidate] of the others' moves.

    With `keep`, those that fall far behind the best so many are given up early, as if they were impossible.
    """
    games, pasts = sample_worlds_with_pasts(game, options, observations, histories, count, rng, first_row)
    replay = StateBatch(game, options, len(games.all), 0, history=others.wants_history)
    replay.begin_from(pasts.openings)
    totals = np.zeros(len(games.all))
    by_observation = totals.reshape(-1, count)
    for moves in pasts.actions.T:
        rows = np.flatnonzero((moves != NONE) & (totals > -np.inf))
        if not len(rows):
            break
        chose = rows[(replay.players[rows] != games.players[rows]) & have_a_choice(replay.legal[rows])]
        if len(chose):
            chances, masks = others.at(replay, chose)
            made = chances[np.arange(len(chose)), moves[chose]].astype(np.float64)
            with np.errstate(divide="ignore"):
                totals[chose] += np.log((1 - others.epsilon) * made + others.epsilon / masks.sum(axis=1))
            if keep is not None:
                last_kept = np.partition(by_observation, -keep, axis=1)[:, [-keep]]
                by_observation[by_observation < last_kept - _HOPELESS] = -np.inf
        replay.step(rows, moves[rows])
    return games, by_observation


def effective_size(weights: Floats) -> float:
    return float(weights.sum() ** 2 / weights.dot(weights))


def _flattened(weights: Floats) -> Floats:
    for _ in range(8):
        if effective_size(weights) >= _SPREAD_OVER:
            break
        weights = np.sqrt(weights)
    return weights


def resample(weights: Floats, count: int, rng: np.random.Generator) -> Indices:
    """Indices in proportion to `weights`, in random order. Evenly spaced draws repeat the fewest."""
    cumulative = weights.cumsum()
    spots = (np.arange(count) + rng.random()) / count * cumulative[-1]
    return rng.permutation(cumulative.searchsorted(spots, side="right").clip(max=len(weights) - 1))


def renew_generators(worlds: StateBatch, rng: np.random.Generator) -> None:
    """A candidate that was drawn twice need not have the same later deals twice."""
    worlds.states["rng"] = rng.integers(2**64, size=len(worlds.all), dtype=np.uint64)


def have_a_choice(legal: Indices) -> Flags:
    several: Flags = legal & (legal - 1) != 0
    return several


def distinct_rows(*arrays: Array | None) -> tuple[Indices, Indices]:
    """The first row of each kind, and each row's kind. Rows are compared by a hash of 64 bits."""
    given = [each for each in arrays if each is not None]
    hashes = np.zeros(len(given[0]), np.uint64)
    for array in given:
        rows = np.ascontiguousarray(array).reshape(len(array), -1).view(np.uint8)
        whole_words = rows.shape[1] // 8 * 8
        _mix_in(rows[:, :whole_words].view(np.uint64), hashes)
        _mix_in(rows[:, whole_words:], hashes)
    _, firsts, kinds = np.unique(hashes, return_index=True, return_inverse=True)
    return firsts, kinds


@kernel
def _mix_in(words: Array, hashes: NDArray[np.uint64]) -> None:
    for row in range(len(words)):
        mixed = hashes[row]
        for word in words[row]:
            mixed = (mixed ^ np.uint64(word)) * _MULTIPLIER
            mixed ^= mixed >> np.uint64(29)
        hashes[row] = mixed
