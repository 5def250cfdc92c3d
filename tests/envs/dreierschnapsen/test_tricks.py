"""Leading, following, marriages, and what they give away."""

import pytest
from playing import cards_in, counted, feature, legal, named, play, turn
from three_player_deals import TRUMPS_WITH_SEAT_1, in_play


@pytest.mark.parametrize(
    ("contract", "leader"),
    [("bettler", 2), ("gang", 2), ("zehnergang", 2), ("kontraschnapser", 1), ("kontrabauernschnapser", 1)],
)
def test_forehand_leads_with_trumps_and_the_declarer_without(contract, leader):
    assert turn(in_play(contract, TRUMPS_WITH_SEAT_1, forehand=1, declarer=2)) == leader


@pytest.mark.parametrize(
    ("contract", "hands", "line", "allowed"),
    [
        ("normal", ["KH JC QC", "AH JH AS", "JD QD KD"], "KH", "AH"),
        ("normal", ["KH JC QC", "AH TH JH", "JD QD KD"], "KH", "AH TH"),
        ("normal", ["KH JC QC", "QH JH AS", "JD QD KD"], "KH", "QH JH"),
        ("normal", ["KH JC QC", "JS AS AD", "JD QD KD"], "KH", "JS AS"),
        ("normal", ["KH JC QC", "AC TD AD", "JD QD KD"], "KH", "AC TD AD"),
        ("normal", ["KS JC QC", "AS JS AD", "JD QD KD"], "KS", "AS"),
        # The third seat has to beat its partner, but not in a suit that has been trumped.
        ("normal", ["JH JC QC", "KH TD AD", "QH AH JS"], "JH KH", "AH"),
        ("normal", ["KH JC QC", "JH TD AD", "QH AH JS"], "KH JH", "AH"),
        ("normal", ["KH JC QC", "QS TD AD", "JH AH AS"], "KH QS", "JH AH"),
        ("normal", ["KH JC QC", "KS TD AD", "JS AS JD"], "KH KS", "AS"),
        ("normal", ["KH JC QC", "KS TD AD", "JS QS JD"], "KH KS", "JS QS"),
        ("normal", ["KH JC QC", "AC TD AD", "JS AS JD"], "KH AC", "JS AS"),
        ("gang", ["KH JC QC", "JS AS AD", "JD QD KD"], "KH", "JS AS AD"),
        ("zehnergang", ["KH JC QC", "AH TH JH", "JD QD KD"], "KH", "TH"),
        ("zehnergang", ["KH JC QC", "AH JH AS", "JD QD KD"], "KH", "AH JH"),
        ("zehnergang", ["QH JC QC", "JH TD AD", "AH KH KD"], "QH JH", "KH"),
    ],
)
def test_the_duty_to_follow_to_trump_and_to_beat(contract, hands, line, allowed):
    assert legal(play(in_play(contract, hands), line)) == named(allowed)


def test_the_bettler_too_must_beat_if_it_can():
    env = in_play("bettler", ["JH AH JC", "QC TD AD", "QH QD KD"], leader=2)
    assert legal(play(env, "QH")) == {"AH"}


@pytest.mark.parametrize(
    ("trick", "winner"),
    [
        ("TH KH QH", 0),
        ("KH TH QH", 1),
        ("KH TH AH", 2),
        ("JH AD AC", 0),
        ("KH JS AH", 1),
        ("AH JS QS", 2),
        ("AH QS JS", 1),
        ("JS AH AD", 0),
    ],
)
def test_the_best_card_takes_the_trick_and_leads(trick, winner):
    hands = [f"{card} {spare}" for card, spare in zip(trick.split(), ("JC", "QC", "KC"), strict=True)]
    env = play(in_play("normal", hands), trick)
    assert turn(env) == winner
    assert cards_in(env, 1, "declarer_won") == (named(trick) if winner == 0 else set())


def test_the_open_trick_is_seen_in_order_with_who_played_what():
    env = play(in_play("normal", ["KH JC", "TH QC", "QH KC"]), "KH TH")
    assert (cards_in(env, 2, "led"), cards_in(env, 2, "second")) == ({"KH"}, {"TH"})
    assert [cards_in(env, 2, f"played_{place}") for place in range(3)] == [set(), {"KH"}, {"TH"}]
    assert (feature(env, 2, "leader"), feature(env, 2, "winning")) == ([0, 1, 0], [0, 0, 1])
    play(env, "QH")
    assert (counted(env, "points", 66), counted(env, "tricks", 6)) == ([0, 17], [0, 1])


