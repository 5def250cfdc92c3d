"""Playing many games on to their end with policies in every seat, for searches, reviews and ratings."""

import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.search.beliefs import Likelihood, have_a_choice
from cardzoo.baselines.search.solve import PositionSolver
from cardzoo.baselines.search.tactics import Prospects, batch_tactics_for
from cardzoo.envs.drivers import Flags, Indices
from cardzoo.envs.states import StateBatch

Outcomes = NDArray[np.float64]


class Endings(NamedTuple):
    """Games that have been played out, each for one of its seats."""

    games: StateBatch
    seats: Indices
    solved: Outcomes
    """What the deal is worth to the seat where the solver has taken over, and NaN elsewhere."""

    def worth(self) -> Outcomes:
        """Of deals that were isolated from their episodes."""
        ended = batch_tactics_for(self.games.game).worth(self.games.states, self.seats)
        return np.where(np.isnan(self.solved), ended, self.solved)

    def payoffs(self, prospects: Prospects | None = None) -> Outcomes:
        """Of the episodes. Without `prospects`, they must have ended with these playouts."""
        unfinished = self.solved
        if prospects is not None:
            unfinished = prospects(self.games.states, self.seats, np.nan_to_num(self.solved))
        return np.where(self.games.states["over"], self.games.payoffs[self.games.all, self.seats], unfinished)


@dataclass(frozen=True)
class Playouts:
    own: Likelihood
    others: Likelihood
    rng: np.random.Generator
    solver: PositionSolver | None = None
    """It takes over once nothing is hidden."""
    one_deal: bool = False
    """Whether to stop when the score of a match changes."""

    def after(self, worlds: StateBatch, rows: Indices, actions: Indices) -> Endings:
        """For the seat on turn, after each action in its row. Playouts of one row share their luck."""
        return self._play(worlds, rows, worlds.players[rows], actions)

    def of(self, worlds: StateBatch, seats: Indices) -> Endings:
        """Each world as it stands, with `own` in the seat given for it."""
        return self._play(worlds, worlds.all, seats, None)

    def _play(self, worlds: StateBatch, rows: Indices, seats: Indices, actions: Indices | None) -> Endings:
        games, solved = worlds.take(rows), np.full(len(rows), np.nan)
        if not (self.own.wants_history or self.others.wants_history):
            games.logs = None
        carried_over = games.game.load_engine().carried_over if self.one_deal else ()
        at_start = {name: games.states[name].copy() for name in carried_over}
        if actions is not None:
            games.step(games.all, actions)
        while games.legal.any():
            for name, before in at_start.items():
                games.legal[(games.states[name] != before).reshape(len(rows), -1).any(axis=1)] = 0
            if self.solver is not None:
                self.solver.settle_open_games(games, seats, solved)
            moves = self._moves(games, games.players == seats, self.rng.random(len(worlds.all))[rows])
            playing = np.flatnonzero(games.legal)
            games.step(playing, moves[playing])
        return Endings(games, seats, solved)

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


def greedy_form(agent: Agent) -> Agent | None:
    """A network's policy that always takes its likeliest action, and None for any other agent."""
    if not hasattr(agent, "greedy"):
        return None
    greedy = copy.copy(agent)
    greedy.greedy, greedy.mode = True, "greedy"
    return greedy


def on_best_device(agent: Agent) -> Agent:
    """A network moves to the GPU, if there is one."""
    if hasattr(agent, "network") and hasattr(agent, "to"):
        import torch  # which a network has loaded already

        if torch.cuda.is_available():
            agent.to("cuda")
    return agent
