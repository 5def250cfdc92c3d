import numpy as np
import pytest
from playing import start

import cardzoo
from cardzoo.baselines.search.beliefs import distinct_rows
from cardzoo.baselines.search.lookahead import LookaheadAgent, exact_values


def searcher(env, against, budget=256):
    policy, model = (
        cardzoo.load_agent(name, env.game, seed=0, **env.options.non_default_options())
        for name in ("rule", against)
    )
    return LookaheadAgent("test", env.game, env.options, policy, model, budget, 0), model


def plain_value(states, weights, model):
    """Of the best play for seat 0 in all of `states` at once, by plain recursion on the public interface."""
    step, total = states.observe(), 0
    total += weights[step.done] @ step.rewards[step.done, 0]
    histories = states.history()
    for history in np.unique(histories[~step.done & (step.player == 0)], axis=0):
        rows = np.flatnonzero((histories == history).all(axis=(1, 2)) & ~step.done & (step.player == 0))
        total += max(values_of(states[rows], weights[rows], model))
    if len(rows := np.flatnonzero(~step.done & (step.player == 1))):
        chances = model.probabilities(step.observation[rows], step.action_mask[rows])
        branches, actions = chances.nonzero()
        (later := states[rows[branches]]).step(actions)
        total += plain_value(later, weights[rows[branches]] * chances[branches, actions], model)
    return total


def values_of(states, weights, model):
    for action in np.flatnonzero(states.observe().action_mask[0]):
        (later := states[:]).step(np.full(len(states), action))
        yield plain_value(later, weights, model)


@pytest.mark.parametrize("against", ["rule", "random"])
def test_a_small_rest_of_a_deal_is_solved_without_seeing_the_hidden_cards(against):
    position = {"hands": ["AH KS JD", "TH QS AD"], "talon": "TS JH", "closed_by": 0, "points": [40, 30]}
    env = start("schnapsen", position, history=True)
    (agent, model), seen = searcher(env, against), env.last()[0]
    worlds = agent.sample(seen["observation"][None], seen["history"][None]).worlds

    states = cardzoo.sample_states(
        "schnapsen", seen["observation"], history=seen["history"], worlds=200, seed=0
    )
    states = states[np.unique(states.state(), axis=0, return_index=True)[1]]
    exact = list(values_of(states, np.full(4, 1 / 4), model))
    assert np.ptp(exact) > 0.3 and exact_values(
        states._games, np.ones(4), agent.others, 1000
    ) == pytest.approx(exact)
    assert agent.solve(worlds) == pytest.approx(exact, abs=0.2)
    assert env.action_names[agent.act(*seen.values())] == ["KS", "AH", "JD"][np.argmax(exact)]


def test_a_whole_deal_is_too_large_to_solve():
    env = cardzoo.make("snip_snap_snorum", players=2, history=True)
    env.reset(seed=0)
    agent, seen = searcher(env, "rule", budget=16)[0], env.last()[0]
    assert agent.solve(agent.sample(seen["observation"][None], seen["history"][None]).worlds) is None


def test_rows_are_alike_only_if_all_their_arrays_are():
    features, history = np.eye(13, dtype=np.float32)[[12, 0, 12, 12]], np.zeros((4, 3, 3), np.int8)
    history[3, 2, 2] = 1
    firsts, kinds = distinct_rows(features, None, history)
    assert firsts[kinds].tolist() == [0, 1, 0, 3]
