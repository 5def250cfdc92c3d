"""Playing the AEC env by action names, for tests."""

import random

import numpy as np

import cardzoo


def start(game, position, **settings):
    env = cardzoo.make(game, **settings)
    env.reset(seed=0, options={"position": position})
    return env


def dealt(game, options, seed=0, **settings):
    env = cardzoo.make(game, **options, **settings)
    env.reset(seed=seed)
    return env


def play(env, names):
    """Take the actions in a string such as "marry:H KH AH"."""
    for name in names.split():
        env.step(env.action_index(name))
    return env


def turn(env):
    return env.possible_agents.index(env.agent_selection)


def over(env):
    return all(env.terminations.values())


def legal_indices(env):
    return np.flatnonzero(env.observe(env.agent_selection)["action_mask"]).tolist()


def legal(env):
    """The names of the legal actions, as a set."""
    names = env.action_names
    return {names[index] for index in legal_indices(env)}


def payoffs(env):
    assert over(env), "the episode goes on"
    return [env.rewards[agent] for agent in env.possible_agents]


def feature(env, seat, group):
    return env.observe(f"player_{seat}")["observation"][env.observation_layout[group]].tolist()


def cards_in(env, seat, group):
    """The names in a group that has a feature for each card."""
    names = env.game.load_engine().card_names
    return {name for name, value in zip(names, feature(env, seat, group), strict=True) if value}


def named(names):
    return set(names.split())


def random_actions(env, seed=0):
    """Legal actions for the caller to take, until the episode is over."""
    chooser = random.Random(seed)
    while not over(env):
        choices = legal_indices(env)
        yield choices[int(chooser.random() * len(choices))]  # Python keeps only random() the same for ever


def finish(env, seed=0):
    for action in random_actions(env, seed):
        env.step(action)
    return env


def snapshot(env):
    """All that the public interface tells about a game, in a form that compares with ==."""
    seen = [[part.tobytes() for part in env.observe(agent).values()] for agent in env.possible_agents]
    books = (env.agent_selection, list(env.agents), dict(env.rewards), dict(env.terminations))
    return seen, books, env.state().tobytes(), env.text()


def counted(env, group, scale):
    """A group with a number for each seat, by seat and scaled back."""
    return [round(value * scale) for value in feature(env, 0, group)]
