import numpy as np
import pytest
from playing import (
    cards_in,
    counted,
    dealt,
    feature,
    legal,
    named,
    over,
    payoffs,
    play,
    snapshot,
    start,
    turn,
)

import cardzoo

GAME = "snip_snap_snorum"


def table(cards, leader=0, **options):
    hands = cards.split("/")
    return start(GAME, {"hands": hands, "leader": leader}, players=len(hands), **options)


def hands(env):
    return [cards_in(env, seat, "hand") for seat in range(env.max_num_agents)]


def lead(env, card):
    """Lead, and take the forced steps of the run if there are any."""
    play(env, card)
    while not over(env) and any(feature(env, 0, "run_card")):
        (forced,) = legal(env)
        play(env, forced)
    return env


@pytest.fixture(params=[True, False])
def auto_follow(request):
    return request.param


@pytest.mark.parametrize(
    ("options", "sizes"), [({"players": 2}, [26, 26]), ({"players": 3}, [18, 17, 17]), ({}, [13] * 4)]
)
def test_all_cards_are_dealt_and_seat_0_may_lead_any(options, sizes):
    env = dealt(GAME, options)
    assert [len(hand) for hand in hands(env)] == sizes
    assert set().union(*hands(env)) == {rank + suit for rank in "A23456789TJQK" for suit in "SHDC"}
    assert turn(env) == 0
    assert legal(env) == hands(env)[0]


@pytest.mark.parametrize(
    ("cards", "led", "left", "leader"),
    [
        ("3S 9H / 4S 9D / 5S 9C", "3S", "9H / 9D / 9C", 2),
        ("3S 9H / 5S 9D / 4S 9C", "3S", "9H / 9D / 9C", 1),  # whoever holds it, not the next seat
        ("3S 4S 9H / 5S 9D", "3S", "9H / 9D", 1),  # the same seat included
        ("3S 5S 9H / 4S 9D", "3S", "9H / 9D", 0),
        ("3S 5S 7S 9H / 4S 6S 8S 9D", "3S", "9H / 8S 9D", 0),  # the fifth card
        ("JS AH 9H / QS KS AS 9D", "JS", "AH 9H / AS 9D", 1),  # a king: no ace follows
        ("KC 9H / AS AC", "KC", "9H / AS AC", 0),
        ("AS 9H / 2S 9D", "AS", "9H / 9D", 1),  # the ace is low
        ("9S JS 9H / TS 9D", "9S", "9H / 9D", 0),
        ("3S 9H / 5S 4H", "3S", "9H / 5S 4H", 0),  # the next card is gone
        ("3S 9H / 2S 9D", "3S", "9H / 2S 9D", 0),  # runs only go up
    ],
)
def test_a_run_and_who_leads_after_it(auto_follow, cards, led, left, leader):
    env = lead(table(cards, auto_follow=auto_follow), led)
    assert hands(env) == [named(hand) for hand in left.split("/")]
    assert turn(env) == leader
    assert legal(env) == hands(env)[leader]


def test_a_card_played_in_an_earlier_run_stops_a_later_one(auto_follow):
    env = lead(lead(table("5S 3S 9H / 4S 9D 9C", auto_follow=auto_follow), "5S"), "3S")
    assert hands(env) == [{"9H"}, named("9D 9C")]
    assert turn(env) == 1


def test_each_run_counts_its_five_cards_afresh(auto_follow):
    env = lead(table("AS 2S 3S 4S 5S 6S 9H / 7S 8S 9S TS JS", auto_follow=auto_follow), "AS")
    assert hands(lead(env, "6S")) == [{"9H"}, {"JS"}]


def test_without_auto_follow_each_forced_card_is_its_holders_only_action():
    env = play(table("3S 9H / 6S 9D / 4S 5S 9C", auto_follow=False), "3S")
    for length, (seat, last, forced) in enumerate([(2, "3S", "4S"), (2, "4S", "5S"), (1, "5S", "6S")], 1):
        assert (turn(env), legal(env)) == (seat, {forced})
        assert cards_in(env, 0, "run_card") == {last}
        assert feature(env, 0, "run_length").index(1) == length
        play(env, forced)
    assert feature(env, 0, "run_length").index(1) == 0


@pytest.mark.parametrize(
    ("cards", "paid"),
    [
        ("3S / 4S 9D / 5S 9C KC", [5, -2, -3]),  # at once: nobody follows
        ("3S 9H / 4S / 5S", [-1, 2, -1]),  # in mid-run, without ever leading
        ("3S 9H / 4S 9D 8D / KC / 5S", [-1, -2, -1, 4]),
        ("3S 5S / 4S 6S", [1, -1]),
    ],
)
def test_the_first_seat_out_is_paid_for_every_card_still_held(auto_follow, cards, paid):
    assert payoffs(lead(table(cards, auto_follow=auto_follow), "3S")) == paid


