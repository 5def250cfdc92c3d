"""Any sequence of calls gives sound results or clear errors, and a refused call changes nothing.

The env gets every call, and now and then is replaced by its own pickle. Its twin gets only the calls that
went through, and must give the same results.
"""

import pickle
import random
from contextlib import suppress

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from robustness.fuzzing import junk, mostly, seeded
from setups import MAIN_SETUPS, each_game

import cardzoo
from cardzoo import CardzooError

N = 3
seeds = mostly(st.integers(0, 2**64))
actions = mostly(st.integers(0, 55))
agents = mostly(st.sampled_from(["player_0", "player_1", "player_3"]))
reset_options = st.none() | st.fixed_dictionaries({"position": junk}) | junk
batches_of_actions = mostly(st.lists(actions, min_size=N, max_size=N))
on_illegal = st.sampled_from(["raise", "forfeit"])


def calls(*own):
    """Lists of (name, arguments, keywords). `play` stands for up to so many legal steps."""
    play, start = call("play", st.integers(1, 30)), call("reset", seed=st.integers(0, 9))
    any_call = st.one_of(play, start, call("pickle"), *own)
    rounds = st.lists(st.tuples(any_call, any_call, play), min_size=2, max_size=5)
    return st.builds(
        lambda early, first, later: [*early, first, *(each for round in later for each in round)],
        st.lists(any_call, max_size=3),
        start,
        rounds,
    )


def call(name, *arguments, **keywords):
    return st.tuples(st.just(name), st.tuples(*arguments), st.fixed_dictionaries(keywords))


def setups_of(game):
    return st.sampled_from([options for name, options in MAIN_SETUPS if name == game])


def assert_same(first, second):
    def comparable(value):  # NumPy can't compare the arrays within `final_obs`
        if isinstance(value, dict):
            return {key: comparable(each) for key, each in value.items()}
        nested = isinstance(value, tuple) or getattr(value, "dtype", None) == np.dtype(object)
        return [comparable(each) for each in value] if nested else value

    np.testing.assert_equal(comparable(first), comparable(second))


def run_twins(make, sequence, legal_step, check):
    env, twin, chooser = make(), make(), random.Random(0)

    def both(name, arguments, keywords):
        try:
            result = getattr(env, name)(*arguments, **keywords)
        except CardzooError:
            return
        assert_same(result, getattr(twin, name)(*arguments, **keywords))
        check(env, name, result)

    for name, arguments, keywords in sequence:
        if name == "pickle":
            env = pickle.loads(pickle.dumps(env))
        elif name == "play":
            with suppress(cardzoo.CallOrderError):
                for _ in range(*arguments):
                    step = legal_step(env, lambda mask: chooser.choice(np.flatnonzero(mask)))
                    result = env.step(step)  # which must not be refused as illegal
                    assert_same(result, twin.step(step))
                    check(env, "step", result)
        elif name != "reset" or keywords.get("seed") is not None or is_seeded(twin):
            both(name, arguments, keywords)


def is_seeded(env):
    """Before that, a plain reset would give the twins different deals."""
    probe = getattr(env, "action_masks", None) or env.state
    with suppress(cardzoo.CallOrderError):
        return probe() is not None
    return False


def assert_features(features):
    assert features.dtype == np.float32 and 0 <= features.min() <= features.max() <= 1


@each_game
def test_the_aec_env(game):
    def legal_step(env, pick):
        seen, _, over, *_ = env.last()
        return None if over else pick(seen["action_mask"])

    def check(env, name, result):
        if name == "step" and env.agents:
            seen, _, over, *_ = env.last()
            assert_features(seen["observation"])
            assert seen["action_mask"].any() != over
            assert sum(env.rewards.values()) == pytest.approx(0, abs=1e-9)

    own = [
        call("step", actions),
        call("reset", seed=seeds, options=reset_options),
        call("action_index", junk),
    ]
    own += [call(name, agents) for name in ("observe", "text", "information_state")]
    own += [call(name) for name in ("last", "state", "render", "close")]

    @seeded(15)
    @given(setups_of(game), on_illegal, calls(*own))
    def sequences(options, illegal, sequence):
        settings = options | {"on_illegal": illegal, "render_mode": "ansi"}
        run_twins(lambda: cardzoo.make(game, **settings), sequence, legal_step, check)

    sequences()


@each_game
def test_the_batch(game):
    def check(env, name, result):
        assert_features(result if name == "state" else result.observation)
        if name != "state":
            assert result.action_mask.any(axis=1).all()
            assert not result.rewards.sum(axis=1).any() and not result.rewards[~result.done].any()

    own = [call("step", batches_of_actions), call("reset", seed=seeds), call("state"), call("observe")]

    @seeded(15)
    @given(setups_of(game), st.integers(1, 4), st.booleans(), calls(*own))
    def sequences(options, threads, copy, sequence):
        def make():
            return cardzoo.make_batch(game, N, seed=0, threads=threads, copy=copy, **options)

        run_twins(make, sequence, lambda env, pick: list(map(pick, env.observe().action_mask)), check)

    sequences()


def check_gymnasium(env, name, result):
    if name in ("reset", "step"):
        assert_features(result[0])
        assert result[-1]["action_mask"].any(axis=-1).all()
    if name == "step":
        rewards, over = np.asarray(result[1]), np.asarray(result[2])
        assert not rewards[~over].any() and rewards.min() >= -env.options.worst_loss()


@each_game
def test_the_gymnasium_env(game):
    own = [call("step", actions), call("reset", seed=seeds, options=reset_options)]
    own += [call(name) for name in ("action_masks", "render", "close")]

    @seeded(15)
    @given(setups_of(game), on_illegal, st.sampled_from(["rotate", 0, 1]), calls(*own))
    def sequences(options, illegal, seat, sequence):
        def make():
            settings = {"on_illegal": illegal, "seat": seat, "opponent": "random", "render_mode": "ansi"}
            return gymnasium.make(f"cardzoo/{game}-v0", **settings, **options)

        run_twins(make, sequence, lambda env, pick: pick(env.action_masks()), check_gymnasium)

    sequences()


@each_game
def test_the_gymnasium_vector(game):
    masks = mostly(st.lists(st.booleans(), min_size=N, max_size=N).map(np.array))
    own = [call("step", batches_of_actions), call("action_masks"), call("render")]
    own.append(call("reset", seed=seeds, options=reset_options))
    own.append(
        call("reset", seed=st.lists(seeds.filter(lambda seed: seed is not None), min_size=N, max_size=N))
    )
    own.append(call("reset", options=st.fixed_dictionaries({"reset_mask": masks})))
    modes = st.sampled_from(["SameStep", "NextStep", "Disabled"])

    @seeded(15)
    @given(setups_of(game), on_illegal, modes, st.sampled_from([None, "ansi"]), calls(*own))
    def sequences(options, illegal, mode, render_mode, sequence):
        def make():
            settings = {"on_illegal": illegal, "autoreset_mode": mode, "render_mode": render_mode}
            return gymnasium.make_vec(f"cardzoo/{game}-v0", N, opponent="random", **settings, **options)

        run_twins(make, sequence, lambda env, pick: list(map(pick, env.action_masks())), check_gymnasium)

    sequences()
