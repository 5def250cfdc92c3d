"""Sampling the hidden cards by how the other seats have played."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.custom import CustomAgent
from cardzoo.envs.drivers import Flags, Indices, Masks
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.history import Histories
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.kernels.structs import NONE, Features
from cardzoo.envs.options import GameOptions
from cardzoo.envs.sampling import Pasts, sample_worlds_with_pasts
from cardzoo.envs.states import StateBatch

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def distinct_rows(*arrays: NDArray[Any] | None) -> tuple[Indices, Indices]:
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
def _mix_in(words: NDArray[Any], hashes: NDArray[np.uint64]) -> None:
    for row in range(len(words)):
        mixed = hashes[row]
        for word in words[row]:
            mixed = (mixed ^ np.uint64(word)) * _MULTIPLIER
            mixed ^= mixed >> np.uint64(29)
        hashes[row] = mixed


Weights = NDArray[np.float64]
_CANDIDATES_AT_ONCE = 8192
_HOPELESS = np.log(1000)
"""How far behind in log-likelihood a candidate may be dropped."""
_FEW_FIT = (
    "For some observations, the policy could have made the other seats' moves in at most one candidate, "
    "so the states are copies of it, or only the nearest fits. "
    "Raise candidates=, or epsilon= if the seats play otherwise."
)


class Likelihood(NamedTuple):
    """How a seat is taken to play."""

    probabilities: Callable[[Features, Masks, Histories | None], NDArray[np.float32]]
    wants_history: bool
    epsilon: float
    """The share of its past moves that are taken to have been random, so that no move is impossible."""

    def at(self, games: StateBatch, rows: Indices) -> tuple[NDArray[np.float32], Masks]:
        """The probabilities and the masks [n, A] of those seats on turn. Like positions are asked once."""
        observations, masks, histories = games.decision(rows, self.wants_history)
        firsts, kinds = distinct_rows(observations, histories)
        chances = self.probabilities(
            observations[firsts], masks[firsts], None if histories is None else histories[firsts]
        )
        return chances[kinds], masks


class Sample(NamedTuple):
    worlds: StateBatch
    effective_sizes: Weights
    """For each observation: how many independent worlds its candidates are worth."""


def acts_only(agent: Agent) -> bool:
    return isinstance(agent, CustomAgent) and not hasattr(agent.own, "probabilities")


def likelihood_of(agent: Agent, epsilon: float) -> Likelihood:
    """An agent that has only `act` is taken to be deterministic."""
    ask = partial(Agent.action_probabilities, agent) if acts_only(agent) else agent.action_probabilities

    def probabilities(
        observations: Features, masks: Masks, histories: Histories | None
    ) -> NDArray[np.float32]:
        chances = np.where(masks, ask(observations, masks, histories), np.float32(0))
        totals = chances.sum(axis=1, keepdims=True)
        sound = (np.abs(totals[:, 0] - 1) < 1e-3) & (chances.min(axis=1) >= 0)
        if not sound.all():
            row = sound.argmin()
            raise CardzooError(
                f"{agent.name} gave its legal actions the probabilities {chances[row][masks[row] != 0]}. "
                "They must be 0 or more, and add up to 1."
            )
        normalised: NDArray[np.float32] = chances / totals
        return normalised

    return Likelihood(probabilities, agent.wants_history, epsilon)


def have_a_choice(legal: Indices) -> NDArray[np.bool_]:
    several: NDArray[np.bool_] = legal & (legal - 1) != 0
    return several


def sample_likely_worlds(
    game: Game,
    options: GameOptions,
    observations: Features,
    histories: Histories,
    likelihood: Likelihood,
    worlds: int,
    candidates: int,
    rng: np.random.Generator,
    *,
    spread_over: int | None = None,
) -> Sample:
    """`worlds` for each observation, by importance resampling from `candidates` that fit its history.

    `spread_over` suits a search: the weights are flattened until they amount to that many candidates, and
    candidates that fall far behind that many others are dropped early.
    """
    result = StateBatch(game, options, len(observations) * worlds, 0, history=True)
    at_once, effective_sizes = max(_CANDIDATES_AT_ONCE // candidates, 1), np.empty(len(observations))
    for start in range(0, len(observations), at_once):
        chunk = slice(start, start + at_once)
        games, pasts = sample_worlds_with_pasts(
            game, options, observations[chunk], histories[chunk], candidates, rng, first_row=start
        )
        log_weights, possible = _log_likelihoods(games, pasts, likelihood, candidates, spread_over)
        if spread_over is None and possible.sum(axis=1).min() < min(worlds, candidates, 2):
            warnings.warn(_FEW_FIT, stacklevel=3)
        weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
        effective_sizes[chunk] = [_effective_size(each) for each in weights]
        chosen = np.array([_resample(_flattened(each, spread_over or 1), worlds, rng) for each in weights])
        rows = (chosen + candidates * np.arange(len(chosen))[:, np.newaxis]).ravel()
        result.put(start * worlds + np.arange(len(rows)), games.take(rows))
    # A candidate that was drawn twice need not have the same later deals twice.
    result.states["rng"] = rng.integers(2**64, size=len(result.all), dtype=np.uint64)
    return Sample(result, effective_sizes)


def _log_likelihoods(
    games: StateBatch, pasts: Pasts, likelihood: Likelihood, candidates: int, keep: int | None
) -> tuple[Weights, Flags]:
    """[observation, candidate]: of the other seats' moves, and whether the policy could make them all."""
    replay = StateBatch(games.game, games.options, len(games.all), 0, history=likelihood.wants_history)
    replay.begin_from(pasts.openings)
    totals, possible = np.zeros(len(games.all)), np.ones(len(games.all), np.bool_)
    by_observation = totals.reshape(-1, candidates)
    for moves in pasts.actions.T:
        rows = np.flatnonzero((moves != NONE) & (totals > -np.inf))
        if not len(rows):
            break
        chose = rows[(replay.players[rows] != games.players[rows]) & have_a_choice(replay.legal[rows])]
        if len(chose):
            chances, masks = likelihood.at(replay, chose)
            made = chances[np.arange(len(chose)), moves[chose]].astype(np.float64)
            totals[chose] += np.log((1 - likelihood.epsilon) * made + likelihood.epsilon / masks.sum(axis=1))
            possible[chose] &= made > 0
            if keep is not None:
                last_kept = np.partition(by_observation, -keep, axis=1)[:, [-keep]]
                by_observation[by_observation < last_kept - _HOPELESS] = -np.inf
        replay.step(rows, moves[rows])
    return by_observation, possible.reshape(-1, candidates)


def _effective_size(weights: Weights) -> float:
    return float(weights.sum() ** 2 / weights.dot(weights))


def _flattened(weights: Weights, least_effective_size: int) -> Weights:
    for _ in range(8):
        if _effective_size(weights) >= least_effective_size:
            break
        weights = np.sqrt(weights)
    return weights


def _resample(weights: Weights, count: int, rng: np.random.Generator) -> Indices:
    """Indices in proportion to `weights`, in random order. Evenly spaced draws repeat the fewest."""
    cumulative = weights.cumsum()
    spots = (np.arange(count) + rng.random()) / count * cumulative[-1]
    return rng.permutation(cumulative.searchsorted(spots, side="right").clip(max=len(weights) - 1))
