"""Histories in every env. check_game holds each game to perfect recall, and to leaking nothing."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from playing import dealt, legal_indices, over, play, random_actions, start
from setups import each_game, main_setups

import cardzoo


def text(env, seat):
    lines = cardzoo.history_text(env.game, env.observe(f"player_{seat}")["history"]).splitlines()
    return ", ".join(line.strip() for line in lines)


def test_schnapsen_tells_the_draws_but_only_the_own_card_and_the_face_up_one():
    position = {"hands": ["JH KS QS", "AS TS JC"], "talon": "AD TD QC AH"}
    env = play(start("schnapsen", position, history=True), "exchange QS AS JC AH")
    assert text(env, 0) == (
        "me dealt QS, me dealt KS, me dealt JH, turned up AH, me opens, me called exchange, me led QS, "
        "+1 followed AS, +1 drew ??, me drew TD, +1 led JC, me followed AH, me drew QC, +1 drew JH"
    )
    assert text(env, 1).endswith("me drew AD, +1 drew ??, me led JC, +1 followed AH, +1 drew ??, me drew JH")


def test_one_lead_of_snip_snap_snorum_tells_every_card_of_its_run():
    env = play(
        start("snip_snap_snorum", {"hands": ["5H 8H AS", "7H 2S", "6H 3C"]}, players=3, history=True), "5H"
    )
    assert text(env, 1) == (
        "me dealt 2S, me dealt 7H, +2 opens, +2 led 5H, +1 followed 6H, me followed 7H, +2 followed 8H"
    )


def test_only_the_declarer_sees_the_talon_and_the_discards():
    position = {"hands": ["AS TS KS QS JS AH", "TH KH QH JH AD TD", "KD QD JD AC TC KC"]}
    env = play(start("dreierschnapsen", position, history=True), "trump:S bid:normal pass pass QC AH")
    assert text(env, 0).endswith("+2 called pass, me drew JC, me drew QC, me discarded QC, me discarded AH")
    assert text(env, 1) == (
        "me dealt QH, me dealt KH, me dealt TH, +2 opens, +2 called trump:S, me dealt JH, me dealt TD, "
        "me dealt AD, +2 called bid:normal, me called pass, +1 called pass, +2 drew ??, +2 drew ??, "
        "+2 discarded ??, +2 discarded ??"
    )


@main_setups
def test_the_batch_has_the_aec_envs_histories_and_its_other_arrays_stay(game, options):
    env, rng = dealt(game, options, history=True), np.random.default_rng(0)
    batch, plain = (cardzoo.make_batch(game, 1, seed=0, history=on, **options) for on in (True, False))
    batch.reset(), plain.reset()
    for _ in range(250):
        seen = env.last()[0]
        assert env.observation_space(env.agent_selection).contains(seen)
        assert np.array_equal(batch.history()[0], seen["history"])
        env.step(action := rng.choice(legal_indices(env)))
        assert all(map(np.array_equal, batch.step([action]), plain.step([action])))
        if over(env):
            env.reset()


@each_game
def test_histories_do_not_depend_on_threads_and_survive_a_pickle(game):
    one, two = (cardzoo.make_batch(game, 400, seed=0, threads=count, history=True) for count in (1, 2))
    step, _ = one.reset(), two.reset()
    for _ in range(40):
        actions = step.action_mask.argmax(axis=1)
        step, two = one.step(actions), pickle.loads(pickle.dumps(two))
        two.step(actions)
    assert np.array_equal(one.history(), two.history())


def test_a_history_begins_anew_with_each_deal_and_the_information_state_stays_small():
    env = dealt("schnapsen", {"episode": "match", "target": 40}, history=True)
    keys, lengths = set(), []
    for action in random_actions(env):
        keys.add(key := env.information_state("player_0"))
        lengths.append(np.count_nonzero(env.observe("player_0")["history"][:, 0]))
        assert len(pickle.dumps(key)) < 300
        env.step(action)
    assert len(keys) == len(lengths) and lengths.count(5) > 10
    assert copy.deepcopy(env).information_state("player_1") == env.information_state("player_1")


def test_the_information_state_remembers_earlier_deals():
    def after(moves):
        position = {"hands": ["AH TH", "KH QH"], "trump": "S", "points": [50, 40]}
        return play(start("schnapsen", position, episode="match", history=True), moves)

    one, other = after("AH KH TH QH"), after("TH KH AH QH")
    assert text(one, 1) == text(other, 1)
    assert one.information_state("player_1") != other.information_state("player_1")


class Rememberer:
    """Plays its lowest legal action, and checks that the history is that of the observation's seat."""

    wants_history = True

    def __init__(self, game):
        self.hand, self.decisions = cardzoo.make(game).observation_layout["hand"], 0

    def act(self, observations, masks, history):
        for hand, events in zip(observations[:, self.hand], history, strict=True):
            own = events[events[:, 1] == 0]
            got, gone = (own[np.isin(own[:, 0], kinds), 2] - 1 for kinds in ((1, 6), (4, 5, 7)))
            assert set(np.flatnonzero(hand)) == set(got) - set(gone)
        self.decisions += len(masks)
        return masks.argmax(axis=1)


@each_game
def test_an_agent_that_wants_the_history_gets_its_own_in_evaluation_and_on_a_ladder(game):
    first, second = Rememberer(game), Rememberer(game)
    cardzoo.ladder([first, second], game, deals=5)
    cardzoo.evaluate(first, "random", game, deals=5)
    assert first.decisions > second.decisions > 0


@each_game
def test_both_gymnasium_envs_give_the_same_histories_to_the_learner_and_the_opponent(game):
    name, opponent = f"cardzoo/{game}-v0", Rememberer(game)
    env = gymnasium.make(name, history=True, opponent=opponent)
    envs = gymnasium.make_vec(name, 1, history=True, opponent=opponent)
    (seen, info), (rows, _) = env.reset(seed=3), envs.reset(seed=3)
    for _ in range(40):
        assert env.observation_space.contains(seen) and envs.observation_space.contains(rows)
        assert all(np.array_equal(seen[key], rows[key][0]) for key in ("observation", "history"))
        action = info["action_mask"].argmax()
        (seen, _, ended, _, info), (rows, *_, infos) = env.step(action), envs.step([action])
        if ended:
            assert np.array_equal(infos["final_obs"][0]["history"], seen["history"])
            seen, info = env.reset()
    assert opponent.decisions > 0
    assert gymnasium.make(name, opponent=opponent).reset(seed=1)[0].ndim == 1


def test_without_history_there_is_none():
    batch = cardzoo.make_batch("schnapsen", 2)
    batch.reset()
    assert list(dealt("schnapsen", {}).last()[0]) == ["observation", "action_mask"]
    with pytest.raises(cardzoo.CardzooError, match="history=True"):
        batch.history()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda history: history[:-1], r"of shape \(54, 3\)"),
        (lambda history: history + 0.5, "whole numbers"),
        (lambda history: history.astype(int) + 256, "whole numbers"),
        (lambda history: history * 0 + [1, 0, 25], r"Row 0 of a history, \[1, 0, 25\], is no event"),
        (lambda history: -history, "is no event"),
        (lambda history: history[None], "one history"),
    ],
)
def test_a_bad_history_is_refused(change, message):
    history = dealt("schnapsen", {}, history=True).last()[0]["history"]
    with pytest.raises(cardzoo.CardzooError, match=message):
        cardzoo.history_text("schnapsen", change(history))
