"""Playing sampled worlds to their end in batches, and racing actions on the results."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.search.beliefs import Likelihood, Weights, have_a_choice
from cardzoo.baselines.search.tactics import batch_tactics_for
from cardzoo.baselines.solvers.exact import PositionSolver
from cardzoo.envs.play.drivers import Flags, Indices
from cardzoo.envs.play.state_batch import StateBatch

Outcomes = NDArray[np.float64]
Trial = Callable[[Indices, Indices], Outcomes]
"""From worlds, and an action for each."""
CLEAR_LOSS = 1.5
"""In standard errors: to stop trying an action."""
FIRST_ROUND = 32


@dataclass(frozen=True)
class Playouts:
    own: Likelihood
    others: Likelihood
    rng: np.random.Generator
    solver: PositionSolver | None = None
    """It takes over once nothing is hidden."""

    def outcomes(self, worlds: StateBatch, rows: Indices, actions: Indices) -> Outcomes:
        """What the seat on turn gets after each action in its row. Playouts of one row share their luck."""
        games = worlds.take(rows)
        seats, solved = games.players.copy(), np.full(len(rows), np.nan)
        games.step(games.all, actions)
        while games.legal.any():
            if self.solver is not None:
                self.solver.settle_open_games(games, seats, solved)
            moves = self._moves(games, games.players == seats, self.rng.random(len(worlds.all))[rows])
            playing = np.flatnonzero(games.legal)
            games.step(playing, moves[playing])
        return np.where(np.isnan(solved), batch_tactics_for(games.game).worth(games.states, seats), solved)

    def _moves(self, games: StateBatch, own_turn: Flags, luck: NDArray[np.float64]) -> Indices:
        moves = np.log2(np.maximum(games.legal, 1)).astype(np.int64)  # right where there is no choice
        choosing = have_a_choice(games.legal)
        turns = [(self.own, choosing & own_turn), (self.others, choosing & ~own_turn)]
        for model, its_turn in [(self.own, choosing)] if self.own is self.others else turns:
            if len(rows := np.flatnonzero(its_turn)):
                chances, masks = model.at(games, rows)
                cumulative = (chances + 1e-9 * masks).cumsum(axis=1, dtype=np.float64)
                moves[rows] = (cumulative > luck[rows, np.newaxis] * cumulative[:, -1:]).argmax(axis=1)
        return moves


def race(outcomes: Trial, in_the_race: Flags, usual: Indices, clear_gains: Weights, budget: int) -> Indices:
    """The best of each decision's actions [N, A], but its `usual` one unless another is clearly better.

    `clear_gains` [N, A] says by how many standard errors. Decision i has the `budget` worlds from
    `i * budget` on. Each round doubles the worlds tried, and drops the actions that are clearly behind the
    leader.
    """
    results, tried = np.zeros((*in_the_race.shape, budget)), 0
    every, chosen = np.arange(len(usual)), usual.copy()
    is_usual = np.arange(in_the_race.shape[1]) == usual[:, np.newaxis]
    while tried < budget and (racing := in_the_race.sum(axis=1) > 1).any():
        new = np.arange(tried, tried := min(max(2 * tried, FIRST_ROUND), budget))
        decisions, actions = (in_the_race & racing[:, np.newaxis]).nonzero()
        worlds = (decisions[:, np.newaxis] * budget + new).ravel()
        results[decisions, actions, new[0] : tried] = outcomes(worlds, actions.repeat(len(new))).reshape(
            -1, len(new)
        )

        so_far = results[:, :, :tried]
        leaders = np.where(in_the_race, so_far.mean(axis=2) + 1e-9 * is_usual, -np.inf).argmax(axis=1)
        gaps = so_far[every, leaders, np.newaxis] - so_far
        behind, error = gaps.mean(axis=2), gaps.std(axis=2) / np.sqrt(tried)
        stays = (in_the_race & (behind <= clear_gains[every, leaders, np.newaxis] * error))[every, usual]
        chosen[racing] = np.where(stays, usual, leaders)[racing]
        is_close = (behind < CLEAR_LOSS * error) | (is_usual & stays[:, np.newaxis])
        in_the_race = in_the_race & is_close & racing[:, np.newaxis]
        in_the_race[every[racing], leaders[racing]] = True
    return chosen
