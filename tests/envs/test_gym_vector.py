"""The native vector env. Gymnasium's own vector over the one-seat env says what it should return."""

import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers
from learners import OVER_AT_ONCE, SNORUM, batch_payoffs, margin, pick, play_on, same, vector
from setups import each_game, main_setups

import cardzoo
from cardzoo import CallOrderError, CardzooError, IllegalActionError

each_mode = pytest.mark.parametrize("mode", AutoresetMode, ids=lambda mode: mode.name)


def native_and_reference(game, mode, **settings):
    native = vector(game, 6, autoreset_mode=mode, **settings)
    looped = vector(game, 6, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **settings)
    return native, looped


def assert_alike(native, looped, steps, mistakes=0.0):
    """Returns how many episodes ended."""
    seeds, rng, ends = [3, 1, 4, 15, 9, 2], np.random.default_rng(0), 0
    assert same(native.reset(seed=seeds), looped.reset(seed=seeds))
    for _ in range(steps):
        masks = native.unwrapped.action_masks()
        assert masks.any(axis=1).all()
        actions = np.where(rng.random(6) < mistakes, masks.argmin(axis=1), pick(masks, rng))
        step = native.step(actions)
        assert same(step, looped.step(actions))
        if native.render_mode:
            assert native.render() == looped.render()
        ends += step[2].sum()
        if native.metadata["autoreset_mode"] is AutoresetMode.DISABLED and step[2].any():
            assert same(*(each.reset(options={"reset_mask": step[2]})[0] for each in (native, looped)))
    return ends


@main_setups
@each_mode
def test_returns_what_gymnasiums_vector_does(game, options, mode):
    native, looped = native_and_reference(game, mode, **options)
    assert native.metadata["autoreset_mode"] is mode
    for name in ("observation_space", "action_space", "single_observation_space", "single_action_space"):
        assert getattr(native, name) == getattr(looped, name)
    assert assert_alike(native, looped, 80) > 0


@each_game
@each_mode
def test_forfeits_and_text_are_as_in_gymnasiums_vector(game, mode):
    envs = native_and_reference(game, mode, seat=1, on_illegal="forfeit", render_mode="ansi")
    assert assert_alike(*envs, 12, mistakes=0.3) > 6


@pytest.mark.parametrize("mode", [AutoresetMode.SAME_STEP, AutoresetMode.NEXT_STEP])
def test_gymnasiums_wrappers_work(mode):
    def wrapped(env):
        if mode is AutoresetMode.NEXT_STEP:  # Gymnasium's observation wrappers take no other
            env = wrappers.NormalizeObservation(env)
        env = wrappers.ClipReward(env, -5, 5)
        return wrappers.NormalizeReward(wrappers.RecordEpisodeStatistics(env, 1000))

    results = []
    for env in map(wrapped, native_and_reference(SNORUM, mode)):
        rng = np.random.default_rng(0)
        infos, steps = env.reset(seed=list(range(6)))[1], []
        for _ in range(30):
            *step, infos = env.step(pick(infos["action_mask"], rng))
            steps.append(step)
        results.append((steps, list(env.env.return_queue)))
    assert same(*results) and len(results[0][1]) > 20


def test_infos_convert_to_a_list():
    env = wrappers.DictInfoToList(vector(SNORUM, 4))
    infos = env.reset(seed=0, options=OVER_AT_ONCE)[1]
    infos = env.step([each["action_mask"].argmax() for each in infos])[4]
    assert [(each["final_info"]["seat"], each["seat"]) for each in infos] == [(0, 1), (1, 2), (2, 3), (3, 0)]
    assert all(each["final_obs"] in env.single_observation_space for each in infos)


def test_too_many_games_are_refused():
    with pytest.raises(CardzooError, match="num_envs must be a whole number from 1 to 1,048,576"):
        vector("schnapsen", 10**9)


def test_defaults_and_spellings():
    env = vector("schnapsen", 2)
    assert env.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP and env.opponent.name == "rule-v0"
    assert env.reset(seed=0)[1]["seat"].tolist() == [0, 1]
    for spelling in ("NextStep", "next_step"):
        assert vector("schnapsen", 2, autoreset_mode=spelling).autoreset_mode is AutoresetMode.NEXT_STEP


@each_game
def test_one_seed_gives_the_deals_of_the_batch_env(game):
    step = cardzoo.make_batch(game, 50, seed=7).reset()
    observations, _ = vector(game, 50, seat=0).reset(seed=7)
    first = step.player == 0
    assert first.any() and np.array_equal(observations[first], step.observation[first])
    assert len(np.unique(observations, axis=0)) > 40


