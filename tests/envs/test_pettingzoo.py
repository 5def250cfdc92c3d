"""PettingZoo's own tests, and its ways of making an env."""

import importlib
from functools import partial

import pettingzoo
import pytest
from pettingzoo.test import api_test, render_test, seed_test
from pettingzoo.test.state_test import test_state as check_state
from pettingzoo.test.state_test import test_state_space as check_state_space
from pettingzoo.utils import wrappers
from playing import dealt, finish, payoffs, snapshot
from setups import MAIN_SETUPS, each_game, main_setups

import cardzoo


@main_setups
@pytest.mark.filterwarnings("ignore:Observation (space for each agent probably|is not a NumPy array)")
@pytest.mark.filterwarnings("ignore:Action mask numpy array is all zeros")
def test_api(game, options):
    api_test(cardzoo.make(game, **options), num_cycles=1000)


@main_setups
def test_seed(game, options):
    seed_test(partial(cardzoo.make, game, **options), num_cycles=100)


@main_setups
def test_render(game, options):
    render_test(partial(cardzoo.make, game, **options))


@main_setups
def test_state(game, options):
    """`state_test` without its last part, which needs a parallel env. It ignores the mask."""
    env = cardzoo.make(game, **options, on_illegal="forfeit")
    check_state_space(env)
    check_state(env, num_cycles=100)


def last_options(game):
    return dict(MAIN_SETUPS)[game]


@each_game
@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="the registry came with PettingZoo 1.27")
def test_the_registry_makes_the_env(game):
    env = pettingzoo.make("aec", f"cardzoo/{game}-v0", **last_options(game))
    env.reset(seed=0)
    assert snapshot(env.unwrapped) == snapshot(dealt(game, last_options(game)))


@each_game
@pytest.mark.parametrize("maker", ["env", "raw_env"])
def test_the_versioned_module_makes_the_env(game, maker):
    env = getattr(importlib.import_module(f"cardzoo.envs.{game}_v0"), maker)(**last_options(game))
    env.reset(seed=0)
    assert env.metadata["name"] == f"{game}_v0"
    assert snapshot(env) == snapshot(dealt(game, last_options(game)))


@each_game
def test_the_usual_wrappers_change_nothing(game):
    env = wrappers.OrderEnforcingWrapper(wrappers.AssertOutOfBoundsWrapper(cardzoo.make(game)))
    env.reset(seed=0)
    assert payoffs(finish(env)) == payoffs(finish(dealt(game, {})))


def test_the_parallel_env_is_in_pettingzoos_registry():
    assert pettingzoo.make("parallel", "cardzoo/schnapsen-v0", rules="vu").aec_env.options.rules == "vu"
