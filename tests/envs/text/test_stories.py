"""What is said about each rule, in positions worked out by hand."""

import pytest
from playing import play, start

from cardzoo.envs.episode import Timeline
from cardzoo.envs.text.narration import Voice
from cardzoo.envs.text.scenes import scene_at

NAMES = ("Ann", "Ben", "Cy")


def scenes(game, position, moves, viewer=None, **options):
    timeline = Timeline(play(start(game, position, **options), moves).episode)
    voice = Voice(NAMES[: timeline.options.seats], viewer, viewer)
    return [scene_at(timeline, index, voice) for index in range(len(timeline.moments))]


def story(scene):
    return " ".join(event.text for event in scene.events)


def rules(scene):
    return " ".join(event.rule for event in scene.events)


@pytest.mark.parametrize(
    ("hands", "told"),
    [
        (
            ["2S 4S 6S 9H", "3S 5S 7S"],
            "Ann leads 2♠: Snip! Ben plays 3♠: Snap! Ann plays 4♠: Snorum! Ben plays 5♠: High cockalorum! "
            "Ann plays 6♠: Jingo! The run stops at its fifth card.",
        ),
        (["QS 9H", "KS AH"], "Ann leads Q♠: Snip! Ben plays K♠: Jingo! The run stops at the king."),
        (["9S 9H", "JS"], "Ann leads 9♠: Snip and Jingo! The run stops, since 10♠ is already gone."),
        (
            ["2S 4S 9H", "3S"],
            "Ann leads 2♠: Snip! Ben plays 3♠: Jingo! The run stops, since Ben has no cards left. "
            "Ann pays 2 points for 2 cards left.",
        ),
    ],
)
def test_a_run_is_told_card_by_card_with_why_it_stopped(hands, told):
    last = scenes("snip_snap_snorum", {"hands": hands}, hands[0][:2], players=2)[-1]
    assert story(last) == told and len(last.trick) == told.count("!")


def test_forced_cards_are_told_one_at_a_time():
    position, options = {"hands": ["QS 9H", "KS AH"]}, {"players": 2, "auto_follow": False}
    _, led, followed = scenes("snip_snap_snorum", position, "QS KS", 0, **options)
    assert (story(led), led.prompt) == ("You lead Q♠: Snip!", "Ben has to play K♠.")
    assert story(followed) == "Ben plays K♠: Jingo! The run stops at the king."


def test_a_loser_is_told_what_it_pays():
    position = {"hands": ["2S", "4S 9H", "KH QD 5C"]}
    last = scenes("snip_snap_snorum", position, "2S", 2, players=3)[-1]
    assert last.outcome.endswith("Ben pays 2 points for 2 cards left. You pay 3 points for 3 cards left.")
    assert last.prompt == "Ann wins the game, for 5 points. You pay 3."


TALON = {"hands": ["KH QH JS", "TS JC AH"], "talon": "AD TD QC AS"}


@pytest.mark.parametrize(
    ("moves", "viewer", "told", "rule"),
    [
        ("exchange", 1, "Ann exchanges J♠ for A♠.", "jack of trumps"),
        ("close", 0, "You close the talon.", "Nobody draws again"),
        (
            "marry:H",
            1,
            "Ann marries K♥ and Q♥ for 20 points, which don't count yet.",
            "once the player has a trick",
        ),
        (
            "KH AH",
            0,
            "Ben plays A♥. Ben takes the trick for 15 points, and has 15. Ben draws a card. You draw 10♦.",
            "highest card of the suit led",
        ),
        (
            "KH TS",
            1,
            "You take the trick for 14 points, and have 14. You draw A♦. Ann draws a card.",
            "A trump beats",
        ),
        (
            "marry:H KH JC",
            None,
            "for 6 points, plus 20 from marrying, and has 26. Ann draws A♦.",
            "another suit",
        ),
        ("KH JC QH AH", 1, "You draw Q♣. Ann draws A♠. The talon is used up.", "must now beat"),
    ],
)
def test_schnapsen_moves(moves, viewer, told, rule):
    last = scenes("schnapsen", TALON, moves, viewer, rules="standard", hand_size=3)[-1]
    assert told in story(last) and rule in rules(last)


def test_what_can_be_done_next():
    opening, closed, led = scenes("schnapsen", TALON, "close KH", rules="standard", hand_size=3)
    assert opening.prompt == "Ann may lead any card, or first marry in hearts, exchange or close."
    assert [each.label for each in closed.choices if not each.is_card] == ["Marry in hearts"]
    assert led.prompt == "Ben must follow with A♥."
    assert scenes("schnapsen", TALON, "close KH", 0)[-1].prompt == "Ben is to follow."