@pytest.mark.parametrize("mode", [AutoresetMode.SAME_STEP, AutoresetMode.NEXT_STEP])
def test_returns_are_unbiased(mode):
    """A fixed number of episodes from each table, since a fixed number of steps would favour short ones."""
    env, rng = vector(SNORUM, 4000, opponent="random", autoreset_mode=mode), np.random.default_rng(0)
    infos, played, by_seat = env.reset(seed=0)[1], np.zeros(4000, int), np.full((4000, 4), np.nan)
    while played.min() < 4:
        seats = infos["seat"]
        _, rewards, over, _, infos = env.step(pick(infos["action_mask"], rng))
        counted = over & (played < 4)
        by_seat[counted, seats[counted]] = rewards[counted]
        played += over
    assert abs(by_seat.mean()) < margin(by_seat.mean(axis=1)) < 0.2
    for returns, expected in zip(by_seat.T, batch_payoffs(SNORUM, {}).T, strict=True):
        assert abs(returns.mean() - expected.mean()) < margin(returns, expected)


def test_positions_and_games_that_end_before_the_first_turn():
    env = vector(SNORUM, 4, autoreset_mode="disabled")
    masks = env.reset(seed=0, options=OVER_AT_ONCE)[1]["action_mask"]
    assert masks.sum(axis=1).tolist() == [1] * 4 and masks[1:, 0].all()
    with pytest.raises(IllegalActionError, match=r"in game 1: the game ended before its first turn"):
        env.step([masks[0].argmax(), 5, 0, 0])
    assert env.step(masks.argmax(axis=1))[1].tolist() == [4, -2, -1, -1]
    with pytest.raises(CallOrderError, match="reset_mask"):
        env.step([0] * 4)


def test_next_step_ignores_the_action_of_a_game_that_restarts():
    env = vector(SNORUM, 2, seat=1, autoreset_mode="next_step")
    env.reset(seed=0, options=OVER_AT_ONCE)
    assert env.step([0, 0])[2].all()
    _, rewards, over, _, _ = env.step([-1, 17])
    assert not rewards.any() and not over.any()


REFUSED = {
    "illegal": lambda env, masks: env.step([*masks[:2].argmax(axis=1), masks[2].argmin()]),
    "too few": lambda env, masks: env.step(masks[:2].argmax(axis=1)),
    "floats": lambda env, masks: env.step(masks.argmax(axis=1) + 0.0),
    "a negative seed": lambda env, masks: env.reset(seed=[0, 1, -1]),
    "too few seeds": lambda env, masks: env.reset(seed=[0, 1]),
    "a bad position": lambda env, masks: env.reset(seed=1, options={"position": {"hands": []}}),
    "a bad reset mask": lambda env, masks: env.reset(seed=1, options={"reset_mask": np.ones(3)}),
    "options as a list": lambda env, masks: env.reset(options=[]),
}


@pytest.mark.parametrize("call", REFUSED)
def test_a_refused_call_changes_nothing(call):
    env, twin = (vector("schnapsen", 3, opponent="random") for _ in range(2))
    masks = env.reset(seed=0)[1]["action_mask"]
    twin.reset(seed=0)
    with pytest.raises(CardzooError):
        REFUSED[call](env, masks)
    assert same(play_on(env, 20), play_on(twin, 20))


def test_an_action_out_of_range_is_no_forfeit_and_stops_the_others():
    env, twin = (vector("schnapsen", 2, on_illegal="forfeit") for _ in range(2))
    masks = env.reset(seed=0)[1]["action_mask"]
    twin.reset(seed=0)
    with pytest.raises(IllegalActionError, match="in game 1 is out of range"):
        env.step([masks[0].argmin(), 64])
    assert same(play_on(env, 20), play_on(twin, 20))


def test_calls_before_reset():
    env = vector("schnapsen", 2, render_mode="ansi")
    partly = {"reset_mask": np.array([True, False])}
    for call in (env.action_masks, env.render, lambda: env.step([0, 0]), lambda: env.reset(options=partly)):
        with pytest.raises(CallOrderError, match="reset"):
            call()


def test_arrays_are_fresh():
    env, twin = vector(SNORUM, 8), vector(SNORUM, 8)
    for each in (env, twin):
        each.reset(seed=0)
    for _ in range(5):
        (step,) = play_on(env, 1)
        assert same([step], play_on(twin, 1))
        for array in (*step[:4], step[4]["action_mask"], step[4]["seat"]):
            array[:] = 1
