"""Positions with a card already led."""

import pytest
from playing import play, snapshot, start

import cardzoo

NORMAL = {"trump": "S", "contract": "normal", "leader": 1, "points": [10, 5]}
SNORUM = {"players": 2, "auto_follow": False}


@pytest.mark.parametrize(
    ("game", "before", "led", "hands", "rest", "options"),
    [
        ("schnapsen", ["AH JC", "TH AS"], "TH", ["AH JC", "AS"], {"trump": "S", "leader": 1}, {}),
        ("schnapsen", ["AH", "TH"], "AH", ["", "TH"], {"trump": "S"}, {}),
        ("snip_snap_snorum", ["5H 2S", "6H 3C"], "5H", ["2S", "6H 3C"], {}, SNORUM),
        ("dreierschnapsen", ["AS KH", "TD JH", "KS QC"], "TD", ["AS KH", "JH", "KS QC"], NORMAL, {}),
        ("dreierschnapsen", ["AS KH", "TD JH", "KS QC"], "TD KS", ["AS KH", "JH", "QC"], NORMAL, {}),
    ],
)
def test_it_is_the_position_before_with_those_cards_played(game, before, led, hands, rest, options):
    given = start(game, {"hands": hands, "led": led} | rest, history=True, **options)
    assert snapshot(given) == snapshot(
        play(start(game, {"hands": before} | rest, history=True, **options), led)
    )
    assert snapshot(cardzoo.Record.from_json(given.record().to_json()).env(history=True)) == snapshot(given)


@pytest.mark.parametrize(
    ("game", "position", "options", "message"),
    [
        ("schnapsen", {"hands": ["AH JC", "TH AS"], "led": "KH", "trump": "S"}, {}, "must be equal"),
        ("schnapsen", {"hands": ["AH", "TH AS"], "led": "AH", "trump": "S"}, {}, "Repeated card: AH"),
        ("snip_snap_snorum", {"hands": ["2S", "6H"], "led": "5H"}, {"players": 2}, "auto_follow=False"),
        ("snip_snap_snorum", {"hands": ["2S", "7H"], "led": "5H"}, SNORUM, "the run stops at 5H"),
        ("dreierschnapsen", {"hands": ["AS KH", "JH", "KS"], "led": "TD QC"} | NORMAL, {}, "may not play QC"),
        ("dreierschnapsen", {"hands": ["AS", "JH", "KS"], "led": "TD"}, {}, "needs a contract and a leader"),
    ],
)
def test_an_impossible_one_is_refused(game, position, options, message):
    with pytest.raises(cardzoo.CardzooError, match=message):
        start(game, position, **options)
