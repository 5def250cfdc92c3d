"""The one-seat Gymnasium env."""

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from learners import OVER_AT_ONCE, SNORUM, batch_payoffs, margin, pick, play_on, same, single
from setups import each_game, main_setups

import cardzoo
from cardzoo import CallOrderError, CardzooError, IllegalActionError


@main_setups
@pytest.mark.filterwarnings("error")
def test_check_env(game, options):
    check_env(single(game, on_illegal="forfeit", opponent="random", **options))


@main_setups
def test_is_one_seat_of_the_aec_env(game, options):
    env, table = single(game, **options), cardzoo.make(game, **options)
    rule, rng = cardzoo.load_agent("rule", game, **options), np.random.default_rng(0)
    for episode in range(12):
        seed = None if episode else 5
        (observation, info), over = env.reset(seed=seed), False
        table.reset(seed=seed)
        assert info["seat"] == env.seat == (5 + episode) % len(table.possible_agents)
        learner = f"player_{env.seat}"
        for agent in table.agent_iter():
            seen, _, ended, _, _ = table.last()
            if ended:
                break
            if agent != learner:
                table.step(rule.act(**seen))
                continue
            assert not over
            assert same((observation, info["action_mask"]), tuple(seen.values()))
            assert same(env.action_masks(), seen["action_mask"])
            table.step(action := pick(seen["action_mask"], rng))
            observation, reward, over, truncated, info = env.step(action)
            assert (over or reward == 0) and not truncated
        if not over:
            observation, reward, over, _, info = env.step(0)
        assert over and reward == table.rewards[learner]
        assert same(observation, table.observe(learner)["observation"])
        assert np.flatnonzero(info["action_mask"]).tolist() == [0]


def test_a_game_that_ends_before_the_first_turn_is_one_step():
    env = single(SNORUM, seat=1)
    observation, info = env.reset(options=OVER_AT_ONCE)
    assert np.flatnonzero(info["action_mask"]).tolist() == [0]
    with pytest.raises(IllegalActionError, match="ended before its first turn"):
        env.step(env.action_names.index("2H"))
    after, *outcome, _ = env.step(0)
    assert outcome == [-2.0, True, False] and same(after, observation)


def random_returns(seat, episodes):
    env, rng, returns = single(SNORUM, opponent="random", seat=seat), np.random.default_rng(0), []
    for episode in range(episodes):
        info, over = env.reset(seed=None if episode else 0)[1], False
        while not over:
            _, reward, over, _, info = env.step(pick(info["action_mask"], rng))
        returns.append(reward)
    return returns


def test_random_against_random_averages_zero():
    returns = random_returns("rotate", 8000)
    assert abs(np.mean(returns)) < margin(returns) < 0.25


@pytest.mark.parametrize("seat", [0, 3])
def test_a_fixed_seat_has_its_mean_in_the_batch_env(seat):
    returns, expected = random_returns(seat, 3000), batch_payoffs(SNORUM, {})[:, seat]
    assert abs(np.mean(returns) - expected.mean()) < margin(returns, expected)


def test_seats_rotate_even_with_a_seed_for_each_episode():
    env = single(SNORUM)
    assert [env.reset(seed=seed)[1]["seat"] for seed in range(6)] == [0, 1, 2, 3, 0, 1]


@each_game
@pytest.mark.parametrize("action", ["illegal", -1, 999, 1.0, True, None, "AS", [0]])
def test_a_refused_action_changes_nothing(game, action):
    env, twin = single(game, opponent="random"), single(game, opponent="random")
    mask = env.reset(seed=0)[1]["action_mask"]
    twin.reset(seed=0)
    with pytest.raises(IllegalActionError, match="Legal actions"):
        env.step(mask.argmin() if action == "illegal" else action)
    assert same(play_on(env, 20), play_on(twin, 20))


@main_setups
def test_forfeit_costs_the_worst_loss(game, options):
    env = single(game, on_illegal="forfeit", seat=1, **options)
    mask = env.reset(seed=0)[1]["action_mask"]
    with pytest.raises(IllegalActionError, match="out of range"):
        env.step(len(mask))
    _, reward, over, _, info = env.step(mask.argmin())
    assert over and reward == -env.options.worst_loss() and info["action_mask"].sum() == 1


def test_calls_out_of_order():
    env = single(SNORUM, seat=1, render_mode="ansi")
    for call in (env.action_masks, env.render, lambda: env.step(0)):
        with pytest.raises(CallOrderError, match="reset"):
            call()
    env.reset(options=OVER_AT_ONCE)
    env.step(0)
    with pytest.raises(CallOrderError, match="reset"):
        env.step(0)


@pytest.mark.parametrize(
    "bad",
    [{"seed": -1}, {"seed": 1.5}, {"seed": 3, "options": {"position": {}}}, {"options": {"players": 2}}],
)
def test_a_refused_reset_changes_nothing(bad):
    env, twin = single(SNORUM, opponent="random"), single(SNORUM, opponent="random")
    env.reset(seed=0)
    twin.reset(seed=0)
    with pytest.raises(CardzooError):
        env.reset(**bad)
    assert same(play_on(env, 20), play_on(twin, 20))


def test_text_shows_the_learners_view(capsys):
    position = {"position": {"hands": [["2S", "9S"], ["5H", "7D"]]}}
    texts = {}
    for view in ("seat", "open"):
        env = single(SNORUM, players=2, seat=0, render_mode="ansi", render_view=view)
        env.reset(options=position)
        texts[view] = env.render()
    assert "9S" in texts["seat"] and "7D" not in texts["seat"] and "7D" in texts["open"]
    single(SNORUM, players=2, seat=0, render_mode="human").reset(options=position)
    printed = capsys.readouterr().out
    assert "9♠" in printed and "7♦" not in printed
