"""Registering a game again, as a notebook's cell does, after its baselines have been used."""

import dataclasses
import sys
from types import SimpleNamespace

import gymnasium
import pytest

import cardzoo
from cardzoo.baselines import registry
from cardzoo.baselines.search.determinize import determinizer_for, rollout_for, solver_search_for
from cardzoo.baselines.search.ismcts import ismcts_for
from cardzoo.baselines.search.solver import alpha_beta_for, solver_for
from cardzoo.baselines.search.tactics import tactics_for
from cardzoo.envs.game import find_game
from cardzoo.envs.kernels.bits import highest, lowest
from cardzoo.envs.kernels.fingerprint import fingerprint
from cardzoo.envs.kernels.jit import kernel
from cardzoo.experimental import register_game


@kernel
def first_action(observation, legal, settings):
    return lowest(legal)


@kernel
def last_action(observation, legal, settings):
    return highest(legal)


@pytest.fixture
def game():
    game = find_game("schnapsen")
    before = [table[game.id] for table in (registry._strategies, registry.SOLVERS, registry.TACTICS)]
    yield game
    registry.add_baselines(game, *before)


def test_the_new_rule_plays(game):
    step = cardzoo.make_batch(game, 1, seed=0).reset()
    legal = step.action_mask[0].nonzero()[0]
    for rule, action in ((first_action, legal[0]), (last_action, legal[-1])):
        register_game(game, rule=rule)
        assert cardzoo.load_agent("rule", game).act(step.observation, step.action_mask) == action


def test_a_vector_env_refuses_a_rule_that_chooses_no_legal_action(game):
    register_game(game, rule=kernel(lambda observation, legal, settings: lowest(~legal)))
    with pytest.raises(cardzoo.CardzooError, match="found no legal action in row 0"):
        gymnasium.make_vec("cardzoo/schnapsen-v0", 2, seat=1).reset(seed=0)


@pytest.mark.parametrize(
    ("part", "value", "users"),
    [
        ("rule", first_action, {"advice", "rollout", "ismcts"}),
        ("tactics", "mine:TACTICS", {"rollout", "ismcts", "pimc"}),
        ("solver", "mine:SOLVER", {"pimc", "solve"}),
    ],
)
def test_search_and_solve_are_built_from_the_new_parts(game, monkeypatch, part, value, users):
    def code():
        kernels = {
            "advice": determinizer_for(game).advice,
            "rollout": rollout_for(game),
            "ismcts": ismcts_for(game, True),
            "pimc": solver_search_for(game).pimc,
            "solve": alpha_beta_for(game).action_values,
        }
        return {name: fingerprint(each.py_func) for name, each in kernels.items()}

    mine = SimpleNamespace(
        TACTICS=dataclasses.replace(tactics_for(game), infer=first_action),
        SOLVER=dataclasses.replace(solver_for(game), priority=first_action),
    )
    monkeypatch.setitem(sys.modules, "mine", mine)
    before = code()
    register_game(game, **{part: value})
    assert {name for name, each in code().items() if each != before[name]} == users
