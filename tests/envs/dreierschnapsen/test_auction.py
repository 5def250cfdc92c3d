"""From the trump call to the naming of the contract."""

import pytest
from playing import cards_in, counted, dealt, feature, legal, named, play, snapshot, start, turn
from three_player_deals import ALL_SPADES_AND_AN_ACE, GAME, at_auction, bids

FOR_FOREHAND = "normal bettler schnapser gang zehnergang bauernschnapser"
MIXED = ["AS JH QH TD AC KS", "TS QS KH AD KD KC", "JS TH AH QD TC QC"]


def test_a_deal_begins_with_three_cards_each_and_seat_0_to_call():
    env = dealt(GAME, {})
    assert turn(env) == 0
    assert [len(cards_in(env, seat, "hand")) for seat in range(3)] == [3, 3, 3]
    assert legal(env) == {f"trump:{card[1]}" for card in cards_in(env, 0, "hand")}


def test_forehand_names_a_suit_of_its_first_three_cards_and_then_all_get_the_rest():
    env = start(GAME, {"hands": MIXED})
    assert cards_in(env, 1, "hand") == named("TS QS KH")
    assert legal(env) == {"trump:S", "trump:H"}
    play(env, "trump:H")
    assert [cards_in(env, seat, "hand") for seat in range(3)] == [named(hand) for hand in MIXED]
    assert feature(env, 2, "trump") == [0, 1, 0, 0]


def test_forced_choices_are_actions_too():
    assert legal(start(GAME, {"hands": ALL_SPADES_AND_AN_ACE})) == {"trump:S"}
    env = at_auction("bid:normal bid:kontrabauernschnapser")
    assert (turn(env), legal(env)) == (2, {"pass"})
    assert (turn(play(env, "pass")), legal(env)) == (0, {"pass"})
    assert legal(play(env, "pass JD JC")) == bids("kontrabauernschnapser")


@pytest.mark.parametrize("forehand", range(3))
def test_forehand_opens_and_may_not_pass(forehand):
    env = at_auction(hands=MIXED, forehand=forehand)
    assert (turn(env), legal(env)) == (forehand, bids(FOR_FOREHAND))


@pytest.mark.parametrize(
    ("calls", "seat", "contracts"),
    [
        ("bid:normal", 1, "bettler gang zehnergang kontraschnapser kontrabauernschnapser"),
        ("bid:schnapser pass", 2, "gang zehnergang kontraschnapser kontrabauernschnapser"),
        ("bid:normal bid:bettler bid:gang", 0, "zehnergang bauernschnapser"),
        ("bid:normal bid:kontraschnapser pass", 0, "bauernschnapser"),
        ("bid:bauernschnapser", 1, "kontrabauernschnapser"),
    ],
)
def test_a_bid_is_higher_than_the_last_and_open_to_the_seat(calls, seat, contracts):
    env = at_auction(calls)
    assert (turn(env), legal(env)) == (seat, bids(contracts) | {"pass"})


def test_a_seat_that_passed_is_out():
    assert turn(at_auction("bid:normal pass bid:bettler bid:schnapser")) == 2
    assert turn(at_auction("bid:normal bid:bettler bid:gang pass bid:zehnergang bid:kontraschnapser")) == 1


@pytest.mark.parametrize(
    ("calls", "declarer"),
    [
        ("bid:normal pass pass", 0),
        ("bid:normal bid:bettler pass pass", 1),
        ("bid:normal pass bid:bettler pass", 2),
        ("bid:normal bid:bettler bid:gang bid:zehnergang pass pass", 0),
    ],
)
def test_when_two_have_passed_the_third_takes_the_talon_and_may_discard_any_card(calls, declarer):
    env = at_auction(calls)
    assert turn(env) == declarer
    assert legal(env) == named(f"{ALL_SPADES_AND_AN_ACE[declarer]} JD JC")


def test_all_seats_see_every_call_from_their_own_place():
    env = at_auction("bid:normal bid:bettler pass bid:gang")
    assert feature(env, 1, "bids_0") == [0, 1, 0, 0, 0, 0, 0, 0]
    assert feature(env, 1, "bids_2") == feature(env, 2, "bids_1") == [1, 0, 0, 1, 0, 0, 0, 0]
    assert [feature(env, seat, "passed") for seat in range(3)] == [[0, 0, 1], [0, 1, 0], [1, 0, 0]]
    assert feature(env, 1, "declarer") == feature(env, 1, "forehand") == [0, 0, 1]


def test_after_two_discards_the_declarer_names_its_bid_or_a_higher_one():
    assert legal(at_auction("bid:normal pass pass JD JC")) == bids(FOR_FOREHAND)
    assert legal(at_auction("bid:gang pass pass AS JC")) == bids("gang zehnergang bauernschnapser")
    env = at_auction("bid:normal pass bid:zehnergang pass JD JC")
    assert legal(env) == bids("zehnergang kontraschnapser kontrabauernschnapser")


def test_the_named_contract_is_the_one_played():
    env = at_auction("bid:normal pass pass JD JC bid:gang")
    assert feature(env, 1, "contract") == [0, 0, 0, 1, 0, 0, 0, 0]
    assert (feature(env, 1, "trump"), feature(env, 1, "named_suit")) == ([0, 0, 0, 0], [1, 0, 0, 0])


def test_discards_count_for_nobody():
    env = at_auction("bid:normal pass pass AS AH bid:normal pass pass  JS QH JH")
    assert counted(env, "points", 66) == [7, 0]


@pytest.mark.parametrize("rest", ["", "bid:normal pass pass  AS QH JH"])
def test_only_the_declarer_knows_its_discards(rest):
    one, other = (at_auction(f"bid:normal pass pass {discards} {rest}") for discards in ("JD JC", "TS AH"))
    assert cards_in(other, 0, "discards") == named("TS AH")
    assert one.information_state("player_0") != other.information_state("player_0")
    for seat in (1, 2):
        agent = f"player_{seat}"
        assert named("TS AH JD JC") <= cards_in(one, seat, "unseen")
        assert snapshot(one)[0][seat] == snapshot(other)[0][seat]
        assert one.text(agent) == other.text(agent)
        assert one.information_state(agent) == other.information_state(agent)