@pytest.mark.parametrize(
    ("contract", "hands", "line", "lacks"),
    [
        ("normal", ["QH AH JS", "KH QC KC", "JD QD KD"], "QH KH", ""),
        ("normal", ["KH AH QH", "JH QC KC", "TH JS KD"], "KH JH", "TH AH"),
        ("normal", ["KH AH AS", "JS QC KC", "JH QD KD"], "KH JS", "JH AH"),
        ("normal", ["KH AH AS", "AD QC KC", "JH JS KD"], "KH AD", "JH AH JS AS"),
        ("normal", ["JH KH AH", "TH QC KC", "QH QD KD"], "JH TH QH", "AH"),
        ("normal", ["KH AH TH", "JS QC KC", "QH QD KD"], "KH JS QH", ""),
        ("normal", ["KH AH QS", "KS AS KC", "JS QD KD"], "KH KS JS", "AH AS"),
        ("gang", ["KH AH AS", "AD QC KC", "JH JS KD"], "KH AD", "JH AH"),
        ("zehnergang", ["QH JH TH", "AH QC KC", "KH QD KD"], "QH AH", "KH TH"),
        ("zehnergang", ["KH AH TH", "JH QC KC", "QH QD KD"], "KH JH", "TH"),
    ],
)
def test_all_seats_see_what_a_reply_rules_out(contract, hands, line, lacks):
    env = play(in_play(contract, hands), line)
    follower = len(line.split()) - 1
    for seat in range(3):
        assert cards_in(env, seat, f"excluded_{(follower - seat) % 3}") == named(lacks)


def test_a_marriage_is_shown_and_must_be_led_from():
    env = in_play("normal", ["KH QH AS", "JH AD TD", "QS AC TC"], points=[10, 0])
    assert legal(env) == named("KH QH AS marry:H")
    assert (turn(play(env, "marry:H")), legal(env)) == (0, {"KH", "QH"})
    assert counted(env, "points", 66) == [30, 0]
    play(env, "QH")
    assert cards_in(env, 0, "shown_0") == cards_in(env, 1, "shown_2") == {"KH"}
    assert "KH" not in cards_in(env, 1, "unseen")
    assert feature(env, 2, "marriages_1") == [0, 1, 0, 0]


def test_a_marriage_waits_for_the_sides_first_trick():
    env = play(in_play("normal", ["KS QS AH", "AS JH JD", "JS QH QD"]), "marry:S QS AS JS")
    assert (counted(env, "points", 66), counted(env, "pending", 40)) == ([0, 16], [40, 0])
    play(env, "JH QH AH")
    assert (counted(env, "points", 66), counted(env, "pending", 40)) == ([56, 16], [0, 0])


def test_a_defenders_marriage_counts_for_both_defenders():
    env = in_play("normal", ["JD JC JH", "KH QH QC", "AD TD AC"], points=[0, 12], leader=1)
    assert counted(play(env, "marry:H"), "points", 66) == [0, 32]


def test_a_marriage_needs_the_lead_and_both_cards_in_one_hand():
    env = in_play("normal", ["JD JC JH", "KH QC KC", "QH TD AC"], points=[0, 12], leader=2)
    assert legal(env) == named("QH TD AC")
    assert legal(play(env, "TD JD")) == named("KH QC KC")


@pytest.mark.parametrize(
    ("contract", "declarer", "allowed"),
    [
        ("normal", 0, True),
        ("bettler", 0, False),
        ("schnapser", 0, True),
        ("gang", 0, False),
        ("zehnergang", 0, False),
        ("kontraschnapser", 1, True),
        ("bauernschnapser", 0, False),
        ("kontrabauernschnapser", 1, False),
    ],
)
def test_marriages_exist_only_where_66_points_matter(contract, declarer, allowed):
    marriages = legal(in_play(contract, TRUMPS_WITH_SEAT_1, declarer=declarer)) - named(TRUMPS_WITH_SEAT_1[0])
    assert marriages == ({"marry:H", "marry:D"} if allowed else set())


def test_the_features_that_weigh_a_hand():
    env = in_play("normal", ["AS TS QS AH KH JC", "KS JS TH AD KD KC", "QH JH TD QD TC QC"])
    assert cards_in(env, 0, "discards") == named("JD AC")
    assert counted(env, "lengths", 5) == [3, 2, 0, 1]
    assert cards_in(env, 0, "winners") == named("AS TS QS AH")  # two rounds draw both other spades
    assert cards_in(env, 0, "winners_ace_low") == {"TS"}
    assert cards_in(env, 0, "harmless") == {"JC"}
    assert counted(env, "totals", 8) == [4, 1, 1]
