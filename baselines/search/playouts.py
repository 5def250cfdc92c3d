"""Playing many games on to their end with policies in every seat, for searches, reviews and ratings."""

import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cardzoo.baselines.agent import Agent, drawn
from cardzoo.baselines.neural.checkpoint import is_network
from cardzoo.baselines.search.beliefs import Likelihood, have_a_choice, likely_worlds
from cardzoo.baselines.search.solve import PositionSolver, solver_for_search
from cardzoo.baselines.search.tactics import Prospects, batch_tactics_for, tactics_for
from cardzoo.envs.arrays import Features, Flags, Floats, Histories, Indices
from cardzoo.envs.game import Game
from cardzoo.envs.options import GameOptions
from cardzoo.envs.states import StateBatch


class Endings(NamedTuple):
    """Games that have been played out, each for one of its seats."""

    games: StateBatch
    seats: Indices
    solved: Floats
    """What the deal is worth to the seat where the solver has taken over, and NaN elsewhere."""

    def worth(self) -> Floats:
        """Of deals that were isolated from their episodes."""
        ended = batch_tactics_for(self.games.game).worth(self.games.states, self.seats)
        return np.where(np.isnan(self.solved), ended, self.solved)

    def payoffs(self, prospects: Prospects | None = None) -> Floats:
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

    def _moves(self, games: StateBatch, own_turn: Flags, luck: Floats) -> Indices:
        moves = np.log2(np.maximum(games.legal, 1)).astype(np.int64)  # right where there is no choice
        choosing = have_a_choice(games.legal)
        turns = [(self.own, choosing & own_turn), (self.others, choosing & ~own_turn)]
        for model, its_turn in [(self.own, choosing)] if self.own is self.others else turns:
            if len(rows := np.flatnonzero(its_turn)):
                chances, masks = model.at(games, rows)
                moves[rows] = drawn(chances + 1e-9 * masks, luck[rows])
        return moves


class Trials:
    """Tries one decision's actions, for what the episode pays. Reviews and `search-v2` rest on this."""

    def __init__(
        self, game: Game, options: GameOptions, *, so_far: Likelihood, from_now: Likelihood, budget: int
    ) -> None:
        """The others are taken to have played like `so_far`, and all seats to go on like `from_now`."""
        self._game, self._options, self._so_far, self._from_now = game, options, so_far, from_now
        self.prospects = tactics_for(game).prospects(options)
        engine = game.load_engine()
        one_deal = engine.is_last_deal(engine.blank_states(options))
        # A solver gives the deal's value, which only prospects can turn into that of a match.
        self._solver = solver_for_search(game, options, budget) if one_deal or self.prospects else None
        self.solves_only_who_wins = self._solver is not None and not self._solver.gives_payoffs

    def worlds(
        self,
        observation: Features,
        history: Histories | None,
        count: int,
        candidates: int,
        rng: np.random.Generator,
    ) -> tuple[StateBatch, float]:
        """And how many independent ones they are worth."""
        seen = observation[np.newaxis], None if history is None else history[np.newaxis]
        sample = likely_worlds(self._game, self._options, *seen, self._so_far, candidates, rng)
        return sample.worlds.take(np.arange(count)), min(float(sample.effective_sizes[0]), count)

    def solved(self, worlds: StateBatch) -> Floats | None:
        """[legal action], if nothing is hidden. A solver that says only who wins must see a difference."""
        if self._solver is None or not self._solver.hides_nothing(worlds.states[0]):
            return None
        values = self._solver.action_values(worlds.states, 0, int(worlds.legal[0]))
        if values is None or (self.solves_only_who_wins and len(set(values.values())) == 1):
            return None
        games = worlds.take(np.zeros(len(values), np.int64))
        endings = Endings(games, games.players, np.array(list(values.values()), np.float64))
        return endings.payoffs(self.prospects)

    def played_out(self, worlds: StateBatch, actions: Indices, rng: np.random.Generator) -> Floats:
        """[action, world]. All actions meet the same worlds, so their differences are surer than they."""
        solver = None if self.solves_only_who_wins else self._solver
        playouts = Playouts(self._from_now, self._from_now, rng, solver, one_deal=self.prospects is not None)
        endings = playouts.after(worlds, np.tile(worlds.all, len(actions)), actions.repeat(len(worlds.all)))
        return endings.payoffs(self.prospects).reshape(len(actions), -1)


def greedy_form(agent: Agent) -> Agent:
    """A network's policy that always takes its likeliest action. Any other agent stays as it is."""
    if not is_network(agent):
        return agent
    greedy = copy.copy(agent)
    greedy.greedy, greedy.mode = True, "greedy"
    return greedy


def on_best_device(agent: Agent) -> Agent:
    """A network moves to the GPU, if there is one."""
    if is_network(agent):
        import torch  # which a network has loaded already

        if torch.cuda.is_available():
            agent.to("cuda")
    return agent