@pytest.mark.parametrize(
    ("rules", "leader", "moves", "reason"),
    [
        ("house", 0, "", "Marrying in hearts needs a won trick first."),
        ("house", 1, "JC", "Marrying in hearts needs a won trick first."),
        ("standard", 1, "JC", "Marrying in hearts needs the lead first."),
        ("standard", 0, "", ""),
        ("house", 0, "JS JC", ""),
    ],
)
def test_a_marriage_that_is_not_offered_is_explained_to_its_holder_alone(rules, leader, moves, reason):
    own, other = (
        scenes("schnapsen", TALON | {"leader": leader}, moves, seat, rules=rules, hand_size=3)[-1].prompt
        for seat in (0, 1)
    )
    assert own.partition(". ")[2] == reason and "arry" not in other


ENDING = {"hands": ["AH", "JH"], "trump": "S"}
CLOSED = {"hands": ["AH", "JH"], "talon": "AD JS", "closed_by": 0}


@pytest.mark.parametrize(
    ("position", "options", "told"),
    [
        (
            ENDING | {"points": [60, 0]},
            {},
            "Ann goes out with 73 points. Ann wins 3 game points: Ben has no trick.",
        ),
        (ENDING | {"points": [10, 60]}, {}, "nobody has gone out. Ann wins 1 game point for the last trick."),
        (
            CLOSED | {"points": [10, 20]},
            {},
            "Ann has closed and failed, with only 23 of 66 points. "
            "Ben wins 2 game points for the failed close.",
        ),
        (
            CLOSED | {"points": [60, 40], "points_at_close": 20},
            {"rules": "standard"},
            "Ann wins 2 game points: Ben had 20 points at the close.",
        ),
        (
            CLOSED | {"points": [10, 20]},
            {"episode": "points"},
            "of 66 points. Ann adds 0 points. Ben adds 20 points.",
        ),
        (
            CLOSED | {"points": [10, 0]},
            {"rules": "standard"},
            "Ben wins 3 game points: Ben had no trick at the close.",
        ),
        (ENDING | {"points": [27, 40]}, {"episode": "points"}, "Ann adds 40 points. Ben adds 40 points."),
    ],
)
def test_how_a_deal_of_schnapsen_is_scored(position, options, told):
    assert told in story(scenes("schnapsen", position, "AH JH", **options)[2])


@pytest.mark.parametrize(
    ("options", "result"),
    [
        ({}, "Ann wins the deal, for 1 game point."),
        ({"episode": "match", "target": 1}, "Ann wins the match, 1 to 0."),
        ({"episode": "points", "target": 50}, "You win the race, 60 to 23."),
    ],
)
def test_the_result_of_schnapsen_is_the_score_as_players_count_it(options, result):
    assert scenes("schnapsen", ENDING | {"points": [10, 60]}, "AH JH", 1, **options)[-1].prompt == result


def test_the_end_of_a_deal_is_shown_before_the_next_is_dealt():
    *_, end, new = scenes("schnapsen", ENDING | {"points": [60, 40]}, "AH JH", 0, episode="match")
    assert story(end).endswith("You win 2 game points: Ben has 40 points. The score is you 2, Ben 0.")
    assert ([card for _, card, _ in end.trick], end.taken_by, end.turn) == (["AH", "JH"], 0, None)
    assert end.seats[0].notes == ("73 points", "score 2/7") and not end.seats[0].hand and not end.payoffs
    assert (end.deal, new.deal, new.turn, new.trick, len(new.seats[0].hand)) == (1, 2, 1, (), 3)


@pytest.mark.parametrize(
    ("cards", "talon", "values", "worth"),
    [
        (8, "JH JS", "Ace 33, king 12, queen 9, jack 6:", 45),
        (10, "TH TS JH JS", "Ace 22, ten 20, king 8, queen 6, jack 4:", 30),
        (24, "JH JS", "Ace 11, ten 10, king 4, queen 3, jack 2, nine 0:", 15),
    ],
)
def test_each_pack_is_told_with_its_own_values(cards, talon, values, worth):
    position = {"hands": ["AH KS QS", "KH QH AS"], "talon": talon}
    opening, _, taken = scenes("schnapsen", position, "AH KH", cards=cards)
    assert values in rules(opening) and f"takes the trick for {worth} points" in story(taken)


