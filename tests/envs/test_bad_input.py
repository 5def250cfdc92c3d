"""A mistake gets an error that names its cause, and changes nothing."""

import re
from functools import partial

import numpy as np
import pytest
from playing import dealt, finish, legal_indices, snapshot
from setups import each_game

import cardzoo
from cardzoo import CallOrderError, CardzooError, IllegalActionError
from cardzoo.envs.game import find_game

MAKERS = {
    "make": cardzoo.make,
    "make_batch": lambda game, **options: cardzoo.make_batch(game, 2, **options),
    "sample_env": lambda game, **options: cardzoo.sample_env(game, [0.0], **options),
}
each_maker = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


def assert_refused(env, call, reason, error=CardzooError):
    """`env` has seed 0 and no step yet. It must go on like one that never saw the call."""
    with pytest.raises(error, match=reason):
        call()
    twin = dealt(env.game, {})
    assert snapshot(env) == snapshot(twin)
    env.reset(), twin.reset()
    assert snapshot(env) == snapshot(twin)


@each_game
@each_maker
def test_an_unknown_game_gets_the_nearest_name(game, make):
    for name in (game[:-1], f"{game}-v9"):
        with pytest.raises(CardzooError, match=f"Unknown game '{name}'. Did you mean '{game}'"):
            make(name)
    with pytest.raises(CardzooError, match=f"Unknown game None. Choose from: .*{game}"):
        make(None)


@each_game
@each_maker
def test_an_unknown_option_gets_the_nearest_name(game, make):
    for option in find_game(game).options.model_fields:
        for wrong in (option + "x", option.upper()):
            with pytest.raises(CardzooError, match=f"option '{wrong}'. Did you mean '{option}'"):
                make(game, **{wrong: 1})


@each_game
@pytest.mark.parametrize("value", ["nonsense", -1, 2.5, float("nan"), [3], np.array([3, 4]), {}], ids=repr)
def test_a_bad_value_names_its_option(game, value):
    for option in find_game(game).options.model_fields:
        with pytest.raises(CardzooError, match=f"Bad {game} option '{option}'"):
            cardzoo.make(game, **{option: value})


@each_game
@pytest.mark.parametrize("value", [True, np.True_], ids=repr)
def test_a_boolean_is_no_number(game, value):
    for option, field in find_game(game).options.model_fields.items():
        if field.annotation is not bool:
            with pytest.raises(CardzooError, match=f"Bad {game} option '{option}'"):
                cardzoo.make(game, **{option: value})


@each_game
@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ({"render_mode": "asni"}, "render_mode 'asni'. Did you mean 'ansi'"),
        ({"render_mode": ["ansi"]}, "render_mode"),
        ({"render_view": "player_9"}, "render_view 'player_9'"),
        ({"on_illegal": "forfiet"}, "Did you mean 'forfeit'"),
        ({"rendermode": "ansi"}, "Did you mean 'render_mode'"),
        ({"on_ilegal": "forfeit"}, "Did you mean 'on_illegal'"),
    ],
)
def test_a_bad_setting_of_the_env(game, setting, reason):
    with pytest.raises(CardzooError, match=reason):
        cardzoo.make(game, **setting)


@each_game
@pytest.mark.parametrize(
    "method", ["observe", "observation_space", "action_space", "information_state", "text"]
)
def test_an_unknown_agent(game, method):
    env = dealt(game, {})
    with pytest.raises(CardzooError, match=r"Unknown agent 'player1'\. Did you mean 'player_1'"):
        getattr(env, method)("player1")
    for agent in (0, [], f"player_{env.num_agents}"):
        with pytest.raises(CardzooError, match="Choose from: player_0, player_1"):
            getattr(env, method)(agent)


@each_game
@pytest.mark.parametrize("on_illegal", ["raise", "forfeit"])
def test_what_is_no_action_at_all_is_refused_even_with_forfeits(game, on_illegal):
    sound = legal_indices(dealt(game, {}))[0]
    count = len(find_game(game).action_names)
    out_of_range = [-1, sound - count, count, sound + 64, 2**70, np.uint64(2**63), np.array(-1)]
    no_integers = [sound + 0.5, float(sound), np.float32(sound), np.array(float(sound)), float("nan")]
    no_integers += [True, np.True_, None, str(sound), [sound], np.array([sound])]
    for actions, reason in [(out_of_range, f"from 0 to {count - 1}"), (no_integers, "must be an integer")]:
        for action in actions:
            env = dealt(game, {}, on_illegal=on_illegal)
            assert_refused(
                env, partial(env.step, action), f"{reason}.*Legal actions: {sound} ", IllegalActionError
            )


@each_game
def test_an_unknown_action_name(game):
    env = cardzoo.make(game)
    assert env.action_index("10♥") == env.action_index("th") == env.action_names.index("TH")
    for name in ("1H", 3):
        with pytest.raises(CardzooError, match=f"Unknown action {name!r}"):
            env.action_index(name)


