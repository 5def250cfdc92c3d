"""How a deal ends, and what it pays."""

import pytest
from playing import counted, legal, over, payoffs, play, turn

from cardzoo.envs.drivers import drivers_for

# Seat 0 leads AH, and takes JH with it for 13 points.
WINNING_LEAD = "AH JC QC / JH AC TC / KD QS"
LAST_TRICK = "AH / JH"


@pytest.mark.parametrize(("points", "goes_out"), [(52, False), (53, True)])
def test_a_trick_that_brings_66_ends_the_deal(table, rules, points, goes_out):
    assert over(play(table(WINNING_LEAD, rules, points=[points, 40]), "AH JH")) == goes_out


def test_the_follower_can_go_out(table, rules):
    assert payoffs(play(table(WINNING_LEAD, rules, points=[0, 53]), "JC AC")) == [-3, 3]


@pytest.mark.parametrize(("points", "goes_out"), [(45, False), (46, True)])
def test_a_marriage_that_brings_66_ends_the_deal(table, closing_rules, points, goes_out):
    env = table("KH QH QC / JH AC TC / KD QS", closing_rules, points=[points, 40])
    assert over(play(env, "marry:H")) == goes_out


@pytest.mark.parametrize(
    ("points", "has_trick", "house", "others"),
    [
        (0, False, 3, 3),
        (0, True, 3, 2),
        (32, True, 3, 2),
        (33, True, 2, 1),
        (65, True, 2, 1),
        (66, True, 1, 1),
    ],
)
def test_going_out_pays_by_what_the_loser_has(table, rules, points, has_trick, house, others):
    value, given = house if rules == "house" else others, {"has_trick": [True, has_trick]}
    claimed = table(WINNING_LEAD, rules, points=[66, points], going_out="claim", **given)
    assert payoffs(play(claimed, "claim")) == [value, -value]
    if points < 66:
        automatic = table(WINNING_LEAD, rules, points=[60, points], **given)
        assert payoffs(play(automatic, "AH JH")) == [value, -value]


@pytest.mark.parametrize(("rules", "points", "value"), [("standard", 0, 3), ("vu", 0, 3), ("vu", 30, 2)])
def test_the_losers_pending_points_do_not_help_it(table, rules, points, value):
    env = table("AS JC QC / KS QS TC / KD JS", rules, points=[60, points], leader=1)
    assert payoffs(play(env, "marry:S KS AS")) == [value, -value]


@pytest.mark.parametrize("going_out", ["auto", "claim"])
def test_there_is_no_claim_when_going_out_is_automatic(table, rules, going_out):
    env = table(WINNING_LEAD, rules, points=[65, 0], going_out=going_out)
    assert "claim" not in legal(env)
    env.episode.states["points"][0, 0] = 66  # which no position may have under auto
    _, actions = drivers_for(env.game).turn(env.episode.states, 0)
    assert actions >> env.action_index("claim") & 1 == (going_out == "claim")


@pytest.mark.parametrize(("points", "may_claim"), [(52, False), (53, True)])
def test_with_claims_66_points_only_allow_one(table, rules, points, may_claim):
    env = play(table(WINNING_LEAD, rules, points=[points, 40], going_out="claim"), "AH JH")
    assert not over(env)
    assert ("claim" in legal(env)) == may_claim


def test_a_claim_straight_after_the_marriage_that_brings_66(table, closing_rules):
    env = table("KH QH QC / JH AC TC / KD QS", closing_rules, points=[46, 0], going_out="claim")
    assert "claim" not in legal(env)
    assert payoffs(play(env, "marry:H claim")) == [3, -3]


def test_a_seat_that_does_not_claim_can_be_overtaken(table, rules):
    env = play(table(WINNING_LEAD, rules, points=[70, 60], going_out="claim"), "JC AC")
    assert counted(env, "points", 66) == [66, 66]
    assert counted(env, "surplus", 400) == [4, 7]
    assert payoffs(play(env, "claim")) == [-1, 1]


def test_the_last_trick_goes_out_without_a_claim(table, rules):
    assert payoffs(play(table(LAST_TRICK, rules, points=[53, 0], going_out="claim"), "AH JH")) == [3, -3]


@pytest.mark.parametrize("points", [[0, 0], [52, 0], [0, 65]])
def test_with_nobody_out_the_last_trick_wins_one_game_point(table, rules, points):
    assert payoffs(play(table(LAST_TRICK, rules, points=points), "AH JH")) == [1, -1]


