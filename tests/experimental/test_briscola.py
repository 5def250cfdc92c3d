"""The manual's second example."""

from collections import Counter

import numpy as np
import pytest
from playing import play

import cardzoo
from cardzoo.baselines import registry
from cardzoo.baselines.search.tactics import tactics_for
from cardzoo.envs.game import find_game
from cardzoo.experimental import Tactics, check_game, register_game

POSITION = {"hands": ["AH 2S KC", "3H 4S 7D"], "talon": "JD QS", "trump": "S", "won": ["", "AD 2D"]}


@pytest.fixture
def briscola(example):
    return find_game(f"py:{example.parent / 'briscola.py'}:GAME")


@pytest.fixture
def env(briscola):
    env = cardzoo.make(briscola, history=True)
    env.reset(seed=0, options={"position": POSITION})
    return env


@pytest.mark.parametrize("ranks", [3, 10])
def test_it_passes_the_check(briscola, ranks):
    report = check_game(briscola, episodes=4, ranks=ranks)
    assert report.swaps and report.enumerated and report.histories


@pytest.mark.parametrize(
    ("moves", "winner"), [("AH 3H", 0), ("AH 4S", 1), ("AH 7D", 0), ("2S 4S", 1), ("2S 3H", 0)]
)
def test_who_takes_a_trick_draws_first_and_leads(env, moves, winner):
    play(env, moves)
    hands = [area.piles["hand"].cards for area in env.episode.view(None).seats]
    assert env.episode.player == winner and "JD" in hands[winner] and "QS" in hands[1 - winner]


@pytest.mark.parametrize(
    ("moves", "payoff"), [("AH 3H KC 7D JD 4S QS 2S", 1), ("AH 4S 3H 2S KC JD QS 7D", -1)]
)
def test_more_points_win(env, moves, payoff):
    # 25 points to 16, and 19 to 22.
    play(env, moves)
    assert env.rewards == {"player_0": payoff, "player_1": -payoff}
    assert cardzoo.Record.from_json(env.record().to_json()).payoffs == [payoff, -payoff]


def test_an_impossible_position_is_refused(env):
    with pytest.raises(cardzoo.CardzooError, match="the face-up card is not a trump"):
        env.reset(options={"position": POSITION | {"trump": "H"}})


def test_each_past_that_fits_a_history_is_equally_likely(briscola):
    state = cardzoo.to_openspiel(briscola, ranks=2).new_initial_state()
    while len(state.history()) < 8 + 3:  # the deal, a trick and a lead
        state.apply_action(state.legal_actions()[0])
    sampler = np.random.default_rng(0).random
    pasts = Counter(str(state.resample_from_infostate(state.current_player(), sampler)) for _ in range(300))
    # The leader may have drawn the card that it has led, or either of the two that it holds.
    assert len(pasts) == 3 and min(pasts.values()) > 70


def test_a_game_can_hand_its_tactics_to_the_search(briscola, monkeypatch):
    monkeypatch.setitem(registry.TACTICS, briscola.id, None)
    register_game(briscola, tactics=Tactics(method="ismcts"))
    assert tactics_for(briscola).method == "ismcts"


def test_rule_beats_random(briscola):
    assert cardzoo.evaluate("rule", "random", briscola, deals=200).ci95[0] > 0.3
