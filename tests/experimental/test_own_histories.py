"""A game of one's own gets histories by logging its events, and check_game finds the faults in them."""

from dataclasses import replace

import numpy as np
import pytest
from playing import play

import cardzoo
from cardzoo.experimental import (
    CALLED,
    DEALT,
    FACE_DOWN,
    NONE,
    OPENS,
    PRIVATE,
    PUBLIC,
    SHOWED,
    GameCheckError,
    HistoryRules,
    check_game,
    kernel,
    log_event,
)


def with_history(kuhn, *, cards=PRIVATE, calls=PUBLIC, showdown=PUBLIC, stake=1, max_events=7):
    @kernel
    def log_opening(state, log):
        for seat in range(2):
            log_event(log, DEALT, seat, state.cards[seat], cards)
        log_event(log, OPENS, 0, NONE, PUBLIC)

    @kernel
    def log_step(before, action, after, log):
        log_event(log, CALLED, before.player, action, calls)
        if after.over and after.stakes[0] == after.stakes[1]:
            for seat in range(2):
                log_event(log, SHOWED, seat, after.cards[seat], showdown)
        return False

    @kernel
    def rewind(state, history, secrets):
        state.player = state.move_count = 0
        state.stakes[0], state.stakes[1] = 1, stake
        for index in range(3):
            state.moves[index] = NONE
        return True

    history = HistoryRules(max_events=max_events, log_opening=log_opening, log_step=log_step, rewind=rewind)
    return replace(kuhn, engine=replace(kuhn.engine, history=history))


def test_a_sound_history_passes_and_tells_of_the_hidden_card(kuhn):
    game = with_history(kuhn)
    assert check_game(game, episodes=20).histories > 40

    class BetsTheKing:
        def act(self, observations, masks):
            return observations[:, 2].astype(int)

    env = cardzoo.make(game, history=True)
    seed = next(
        seed for seed in range(9) if not env.reset(seed) and not env.observe("player_1")["observation"][2]
    )
    env.reset(seed)
    seen = play(env, "bet").last()[0]
    states = cardzoo.sample_states(
        game, seen["observation"], history=seen["history"], policy=BetsTheKing(), worlds=50, seed=0
    )
    assert (states.state()[:, :3].argmax(axis=1) == 2).all()


@pytest.mark.parametrize(
    ("fault", "check", "words"),
    [
        ({"cards": PUBLIC, "max_events": 8}, "leaks", "are swapped at the deal, but its history has"),
        ({"calls": FACE_DOWN}, "history", "after another last action, but its history is the same"),
        ({"calls": PRIVATE}, "history", "adds no event"),
        ({"showdown": FACE_DOWN}, "history", "are swapped at the deal, but its history is the same"),
        ({"max_events": 5}, "history", "past max_events"),
        ({"stake": 2}, "history", "rewind gives no start"),
    ],
)
def test_a_fault_is_named(kuhn, fault, check, words):
    with pytest.raises(GameCheckError, match=words) as caught:
        check_game(with_history(kuhn, **fault), episodes=10)
    assert caught.value.check == check


def test_a_game_without_events_says_so_and_still_has_information_states(kuhn):
    with pytest.raises(cardzoo.CardzooError, match="kuhn_poker-v0 has no histories"):
        cardzoo.make(kuhn, history=True)
    env, keys = cardzoo.make(kuhn), set()
    for seed in range(40):
        env.reset(seed)
        keys.add(play(env, "pass").information_state("player_1"))
    assert len(keys) == 3
    assert np.array_equal(env.states().state()[0], env.state())


def test_a_table_without_a_seat_is_seat_0s(kuhn):
    with_a_seat = kuhn.engine.observe_table

    @kernel
    def observe_table(state, out):
        with_a_seat(state, 0, out)

    game = replace(kuhn, engine=replace(kuhn.engine, observe_table=observe_table))
    env, usual = cardzoo.make(game), cardzoo.make(kuhn)
    for each in (env, usual):
        each.reset(seed=0)
        each.step(0)
    assert np.array_equal(env.state(), usual.state())
    assert np.array_equal(usual.state("mover")[:14], usual.last()[0]["observation"])
    with pytest.raises(cardzoo.CardzooError, match=r"must take \(state, seat, out\)"):
        env.state("mover")
