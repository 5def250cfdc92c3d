"""Improving on a policy by playing its options out against a model of the other seats."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.search.beliefs import (
    Likelihood,
    Sample,
    distinct_rows,
    have_a_choice,
    likelihood_of,
    likely_worlds,
)
from cardzoo.baselines.search.playouts import Playouts
from cardzoo.baselines.search.tactics import batch_tactics_for, tactics_for
from cardzoo.envs.arrays import Features, Flags, Floats, Histories, Indices, Masks, Sights
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.options import GameOptions
from cardzoo.envs.sampling import can_sample_pasts
from cardzoo.envs.states import StateBatch

OutcomesOf = Callable[[Indices, Indices], Floats]
"""From worlds, and an action for each."""

MAX_BUDGET = 20_000
"""Worlds for one decision. Their candidates and playouts then take up to a few GB."""
_FIRST_ROUND = 32
_CLEAR_GAIN = 0.5
"""In standard errors: to leave the policy's action."""
_CLEAR_LOSS = 1.5
"""In standard errors: to stop trying an action."""
_REPEATS_FOR_EXACT = 8
"""If a sample has each of its worlds this often on average, there are hardly any others."""
_WIDTH_PER_WORLD = 8
_NEGLIGIBLE = 1e-4
_WORLDS_AT_ONCE = 65536


