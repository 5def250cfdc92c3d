"""The AEC contract of docs/environments.md."""

import copy
import pickle
import random

import numpy as np
import pytest
from pettingzoo import AECEnv
from playing import dealt, finish, legal_indices, over, payoffs, random_actions, snapshot, turn
from setups import ALL_SETUPS, each_game, main_setups

import cardzoo


def first_illegal(env):
    return min(set(range(len(env.action_names))) - set(legal_indices(env)))


def deals(env, count):
    tables = []
    for _ in range(count):
        tables.append(env.state().tobytes())
        env.reset()
    return tables


@each_game
@pytest.mark.parametrize("spelling", ["{}", "{}-v0", "{}_v0", "cardzoo/{}-v0"])
def test_make_returns_the_env_without_wrappers(game, spelling):
    env = cardzoo.make(spelling.format(game))
    assert isinstance(env, AECEnv)
    assert env.unwrapped is env
    assert env.game.id == f"{game}-v0"


@each_game
def test_spaces_are_the_same_for_all_seats_and_options(game):
    plain = cardzoo.make(game)
    for env in (cardzoo.make(game, **options) for name, options in ALL_SETUPS if name == game):
        assert env.possible_agents == [f"player_{seat}" for seat in range(env.options.seats)]
        assert env.state_space == plain.state_space
        for agent in env.possible_agents:
            assert env.observation_space(agent) == plain.observation_space("player_0")
            assert env.action_space(agent) == plain.action_space("player_0")


@each_game
def test_names_and_layouts_describe_the_arrays(game):
    env = dealt(game, {})
    seen = env.observe("player_0")
    assert {key: part.dtype for key, part in seen.items()} == {
        "observation": "float32",
        "action_mask": "int8",
    }
    assert [env.action_index(name) for name in env.action_names] == list(range(len(seen["action_mask"])))
    for layout, array in [(env.observation_layout, seen["observation"]), (env.state_layout, env.state())]:
        assert [at for span in layout.values() for at in range(span.start, span.stop)] == [*range(len(array))]


@each_game
def test_arrays_are_fresh(game):
    env = dealt(game, {})
    before = snapshot(env)
    arrays = [*env.observe("player_0").values(), *env.last()[0].values(), env.state()]
    for array in arrays:
        array[:] = 1
    assert snapshot(env) == before
    finish(env).last()
    assert all(array.all() for array in arrays)


@main_setups
def test_all_seats_end_together_are_paid_then_and_leave_one_by_one(game, options):
    env = dealt(game, options)
    for action in random_actions(env):
        assert not any([*env.terminations.values(), *env.truncations.values(), *env.rewards.values()])
        assert env.infos == {agent: {} for agent in env.possible_agents}
        env.step(action)
    paid = dict(env.rewards)
    assert list(paid) == env.agents == env.possible_agents
    assert not any(env.truncations.values())
    for agent in env.agent_iter():
        assert env.last(observe=False) == (None, paid.pop(agent), True, False, {})
        env.step(None)
        assert not any(env.rewards.values())
        assert list(env.rewards) == list(env.terminations) == list(env.infos) == env.agents == list(paid)
    assert not any(env.observe(agent)["action_mask"].any() for agent in env.possible_agents)


@main_setups
def test_a_seed_starts_a_stream_of_deals(game, options):
    env = dealt(game, options, seed=7)
    stream = deals(env, 5)
    assert len(set(stream)) == 5
    assert not set(stream) & set(deals(dealt(game, options, seed=8), 5))
    env.reset(seed=np.int32(7))
    assert deals(env, 5) == stream


@main_setups
def test_how_an_episode_is_played_does_not_change_the_next_deal(game, options):
    env = finish(dealt(game, options))
    env.reset()
    assert env.state().tobytes() == deals(dealt(game, options), 2)[1]


@each_game
def test_deals_without_a_seed_differ_whatever_the_global_generators_do(game):
    tables = set()
    for _ in range(3):
        random.seed(0)
        np.random.seed(0)
        tables.add(dealt(game, {}, seed=None).state().tobytes())
    assert len(tables) == 3


@each_game
@pytest.mark.parametrize("kind", [np.int8, np.uint8, np.int32, np.int64, np.uint64, np.array])
def test_numpy_integers_and_0d_arrays_are_actions(game, kind):
    env = dealt(game, {})
    for action in random_actions(env):
        env.step(kind(action))
    assert snapshot(env) == snapshot(finish(dealt(game, {})))


@each_game
def test_0d_integer_tensors_are_actions(game):
    torch = pytest.importorskip("torch")
    env = dealt(game, {})
    for action in random_actions(env):
        with pytest.raises(cardzoo.IllegalActionError, match="must be an integer"):
            env.step(torch.tensor(float(action)))
        env.step(torch.tensor(action))
    assert snapshot(env) == snapshot(finish(dealt(game, {})))


