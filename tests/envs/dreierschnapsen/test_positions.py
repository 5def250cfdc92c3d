"""Starting from given cards."""

import pytest
from playing import cards_in, counted, dealt, feature, named, snapshot, start, turn
from three_player_deals import ALL_SPADES_AND_AN_ACE, GAME, TRUMPS_WITH_SEAT_1, at_auction, in_play

import cardzoo

FULL = {"hands": ALL_SPADES_AND_AN_ACE}
NORMAL = {"hands": ["AH JD", "JH AD", "QH QD"], "contract": "normal", "trump": "S"}


def test_a_position_in_play_is_the_one_that_the_shortest_auction_reaches():
    played = at_auction("bid:normal pass bid:gang pass JD JC bid:gang double double pass pass")
    assert snapshot(in_play("Gang", ALL_SPADES_AND_AN_ACE, declarer=2, doubling=4)) == snapshot(played)


def test_without_a_contract_the_leader_is_forehand():
    env = start(GAME, FULL | {"leader": 2})
    assert (turn(env), feature(env, 0, "forehand")) == (2, [0, 0, 1])


def test_a_contract_without_trumps_needs_no_named_suit():
    env = start(GAME, {"hands": TRUMPS_WITH_SEAT_1, "contract": "gang", "forehand": 2})
    assert (turn(env), feature(env, 0, "named_suit")) == (2, [0, 1, 0, 0])


def test_cards_left_out_are_out_of_play_and_the_talon_stands_for_the_discards():
    env = start(GAME, NORMAL | {"talon": "AC TC"})
    assert cards_in(env, 0, "discards") == named("AC TC")
    assert cards_in(env, 1, "unseen") == named("AH JD QH QD AC TC")


@pytest.mark.parametrize(("contract", "tricks", "leader"), [("bettler", [0, 4], 0), ("gang", [4, 0], 2)])
def test_earlier_tricks_went_as_the_contract_needs(contract, tricks, leader):
    env = start(GAME, NORMAL | {"contract": contract, "declarer": 2})
    assert (counted(env, "tricks", 6), turn(env)) == (tricks, leader)


@pytest.mark.parametrize(
    ("position", "reason"),
    [
        ({"hands": ["AS", "AH"]}, "2 hands for 3 seats"),
        (NORMAL | {"hands": ["AS", "AH", "9D"]}, "Unknown card '9D'"),
        (NORMAL | {"talon": "AH AC"}, "Repeated card: AH"),
        (NORMAL | {"hands": ["AS TS", "AH", "AD"]}, "must be equal"),
        (NORMAL | {"hands": ["", "", ""]}, "already over"),
        ({"hands": NORMAL["hands"]}, "need six each"),
        (NORMAL | {"talon": "AC"}, "two cards, not 1"),
        (FULL | {"trump": "D"}, "has no diamonds"),
        (FULL | {"trump": "D", "contract": "gang", "declarer": 1}, "has no diamonds"),
        (FULL | {"trump": "X"}, "Unknown suit"),
        (FULL | {"forehand": 3}, "forehand"),
        (FULL | {"forehand": 1, "leader": 2}, "the leader is forehand"),
        (FULL | {"declarer": 1}, "declarer, but no contract"),
        (FULL | {"doubling": 2}, "doubling, but no contract"),
        (FULL | {"contract": "solo"}, "Unknown contract 'solo'"),
        (FULL | {"contract": "schnapser"}, "needs a trump"),
        (FULL | {"contract": "gang", "leader": 1}, "the lead is with seat 0, not 1"),
        (FULL | {"score": [1, 2, 3]}, "needs episode 'match'"),
        (NORMAL | {"declarer": 1}, "not open to a seat other than forehand"),
        (NORMAL | {"contract": "kontraschnapser"}, "not open to forehand"),
        (NORMAL | {"doubling": 3}, "doubling"),
        (NORMAL | {"points": [66, 0]}, "already over"),
        (NORMAL | {"points": [20, 0], "tricks": [0, 1]}, "20 points, but no trick"),
        (NORMAL | {"tricks": [3, 2]}, "5 of 4 tricks"),
        (NORMAL | {"contract": "schnapser"}, "already over"),
        (NORMAL | {"contract": "gang", "tricks": [3, 1]}, "already over"),
        (NORMAL | {"contract": "bettler", "leader": 0}, "the lead is with seat 1 or 2, not 0"),
    ],
)
def test_an_impossible_position_is_refused_and_changes_nothing(position, reason):
    env = dealt(GAME, {})
    before = snapshot(env)
    with pytest.raises(cardzoo.CardzooError, match=reason):
        env.reset(options={"position": position})
    assert snapshot(env) == before


def test_a_match_that_is_over_is_refused():
    with pytest.raises(cardzoo.CardzooError, match="scored 24"):
        start(GAME, FULL | {"score": [0, 24, 0]}, episode="match")
