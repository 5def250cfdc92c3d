"""Improving on a policy by playing its options out, in batches, against a model of the other seats."""

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.search.beliefs import Likelihood, have_a_choice, likelihood_of, sample_likely_worlds
from cardzoo.baselines.search.distinct import distinct_rows
from cardzoo.baselines.search.expectimax import exact_values
from cardzoo.baselines.search.tactics import batch_tactics_for
from cardzoo.envs.compiled.structs import Features
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.history import Histories
from cardzoo.envs.core.options import GameOptions
from cardzoo.envs.play.drivers import Flags, Indices, Masks
from cardzoo.envs.play.sampling import sample_worlds
from cardzoo.envs.play.state_batch import StateBatch

CANDIDATES_PER_WORLD = 8
SPREAD_OVER = 8
"""The fewest candidates that a sample of worlds may rest on."""
REPEATS_FOR_EXACT = 8
"""If the sample has each of its worlds this often on average, there are hardly any others."""
WIDTH_PER_WORLD = 8
CLEAR_GAIN, CLEAR_LOSS = 0.5, 1.5
"""In standard errors: to leave the policy's action, and to stop trying an action."""
_WORLDS_AT_ONCE = 65536


class LookaheadAgent(Agent):
    """Plays as `policy` does, unless `budget` sampled worlds show a better action against `others`."""

    mode = "search"

    def __init__(
        self,
        name: str,
        game: Game,
        options: GameOptions,
        policy: Agent,
        others: Likelihood,
        budget: int,
        seed: int,
    ) -> None:
        super().__init__(name, game, seed)
        self.rules, self.policy, self.others, self.budget = options, policy, others, budget
        self._sample_size = CANDIDATES_PER_WORLD * budget
        history = game.load_engine().history
        self._infers = history is not None and history.rewind is not None
        self._plays_with_history = policy.wants_history or others.wants_history
        self.wants_history = self._infers or self._plays_with_history

    def choose(self, observations: Features, masks: Masks, histories: Histories | None = None) -> Indices:
        actions = self.policy.choose(observations, masks, histories).copy()
        choices, at_once = np.flatnonzero(masks.sum(axis=1) > 1), max(_WORLDS_AT_ONCE // self._sample_size, 1)
        for start in range(0, len(choices), at_once):
            rows = choices[start : start + at_once]
            worlds = self.sample(observations[rows], None if histories is None else histories[rows])
            actions[rows] = self._improve(worlds, masks[rows] != 0, actions[rows])
        return actions

    def sample(self, observations: Features, histories: Histories | None) -> StateBatch:
        """Worlds that end with their deal. Playouts use the first `budget` for each observation."""
        if histories is None:
            worlds = sample_worlds(self.game, self.rules, observations, self._sample_size, self.rng)
        else:
            sizes = (self._sample_size, self._sample_size)
            worlds = sample_likely_worlds(
                self.game,
                self.rules,
                observations,
                histories,
                self.others,
                *sizes,
                self.rng,
                spread_over=SPREAD_OVER,
            )
        if not self._plays_with_history:
            worlds.logs = None
        tactics = batch_tactics_for(self.game)
        tactics.isolate(worlds.states)
        tactics.reshuffle(worlds.states)
        return worlds

    def solve(self, worlds: StateBatch) -> NDArray[np.float64] | None:
        """The legal actions' exact values, if the worlds of this one decision are few and near their end."""
        if len(_distinct(worlds.take(worlds.all[: self.budget]))[0]) > max(
            self.budget // REPEATS_FOR_EXACT, 1
        ):
            return None
        firsts, kinds = _distinct(worlds)
        counts = np.bincount(kinds).astype(np.float64)
        return exact_values(worlds.take(firsts), counts, self.others, WIDTH_PER_WORLD * self.budget)

    def play_out(self, worlds: StateBatch, rows: Indices, actions: Indices) -> NDArray[np.float64]:
        """What the seat on turn gets after each action in its row. Playouts of one row share their luck."""
        games, own = worlds.take(rows), likelihood_of(self.policy, 0)
        seats = games.players.copy()
        games.step(games.all, actions)
        while len(playing := np.flatnonzero(games.legal)):
            luck = self.rng.random(len(worlds.all))[rows]
            moves = np.log2(np.maximum(games.legal, 1)).astype(np.int64)  # right where there is no choice
            for model, its_turn in ((own, games.players == seats), (self.others, games.players != seats)):
                if len(choosing := np.flatnonzero(its_turn & have_a_choice(games.legal))):
                    chances, masks = model.at(games, choosing)
                    cumulative = (chances + 1e-9 * masks).cumsum(axis=1, dtype=np.float64)
                    moves[choosing] = (cumulative > luck[choosing, np.newaxis] * cumulative[:, -1:]).argmax(
                        axis=1
                    )
            games.step(playing, moves[playing])
        return batch_tactics_for(self.game).worth(games.states, seats)

    def _improve(self, worlds: StateBatch, in_the_race: Flags, usual: Indices) -> Indices:
        for decision, rows in enumerate(worlds.all.reshape(-1, self._sample_size)):
            if (values := self.solve(worlds.take(rows))) is not None:
                legal = np.flatnonzero(in_the_race[decision])
                usual[decision] = legal[(values + 1e-6 * (legal == usual[decision])).argmax()]
                in_the_race[decision] = False
        first_of_each = worlds.all.reshape(len(usual), -1)[:, : self.budget].ravel()
        return self._race(worlds.take(first_of_each), in_the_race, usual)

    def _race(self, worlds: StateBatch, in_the_race: Flags, usual: Indices) -> Indices:
        """Each round doubles the worlds, and drops the actions [N, A] that are clearly behind the leader."""
        results, tried = np.zeros((*in_the_race.shape, self.budget)), 0
        every, chosen = np.arange(len(usual)), usual.copy()
        is_usual = np.arange(in_the_race.shape[1]) == usual[:, np.newaxis]
        while tried < self.budget and (racing := in_the_race.sum(axis=1) > 1).any():
            new = np.arange(tried, tried := min(max(2 * tried, 32), self.budget))
            decisions, actions = (in_the_race & racing[:, np.newaxis]).nonzero()
            rows = (decisions[:, np.newaxis] * self.budget + new).ravel()
            outcomes = self.play_out(worlds, rows, actions.repeat(len(new)))
            results[decisions, actions, new[0] : tried] = outcomes.reshape(-1, len(new))

            so_far = results[:, :, :tried]
            leaders = np.where(in_the_race, so_far.mean(axis=2) + 1e-9 * is_usual, -np.inf).argmax(axis=1)
            gaps = so_far[every, leaders, np.newaxis] - so_far
            behind, error = gaps.mean(axis=2), gaps.std(axis=2) / np.sqrt(tried)
            stays = in_the_race[every, usual] & (behind <= CLEAR_GAIN * error)[every, usual]
            chosen[racing] = np.where(stays, usual, leaders)[racing]
            in_the_race &= (behind < CLEAR_LOSS * error) & racing[:, np.newaxis]
            in_the_race[every[racing], leaders[racing]] = True
        return chosen


def _distinct(worlds: StateBatch) -> tuple[Indices, Indices]:
    return distinct_rows(worlds.observe_whole_tables("seat_0"), worlds.logs)
