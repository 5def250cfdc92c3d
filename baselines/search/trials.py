"""Trying one decision's actions, for what the episode pays. Reviews and `search-v2` rest on this."""

import numpy as np

from cardzoo.baselines.search.beliefs import Likelihood, likely_worlds
from cardzoo.baselines.search.playouts import Endings, Outcomes, Playouts
from cardzoo.baselines.search.solve import solver_for_search
from cardzoo.baselines.search.tactics import tactics_for
from cardzoo.envs.drivers import Indices
from cardzoo.envs.game import Game
from cardzoo.envs.history import Histories
from cardzoo.envs.kernels.structs import Features
from cardzoo.envs.options import GameOptions
from cardzoo.envs.states import StateBatch


class Trials:
    def __init__(
        self, game: Game, options: GameOptions, *, so_far: Likelihood, from_now: Likelihood, budget: int
    ) -> None:
        """The others are taken to have played like `so_far`, and all seats to go on like `from_now`."""
        self._game, self._options, self._so_far, self._from_now = game, options, so_far, from_now
        self.prospects = tactics_for(game).prospects(options)
        engine = game.load_engine()
        blank = engine.blank_states(options)
        one_deal = all(blank[field][0] == value for field, value in engine.single_deal.items())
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

    def solved(self, worlds: StateBatch) -> Outcomes | None:
        """[legal action], if nothing is hidden. A solver that says only who wins must see a difference."""
        if self._solver is None or not self._solver.hides_nothing(worlds.states[0]):
            return None
        values = self._solver.action_values(worlds.states, 0, int(worlds.legal[0]))
        if values is None or (self.solves_only_who_wins and len(set(values.values())) == 1):
            return None
        games = worlds.take(np.zeros(len(values), np.int64))
        endings = Endings(games, games.players, np.array(list(values.values()), np.float64))
        return endings.payoffs(self.prospects)

    def played_out(self, worlds: StateBatch, actions: Indices, rng: np.random.Generator) -> Outcomes:
        """[action, world]. All actions meet the same worlds, so their differences are surer than they."""
        solver = None if self.solves_only_who_wins else self._solver
        playouts = Playouts(self._from_now, self._from_now, rng, solver, one_deal=self.prospects is not None)
        endings = playouts.after(worlds, np.tile(worlds.all, len(actions)), actions.repeat(len(worlds.all)))
        return endings.payoffs(self.prospects).reshape(len(actions), -1)
