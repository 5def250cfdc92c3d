"""What each seat's observation and text tell it."""

import numpy as np
import pytest
from playing import cards_in, counted, feature, named, play

import cardzoo


def test_the_whole_observation_of_a_follower(table):
    env = table("KH QH JS / AH JD TC / KD QD JC AS", "standard", points=[0, 33])
    play(env, "exchange close marry:H QH")
    cards = {"hand": "AH JD TC", "unseen": "KD QD JC", "led": "QH", "face_up": "JS", "other_shown": "KH AS"}
    numbers = {
        "trump": [1, 0, 0, 0],
        "other_marriages": [0, 1, 0, 0],
        "turn": [1, 0],
        "leader": [0, 1],
        "first_leader": [0, 1],
        "talon_size": [0, 0, 1, 0, 0, 0, 0, 0, 0, 0],
        "points": [0.5, 0],
        "has_33": [1, 0],
        "pending": [0, 0.5],
        "has_trick": [1, 0],
        "closed_by": [0, 1],
        "at_close": [0.5, 0, 1, 1],
    }
    for group in env.observation_layout:
        if group in cards:
            assert cards_in(env, 1, group) == named(cards[group]), group
        else:
            values = feature(env, 1, group)
            assert values == numbers.get(group, [0] * len(values)), group


def test_observations_are_relative_to_the_seat(table, rules):
    first = table("KH QH JS / AH JD TC / KD QD JC AS", rules, points=[12, 33])
    second = table("AH JD TC / KH QH JS / KD QD JC AS", rules, points=[33, 12], leader=1)
    for name in ["exchange", "marry:H", "KH", "AH", "JD"]:
        play(first, name), play(second, name)
        for seat in (0, 1):
            np.testing.assert_equal(first.observe(f"player_{seat}"), second.observe(f"player_{1 - seat}"))


def test_the_marriage_to_be_led_from_is_known_to_both(table, rules):
    env = play(table("KD QD JS / AH JD TC / JC AS", rules, points=[10, 0]), "marry:D")
    assert feature(env, 0, "must_lead") == feature(env, 1, "must_lead") == [0, 0, rules != "house", 0]
    assert feature(play(env, "KD"), 1, "must_lead") == [0, 0, 0, 0]


def test_married_cards_are_shown_until_played(table, rules):
    env = play(table("KH QH JS / AH JD TC / KD QD JC AS", rules, points=[10, 0]), "marry:H")
    assert cards_in(env, 1, "other_shown") == cards_in(env, 0, "own_shown") == named("KH QH")
    play(env, "KH JD")
    assert cards_in(env, 1, "other_shown") == cards_in(env, 0, "own_shown") == {"QH"}
    assert cards_in(env, 1, "unseen") == named("JS KD JC")
    assert "hand: QH ?? ??" in env.text("player_1")


def test_the_cards_of_an_exchange_are_shown_in_whichever_hand_they_reach(table, rules):
    env = play(table("AH QH JS / JH JD TC / KD AS", rules), "exchange")
    assert cards_in(env, 1, "other_shown") == {"AS"}
    play(env, "AH JH")
    assert cards_in(env, 1, "other_shown") == {"AS"}
    assert cards_in(env, 0, "other_shown") == {"JS"}


@pytest.mark.parametrize(
    ("led", "hand", "excluded"),
    [
        ("QH", "KH JD JC", ""),
        ("QH", "JH JD JC", "KH TH AH"),
        ("QH", "JS JD JC", "JH KH TH AH"),
        ("QH", "JD QD JC", "JH KH TH AH JS KS TS"),
        ("QS", "KS JD JC", ""),
        ("QS", "JS JD JC", "KS TS"),
        ("QS", "JD QD JC", "JS KS TS"),
    ],
)
@pytest.mark.parametrize("closed", [True, False])
def test_a_strict_reply_excludes_cards(table, closing_rules, led, hand, excluded, closed):
    candidates = ["JH", "KH", "TH", "AH", "JS", "KS", "TS", "JD", "QD", "KD"]
    talon = [card for card in candidates if card not in hand][:7]
    env = table(f"{led} AC TC / {hand} / {' '.join(talon)} AS", closing_rules)
    play(env, f"{'close' * closed} {led} {hand[:2]}")
    assert cards_in(env, 0, "other_excluded") == named(excluded * closed)


def test_exclusions_add_up(table, closing_rules):
    env = table("AH AD TC QC / JS QS JC KC / TH KH TD KD TS AS", closing_rules, hand_size=4)
    play(env, "close AH JS JC TC AD QS")
    assert cards_in(env, 0, "other_excluded") == named("TH KH TD KD")


