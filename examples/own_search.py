"""A search agent in one file, on `sample_env`: try each action in worlds that fit what it sees.

    cardzoo eval py:examples/own_search.py:make_agent random --game schnapsen --deals 100

It gets only observations, as every agent does, so it can't cheat. It is written to be read, not to be fast.
"""

import copy
from typing import Any

import numpy as np

import cardzoo


class MonteCarloAgent:
    mode = "sampled"

    def __init__(self, game: str, options: dict[str, Any], seed: int, worlds: int) -> None:
        self.game, self.options, self.worlds = game, options, worlds
        self.rng = np.random.default_rng(seed)

    def act(self, observations: Any, masks: Any) -> list[int]:
        """`act` always gets a batch of unrelated games."""
        return [self.best_action(*each) for each in zip(observations, masks, strict=True)]

    def best_action(self, observation: Any, mask: Any) -> int:
        legal = mask.nonzero()[0]
        totals = np.zeros(len(legal))
        for _ in range(self.worlds if len(legal) > 1 else 0):
            seed = int(self.rng.integers(2**32))
            world = cardzoo.sample_env(self.game, observation, seed=seed, **self.options)
            totals += [self.play_out(copy.deepcopy(world), action) for action in legal]
        return int(legal[totals.argmax()])

    def play_out(self, env: Any, action: int) -> float:
        """The payoff of the seat on turn, if it takes `action` and all play at random from there."""
        me = env.agent_selection
        env.step(action)
        while not env.terminations[me]:
            legal = env.last()[0]["action_mask"].nonzero()[0]
            env.step(legal[self.rng.integers(len(legal))])
        return float(env.rewards[me])


def make_agent(game: str, seed: int, **options: Any) -> MonteCarloAgent:
    return MonteCarloAgent(game, options, seed, worlds=8)
