"""What holds at every step of every game. test_bounds.py runs this file again with bounds checking."""

import contextlib

import numpy as np
import pytest
from playing import dealt, finish, legal_indices, payoffs, random_actions, turn
from setups import all_setups, main_setups

import cardzoo
from cardzoo.envs.drivers import drivers_for

STEPS = 80  # for each setup; the episode under way is then played to its end
CHECKED_IN_FULL = 4  # one step in so many


def cards_on_table(env):
    view = env.episode.view(None)
    piles = [pile for area in (view.middle, *view.seats) for pile in area.piles.values()]
    assert not any(pile.hidden for pile in piles)
    return sorted(card for pile in piles for card in pile.cards)


def check_table(env, deck):
    assert cards_on_table(env) == deck
    check_that_every_feature_is_written(env)
    assert env.state_space.contains(env.state())
    for agent in env.possible_agents:
        seen = env.observe(agent)
        assert env.observation_space(agent).contains(seen)
        assert seen["action_mask"].any() == (agent == env.agent_selection and not env.terminations[agent])


def check_that_every_feature_is_written(env):
    """The features that an engine calls `always_written` are not zeroed first."""
    features, mask = np.full(env.game.observation.size, np.nan, np.float32), np.zeros(64, np.int8)
    for seat in range(len(env.possible_agents)):
        drivers_for(env.game).observe_one(env.episode.states, 0, seat, 0, features, mask)
        assert not np.isnan(features).any()
        features[:] = np.nan


def check_that_masked_actions_are_refused(env, mask):
    accepted = []
    for action in np.flatnonzero(mask == 0):
        with contextlib.suppress(cardzoo.IllegalActionError):
            env.step(action)
            accepted.append(action)
    assert not accepted


@all_setups
def test_random_play(game, options):
    env, rng, steps = cardzoo.make(game, **options), np.random.default_rng(0), 0
    while steps < STEPS:
        env.reset(seed=int(rng.integers(2**32)))
        deck, received, paid = cards_on_table(env), dict.fromkeys(env.agents, 0.0), None
        assert len(set(deck)) == len(deck)
        for agent in env.agent_iter(max_iter=100_000):
            seen, reward, terminated, truncated, _ = env.last()
            received[agent] += reward
            assert not truncated
            assert 0 <= seen["observation"].min() <= seen["observation"].max() <= 1
            if terminated:
                paid = paid or payoffs(env)
                check_table(env, deck)
                env.step(None)
                continue
            if rng.integers(CHECKED_IN_FULL) == 0:
                check_table(env, deck)
                check_that_masked_actions_are_refused(env, seen["action_mask"])
            allowed = np.flatnonzero(seen["action_mask"])
            env.step(allowed[rng.integers(len(allowed))])
            steps += 1
        assert not env.agents
        assert list(received.values()) == paid
        assert sum(paid) == 0
        assert min(paid) >= -env.options.worst_loss()


@all_setups
@pytest.mark.parametrize("agent_name", ["random", "rule"])
def test_agents_play_a_batch(game, options, agent_name):
    batch = cardzoo.make_batch(game, 32, seed=0, **options)
    agent = cardzoo.load_agent(agent_name, game, seed=0, **options)
    step, finished = batch.reset(), 0
    for _ in range(10_000):
        step = batch.step(agent.act(step.observation, step.action_mask))
        assert step.action_mask.any(axis=1).all()
        assert not step.rewards.sum(axis=1).any()
        assert 0 <= step.observation.min() <= step.observation.max() <= 1
        finished += step.done.sum()
        if finished >= 32:
            break
    assert finished >= 32
    assert 0 <= batch.state().min() <= batch.state().max() <= 1


def damaged(observation, layout, rng):
    """With a few features changed, or a whole group filled or shuffled, or nothing left as it was."""
    features, spans = observation.copy(), list(layout.values())
    span, places = spans[rng.integers(len(spans))], rng.integers(len(features), size=rng.integers(1, 4))
    match rng.integers(6):
        case 0:
            features[places] = 1 - features[places]
        case 1:
            features[span] = rng.integers(2)
        case 2:
            features[span] = rng.random(span.stop - span.start)
        case 3:
            features[:] = rng.random(len(features)) < rng.random()
        case _:
            rng.shuffle(features[span])
    return features


@main_setups
def test_a_damaged_observation_is_refused_or_gives_a_game_that_can_be_finished(game, options):
    env, rng, refused, accepted = dealt(game, options), np.random.default_rng(0), 0, 0
    rule = cardzoo.load_agent("rule", game, **options)
    while refused + accepted < 1000:
        for action in random_actions(env, refused):
            seen = env.last()[0]
            features = damaged(seen["observation"], env.observation_layout, rng)
            with contextlib.suppress(cardzoo.CardzooError):
                assert rule.act(features, seen["action_mask"]) in legal_indices(env)
            try:
                world = cardzoo.sample_env(game, features, seed=0, **options)
            except cardzoo.CardzooError:
                refused += 1
            else:
                accepted += 1
                np.testing.assert_array_equal(world.last()[0]["observation"], features)
                if not np.array_equal(features, seen["observation"]):
                    assert f"player_{turn(world)} to move" in world.text(f"player_{turn(world)}")
                    assert sum(payoffs(finish(world))) == 0
            env.step(action)
        env.reset()
    assert refused and accepted
