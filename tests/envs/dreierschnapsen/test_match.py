"""Scores from deal to deal, and how a match ends."""

import pytest
from playing import counted, dealt, feature, legal, over, payoffs, play, random_actions, turn
from three_player_deals import GAME, in_play

import cardzoo


def after_gang(made, score, declarer=0, doubling=1, **options):
    """A match in which the last trick of a Gang, worth 9, has just been played."""
    trick = ["AH", "JH", "QH"] if made else ["JH", "AH", "QH"]
    hands = [trick[(seat - declarer) % 3] for seat in range(3)]
    keys = {"score": score, "declarer": declarer, "doubling": doubling}
    return play(in_play("gang", hands, settings={"episode": "match", **options}, **keys), " ".join(trick))


def test_the_declarer_scores_the_value_or_else_each_defender_does():
    assert counted(after_gang(True, [1, 2, 3]), "score", 24) == [10, 2, 3]
    assert counted(after_gang(False, [1, 2, 3], declarer=1, doubling=2), "score", 24) == [19, 2, 21]


def test_the_next_deal_starts_afresh_and_nothing_is_paid_yet():
    env = after_gang(True, [14, 0, 0], doubling=1)
    assert not over(env)
    assert set(env.rewards.values()) == {0}
    assert turn(env) == 1
    assert all(name.startswith("trump:") for name in legal(env))
    assert not any(feature(env, 0, "contract") + feature(env, 0, "tricks") + feature(env, 0, "played_0"))


def test_forehand_moves_on_one_seat_each_deal():
    env = dealt(GAME, {"episode": "match", "target": 2000})
    callers = []
    for action in random_actions(env):
        callers += [turn(env)] * env.action_names[action].startswith("trump:")
        env.step(action)
    assert callers[:7] == [0, 1, 2, 0, 1, 2, 0]


@pytest.mark.parametrize(
    ("made", "score", "expected"),
    [
        (True, [15, 23, 23], [2, -1, -1]),
        (False, [23, 3, 15], [-1, -1, 2]),
        (False, [0, 20, 16], [-1, 2, -1]),  # both defenders pass the target, and the higher wins
        (False, [23, 15, 15], [-2, 1, 1]),
    ],
)
def test_a_sole_leader_and_two_tied_leaders(made, score, expected):
    assert payoffs(after_gang(made, score)) == expected


@pytest.mark.parametrize(("declarer", "expected"), [(1, [1, -2, 1]), (2, [1, 1, -2])])
def test_any_two_seats_can_tie(declarer, expected):
    assert payoffs(after_gang(False, [20, 20, 20], declarer)) == expected


def test_a_three_way_tie_pays_nothing():
    """Play can't reach one, since the side that loses the last deal is still below the target."""
    env = after_gang(False, [0, 15, 15])
    env.episode.states["score"][0] = 24
    assert env.episode.payoffs() == [0, 0, 0]


def test_the_target_is_an_option():
    assert not over(after_gang(True, [0, 0, 0], target=10))
    assert payoffs(after_gang(True, [0, 0, 0], target=9)) == [2, -1, -1]


def test_a_single_deal_takes_no_target():
    with pytest.raises(cardzoo.CardzooError, match="needs episode 'match'"):
        cardzoo.make(GAME, target=24)
