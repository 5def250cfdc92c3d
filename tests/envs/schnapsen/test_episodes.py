"""Matches and points races."""

import copy

import pytest
from playing import cards_in, counted, dealt, feature, over, payoffs, play, random_actions, turn

import cardzoo

WINNING_LEAD = "AH JC QC / JH AC TC / KD QS"


def carry_over(env, score):
    """Positions have no key for the score of earlier deals."""
    env.episode.states["score"][0] = score
    return env


@pytest.mark.parametrize(("episode", "target"), [("deal", None), ("match", 7), ("points", 300)])
def test_the_default_targets(episode, target):
    assert cardzoo.make("schnapsen", episode=episode).options.target == target


def test_a_match_goes_on_with_a_fresh_deal_and_no_reward(table, rules):
    env = play(table(WINNING_LEAD, rules, points=[60, 0], episode="match"), "AH JH")
    assert not over(env)
    assert env.rewards == {"player_0": 0, "player_1": 0}
    assert counted(env, "score", 7) == [3, 0]
    assert counted(env, "points", 66) == counted(env, "has_trick", 1) == [0, 0]
    assert len(cards_in(env, 0, "hand")) == 3
    assert len(cards_in(env, 0, "unseen")) == 16


def test_nothing_but_the_score_outlasts_a_deal(table):
    env = table("KH QH JS / JH AC TD / KD AS", "standard", points=[40, 0], episode="match")
    play(env, "exchange close marry:H KH JH")
    left = {group for group in env.observation_layout for seat in (0, 1) if any(feature(env, seat, group))}
    fresh = {"trump", "hand", "unseen", "face_up", "turn", "leader", "first_leader", "talon_size"}
    assert left == fresh | {"score"}


@pytest.mark.parametrize("episode", ["match", "points"])
@pytest.mark.parametrize(("leader", "trick"), [(0, "AH JH"), (0, "JC AC"), (1, "JH AH"), (1, "AC JC")])
def test_the_first_lead_alternates_whoever_wins(table, rules, episode, leader, trick):
    env = play(table(WINNING_LEAD, rules, points=[60, 60], leader=leader, episode=episode), trick)
    assert turn(env) == feature(env, 0, "first_leader").index(1) == 1 - leader


def test_the_first_lead_keeps_alternating_from_seat_0(rules):
    env = dealt("schnapsen", {"rules": rules, "episode": "match", "target": 20})
    leaders = {}
    for action in random_actions(env):
        leaders.setdefault(tuple(counted(env, "score", 20)), turn(env))
        env.step(action)
    assert len(leaders) >= 7
    assert list(leaders.values()) == [deal % 2 for deal in range(len(leaders))]


@pytest.mark.parametrize(("score", "ends"), [([3, 6], False), ([4, 6], True), ([6, 6], True)])
def test_game_points_add_up_to_the_target(table, rules, score, ends):
    env = carry_over(table(WINNING_LEAD, rules, points=[60, 0], episode="match"), score)
    assert over(play(env, "AH JH")) == ends
    assert counted(env, "score", 7) == [min(score[0] + 3, 7), 6]
    assert list(env.rewards.values()) == ([1, -1] if ends else [0, 0])


def test_a_failed_close_can_lose_the_match(table, closing_rules):
    env = table("AH / JH / KD QS", closing_rules, points=[40, 10], closed_by=0, episode="match", target=2)
    assert payoffs(play(env, "AH JH")) == [-1, 1]


def test_both_seats_bank_their_own_points_in_a_race(table, closing_rules):
    env = table("KH QH QC / JH AC TC / KD QS", closing_rules, points=[50, 41], episode="points")
    assert counted(play(env, "marry:H"), "score", 300) == [70, 41]


def test_a_race_banks_no_pending_points(table):
    env = table("AS JC QC / KS QS TC / KD JS", "vu", points=[60, 30], leader=1, episode="points")
    assert counted(play(env, "marry:S KS AS"), "score", 300) == [75, 30]


@pytest.mark.parametrize(
    ("points", "trick", "banked"), [(53, "AH JH", [66, 20]), (52, "AH JH", [0, 20]), (52, "JH AH", [0, 33])]
)
def test_a_closer_banks_nothing_if_it_fails(table, closing_rules, points, trick, banked):
    cards = trick.replace(" ", " / ") + " / KD QS"
    env = table(cards, closing_rules, points=[points, 20], closed_by=0, episode="points")
    assert counted(play(env, trick), "score", 300) == banked


@pytest.mark.parametrize(
    ("score", "paid"),
    [
        ([226, 0], [0, 0]),
        ([227, 0], [1, -1]),
        ([0, 260], [-1, 1]),  # the loser of the deal
        ([240, 274], [-1, 1]),  # 313 to 314
        ([240, 272], [1, -1]),
        ([240, 273], [0, 0]),  # level at 313
    ],
)
def test_the_higher_total_wins_a_race_once_one_reaches_the_target(table, rules, score, paid):
    env = carry_over(table(WINNING_LEAD, rules, points=[60, 40], episode="points"), score)
    play(env, "AH JH")  # 73 to 40
    assert over(env) == (paid != [0, 0])
    assert list(env.rewards.values()) == paid


def test_a_tied_race_is_decided_by_the_next_deal(table):
    tied = play(table("AH / JH", "vu", points=[27, 40], episode="points", target=30), "AH JH")
    assert not over(tied)
    winners = set()
    for seed in range(20):
        env = copy.deepcopy(tied)
        for action in random_actions(env, seed):
            env.step(action)
        first, second = env.episode.states["points"][0]
        assert payoffs(env) == ([1, -1] if first > second else [-1, 1])
        winners.add(payoffs(env)[0])
    assert winners == {1, -1}


def test_a_tied_race_can_be_sampled(table):
    options = {"rules": "vu", "hand_size": 3, "episode": "points", "target": 30}
    tied = play(table("AH / JH", points=[27, 40], **options), "AH JH")
    world = cardzoo.sample_env("schnapsen", tied.last()[0], **options)
    assert counted(world, "score", 30) == [30, 30]
