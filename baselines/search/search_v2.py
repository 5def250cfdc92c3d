"""The agent `search-v2`: one more step of mirror descent from its network's policy, by playouts.

Each action's probability is the network's, times the exponential of its value over a temperature. So it stays
with the network where the playouts see little difference. The idea is from arXiv 2304.13138.
"""

import hashlib

import numpy as np

from cardzoo.baselines.agent import Agent, drawn
from cardzoo.baselines.neural.checkpoint import is_network
from cardzoo.baselines.search.beliefs import likelihood_of
from cardzoo.baselines.search.lookahead import best_among, legal_in
from cardzoo.baselines.search.playouts import Trials, greedy_form
from cardzoo.baselines.search.search_v1 import NetworkSearchSettings
from cardzoo.baselines.search.tactics import tactics_for
from cardzoo.envs.arrays import Chances, Features, Histories, Indices, Masks
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.options import GameOptions
from cardzoo.envs.sampling import can_sample_pasts

_TEMPERATURE = 0.05
"""As a share of what a deal typically does to the payoff."""
_NEGLIGIBLE = 1e-5
"""A probability, beside that of the likeliest action, that no playout could make up for."""
_OPEN_MIND = 0.05
"""The probability that is spread over all actions of a policy that is no network, which may have only one."""


class MirrorSearchSettings(NetworkSearchSettings):
    greedy: bool = False
    """Always take the likeliest action."""


class MirrorSearchAgent(Agent):
    """Its worlds follow from the position alone, so its probabilities are its true ones."""

    def __init__(
        self,
        name: str,
        game: Game,
        options: GameOptions,
        settings: MirrorSearchSettings,
        policy: Agent,
        seed: int | None,
    ) -> None:
        super().__init__(name, game, seed)
        self.rules, self.settings, self.policy = options, settings, policy
        self.mode = "greedy" if settings.greedy else "sampled"
        self.wants_history = policy.wants_history or can_sample_pasts(game)

    def choose(self, observations: Features, masks: Masks, histories: Histories | None = None) -> Indices:
        return drawn(self.action_probabilities(observations, masks, histories), self.rng.random(len(masks)))

    def action_probabilities(
        self, observations: Features, masks: Masks, histories: Histories | None = None
    ) -> Chances:
        trials = Trials(  # new ones each time, so that the agent can be copied, or shared among threads
            self.game,
            self.rules,
            so_far=likelihood_of(self.policy, self.settings.epsilon),
            from_now=likelihood_of(greedy_form(self.policy)),
            budget=self.settings.budget,
        )
        chances: Chances = (masks != 0).astype(np.float32)
        for row in np.flatnonzero(chances.sum(axis=1) > 1):
            history = histories[row] if histories is not None and self.wants_history else None
            scores = self._scores(trials, observations[row], masks[row], history)
            if self.settings.greedy:
                chances[row] = np.arange(len(scores)) == scores.argmax()
            else:
                weights = np.exp(scores - scores.max())
                chances[row] = weights / weights.sum()
        return chances

    def _scores(
        self, trials: Trials, observation: Features, mask: Masks, history: Histories | None
    ) -> Chances:
        """[A]: the logarithms of the new probabilities, up to a constant."""
        seen = observation.tobytes() + (b"" if history is None else history.tobytes())
        rng = np.random.default_rng(int.from_bytes(hashlib.blake2b(seen, digest_size=16).digest(), "little"))
        budget = self.settings.budget
        candidates = budget * tactics_for(self.game).candidates_per_world
        worlds, independent = trials.worlds(observation, history, budget, candidates, rng)
        if ((mask != 0) & ~legal_in(worlds)).any():
            raise CardzooError("A mask has an action that its observation rules out.")

        position = observation[np.newaxis], mask[np.newaxis], None if history is None else history[np.newaxis]
        prior = likelihood_of(self.policy).probabilities(*position)[0].astype(np.float64)
        prior += 1e-30 if is_network(self.policy) else _OPEN_MIND / np.count_nonzero(mask)
        prior *= best_among(mask != 0, worlds, trials.solved(worlds))
        actions = np.flatnonzero(prior > _NEGLIGIBLE * prior.max())
        scores = np.full(len(mask), -np.inf, np.float32)
        scores[actions] = np.log(prior[actions])
        if len(actions) > 1:  # the step is shorter where few worlds fit the others' play
            step = independent / budget / (_TEMPERATURE * self.rules.typical_swing())
            scores[actions] += step * trials.played_out(worlds, actions, rng).mean(axis=1)
        return scores