THREE = {"hands": ["JS KH QH KD QD KC", "AS TS KS QS AH TH", "JH AD TD AC TC QC"]}


def test_a_position_may_begin_in_the_middle_of_a_trick():
    two = {"hands": ["QH", "JH AH"], "led": "KH", "trump": "S"}
    opening, taken = scenes("schnapsen", two, "AH", 1)
    assert story(opening).endswith("Ann has led K♥.") and opening.trick == ((0, "KH", ""),)
    assert ([card for _, card, _ in taken.trick], taken.taken_by) == (["KH", "AH"], 1)

    hands = ["JS QH KD QD KC", "AS TS KS QS TH", "JH AD TD AC TC QC"]
    three = {"hands": hands, "led": "KH AH", "leader": 0, "trump": "S", "contract": "normal"}
    opening, taken = scenes("dreierschnapsen", three, "JH", 1)
    assert story(opening).endswith("Ann has led K♥. You have played A♥.")
    assert "You take the trick with A♥" in story(taken)


def test_only_the_declarer_hears_of_the_talon_and_the_discards():
    moves = "trump:S bid:normal bid:gang pass pass JD AH bid:kontraschnapser double double"
    own, other = ([story(each) for each in scenes("dreierschnapsen", THREE, moves, seat)] for seat in (1, 2))
    assert own[1].endswith("You get Q♠, 10♥ and A♥.") and other[1].endswith("You get Q♣, 10♣ and A♣.")
    assert own[5:7] == ["Ann passes. You are the declarer, and take the talon: J♦ and J♣.", "You discard J♦."]
    assert other[5:] == [
        "Ann passes. Ben is the declarer, and takes the talon.",
        "Ben discards a card.",
        "Ben discards a card.",
        "Ben names the contract: Kontraschnapser, up from Gang.",
        "You double: the deal counts ×2.",
        "Ben redoubles: the deal counts ×4.",
    ]


@pytest.mark.parametrize(
    ("contract", "moves", "told"),
    [
        (
            {"contract": "kontraschnapser", "declarer": 1, "doubling": 2},
            "KH AH JH  AS QC JS  marry:S",
            "Ben marries K♠ and Q♠ for 40 points. Ben makes the Kontraschnapser: the declarer reached 73 "
            "points against no trick. Ben scores 24 game points (12 ×2).",
        ),
        (
            {"contract": "schnapser"},
            "KD QS TD",
            "Ben takes the trick with Q♠, for 17 points. The defenders have 17. Ann loses the Schnapser: "
            "the defenders took a trick. Ben and Cy score 6 game points.",
        ),
        (
            {"contract": "bettler", "declarer": 1},
            "AH JH QH",
            "Ben loses the Bettler: the declarer took a trick.",
        ),
        ({"contract": "zehnergang", "declarer": 1}, "AH JH QH", "Ann takes the trick with Q♥. Ben loses"),
    ],
)
def test_how_a_contract_ends(contract, moves, told):
    assert told in story(scenes("dreierschnapsen", THREE | {"trump": "S"} | contract, moves)[-1])


@pytest.mark.parametrize(
    ("score", "options", "result"),
    [
        ({}, {}, "You and Cy win the deal, for 10 game points each."),
        ({"score": [20, 15, 3]}, {"episode": "match"}, "You win the match: you 30, Ben 15, Cy 13."),
    ],
)
def test_the_result_of_three_is_the_score_as_players_count_it(score, options, result):
    position = THREE | {"trump": "S", "contract": "zehnergang", "declarer": 1} | score
    last = scenes("dreierschnapsen", position, "AH JH QH", 0, **options)[-1]
    assert last.prompt == result and last.outcome.startswith("Ben loses the Zehnergang: the defenders took")
    assert last.notes == ("Zehnergang", "No trumps", "Defenders: 1 trick")
    assert [[note for note in seat.notes if "trick" in note] for seat in last.seats] == [[], ["0 tricks"], []]


def test_a_match_of_three_goes_on_after_a_lost_contract():
    position = THREE | {"trump": "S", "contract": "schnapser", "score": [5, 0, 1]}
    *_, end, new = scenes("dreierschnapsen", position, "KD QS TD", 2, episode="match")
    assert story(end).endswith("You and Ben score 6 game points. The score is Ann 5, Ben 6, you 7.")
    assert (end.taken_by, story(new), new.prompt) == (1, "Ben is forehand.", "Ben is to name trumps.")
