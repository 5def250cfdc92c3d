"""The deal, tricks, drawing and following."""

import pytest
from playing import cards_in, counted, dealt, feature, legal, named, over, play, turn

ALL_BUT_NINES = {rank + suit for rank in "JQKTA" for suit in "SHDC"}


@pytest.mark.parametrize(
    ("options", "held", "talon"),
    [
        ({}, 3, 14),
        ({"rules": "standard"}, 5, 10),
        ({"rules": "vu"}, 5, 10),
        ({"cards": 24}, 3, 18),
        ({"cards": 24, "hand_size": 5}, 5, 14),
        ({"rules": "standard", "hand_size": 6}, 6, 8),
        ({"rules": "vu", "hand_size": 4}, 4, 12),
    ],
)
def test_the_deal(options, held, talon):
    nines = named("9S 9H 9D 9C") if options.get("cards") == 24 else set()
    for seed in range(10):
        env = dealt("schnapsen", options, seed)
        (face_up,) = cards_in(env, 0, "face_up")
        assert turn(env) == 0
        assert [len(cards_in(env, seat, "hand")) for seat in (0, 1)] == [held, held]
        assert 2 * feature(env, 0, "talon_size").index(1) == talon
        assert "SHDC"[feature(env, 0, "trump").index(1)] == face_up[1]
        assert cards_in(env, 0, "hand") | cards_in(env, 0, "unseen") | {face_up} == ALL_BUT_NINES | nines


@pytest.mark.parametrize(
    ("led", "reply", "winner", "points"),
    [
        ("TH", "AH", 1, 21),
        ("AH", "TH", 0, 21),
        ("KH", "TH", 1, 14),
        ("TH", "KH", 0, 14),
        ("QH", "KH", 1, 7),
        ("JH", "QH", 1, 5),
        ("9H", "JH", 1, 2),
        ("JH", "9H", 0, 2),
        ("9H", "AD", 0, 11),  # another plain suit never wins
        ("9D", "AH", 0, 11),
        ("AH", "9S", 1, 11),  # the lowest trump does
        ("9S", "AH", 0, 11),
        ("KS", "TS", 1, 14),
        ("TS", "KS", 0, 14),
    ],
)
def test_the_winner_of_a_trick_scores_both_cards_and_leads(table, rules, led, reply, winner, points):
    env = table(f"{led} JC QC / {reply} TC AC / JD QS", rules, cards=24)
    assert turn(play(env, led)) == 1
    assert turn(play(env, reply)) == winner
    assert counted(env, "points", 66) == [points * (seat == winner) for seat in (0, 1)]
    assert cards_in(env, winner, "own_won") == cards_in(env, 1 - winner, "other_won") == {led, reply}


def test_two_nines_are_a_trick_worth_nothing(table, rules):
    env = play(table("9H JC QC / 9D TC AC / JD QS", rules, cards=24), "9H 9D")
    assert counted(env, "points", 66) == [0, 0]
    assert counted(env, "has_trick", 1) == [1, 0]


@pytest.mark.parametrize(
    ("trick", "hands"), [("AH TH", ["JC QC AD", "JS TC KD"]), ("AH JS", ["JC QC KD", "TH TC AD"])]
)
def test_the_winner_draws_first(table, rules, trick, hands):
    env = play(table("AH JC QC / TH JS TC / AD KD QD QS", rules), trick)
    assert [cards_in(env, seat, "hand") for seat in (0, 1)] == [named(hand) for hand in hands]


def test_the_face_up_card_is_drawn_last_and_stays_trumps(table, rules):
    env = play(table("AH JC QC / TH KH JH / AD QS", rules), "AH TH")
    assert cards_in(env, 1, "hand") == named("KH JH QS")
    assert cards_in(env, 0, "face_up") == set()
    assert turn(play(env, "AD QS")) == 1


def test_any_card_may_follow_while_the_talon_is_open(table, rules):
    env = play(table("KH JC QC / AH JS TD / AD QS", rules), "KH")
    assert legal(env) == named("AH JS TD")


@pytest.mark.parametrize(
    ("led", "hand", "replies"),
    [
        ("KH", "AH TH QH JS AD", "AH TH"),
        ("KH", "QH JH AS JS AD", "QH JH"),
        ("KH", "AS JS AD TD JD", "AS JS"),
        ("KH", "AD TD JD AC TC", "AD TD JD AC TC"),
        ("KS", "AS QS JS AH AD", "AS"),
        ("KS", "QS JS AH TH AD", "QS JS"),
        ("KS", "AH TH AD TD AC", "AH TH AD TD AC"),
        ("JH", "QH 9H JS AD AC", "QH"),
    ],
)
def test_following_once_the_talon_is_not_open(table, rules, led, hand, replies):
    cards = f"{led} 9C JC QC KC / {hand}"
    assert legal(play(table(cards, rules, hand_size=5, cards=24), led)) == named(replies)
    if rules != "vu":
        env = table(f"{cards} / 9D 9S", rules, hand_size=5, cards=24)
        assert legal(play(env, f"close {led}")) == named(replies)


def test_following_turns_strict_with_the_last_draw(table, rules):
    env = play(table("AH KD QC / TH TD JD / JC QS", rules), "AH TH KD")
    assert legal(env) == {"TD"}


def test_nobody_draws_after_a_close(table, closing_rules):
    env = table("AH JC QC / TH AD TC / KD QS", closing_rules)
    assert turn(play(env, "close")) == 0
    assert legal(env) == named("AH JC QC")
    play(env, "AH TH")
    assert not over(env)
    assert [cards_in(env, seat, "hand") for seat in (0, 1)] == [named("JC QC"), named("AD TC")]


def test_a_close_needs_no_trick_and_only_two_cards_in_the_talon(table, rules):
    assert ("close" in legal(table("AH JC QC / TH AD TC / KD QS", rules))) == (rules != "vu")


def test_an_empty_talon_cannot_be_closed(table, rules):
    assert legal(table("AH JC QC / TH AD TC", rules)) == named("AH JC QC")


def test_an_exchange_needs_no_trick_and_only_two_cards_in_the_talon(table, rules):
    env = play(table("JS JC QC / TH AD TC / KD AS", rules), "exchange")
    assert turn(env) == 0
    assert cards_in(env, 0, "hand") == named("AS JC QC")
    assert cards_in(env, 1, "face_up") == {"JS"}
    assert "exchange" not in legal(env)
    assert cards_in(play(env, "AS TH"), 1, "hand") == named("AD TC JS")


@pytest.mark.parametrize(
    "cards", ["JH JC JD / TH AD JS / KD AS", "9S JC QC / TH AD TC / KD AS", "JS JC QC / TH AD TC"]
)
def test_an_exchange_needs_the_jack_of_trumps_and_a_talon(table, rules, cards):
    assert "exchange" not in legal(table(cards, rules, cards=24))


def test_a_closed_talon_allows_no_exchange(table, closing_rules):
    assert "exchange" not in legal(play(table("JS JC QC / TH AD TC / KD AS", closing_rules), "close"))


def test_the_follower_may_only_play_a_card(table, rules):
    env = table("AD JC QC / JS KH QH / KD AS", rules, points=[10, 70], going_out="claim")
    assert legal(play(env, "AD")) == named("JS KH QH")


def test_the_leader_may_exchange_close_and_marry_in_one_turn(table, closing_rules):
    env = table("JS KS QC / TH AD TC / KD QS", closing_rules, points=[10, 0])
    assert turn(play(env, "exchange close marry:S")) == 0
    assert counted(env, "points", 66) == [50, 0]
