"""Driving the Gymnasium envs, for their tests."""

import gymnasium
import numpy as np

import cardzoo

SNORUM = "snip_snap_snorum"
# Seat 0 leads its last card, so seat 1 never gets a turn, and is left with two.
OVER_AT_ONCE = {"position": {"hands": [["KS"], ["2H", "5D"], ["3C"], ["9C"]]}}

FACTORY = """
import numpy as np

class Noisy:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def act(self, observations, masks):
        return ((1 + self.rng.random(masks.shape)) * masks).argmax(axis=1)

def factory(game, seed, **options):
    return Noisy(seed)
"""


def single(game, **settings):
    return gymnasium.make(f"cardzoo/{game}-v0", **settings)


def vector(game, count, **settings):
    return gymnasium.make_vec(f"cardzoo/{game}-v0", count, **settings)


def pick(masks, rng):
    """Uniformly among the legal actions, for one mask or many."""
    return ((1 + rng.random(masks.shape)) * masks).argmax(axis=-1)


def play_on(env, steps):
    """All that either env returns for some legal actions, which depend on the masks alone."""
    rng, seen = np.random.default_rng(0), []
    for _ in range(steps):
        seen.append(env.step(pick(env.unwrapped.action_masks(), rng)))
        if seen[-1][2] is True:
            seen.append(env.reset())
    return seen


def same(first, second):
    """Equal in structure, types and values."""
    if type(first) is not type(second):
        return False
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(same(first[key], second[key]) for key in first)
    if isinstance(first, np.ndarray) and first.dtype != object:
        return first.dtype == second.dtype and np.array_equal(first, second)
    if isinstance(first, list | tuple | np.ndarray):
        return len(first) == len(second) and all(map(same, first, second))
    return first == second


def batch_payoffs(game, options, tables=20_000):
    """[game, seat] between random players, from the first game at each table of the batch env."""
    batch, agent = (
        cardzoo.make_batch(game, tables, seed=1, **options),
        cardzoo.load_agent("random", game, seed=1),
    )
    step, waiting = batch.reset(), np.ones(tables, bool)
    payoffs = np.zeros(step.rewards.shape)
    while waiting.any():
        step = batch.step(agent.choose(step.observation, step.action_mask))
        payoffs[waiting] = step.rewards[waiting]
        waiting &= ~step.done
    return payoffs


def margin(*samples):
    """Of the 99.9% interval of a mean, or of the difference of two."""
    return 3.29 * sum(np.var(each, ddof=1) / len(each) for each in samples) ** 0.5