def test_the_last_trick_beats_66_points_that_were_never_claimed(table, rules):
    assert payoffs(play(table(LAST_TRICK, rules, points=[10, 80], going_out="claim"), "AH JH")) == [1, -1]


@pytest.mark.parametrize(
    ("at_close", "house", "standard"), [(0, 3, 3), (19, 3, 2), (20, 2, 2), (32, 2, 2), (33, 2, 1)]
)
def test_a_closer_that_goes_out_is_paid_by_the_close_only_under_standard(
    table, closing_rules, at_close, house, standard
):
    env = table("AH JC QD / JH AC TD / KD QS", closing_rules, points=[60, at_close])
    play(env, "close JC AC JH AH")  # seat 1 takes 13 more points first
    value = house if closing_rules == "house" else standard
    assert payoffs(env) == [value, -value]


def test_a_trick_of_nines_before_the_close_counts_as_a_trick(table):
    env = table(WINNING_LEAD, "standard", points=[60, 0], has_trick=[True, True], cards=24)
    assert payoffs(play(env, "close AH JH")) == [2, -2]


def test_a_house_closer_that_claims_against_66_wins_one(table):
    env = table(WINNING_LEAD, "house", points=[66, 66], going_out="claim")
    assert payoffs(play(env, "close claim")) == [1, -1]


def test_the_closer_may_go_out_with_the_last_trick(table, closing_rules):
    env = table("AH / JH / KD QS", closing_rules, points=[53, 0], closed_by=0, going_out="claim")
    assert payoffs(play(env, "AH JH")) == [3, -3]


@pytest.mark.parametrize(("closer", "house"), [(0, 3), (10, 3), (32, 3), (33, 2), (65, 2)])
def test_a_close_fails_when_the_other_seat_goes_out(table, closing_rules, closer, house):
    env = play(table(WINNING_LEAD, closing_rules, points=[closer, 60]), "close JC AC")
    value = house if closing_rules == "house" else 2
    assert payoffs(env) == [-value, value]


def test_a_close_fails_when_the_other_seat_claims(table, closing_rules):
    env = play(table(WINNING_LEAD, closing_rules, points=[70, 60], going_out="claim"), "close JC AC")
    assert turn(env) == 1
    assert payoffs(play(env, "claim")) == [-2, 2]


def test_under_standard_going_out_from_no_trick_at_the_close_wins_three(table):
    env = table(WINNING_LEAD, "standard", points=[50, 60], closed_by=0, points_at_close=0)
    assert payoffs(play(env, "JC AC")) == [-3, 3]


@pytest.mark.parametrize(
    ("cards", "points", "house", "standard"),
    [
        ("AH AD AC / JH JD JC", [20, 10], 2, 2),  # the closer takes the last trick, at 59
        ("AH AD AC / JH JD JC", [20, 0], 2, 3),
        ("JH JD JC / AH AD AC", [20, 10], 2, 2),  # under 33 costs no more unless the other seat goes out
        ("JH JD JC / AH AD AC", [20, 0], 2, 3),
        ("JH JD JC / AH AD AC", [0, 10], 3, 2),  # Schneider
        ("JH JD JC / AH AD AC", [0, 0], 3, 3),
    ],
)
def test_a_close_fails_when_the_cards_run_out(table, closing_rules, cards, points, house, standard):
    env = play(table(f"{cards} / KD QS", closing_rules, points=points), "close")
    for suit in "HDC":
        play(env, f"A{suit} J{suit}" if f"A{suit}" in legal(env) else f"J{suit} A{suit}")
    value = house if closing_rules == "house" else standard
    assert payoffs(env) == [-value, value]


def test_a_trick_of_nines_saves_a_house_closer_from_schneider(table):
    env = table("JH / AH / KD QS", "house", has_trick=[True, True], closed_by=0, cards=24)
    assert payoffs(play(env, "JH AH")) == [-2, 2]


def test_a_closer_that_never_claims_its_66_fails(table, closing_rules):
    env = table("JH / AH / KD QS", closing_rules, points=[70, 10], closed_by=0, going_out="claim")
    assert payoffs(play(env, "JH AH")) == [-2, 2]


def test_seat_1_can_be_the_closer(table, closing_rules):
    env = table(WINNING_LEAD, closing_rules, points=[60, 40], leader=1)
    assert payoffs(play(env, "close JH AH")) == [2, -2]