def test_sampled_worlds_keep_excluded_cards_out_of_the_hand(table):
    options = {"rules": "standard", "hand_size": 4}
    env = play(table("QH AD TC QC / JH JD JC KC / TH KH AH KD TS AS", **options), "close QH JH")
    assert "(not KH TH AH)" in env.text("player_0")
    worlds = [cardzoo.sample_env("schnapsen", env.last()[0], seed=seed, **options) for seed in range(100)]
    hands = {frozenset(cards_in(world, 1, "hand")) for world in worlds}
    assert set().union(*hands) == named("JD JC KC KD TS")
    assert len(hands) == 10  # any three of the five


def test_sampled_worlds_keep_shown_cards_in_hand_and_vary_the_talons_order(table):
    env = play(table("KH QH JD / AH JC TC / KD QD JS AS", "house", points=[10, 0]), "marry:H JD")
    worlds = [cardzoo.sample_env("schnapsen", env.last()[0], seed=seed) for seed in range(60)]
    assert all(cards_in(world, 0, "hand") == named("KH QH") for world in worlds)
    assert len({world.state().tobytes() for world in worlds}) == 6


def test_the_points_at_the_close_stay_as_they_were(table, closing_rules):
    env = play(table("AH JC QD / JH AC TD / KD QS", closing_rules, points=[40, 0]), "close JC AC")
    assert counted(env, "points", 66) == [40, 13]
    assert feature(env, 0, "at_close") == feature(env, 1, "at_close") == [0, 0, 0, 0]
    assert "closed by player_0 against 0 points and no trick" in env.text("player_1")


def test_swapping_hidden_cards_changes_only_the_state(table, rules):
    first = table("AH JC QD / JH AC TD / KD TS JD QS", rules)
    second = table("AH JC QD / JD AC TS / TD KD JH QS", rules)
    np.testing.assert_equal(first.observe("player_0"), second.observe("player_0"))
    assert first.text("player_0") == second.text("player_0")
    assert first.information_state("player_0") == second.information_state("player_0")
    assert first.information_state("player_1") != second.information_state("player_1")
    assert first.state().tolist() != second.state().tolist()


def test_the_information_state_keeps_the_order_that_the_observation_forgets(table, rules):
    first = play(table("AH AD QC / JH JD KC", rules), "AH JH AD JD")
    second = play(table("AH AD QC / JH JD KC", rules), "AD JD AH JH")
    np.testing.assert_equal(first.observe("player_0"), second.observe("player_0"))
    assert first.information_state("player_0") != second.information_state("player_0")


def test_the_state_holds_the_other_hand_and_the_talons_order(table, rules):
    env = table("AH JC QD / JH AC TD / KD TS JD QS", rules)
    other, talon = (env.state()[env.state_layout[group]] for group in ("other_hand", "talon_order"))
    assert {env.action_names[card] for card in np.flatnonzero(other)} == named("JH AC TD")
    assert [env.action_names[card] for card in np.argsort(-talon)[:4]] == ["KD", "TS", "JD", "QS"]


def test_the_most_points_that_a_position_allows_can_be_observed_and_sampled(table, rules):
    options = {"rules": rules, "hand_size": 4, "going_out": "claim"}
    env = table("KS QS AS TS / JH QH AH TH", points=[220, 220], **options)
    for name in ["marry:S", "KS", "JH", "AS", "AH", "TS", "TH"]:
        seen = play(env, name).last()[0]
        assert env.observation_space("player_0").contains(seen)
        np.testing.assert_equal(cardzoo.sample_env("schnapsen", seen, **options).last()[0], seen)


@pytest.mark.parametrize(
    ("actions", "changes"),
    [
        ("", {"score": [1, 0]}),  # the match is over
        ("", {"score": [1, 1]}),
        ("", {"pending": [0.5, 0]}),  # it would have counted with the trick that won the lead
        ("", {"points": [1, 0], "surplus": [1, 0], "has_33": [1, 0]}),
        ("AS", {"must_lead": [0, 0, 1, 0]}),  # a card has been led already
    ],
)
def test_no_world_has_what_play_cannot_bring_about(table, actions, changes):
    options = {"rules": "standard", "hand_size": 3, "going_out": "claim", "episode": "match"}
    env = play(table("KH QH AS / KD QD TC / JC JS", **options), actions)
    features = env.last()[0]["observation"]
    cardzoo.sample_env("schnapsen", features, **options)
    for group, values in changes.items():
        features[env.observation_layout[group]] = values
    with pytest.raises(cardzoo.CardzooError, match="No game"):
        cardzoo.sample_env("schnapsen", features, **options)


@pytest.mark.parametrize(
    ("actions", "other"),
    [
        ("", {"hand_size": 4}),
        ("", {"hand_size": 6}),
        ("close", {"rules": "vu"}),
        ("marry:H", {"rules": "house", "hand_size": 5}),
    ],
)
def test_no_world_fits_an_observation_from_a_game_with_other_options(table, actions, other):
    env = play(table("KH QH AS JD TD / KD QD TC AC AD / JC JS", "standard", hand_size=5), actions)
    with pytest.raises(cardzoo.CardzooError, match="same options"):
        cardzoo.sample_env("schnapsen", env.last()[0], **{"rules": "standard"} | other)