@main_setups
def test_an_illegal_action_is_named_with_the_legal_ones_and_changes_nothing(game, options):
    env = dealt(game, options)
    for action in random_actions(env):
        before, wrong = snapshot(env), first_illegal(env)
        with pytest.raises(ValueError, match=f"not legal for {env.agent_selection}") as error:
            env.step(wrong)
        assert error.type is cardzoo.IllegalActionError
        assert all(f"({env.action_names[each]})" in str(error.value) for each in (wrong, *legal_indices(env)))
        assert snapshot(env) == before
        env.step(action)
    assert env.information_state("player_0") == finish(dealt(game, options)).information_state("player_0")


@main_setups
def test_a_forfeit_ends_the_episode_at_the_worst_loss_which_the_others_share(game, options):
    env = dealt(game, options, on_illegal="forfeit")
    while turn(env) == 0:
        env.step(legal_indices(env)[0])
    offender, loss, history = turn(env), env.options.worst_loss(), env.information_state("player_0")
    env.step(first_illegal(env))

    paid = payoffs(env)
    assert paid.pop(offender) == -loss
    assert paid == [loss / len(paid)] * len(paid)
    assert env.information_state("player_0") != history
    assert "over, paying" in env.text()
    for agent in env.agent_iter():
        seen = env.observe(agent)
        assert not seen["action_mask"].any()
        assert not seen["observation"][env.observation_layout["turn"]].any()
        env.step(None)
    env.reset()
    assert not over(env)


@main_setups
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_the_game_and_its_future_and_shares_nothing(game, options, duplicate):
    assert duplicate(cardzoo.make(game, **options)).options == cardzoo.make(game, **options).options
    env = dealt(game, options)
    env.step(legal_indices(env)[0])
    before, twin = snapshot(env), duplicate(env)
    assert snapshot(twin) == before
    finish(twin)
    assert snapshot(env) == before
    assert snapshot(finish(env)) == snapshot(twin) == snapshot(duplicate(twin))
    assert env.information_state("player_1") == twin.information_state("player_1")
    assert deals(env, 3) == deals(twin, 3)


@main_setups
def test_an_information_state_grows_with_every_step_and_differs_by_seat(game, options):
    env, twin, seen = dealt(game, options), dealt(game, options), set()
    for steps, action in zip(range(1, 21), random_actions(env), strict=False):
        states = [env.information_state(agent) for agent in env.agents]
        assert states == [twin.information_state(agent) for agent in env.agents]
        seen.update(states)
        assert len(seen) == steps * env.num_agents
        env.step(action)
        twin.step(action)


@main_setups
def test_an_information_state_tells_apart_exactly_the_actions_that_the_seat_saw(game, options):
    env = dealt(game, options)
    for _, action in zip(range(12), random_actions(env), strict=False):
        branches = [copy.deepcopy(env) for _ in legal_indices(env)[:3]]
        for branch, choice in zip(branches, legal_indices(env), strict=False):
            branch.step(choice)
        for agent in env.agents:
            histories = {branch.information_state(agent) for branch in branches}
            observations = {branch.observe(agent)["observation"].tobytes() for branch in branches}
            assert len(histories) == (len(branches) if agent == env.agent_selection else len(observations))
        env.step(action)


@main_setups
def test_a_sampled_world_is_an_env_with_the_observer_on_turn(game, options):
    env = dealt(game, options)
    for step, action in enumerate(random_actions(env)):
        seen = env.last()[0]
        world = cardzoo.sample_env(game, seen["observation"], seed=step, **options)
        np.testing.assert_equal(world.last()[0], seen)
        assert snapshot(world) == snapshot(cardzoo.sample_env(game, seen, seed=step, **options))
        if step % 10 == 0:
            assert sum(payoffs(finish(world))) == 0
        env.step(action)


@each_game
def test_sampled_worlds_differ_by_seed(game):
    seen = dealt(game, {}).last()[0]
    assert len({cardzoo.sample_env(game, seen, seed=seed).state().tobytes() for seed in range(5)}) == 5


@each_game
def test_rendering_shows_the_seat_on_turn_unless_told_otherwise(game):
    views = {view: dealt(game, {}, render_mode="ansi", render_view=view) for view in ("open", "player_1")}
    env = dealt(game, {}, render_mode="ansi")
    assert "??" in env.render()
    for action in random_actions(env):
        assert env.render() == env.text(env.agent_selection)
        assert views["player_1"].render() == env.text("player_1")
        assert views["open"].render() == env.text()
        assert "??" not in env.text()
        for each in (env, *views.values()):
            each.step(action)


@each_game
def test_a_wrapper_can_truncate_the_episode(game):
    env = dealt(game, {})
    env.truncations[env.agent_selection] = True
    with pytest.raises(cardzoo.IllegalActionError, match="the only action is None"):
        env.step(0)
    left = []
    for agent in env.agent_iter():
        assert env.last()[1:4] == (0, False, True)
        left.append(agent)
        env.step(None)
    assert left == env.possible_agents
    env.reset()
    assert not any(env.truncations.values())


def test_choices_are_read_in_any_case():
    env = cardzoo.make("schnapsen", render_mode=" ANSI", on_illegal="Forfeit", render_view="Open")
    assert (env.render_mode, env.on_illegal, env.render_view) == ("ansi", "forfeit", "open")
    assert env.action_space("Player_0") is env.action_space("player_0")
