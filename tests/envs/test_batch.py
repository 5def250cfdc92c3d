import copy
import multiprocessing
import pickle

import numpy as np
import pytest
from playing import dealt, over, payoffs, turn
from setups import each_game, main_setups

import cardzoo


def random_legal(masks, rng):
    return (masks * (1 + rng.random(masks.shape))).argmax(axis=1)


def record(batch, steps=60, start=None):
    """Every array of some random steps, as bytes."""
    step, rng, seen = start or batch.reset(), np.random.default_rng(0), []
    for _ in range(steps):
        step = batch.step(random_legal(step.action_mask, rng))
        seen.append([array.tobytes() for array in (*step, batch.state())])
    return seen


@main_setups
def test_shapes_and_types(game, options):
    env, batch = dealt(game, options), cardzoo.make_batch(game, 5, seed=0, **options)
    seen, first = env.last()[0], batch.reset()
    assert not first.done.any() and not first.rewards.any()
    for step in (first, batch.step(first.action_mask.argmax(axis=1).tolist())):
        assert [(array.shape, array.dtype) for array in step] == [
            ((5, len(seen["observation"])), np.float32),
            ((5, len(seen["action_mask"])), np.int8),
            ((5,), np.int64),
            ((5, env.num_agents), np.float32),
            ((5,), np.bool_),
        ]
    assert (batch.state().shape, batch.state().dtype) == ((5, *env.state_space.shape), np.float32)


@main_setups
def test_the_first_game_is_the_aec_env_with_the_same_seed(game, options):
    env, batch = dealt(game, options, seed=3), cardzoo.make_batch(game, 3, seed=3, **options)
    step, rng, finished = batch.reset(), np.random.default_rng(0), 0
    while finished < 3:
        seen = env.last()[0]
        np.testing.assert_array_equal(step.observation[0], seen["observation"])
        np.testing.assert_array_equal(step.action_mask[0], seen["action_mask"])
        np.testing.assert_array_equal(batch.state()[0], env.state())
        assert step.player[0] == turn(env)

        actions = random_legal(step.action_mask, rng)
        step = batch.step(actions)
        env.step(actions[0])
        assert step.done[0] == over(env)
        assert not step.rewards[~step.done].any()
        if over(env):
            assert step.rewards[0].tolist() == payoffs(env)
            env.reset()
            finished += 1


@each_game
def test_each_game_has_its_own_deals_whatever_the_batchs_size(game):
    small, large = (cardzoo.make_batch(game, size, seed=0) for size in (3, 50))
    tables = set()
    for _ in range(2):
        small.reset(), large.reset()
        np.testing.assert_array_equal(small.state(), large.state()[:3])
        tables |= {table.tobytes() for table in large.state()}
    assert len(tables) == 100


@each_game
def test_reset_with_a_seed_starts_again(game):
    batch = cardzoo.make_batch(game, 4, seed=1)
    first = record(batch)
    assert record(batch) != first
    assert record(batch, start=batch.reset(seed=1)) == first


@each_game
@pytest.mark.parametrize("fresh", [True, False])
def test_arrays_are_fresh_unless_copy_is_off(game, fresh):
    batch = cardzoo.make_batch(game, 4, seed=0, **({} if fresh else {"copy": False}))
    first = batch.reset()
    second = batch.step(first.action_mask.argmax(axis=1))
    assert [np.shares_memory(*pair) for pair in zip(first, second, strict=True)] == [not fresh] * 5
    assert not np.shares_memory(batch.state(), batch.state())


@each_game
@pytest.mark.parametrize("fresh", [True, False])
def test_writing_into_the_arrays_changes_no_game(game, fresh):
    batch, twin = cardzoo.make_batch(game, 4, seed=0, copy=fresh), cardzoo.make_batch(game, 4, seed=0)
    step, expected, rng = batch.reset(), twin.reset(), np.random.default_rng(0)
    for _ in range(60):
        actions = random_legal(step.action_mask, rng)
        for array in step:
            array[:] = 1
        step, expected = batch.step(actions), twin.step(actions)
        np.testing.assert_equal(tuple(step), tuple(expected))


@main_setups
def test_results_do_not_depend_on_threads(game, options):
    runs = [record(cardzoo.make_batch(game, 400, seed=0, threads=count, **options)) for count in (1, 2, 16)]
    assert runs[1:] == runs[:1] * 2


@each_game
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda batch: pickle.loads(pickle.dumps(batch))])
def test_a_copy_keeps_the_games(game, duplicate):
    batch = cardzoo.make_batch(game, 4, seed=0, threads=2)
    step = batch.reset()
    twin = duplicate(batch)
    assert record(twin, start=step) == record(batch, start=step)


@each_game
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_a_worker_forked_after_threads_have_run_uses_threads_too(game):
    batch = cardzoo.make_batch(game, 400, seed=0, threads=2)
    expected = record(batch)

    def work():
        assert record(batch, start=batch.reset(seed=0)) == expected

    worker = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    worker.start()
    worker.join(timeout=120)
    worker.kill()
    assert worker.exitcode == 0


def test_the_batchs_own_settings_are_checked():
    with pytest.raises(cardzoo.CardzooError, match="Did you mean 'threads'"):
        cardzoo.make_batch("schnapsen", 4, thread=2)
    with pytest.raises(cardzoo.CardzooError, match="copy must be True or False"):
        cardzoo.make_batch("schnapsen", 4, copy="no")


@each_game
def test_the_movers_view_of_the_state_begins_with_its_observation_and_never_repeats_its_hand(game):
    batch = cardzoo.make_batch(game, 200, seed=0)
    step = batch.reset()
    for _ in range(5):
        step = batch.step(step.action_mask.argmax(axis=1))
    state, layout = batch.state("mover"), batch.state_layout
    own, next_seats = state[:, layout["hand"]], state[:, layout.get("other_hand") or layout["hand_1"]]
    assert step.player.any() and np.array_equal(state[:, : batch.num_features], step.observation)
    assert next_seats.any(axis=1).all() and not (own * next_seats).any()
    assert np.array_equal(state[step.player == 0], batch.state()[step.player == 0])


def test_actions_on_another_device_get_a_hint():
    import torch

    batch = cardzoo.make_batch("schnapsen", 4)
    batch.reset()
    with pytest.raises(cardzoo.IllegalActionError, match=r"\.cpu\(\) on this meta tensor"):
        batch.step(torch.zeros(4, dtype=torch.int64, device="meta"))
