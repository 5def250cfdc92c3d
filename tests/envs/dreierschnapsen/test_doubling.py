"""Each step of doubling, and what it does to the payoff."""

import pytest
from playing import feature, legal, named, payoffs, play, turn
from three_player_deals import ALL_SPADES_AND_A_TEN, TRUMPS_WITH_SEAT_1, at_auction, in_play

ROUNDS = [
    ("pass pass", [1, 2], 1),
    ("double pass", [1, 0], 2),
    ("pass double pass", [1, 2, 0], 2),
    ("double double pass pass", [1, 0, 1, 2], 4),
    ("pass double double pass pass", [1, 2, 0, 1, 2], 4),
    ("double double double", [1, 0, 1], 8),
    ("double double pass double", [1, 0, 1, 2], 8),
    ("pass double double double", [1, 2, 0, 1], 8),
    ("pass double double pass double", [1, 2, 0, 1, 2], 8),
]


@pytest.mark.parametrize(("calls", "speakers", "factor"), ROUNDS)
@pytest.mark.parametrize(("line", "sign"), [("AS QH JH  TS KH QD  marry:S", 1), ("TH KH AH", -1)])
def test_every_way_through_the_doubling(calls, speakers, factor, line, sign):
    env = at_auction("bid:normal pass pass JD JC bid:schnapser", ALL_SPADES_AND_A_TEN)
    for call, speaker in zip(calls.split(), speakers, strict=True):
        assert (turn(env), legal(env)) == (speaker, {"pass", "double"})
        play(env, call)
    assert legal(env) == named(f"{ALL_SPADES_AND_A_TEN[0]} marry:S")
    value = 6 * factor * sign
    assert payoffs(play(env, line)) == [2 * value, -value, -value]


@pytest.mark.parametrize(("calls", "declarer"), [("bid:gang pass pass", 1), ("pass bid:gang pass", 2)])
def test_the_defenders_speak_from_the_declarers_left(calls, declarer):
    env = at_auction(f"bid:normal {calls} JD JC bid:gang")
    for call, place in (("pass", 1), ("double", 2), ("double", 0), ("pass", 1), ("pass", 2)):
        assert turn(env) == (declarer + place) % 3
        play(env, call)


def test_all_seats_see_who_doubled():
    env = at_auction("bid:normal pass pass JD JC bid:normal  pass double double double")
    seen = [feature(env, 1, group) for group in ("doubled", "redoubled", "doubled_again")]
    assert seen == [[0, 1, 0], [0, 0, 1], [1, 0, 0]]


def test_doubling_multiplies_the_scale_of_a_normal():
    env = in_play("normal", ["AH JD", "JH AD", "QH QD"], points=[50, 0], doubling=4)
    assert payoffs(play(env, "AH JH QH")) == [24, -12, -12]


def test_the_worst_loss_is_the_highest_contract_times_eight():
    calls = "bid:normal pass bid:kontrabauernschnapser pass JD JC bid:kontrabauernschnapser"
    env = at_auction(f"{calls} double double double  JS QS JH", TRUMPS_WITH_SEAT_1)
    assert payoffs(env) == [192, 192, -384]
    assert env.options.worst_loss() == 384
