"""No argument of cardzoo's swallows a game's option of the same name."""

import dataclasses
import inspect

import gymnasium
import numpy as np
import pydantic
import pytest

import cardzoo
from cardzoo.envs.aec import CardEnv
from cardzoo.envs.game import find_game
from cardzoo.experimental import check_game
from cardzoo.gymnasium_envs import make_env, make_vector_env

BASE = find_game("snip_snap_snorum")
REQUIRED = {
    "num_envs": 2,
    "name": "random",
    "agent": "random",
    "opponent": "random",
    "agents": ["random", "random"],
    "observation": np.zeros(BASE.observation.size),
    "observations": np.zeros((1, BASE.observation.size)),
    "worlds": 1,
    "games": 2,
    "reply": str,
}


def takes_a_game_and_keywords(function):
    parameters = inspect.signature(function).parameters
    return "game" in parameters and any(each.kind is each.VAR_KEYWORD for each in parameters.values())


def public_functions():
    named = [getattr(cardzoo, name) for name in cardzoo.__all__ if name != "make"]  # which is CardEnv
    functions = [each for each in named if callable(each) and not inspect.isclass(each)]
    classes = [each for each in named if inspect.isclass(each) and not issubclass(each, Exception)]
    return filter(
        takes_a_game_and_keywords, [*functions, *classes, CardEnv, make_env, make_vector_env, check_game]
    )


def game_with(*names):
    options = pydantic.create_model("Options", __base__=BASE.options, **dict.fromkeys(names, (int, 0)))
    return dataclasses.replace(BASE, name="namesakes", options=options)


@pytest.mark.filterwarnings("ignore:Field name")
@pytest.mark.parametrize("function", list(public_functions()), ids=lambda function: function.__name__)
def test_a_keyword_that_is_also_an_option_is_refused(function):
    parameters = inspect.signature(function).parameters
    named = {name: each for name, each in parameters.items() if each.kind is not each.VAR_KEYWORD}
    values = {name: REQUIRED.get(name, each.default) for name, each in named.items()}
    required = [name for name, each in named.items() if each.default is each.empty]
    for name in named.keys() - {"game", "seed", "options"}:
        arguments = {key: values[key] for key in (*required, name)} | {"game": game_with(name)}
        with pytest.raises(cardzoo.CardzooError, match=f"'{name}' is both an option"):
            function(**arguments)
    with pytest.raises(cardzoo.CardzooError, match="Bad namesakes option 'jobs'"):
        function(**{key: values[key] for key in required} | {"game": game_with("jobs")}, options={"jobs": ""})


def test_options_keep_both_meanings_apart():
    game = game_with("history")
    env = cardzoo.make(game, history=True, players=3, options={"history": 5})
    assert (env.with_history, env.options.history, env.options.players) == (True, 5, 3)
    assert cardzoo.make(game, history=True, options={}).options.history == 0
    assert cardzoo.make(game, options=env.options).options is env.options
    assert gymnasium.make("cardzoo/schnapsen-v0", options={"rules": "vu"}).options.rules == "vu"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"players": 3, "options": {"players": 2}}, "given twice"),
        ({"options": "players=3"}, "options must map"),
        ({"histroy": True}, "Did you mean 'history'"),
    ],
)
def test_bad_options_are_named(arguments, message):
    with pytest.raises(cardzoo.CardzooError, match=message):
        cardzoo.make(BASE, **arguments)