@pytest.mark.parametrize(
    ("cards", "calls"),
    [
        ("3S 5S 7S 9H / 4S 6S 8S", "3S (Snip) 4S (Snap) 5S (Snorum) 6S (High cockalorum) 7S (Jingo)"),
        ("3S 5S 9H / 4S 6S 8S", "3S (Snip) 4S (Snap) 5S (Snorum) 6S (Jingo)"),
        ("3S 5S 9H / 4S 8S", "3S (Snip) 4S (Snap) 5S (Jingo)"),
        ("3S 9H / 4S 8S", "3S (Snip) 4S (Jingo)"),
        ("3S 5S / 4S", "3S (Snip) 4S (Jingo)"),
        ("3S 9H / 8S", "3S (Snip and Jingo)"),
    ],
)
def test_the_calls(auto_follow, cards, calls):
    assert f"last run {calls}\n" in lead(table(cards, auto_follow=auto_follow), "3S").text("player_1")


def test_a_run_under_way_has_no_jingo_yet_and_gives_away_the_next_card():
    text = play(table("3S 9H / 4S 9D / 5S 9C", auto_follow=False), "3S 4S").text("player_0")
    assert "run 3S (Snip) 4S (Snap)\n" in text
    assert "hand: 5S ??" in text
    assert "9C" not in text


def test_hands_are_shown_by_suit_and_rank():
    assert "hand: AS TS KS 2H 9D 3C\n" in table("3C KS 9D AS 2H TS / 4C").text("player_0")


def test_a_seat_knows_who_played_what_and_holds_how_many_counting_from_itself():
    env = lead(table("3S 9H 8H 7H / 4S 5S 9D / 6S 9C KC"), "3S")
    assert [cards_in(env, 1, f"played_{side}") for side in range(4)] == [{"4S", "5S"}, {"6S"}, {"3S"}, set()]
    assert cards_in(env, 1, "unseen") == named("9H 8H 7H 9C KC")
    assert counted(env, "hand_sizes", 26) == [3, 1, 2, 0]
    assert feature(env, 1, "holds_at_most") == [1] * 5 + [0] + [1] * 4 + [0] * 2 + [1] * 3 + [0] * 5
    assert feature(env, 1, "turn") == [0, 1, 0, 0]
    assert feature(env, 1, "opener") == [0, 0, 1, 0]


def test_swapping_hidden_cards_changes_only_the_state():
    first, second = table("3S 9H / 4S 9D / 6S 9C"), table("3S 9H / 9C 9D / 6S 4S")
    np.testing.assert_equal(first.observe("player_0"), second.observe("player_0"))
    assert first.text("player_0") == second.text("player_0")
    assert first.state().tolist() != second.state().tolist()


def test_sampled_worlds_deal_the_unseen_cards_in_every_way():
    observation = table("3S / 4S 9D / 6S 9C").last()[0]
    worlds = [cardzoo.sample_env(GAME, observation, seed=seed, players=3) for seed in range(60)]
    assert len({frozenset(hands(world)[1]) for world in worlds}) == 6


def test_no_world_has_a_run_that_began_below_the_ace():
    env = play(table("AH 9H / 2H 9D", auto_follow=False), "AH")
    features = env.last()[0]["observation"]
    assert legal(cardzoo.sample_env(GAME, features, players=2, auto_follow=False)) == {"2H"}
    features[env.observation_layout["run_length"]] = [0, 0, 1, 0, 0]
    with pytest.raises(cardzoo.CardzooError, match="No game"):
        cardzoo.sample_env(GAME, features, players=2, auto_follow=False)


def test_with_two_seats_there_is_only_one_world():
    env = dealt(GAME, {"players": 2})
    assert hands(cardzoo.sample_env(GAME, env.last()[0], players=2)) == hands(env)


def test_a_position_names_its_leader():
    env = table("3S / 4S 9D / 6S 9C", leader=2)
    assert (turn(env), legal(env)) == (2, named("6S 9C"))


@pytest.mark.parametrize(("players", "loss"), [(2, 26), (3, 18), (4, 13)])
def test_a_forfeit_costs_the_largest_hand(players, loss):
    env = dealt(GAME, {"players": players}, on_illegal="forfeit")
    assert payoffs(play(env, min(hands(env)[1])))[0] == -loss


@pytest.mark.parametrize(
    ("position", "reason"),
    [
        ({"hands": ["3S", "4S", "1S"]}, "Unknown card '1S'"),
        ({"hands": ["3S", "4S", "3♠"]}, "Repeated card: 3S"),
        ({"hands": ["3S", "4S"]}, "2 hands for 3 seats"),
        ({"hands": ["3S", "4S", ""]}, "already over"),
        ({"hands": ["3S", "4S", [rank + suit for rank in "A23456789" for suit in "HD"]]}, "dealt only 17"),
        ({"hands": ["3S", "4S", "5S"], "leader": -1}, "leader is a seat from 0 to 2"),
        ({"hands": ["3S", "4S", "5S"], "talon": []}, "Unknown position key 'talon'"),
        ({}, "'hands' is missing"),
    ],
)
def test_an_impossible_position_is_refused_with_the_reason(position, reason):
    env = dealt(GAME, {"players": 3})
    before = snapshot(env)
    with pytest.raises(cardzoo.CardzooError, match=reason):
        env.reset(options={"position": position})
    assert snapshot(env) == before


@pytest.mark.parametrize(
    "options", [{"players": 1}, {"players": 5}, {"players": 2.5}, {"auto_follow": "perhaps"}], ids=str
)
def test_bad_options_are_refused(options):
    with pytest.raises(cardzoo.CardzooError, match=next(iter(options))):
        cardzoo.make(GAME, **options)
