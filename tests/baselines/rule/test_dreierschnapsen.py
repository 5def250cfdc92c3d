"""The `rule` agent's strategy, one habit at a time."""

import numpy as np
import pytest
from playing import named, over, payoffs, play, start
from three_player_deals import (
    ALL_SPADES_AND_A_TEN,
    ALL_SPADES_AND_AN_ACE,
    GAME,
    LOW_CARDS,
    TRUMPS_WITH_SEAT_1,
    at_auction,
    in_play,
)

import cardzoo
from cardzoo.baselines.dreierschnapsen.bidding import flaws, within_reach
from cardzoo.envs.dreierschnapsen.state import ALL_CARDS, CARD_COUNT, CONTRACT_COUNT

MIDDLING = ["AS KS JH QH TD JC", "TS QS KH AD KD KC", "JS TH AH QD TC QC"]  # the talon is JD AC


def choice(env):
    observation, mask = env.observe(env.agent_selection).values()
    return env.action_names[cardzoo.load_agent("rule", GAME).act(observation, mask)]


def choices(env, count):
    made = []
    while len(made) < count and not over(env):
        made.append(choice(env))
        play(env, made[-1])
    return made


@pytest.mark.parametrize(
    ("hand", "call"), [("AS JH QH TD KS JC", "trump:H"), ("JH TD AS KS QH JC", "trump:S")]
)
def test_it_calls_its_longest_suit_or_else_its_richest(hand, call):
    assert choice(start(GAME, {"hands": [hand, *MIDDLING[1:]]})) == call


def test_middling_hands_leave_forehand_a_normal_for_which_it_keeps_trumps_and_aces():
    hands = ["AS KS KH QH TD KC", "TS QS JH AD KD JC", MIDDLING[2]]
    made = choices(at_auction(hands=hands), 6)
    assert made[:3] + made[5:] == ["bid:normal", "pass", "pass", "bid:normal"]
    assert not set(made[3:5]) & named("AS KS AC")


@pytest.mark.parametrize(
    ("hands", "contract", "value"),
    [
        (ALL_SPADES_AND_AN_ACE, "bauernschnapser", 12),
        (LOW_CARDS, "bettler", 4),
        (["TS KS QS TH KH TD", "AS JS AH QH AC KC", "JH AD KD TC QC QD"], "zehnergang", 10),
    ],
)
def test_after_the_talon_it_names_the_best_safe_contract_and_makes_it(hands, contract, value):
    env = at_auction("bid:normal pass pass", hands)
    assert choices(env, 3)[2] == f"bid:{contract}"
    choices(env, 30)
    assert payoffs(env)[0] >= 2 * value


def test_it_bids_low_with_a_great_hand_and_goes_on_when_outbid():
    env = at_auction("bid:normal", TRUMPS_WITH_SEAT_1)
    assert choices(env, 1) == ["bid:bettler"]
    assert choices(play(env, "bid:gang pass"), 1) == ["bid:zehnergang"]
    assert choices(play(env, "pass"), 3)[2] == "bid:kontrabauernschnapser"


@pytest.mark.parametrize(
    ("hands", "contract", "call"),
    [
        (MIDDLING, "bauernschnapser", "double"),  # a guarded ten of trumps
        (ALL_SPADES_AND_AN_ACE, "bauernschnapser", "pass"),
        (TRUMPS_WITH_SEAT_1, "normal", "double"),
        (ALL_SPADES_AND_AN_ACE, "normal", "pass"),
    ],
)
def test_it_doubles_with_cards_that_break_the_contract(hands, contract, call):
    discards = "JD AC" if hands is MIDDLING else "JD JC"
    assert choice(at_auction(f"bid:normal pass pass {discards} bid:{contract}", hands)) == call


@pytest.mark.parametrize(
    ("hands", "call"), [(ALL_SPADES_AND_AN_ACE, "double"), (ALL_SPADES_AND_A_TEN, "pass")]
)
def test_it_redoubles_only_with_a_safe_hand(hands, call):
    assert choice(at_auction("bid:normal pass pass JD JC bid:gang double", hands)) == call


@pytest.mark.parametrize(
    ("habit", "contract", "hands", "points", "line", "expected"),
    [
        ("draws trumps first", "normal", ["AS AH JD", "JS TH QD", "QS KH KD"], [10, 10], "", "AS"),
        ("goes out by marrying", "normal", ["AS KH QH", "JS TH QD", "QS JH KD"], [46, 10], "", "marry:H"),
        (
            "fattens its partner's trick",
            "normal",
            ["JH AD AC", "AH QD QC", "TD JD KC"],
            [0, 0],
            "JH AH",
            "TD",
        ),
        ("starves the declarer's", "normal", ["AH AD AC", "JH QD QC", "TD JD KC"], [0, 0], "AH JH", "JD"),
        ("trumps cheaply", "normal", ["AH AD AC", "JH QD QC", "AS JS KC"], [0, 0], "AH JH", "JS"),
        ("trumps high to go out", "normal", ["AH AD AC", "JH QD QC", "AS JS KC"], [0, 45], "AH JH", "AS"),
        ("keeps a guarded ten", "gang", ["AH AD KD", "TD JD KC", "JH AC QC"], [0, 0], "AH", "KC"),
    ],
)
def test_its_play(habit, contract, hands, points, line, expected):
    assert choice(play(in_play(contract, hands, points=points), line)) == expected, habit


def test_the_bettler_leads_its_one_dangerous_card():
    assert choice(in_play("bettler", ["JS QS JH QH JC TD", "KS TS KH QD KD QC", "AS TH AH AD KC TC"])) == "TD"


def test_against_a_bettler_it_leads_under_what_the_declarer_may_hold():
    assert choice(in_play("bettler", ["KH JD JC", "QH AS AD", "JH TD AC"], leader=1)) == "QH"


def test_it_beats_random_players_by_far():
    assert cardzoo.evaluate("rule", "random", GAME, deals=300).ci95[0] > 40


def test_the_sieve_lets_every_safe_contract_through():
    rng, safe = np.random.default_rng(0), set()
    orders = rng.permuted(np.tile(np.arange(CARD_COUNT), (10_000, 1)), axis=1)
    for cards in (1 << orders[:, :8]).sum(axis=1).tolist():
        holding = cards, ALL_CARDS & ~cards, 0
        for contract in range(CONTRACT_COUNT):
            if flaws(contract, *holding) == 0:
                assert within_reach(*holding) >> contract & 1
                safe.add(contract)
    assert len(safe) == CONTRACT_COUNT
