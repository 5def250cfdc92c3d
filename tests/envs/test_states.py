import copy
import pickle

import numpy as np
import pytest
from playing import dealt, finish, payoffs, random_actions
from setups import main_setups

import cardzoo


@pytest.fixture
def batch():
    batch = cardzoo.make_batch("schnapsen", 6, seed=0, history=True)
    batch.step(batch.reset().action_mask.argmax(axis=1))
    return batch


def same(one, other):
    return all(
        map(
            np.array_equal,
            (*one.observe(), one.state(), one.history()),
            (*other.observe(), other.state(), other.history()),
        )
    )


@main_setups
def test_a_copy_has_the_envs_future_and_then_stays_done(game, options):
    env = dealt(game, options, history=True)
    states = env.states()
    step = states.observe()
    for action in random_actions(env):
        seen = env.last()[0]
        assert all(
            map(
                np.array_equal, seen.values(), (step.observation[0], step.action_mask[0], states.history()[0])
            )
        )
        assert not step.done[0] and not step.rewards.any()
        env.step(action)
        step = states.step([action])
    for last in (step, states.step([-5]), env.states().observe()):
        assert last.done[0] and last.rewards[0].tolist() == payoffs(env) and last.action_mask.sum() == 1
    assert np.array_equal(states.state()[0], env.state())


@pytest.mark.parametrize(
    "rows", [[4, 4, 0], slice(1, 5, 2), np.arange(6) > 3, [-1], np.array([2], np.uint8), []]
)
def test_rows_are_chosen_as_in_numpy(batch, rows):
    chosen = batch.states()[rows]
    assert np.array_equal(chosen.state(), batch.state()[rows])
    assert np.array_equal(chosen.history(), batch.history()[rows])
    assert len(chosen) == len(chosen.step(chosen.observe().action_mask.argmax(axis=1)).done)


@pytest.mark.parametrize(
    "duplicate",
    [lambda each: each[:], copy.copy, copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))],
)
def test_stepping_a_copy_changes_neither_the_states_nor_the_batch(batch, duplicate):
    states, before = batch.states(), batch.state()
    twin = duplicate(states)
    assert same(twin, states) and len(list(twin)) == 6
    twin.step(twin.observe().action_mask.argmax(axis=1))
    assert same(states, batch.states()) and not same(twin, states)
    states.step(states.observe().action_mask.argmax(axis=1))
    assert np.array_equal(batch.state(), before) and same(twin, states)


def test_a_forfeit_is_paid_in_the_copy_too():
    env = dealt("schnapsen", {}, on_illegal="forfeit")
    env.step(env.action_index("claim"))
    assert env.states().observe().rewards.tolist() == [[-3, 3]]
    assert finish(dealt("schnapsen", {})).states().observe().done.all()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (6, "no row 6"),
        (slice(0.5, None), "Bad slice"),
        ([-7], "no row -7"),
        ([[0]], "Rows are"),
        ([0.5], "Rows are"),
        ([True], "6 booleans"),
        ((0, 1), "Rows are"),
    ],
)
def test_bad_rows_are_refused(batch, rows, message):
    with pytest.raises(cardzoo.CardzooError, match=message):
        batch.states()[rows]


def test_a_request_past_the_limit_is_refused(batch):
    with pytest.raises(cardzoo.CardzooError, match="from 0 to 4,194,304"):
        batch.states()[np.broadcast_to(0, 10**12)]


def test_one_bad_action_moves_no_game(batch):
    states = batch.states()
    legal = states.observe().action_mask.argmax(axis=1)
    for actions, message in ((legal[:5], r"shape \(6,\)"), ([*legal[:5], 30], "in game 5")):
        with pytest.raises(cardzoo.IllegalActionError, match=message):
            states.step(actions)
    assert same(states, batch.states())
