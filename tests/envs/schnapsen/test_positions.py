import pytest
from playing import cards_in, counted, dealt, feature, legal, named, payoffs, play, snapshot, start, turn

from cardzoo import CardzooError

GOOD = {"hands": [["AH", "JC", "QD"], ["JH", "AC", "TD"]], "talon": ["KD", "QS"]}


def test_what_a_position_leaves_out(rules):
    env = start("schnapsen", GOOD, rules=rules, hand_size=3)
    assert turn(env) == 0
    assert feature(env, 0, "trump") == [1, 0, 0, 0]
    assert counted(env, "points", 66) == counted(env, "has_trick", 1) == [0, 0]
    assert cards_in(env, 0, "unseen") == named("JH AC TD KD")
    assert cards_in(env, 0, "own_won") == cards_in(env, 0, "other_won") == set()


@pytest.mark.parametrize(("told", "has_trick"), [({}, [1, 0]), ({"has_trick": [False, True]}, [0, 1])])
def test_a_seat_with_points_has_a_trick_unless_told_otherwise(told, has_trick):
    assert counted(start("schnapsen", GOOD | {"points": [20, 0]} | told), "has_trick", 1) == has_trick


def test_cards_and_suits_in_any_spelling():
    spelled = {"hands": ["a♥, jc q♦", ("J♡", "A♣️", "10d")], "talon": "kd Q♠", "trump": "spades"}
    assert snapshot(start("schnapsen", spelled)) == snapshot(start("schnapsen", GOOD))


@pytest.mark.parametrize(
    ("told", "value"), [({}, 1), ({"points_at_close": 32}, 2), ({"points_at_close": 0}, 3)]
)
def test_the_points_at_a_close_default_to_those_now(told, value):
    position = GOOD | {"points": [60, 40], "closed_by": 0} | told
    assert payoffs(play(start("schnapsen", position, rules="standard"), "AH JH")) == [value, -value]


def test_an_endgame_in_which_the_closer_is_followed():
    position = {"hands": ["TS QH TC AD KD", "KH TD QD AC JD"], "talon": "TH JH", "leader": 1, "closed_by": 1}
    assert legal(play(start("schnapsen", position, rules="standard"), "JD")) == named("AD KD")


@pytest.mark.parametrize(
    ("change", "options", "reason"),
    [
        ({"talon": ["KD", "8S"]}, {}, "Unknown card '8S'"),
        ({"talon": ["KD", 3]}, {}, "Unknown card 3"),
        ({"talon": ["KD", "9S"]}, {}, "9S: the nines are in the deck only with cards=24"),
        ({"talon": ["KD", "ah"]}, {}, "Repeated card: AH"),
        ({"hands": ["AH AH QD", "JH AC TD"]}, {}, "Repeated card: AH"),
        ({"hands": ["AH JC QD"]}, {}, "1 hands for 2 seats"),
        ({"hands": ["AH JC QD", "JH AC"]}, {}, "3 and 2 cards"),
        ({"hands": ["AH JC QD KC", "JH AC TD TC"]}, {}, "hand_size is 3"),
        ({"hands": ["AH JC", "JH AC"]}, {}, "while the talon is open"),
        ({}, {"rules": "standard"}, "while the talon is open"),
        ({"hands": ["", ""], "talon": "", "trump": "S"}, {}, "already over"),
        ({"talon": "QS"}, {}, "talon has 1 cards"),
        (
            {"hands": ["AH", "JH"], "talon": "JS QS KS TS AS JD QD KD TD AD JC QC", "closed_by": 0},
            {"rules": "standard"},
            "talon has 12 cards",
        ),
        ({"talon": []}, {}, "needs a trump"),
        ({"trump": "H"}, {}, "trump is hearts, but the face-up card is QS"),
        ({"trump": "X"}, {}, "Unknown suit 'X'"),
        ({"points": [10, 66]}, {}, "already over"),
        ({"points": [-1, 0]}, {}, "points.0"),
        ({"points": [1.5, 0]}, {}, "points.0"),
        ({"points": [1000, 0]}, {"going_out": "claim"}, "points.0"),
        ({"points": [10]}, {}, "points"),
        ({"points": 10}, {}, "points"),
        ({"has_trick": [True]}, {}, "has_trick"),
        ({"leader": 2}, {}, "leader is a seat from 0 to 1, not 2"),
        ({"closed_by": 2}, {}, "closed_by"),
        ({"closed_by": 0}, {"rules": "vu", "hand_size": 3}, "vu rules allow no close"),
        ({"closed_by": 0, "talon": [], "trump": "S"}, {}, "empty talon can't have been closed"),
        ({"points_at_close": 10}, {}, "no closed_by"),
        ({"closed_by": 0, "points": [30, 5], "points_at_close": 10}, {}, "seat 1 has only 5"),
        ({"talons": []}, {}, "Did you mean 'talon'"),
    ],
)
def test_an_impossible_position_is_refused_with_the_reason(change, options, reason):
    env, twin = dealt("schnapsen", options), dealt("schnapsen", options)
    with pytest.raises(CardzooError, match=reason):
        env.reset(seed=5, options={"position": GOOD | change})
    assert snapshot(env) == snapshot(twin)
    env.reset(), twin.reset()
    assert snapshot(env) == snapshot(twin)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"rules": "standart"}, "Did you mean 'standard'"),
        ({"rules": "vue"}, "Did you mean 'vu'"),
        ({"rules": ["vu", "house"]}, "'rules'"),
        ({"cards": 32}, "'cards'.*20, 24"),
        ({"hand_size": 2}, "'hand_size'.*3"),
        ({"hand_size": 7}, "'hand_size'.*6"),
        ({"hand_size": 4.5}, "'hand_size'.*4.5"),
        ({"going_out": "claims"}, "Did you mean 'claim'"),
        ({"episode": "point"}, "Did you mean 'points'"),
        ({"target": 7}, "needs episode 'match' or 'points'"),
        ({"episode": "match", "target": 0}, "'target'"),
        ({"episode": "match", "target": 2**31}, "'target'"),
    ],
)
def test_bad_options_are_refused(options, reason):
    with pytest.raises(CardzooError, match=reason):
        dealt("schnapsen", options)
