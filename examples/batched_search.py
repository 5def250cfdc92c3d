"""A search with a network, in batches, on cardzoo's public interface alone.

It samples the hidden cards by how the other seats have played, tries each legal action in each of those
worlds, and lets the network play all seats to the end.

    cardzoo eval py:examples/batched_search.py:BatchedSearch ppo:greedy=true \
        --game schnapsen -o rules=standard --deals 100
"""

import numpy as np

import cardzoo

DECISIONS_AT_ONCE = 32


class BatchedSearch:
    wants_history = True

    def __init__(self, game, *, seed=None, worlds=64, **options):
        self.game, self.options, self.worlds = game, options, worlds
        self.rng = np.random.default_rng(seed)
        self.player = cardzoo.load_agent("ppo", game, greedy=True, **options)
        self.model = cardzoo.load_agent("ppo", game, **options)

    def act(self, observations, masks, history):
        actions = self.player.act(observations, masks)
        choices = np.flatnonzero(masks.sum(axis=1) > 1)
        for start in range(0, len(choices), DECISIONS_AT_ONCE):
            rows = choices[start : start + DECISIONS_AT_ONCE]
            payoffs = self.payoffs(observations[rows], masks[rows], history[rows])
            actions[rows] = improve(actions[rows], payoffs, masks[rows])
        return actions

    def payoffs(self, observations, masks, history):
        """[decision, action, world]: what the seat on turn gets in the end."""
        worlds = cardzoo.sample_states(
            self.game,
            observations,
            history=history,
            policy=self.model,
            epsilon=0.1,  # the opponent may play quite unlike the model
            worlds=self.worlds,
            seed=int(self.rng.integers(2**32)),
            **self.options,
        )
        decisions, actions = masks.nonzero()
        states = worlds[(decisions[:, None] * self.worlds + np.arange(self.worlds)).ravel()]
        seats = states.observe().player
        rewards = self.play_out(states, actions.repeat(self.worlds))

        payoffs = np.zeros((*masks.shape, self.worlds))
        payoffs[decisions, actions] = rewards[np.arange(len(states)), seats].reshape(-1, self.worlds)
        return payoffs

    def play_out(self, states, actions):
        step = states.step(actions)
        while not step.done.all():
            playing = ~step.done  # a finished game ignores its action
            actions[playing] = self.player.act(step.observation[playing], step.action_mask[playing])
            step = states.step(actions)
        return step.rewards


def improve(usual, payoffs, masks):
    """Leave the network's usual action only for a gain above half its standard error."""
    rows = np.arange(len(usual))
    gains = payoffs - payoffs[rows, usual][:, None]
    doubt = 0.5 * gains.std(axis=2) / np.sqrt(gains.shape[2])
    clear_gains = np.where(masks, gains.mean(axis=2) - doubt, -np.inf)
    return np.where(clear_gains.max(axis=1) > 0, clear_gains.argmax(axis=1), usual)
