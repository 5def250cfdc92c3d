"""Each contract won and lost. Every line of play ends the deal with its last action, and no sooner."""

import pytest
from playing import feature, over, payoffs, play
from three_player_deals import (
    ALL_SPADES_AND_A_TEN,
    ALL_SPADES_AND_AN_ACE,
    LOW_CARDS,
    TRUMPS_WITH_SEAT_1,
    in_play,
)

LOW_CARDS_AND_AN_ACE = ["JS QS JH QH JD AC", *LOW_CARDS[1:]]
A_GAP_IN_DIAMONDS = [TRUMPS_WITH_SEAT_1[0], "AS TS KS QS AH JD", TRUMPS_WITH_SEAT_1[2]]
SIX_TRICKS = "AH QH JH  AS KH TH  TS AD TD  KS KD QD  QS AC TC  JS KC QC"
FIVE_TRICKS = "AS KH JH  TS QH TD  KS AD QD  QS KD TC  JS AC QC  TH KC AH"


@pytest.mark.parametrize(
    ("contract", "hands", "line", "expected"),
    [
        ("bettler", LOW_CARDS, "JS KS AS  TH JH KH  AH QH KD  TD JD QD  KC JC QC  TC QS TS", [8, -4, -4]),
        ("bettler", LOW_CARDS_AND_AN_ACE, "JS KS AS  KC AC QC", [-8, 4, 4]),
        ("schnapser", ALL_SPADES_AND_AN_ACE, "AS QH JH  TS KH QD  marry:S", [12, -6, -6]),
        ("schnapser", ALL_SPADES_AND_AN_ACE, "AS AD TD  TS AC TC  JS KD QD", [12, -6, -6]),
        ("schnapser", ALL_SPADES_AND_A_TEN, "AS AD TD  TH KH AH", [-12, 6, 6]),
        ("gang", ALL_SPADES_AND_AN_ACE, SIX_TRICKS, [18, -9, -9]),
        ("gang", ALL_SPADES_AND_A_TEN, "TH KH AH", [-18, 9, 9]),
        ("gang", ALL_SPADES_AND_A_TEN, FIVE_TRICKS, [-18, 9, 9]),
        ("zehnergang", ALL_SPADES_AND_A_TEN, FIVE_TRICKS, [20, -10, -10]),
        ("zehnergang", ALL_SPADES_AND_AN_ACE, "AH QH TH", [-20, 10, 10]),
        ("bauernschnapser", ALL_SPADES_AND_AN_ACE, SIX_TRICKS, [24, -12, -12]),
        ("bauernschnapser", ALL_SPADES_AND_A_TEN, FIVE_TRICKS, [-24, 12, 12]),
    ],
)
def test_forehand_declares(contract, hands, line, expected):
    assert payoffs(play(in_play(contract, hands), line)) == expected


@pytest.mark.parametrize(
    ("contract", "hands", "line", "expected"),
    [
        ("kontraschnapser", TRUMPS_WITH_SEAT_1, "KH AH JH  AS QC JS  marry:S", [-12, 24, -12]),
        ("kontraschnapser", TRUMPS_WITH_SEAT_1, "KD TS TD  AS AC JS  TH JH QH  AH TC KH", [-12, 24, -12]),
        ("kontraschnapser", A_GAP_IN_DIAMONDS, "KD JD TD", [12, -24, 12]),
        ("kontraschnapser", TRUMPS_WITH_SEAT_1, "JS QS JH  KS QC QD  TH TD QH  AH TC KH", [12, -24, 12]),
        (
            "kontrabauernschnapser",
            TRUMPS_WITH_SEAT_1,
            "KH AH JH  AS QC JS  TH TC QH  TS AC KC  KS AD KD  QS TD QD",
            [-24, 48, -24],
        ),
        ("kontrabauernschnapser", A_GAP_IN_DIAMONDS, "KH AH JH  AS QC JS  JD TD QD", [24, -48, 24]),
        (
            "gang",
            TRUMPS_WITH_SEAT_1,
            "AS QC JS  AH JH QH  TH TC KH  TS AC KC  KS AD KD  QS TD QD",
            [-9, 18, -9],
        ),
    ],
)
def test_another_seat_declares(contract, hands, line, expected):
    assert payoffs(play(in_play(contract, hands, declarer=1), line)) == expected


@pytest.mark.parametrize(("points", "expected"), [(50, [12, -6, -6]), (49, [-12, 6, 6])])
def test_a_schnapser_needs_66_with_the_fourth_trick_and_no_marriage_can_follow(points, expected):
    env = in_play("schnapser", ["AS KH QH", "JS AD TD", "QS AC TC"], points=[points, 0])
    assert payoffs(play(env, "AS JS QS")) == expected


def test_a_marriage_after_the_third_trick_still_makes_a_schnapser():
    env = in_play("schnapser", ["AS KH QH", "JS AD TD", "QS AC TC"], points=[46, 0])
    assert payoffs(play(env, "marry:H")) == [12, -6, -6]


def test_66_points_do_not_end_a_bauernschnapser():
    env = play(in_play("bauernschnapser", ALL_SPADES_AND_AN_ACE), "AS AD TD  TS AC TC  JS KD QD")
    assert feature(env, 0, "points") == [1, 0]
    assert not over(env)


@pytest.mark.parametrize(("losers_points", "value"), [(0, 3), (6, 2), (32, 2), (33, 1), (65, 1)])
def test_normal_is_worth_more_the_less_the_losers_have(losers_points, value):
    hands = ["AH JD", "JH AD", "QH QD"]
    won = play(in_play("normal", hands, points=[50, losers_points]), "AH JH QH")
    assert payoffs(won) == [2 * value, -value, -value]
    lost = play(in_play("normal", hands, points=[losers_points, 50]), "JD AD QD")
    assert payoffs(lost) == [-2 * value, value, value]


def test_a_whole_normal():
    env = play(in_play("normal", ALL_SPADES_AND_A_TEN), "TH KH AH  QC JS KC  AS AD TD  marry:S")
    assert payoffs(env) == [4, -2, -2]  # 81 against 25


def test_65_points_are_not_enough():
    assert not over(play(in_play("normal", ["AH JD", "JH AD", "QH QD"], points=[49, 0]), "AH JH QH"))


@pytest.mark.parametrize(
    ("hands", "line", "expected"),
    [(["AH", "JH", "QH"], "AH JH QH", [2, -1, -1]), (["JH", "QH", "AH"], "JH QH AH", [-2, 1, 1])],
)
@pytest.mark.parametrize("points", [[40, 0], [0, 40], [40, 40]])
def test_without_66_the_last_trick_wins_one_whatever_the_points(hands, line, expected, points):
    assert payoffs(play(in_play("normal", hands, points=points), line)) == expected


def test_66_with_the_last_trick_counts_as_going_out():
    assert payoffs(play(in_play("normal", ["AH", "JH", "QH"], points=[50, 0]), "AH JH QH")) == [6, -3, -3]


def test_the_defenders_pool_their_tricks_and_points():
    env = in_play("normal", ["JH JD JC", "AH TD QC", "TH AD KC"], points=[33, 20])
    assert not over(play(env, "JH AH TH"))
    assert payoffs(play(env, "TD AD JD")) == [-2, 1, 1]


def test_marriage_points_without_a_trick_do_not_save_the_loser():
    env = in_play("normal", ["KH QH", "AH JD", "TH QD"], "H", points=[0, 50])
    assert payoffs(play(env, "marry:H KH AH TH")) == [-6, 3, 3]