class LookaheadAgent(Agent):
    """Plays as `policy` does, unless `budget` sampled worlds show a better action against `model`."""

    mode = "sampled"
    draws_its_moves = True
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
        self.rules, self.policy, self.model, self.budget = options, policy, model, budget
        self._plays_with_history = policy.wants_history or model.wants_history
        self.wants_history = self._plays_with_history or can_sample_pasts(game)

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
                open_actions[decision] = best
                if not best[actions[row]]:
                    actions[row] = best.argmax()
            played_out = partial(_worth, playouts, worlds.take(by_decision[:, : self.budget].ravel()))
            outcomes = self.as_episode_payoffs(played_out, observations[rows])
            gains = self.clear_gains((observations[rows], masks[rows], pasts), actions[rows], effective_sizes)
            actions[rows] = _race(outcomes, open_actions, actions[rows], gains, self.budget)
        return actions

    def clear_gains(self, sights: Sights, usual: Indices, effective_sizes: Floats) -> Floats:
        """[N, A]: by how many standard errors each action must beat the `usual` one."""
        return np.full(sights[1].shape, _CLEAR_GAIN)

    def as_episode_payoffs(self, outcomes: OutcomesOf, observations: Features) -> OutcomesOf:
        """What the race goes by, for the decisions with these observations. Here, the deal's own worth."""
        return outcomes

    def playouts(self) -> Playouts:
        return Playouts(likelihood_of(self.policy), self.others, self.rng)

    def sample(self, observations: Features, histories: Histories | None) -> Sample:
        """Worlds that end with their deal. Playouts use the first `budget` of each observation's."""
        sample = likely_worlds(
            self.game, self.rules, observations, histories, self.others, self.candidates, self.rng
        )
        if not self._plays_with_history:
            sample.worlds.logs = None
        batch_tactics_for(self.game).isolate(sample.worlds.states)
        return sample

    def best_actions(self, worlds: StateBatch, allowed: Flags) -> Flags:
        """Those of the `allowed` actions [A] that playouts are to choose from, in one decision's worlds."""
        return best_among(allowed, worlds, self.solve(worlds))

    def solve(self, worlds: StateBatch) -> Floats | None:
        """The legal actions' exact values, if the worlds of one decision are few and near their end."""
        few = max(self.budget // _REPEATS_FOR_EXACT, 1)
        if len(_distinct(worlds.take(worlds.all[: self.budget]))[0]) > few:
            return None
        firsts, kinds = _distinct(worlds)
        counts = np.bincount(kinds).astype(np.float64)
        return exact_values(worlds.take(firsts), counts, self.others, _WIDTH_PER_WORLD * self.budget)


def legal_in(worlds: StateBatch) -> Flags:
    """[A], for the worlds of one decision."""
    legal: Flags = worlds.legal[0] >> np.arange(len(worlds.game.action_names)) & 1 != 0
    return legal


def best_among(allowed: Flags, worlds: StateBatch, values: Floats | None) -> Flags:
    """By the `values` of all legal actions, if there are any. A user's mask may allow only some of those."""
    if values is None:
        return allowed
    by_action = np.full(len(allowed), -np.inf)
    by_action[legal_in(worlds)] = values
    best: Flags = allowed & (by_action >= by_action[allowed].max() - 1e-6)
    return best


def _worth(playouts: Playouts, worlds: StateBatch, rows: Indices, actions: Indices) -> Floats:
    return playouts.after(worlds, rows, actions).worth()


def _distinct(worlds: StateBatch) -> tuple[Indices, Indices]:
    return distinct_rows(worlds.observe_whole_tables("seat_0"), worlds.logs)


def _race(
    outcomes: OutcomesOf, in_the_race: Flags, usual: Indices, clear_gains: Floats, budget: int
) -> Indices:
    """The best of each decision's actions [N, A], but its `usual` one unless another is clearly better.

    `clear_gains` [N, A] says by how many standard errors. Decision i has the `budget` worlds from
    `i * budget` on. Each round doubles the worlds tried, and drops the actions that are clearly behind the
    leader.
    """
    results, tried = np.zeros((*in_the_race.shape, budget)), 0
    every, chosen = np.arange(len(usual)), usual.copy()
    is_usual = np.arange(in_the_race.shape[1]) == usual[:, np.newaxis]
    while tried < budget and (racing := in_the_race.sum(axis=1) > 1).any():
        new = np.arange(tried, tried := min(max(2 * tried, _FIRST_ROUND), budget))
        decisions, actions = (in_the_race & racing[:, np.newaxis]).nonzero()
        worlds = (decisions[:, np.newaxis] * budget + new).ravel()
        found = outcomes(worlds, actions.repeat(len(new)))
        results[decisions, actions, new[0] : tried] = found.reshape(-1, len(new))

        so_far = results[:, :, :tried]
        leaders = np.where(in_the_race, so_far.mean(axis=2) + 1e-9 * is_usual, -np.inf).argmax(axis=1)
        gaps = so_far[every, leaders, np.newaxis] - so_far
        behind, error = gaps.mean(axis=2), gaps.std(axis=2) / np.sqrt(tried)
        stays = (in_the_race & (behind <= clear_gains[every, leaders, np.newaxis] * error))[every, usual]
        chosen[racing] = np.where(stays, usual, leaders)[racing]
        is_close = (behind < _CLEAR_LOSS * error) | (is_usual & stays[:, np.newaxis])
        in_the_race = in_the_race & is_close & racing[:, np.newaxis]
        in_the_race[every[racing], leaders[racing]] = True
    return chosen


def exact_values(worlds: StateBatch, weights: Floats, others: Likelihood, max_width: int) -> Floats | None:
    """The value of each legal action, in rising order, for the seat on turn in all of `worlds`.

    That seat makes one choice for all the worlds that it can't tell apart. The tree grows level by level,
    and the result is None if a level gets wider than `max_width`.
    """
    games, seat, reach = worlds, int(worlds.players[0]), weights / weights.sum()
    # A sequence is the seat's own decisions so far. Number 0 is the empty one.
    sequences, values = np.zeros(len(reach), np.int64), np.zeros(1)
    decisions: list[tuple[Indices, Indices, int]] = []
    """By level: each decision's sequence so far, where its longer ones begin, and where the last ends."""
    while len(reach):
        chances = _branches(games, seat, others)
        rows, actions = chances.nonzero()
        if len(rows) > max_width:
            return None
        longer = sequences[:, np.newaxis].repeat(chances.shape[1], axis=1)
        if len(own := np.flatnonzero(games.players == seat)):
            observations, masks, histories = games.decision(own, games.logs is not None)
            firsts, kinds = distinct_rows(sequences[own], observations, histories)
            numbers = len(values) - 1 + masks[firsts].cumsum().reshape(len(firsts), -1)
            longer[own], choices = numbers[kinds], masks[firsts].sum(axis=1)
            values = np.append(values, np.zeros(choices.sum()))
            decisions.append((sequences[own[firsts]], numbers[:, -1] + 1 - choices, len(values)))

        games, reach = games.take(rows), reach[rows] * chances[rows, actions]
        sequences = longer[rows, actions]
        games.step(games.all, actions)
        over = games.legal == 0
        results = batch_tactics_for(games.game).worth(games.states[over], np.full(over.sum(), seat))
        np.add.at(values, sequences[over], reach[over] * results)
        games, reach, sequences = games.take(np.flatnonzero(~over)), reach[~over], sequences[~over]

    for before, starts, end in reversed(decisions[1:]):
        np.add.at(values, before, np.maximum.reduceat(values[:end], starts))
    return values[1 : decisions[0][2]]


def _branches(games: StateBatch, seat: int, others: Likelihood) -> Floats:
    """[N, A]: the chance of each action that is followed up. The seat's own all count as certain."""
    chances = (games.legal[:, np.newaxis] >> np.arange(len(games.game.action_names)) & 1).astype(np.float64)
    if len(theirs := np.flatnonzero((games.players != seat) & have_a_choice(games.legal))):
        likely = others.at(games, theirs)[0]
        chances[theirs] = np.where(likely > _NEGLIGIBLE, likely, 0)
    return chances