@each_game
@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"seed": -1}, "seed must be a whole number"),
        ({"seed": 1.5}, "seed must be a whole number"),
        ({"seed": "1"}, "seed must be a whole number"),
        ({"options": "position"}, "must be a mapping"),
        ({"seed": 1, "options": {"positon": {}}}, "Did you mean 'position'"),
        ({"seed": 1, "options": {"position": "AS"}}, "position"),
        ({"options": {"position": {"hands": 3}}}, "position"),
        ({"options": {"position": {"hands": [["ZZ"]]}}}, "position"),
    ],
)
def test_a_bad_reset(game, arguments, reason):
    env = dealt(game, {})
    assert_refused(env, lambda: env.reset(**arguments), reason)


@each_game
def test_a_games_option_in_reset_is_sent_to_make(game):
    env, option = dealt(game, {}), next(iter(find_game(game).options.model_fields))
    assert_refused(env, lambda: env.reset(options={option: 1}), re.escape("go to make()"))


@each_game
def test_calls_before_reset(game):
    env, batch = cardzoo.make(game, render_mode="ansi"), cardzoo.make_batch(game, 2)
    calls = [env.last, env.agent_iter, env.state, env.render, env.text, batch.state]
    calls += [lambda: env.step(0), lambda: env.observe("player_0"), lambda: env.information_state("player_0")]
    for call in [*calls, lambda: batch.step([0, 0])]:
        with pytest.raises(CallOrderError, match=r"reset\(\)"):
            call()


@each_game
def test_calls_after_the_end(game):
    env = finish(dealt(game, {}, on_illegal="forfeit"))
    before = snapshot(env)
    with pytest.raises(IllegalActionError, match="only action is None"):
        env.step(0)
    assert snapshot(env) == before
    for _ in env.agent_iter():
        env.step(None)
    for call in (env.last, lambda: env.step(None)):
        with pytest.raises(CallOrderError, match=r"reset\(\)"):
            call()


@each_game
def test_a_loop_that_forgets_to_step(game):
    with pytest.raises(CallOrderError, match=r"Call step\(\)"):
        list(dealt(game, {}).agent_iter(max_iter=5))


@each_game
def test_rendering_without_a_mode(game):
    with pytest.raises(CardzooError, match="render_mode"):
        dealt(game, {}).render()


@each_game
@pytest.mark.parametrize(
    "setting",
    [
        {"num_envs": 0},
        {"num_envs": 2**22 + 1},
        {"num_envs": 2.5},
        {"num_envs": "2"},
        {"threads": 0},
        {"threads": True},
        {"seed": -1},
    ],
    ids=str,
)
def test_a_bad_setting_of_the_batch(game, setting):
    with pytest.raises(CardzooError, match=f"{next(iter(setting))} must be a whole number"):
        cardzoo.make_batch(game, **{"num_envs": 2} | setting)


@each_game
def test_bad_actions_in_a_batch_change_no_game(game):
    batch, twin = (cardzoo.make_batch(game, 3, seed=0) for _ in range(2))
    masks = batch.reset().action_mask
    sound, illegal = masks.argmax(axis=1), masks[2].argmin()
    for actions, reason in [
        (
            [*sound[:2], illegal],
            re.escape(f"({batch.action_names[illegal]}) is not legal for player_0 in game 2"),
        ),
        ([*sound[:2], -1], "game 2 is out of range"),
        ([*sound[:2], sound[2] + 64], "game 2 is out of range"),
        (np.array([*sound[:2].tolist(), 2**63], np.uint64), f"{2**63} .* is out of range"),
        (sound + 0.5, "must be integers"),
        (sound.astype(np.float32), "must be integers"),
        (sound > -1, "must be integers"),
        ([None] * 3, "must be integers"),
        (sound[:2], r"shape \(3,\).* not \(2,\)"),
        (sound[:, None], r"not \(3, 1\)"),
        (masks, "shape"),
        (sound[0], "shape"),
        ([0, [1, 2], 3], "3 actions"),
    ]:
        with pytest.raises(IllegalActionError, match=reason):
            batch.step(actions)
    twin.reset()
    np.testing.assert_equal(tuple(batch.step(sound)), tuple(twin.step(sound)))


@each_game
def test_observations_that_sample_env_cannot_use(game):
    env = dealt(game, {})
    seen = env.last()[0]["observation"]
    for observation, reason in [
        (seen[:-1], rf"shape \({len(seen)},\)"),
        (seen[None], "not a batch"),
        (None, "shape"),
        ("AS", "array of numbers"),
        ({"obs": seen}, "'observation' entry"),
        (seen * 2, "from 0 to 1"),
        (seen - 1, "from 0 to 1"),
        (seen * np.nan, "from 0 to 1"),
        (seen * 0, "No game .* fits"),
        (seen * 0 + 1, "No game .* fits"),
        (env.observe("player_1"), "seat on turn"),
        (finish(env).last()[0], "seat on turn"),
    ]:
        with pytest.raises(CardzooError, match=reason):
            cardzoo.sample_env(game, observation)
