"""Improving on a policy by playing its options out against a model of the other seats."""

import copy
from functools import partial

import numpy as np

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.search.beliefs import Likelihood, Sample, Weights, likelihood_of, sample_likely_worlds
from cardzoo.baselines.search.distinct import distinct_rows
from cardzoo.baselines.search.expectimax import exact_values
from cardzoo.baselines.search.playouts import Playouts, Trial, race
from cardzoo.baselines.search.tactics import batch_tactics_for, tactics_for
from cardzoo.envs.base.errors import CardzooError
from cardzoo.envs.base.memory import require_memory
from cardzoo.envs.compiled.structs import Features
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.history import Histories
from cardzoo.envs.core.options import GameOptions
from cardzoo.envs.play.checks import require_unit_range
from cardzoo.envs.play.drivers import Flags, Indices, Masks
from cardzoo.envs.play.history import checked_histories
from cardzoo.envs.play.sampling import sample_worlds
from cardzoo.envs.play.state_batch import StateBatch, bytes_for_games

CLEAR_GAIN = 0.5
"""In standard errors: to leave the policy's action."""
SPREAD_OVER = 8
"""The fewest candidates that a sample of worlds may rest on."""
REPEATS_FOR_EXACT = 8
"""If a sample has each of its worlds this often on average, there are hardly any others."""
WIDTH_PER_WORLD = 8
_WORLDS_AT_ONCE = 65536


class LookaheadAgent(Agent):
    """Plays as `policy` does, unless `budget` sampled worlds show a better action against `model`."""

    mode = "sampled"
    epsilon = 1e-4
    """The share of the other seats' past moves that it takes to be unlike the model's."""

    def __init__(
        self,
        name: str,
        game: Game,
        options: GameOptions,
        policy: Agent,
        model: Agent,
        budget: int,
        seed: int | None,
    ) -> None:
        super().__init__(name, game, seed)
        self.candidates = tactics_for(game).candidates_per_world * budget
        require_memory(
            bytes_for_games(game, 2 * self.candidates + budget * len(game.action_names)), f"budget={budget:,}"
        )
        self.rules, self.policy, self.model, self.budget = options, policy, model, budget
        history = game.load_engine().history
        self._plays_with_history = policy.wants_history or model.wants_history
        self.wants_history = self._plays_with_history or (history is not None and history.rewind is not None)

    @property
    def others(self) -> Likelihood:
        return likelihood_of(self.model, self.epsilon)

    def choose(self, observations: Features, masks: Masks, histories: Histories | None = None) -> Indices:
        actions, playouts = self.policy.choose(observations, masks, histories).copy(), self.playouts()
        choices = np.flatnonzero(masks.sum(axis=1) > 1)
        at_once = max(_WORLDS_AT_ONCE // self.candidates, 1)
        for start in range(0, len(choices), at_once):
            rows = choices[start : start + at_once]
            pasts = None if histories is None else histories[rows]
            worlds, effective_sizes = self.sample(observations[rows], pasts)
            by_decision, open_actions = worlds.all.reshape(len(rows), -1), masks[rows] != 0
            for decision, row in enumerate(rows):
                own_worlds = worlds.take(by_decision[decision])
                if (open_actions[decision] & ~legal_in(own_worlds)).any():
                    raise CardzooError(f"The mask in row {row} has an action that its observation rules out.")
                best = self.best_actions(own_worlds, open_actions[decision])
                open_actions[decision], actions[row] = (
                    best,
                    actions[row] if best[actions[row]] else best.argmax(),
                )
            outcomes: Trial = partial(playouts.outcomes, worlds.take(by_decision[:, : self.budget].ravel()))
            outcomes = self.as_episode_payoffs(outcomes, observations[rows])
            gains = self.clear_gains(observations[rows], masks[rows], pasts, actions[rows], effective_sizes)
            actions[rows] = race(outcomes, open_actions, actions[rows], gains, self.budget)
        return actions

    def clear_gains(
        self,
        observations: Features,
        masks: Masks,
        histories: Histories | None,
        usual: Indices,
        effective_sizes: Weights,
    ) -> Weights:
        """[N, A]: by how many standard errors each action must beat the `usual` one."""
        return np.full(masks.shape, CLEAR_GAIN)

    def as_episode_payoffs(self, outcomes: Trial, observations: Features) -> Trial:
        """What the race goes by, for the decisions with these observations. Here, the deal's own worth."""
        return outcomes

    def playouts(self) -> Playouts:
        return Playouts(likelihood_of(self.policy, 0), self.others, self.rng)

    def sample(self, observations: Features, histories: Histories | None) -> Sample:
        """Worlds that end with their deal. Playouts use the first `budget` of each observation's."""
        require_unit_range(observations)
        setting, count = (self.game, self.rules, observations), self.candidates
        if histories is None:
            sample = Sample(
                sample_worlds(*setting, count, self.rng), np.full(len(observations), float(count))
            )
        else:
            histories = checked_histories(self.game, histories, self.rules.seats)
            sample = sample_likely_worlds(
                *setting, histories, self.others, count, count, self.rng, spread_over=SPREAD_OVER
            )
        if not self._plays_with_history:
            sample.worlds.logs = None
        tactics = batch_tactics_for(self.game)
        tactics.isolate(sample.worlds.states)
        tactics.reshuffle(sample.worlds.states)
        return sample

    def best_actions(self, worlds: StateBatch, allowed: Flags) -> Flags:
        """Those of the `allowed` actions [A] that playouts are to choose from, in one decision's worlds."""
        return best_among(allowed, worlds, self.solve(worlds))

    def solve(self, worlds: StateBatch) -> Weights | None:
        """The legal actions' exact values, if the worlds of one decision are few and near their end."""
        few = max(self.budget // REPEATS_FOR_EXACT, 1)
        if len(_distinct(worlds.take(worlds.all[: self.budget]))[0]) > few:
            return None
        firsts, kinds = _distinct(worlds)
        counts = np.bincount(kinds).astype(np.float64)
        return exact_values(worlds.take(firsts), counts, self.others, WIDTH_PER_WORLD * self.budget)


def legal_in(worlds: StateBatch) -> Flags:
    """[A], for the worlds of one decision."""
    legal: Flags = worlds.legal[0] >> np.arange(len(worlds.game.action_names)) & 1 != 0
    return legal


def best_among(allowed: Flags, worlds: StateBatch, values: Weights | None) -> Flags:
    """By the `values` of all legal actions, if there are any. A user's mask may allow only some of those."""
    if values is None:
        return allowed
    by_action = np.full(len(allowed), -np.inf)
    by_action[legal_in(worlds)] = values
    best: Flags = allowed & (by_action >= by_action[allowed].max() - 1e-6)
    return best


def greedy_form(agent: Agent) -> Agent | None:
    """A network's policy that always takes its likeliest action, and None for any other agent."""
    if not hasattr(agent, "greedy"):
        return None
    greedy = copy.copy(agent)
    greedy.greedy, greedy.mode = True, "greedy"
    return greedy


def _distinct(worlds: StateBatch) -> tuple[Indices, Indices]:
    return distinct_rows(worlds.observe_whole_tables("seat_0"), worlds.logs)
