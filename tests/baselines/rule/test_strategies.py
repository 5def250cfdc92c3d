"""What a sensible person does in positions where there is little doubt."""

import pytest

import cardzoo


def choice(game, position, before=(), **options):
    env = cardzoo.make(game, **options)
    env.reset(options={"position": position})
    for name in before:
        env.step(env.action_index(name))
    return env.action_names[cardzoo.load_agent("rule", game, **options).act(*env.last()[0].values())]


TALON = "QC KC TC TD AD KH QS AH"


@pytest.mark.parametrize(
    ("hands", "extra", "before", "expected"),
    [
        pytest.param(["JH AS TS JC JD", "JS KS QH QD KD"], {}, [], "exchange", id="exchanges"),
        pytest.param(["KD QD AS JC JS", "JH KS QH TS JD"], {}, [], "marry:D", id="marries"),
        pytest.param(["TH QH AS JC TS", "JH KS QD KD JD"], {}, [], "JC", id="leads small and saves trumps"),
        pytest.param(["JS KS QD KD JD", "TH QH AS JC TS"], {}, ["JS"], "AS", id="wins in the suit"),
        pytest.param(["JD KS QD KD JS", "TH QH AS JC TS"], {}, ["JD"], "JC", id="does not trump a jack"),
        pytest.param(["AC KS QD KD JS", "TH JH AS JC TS"], {}, ["AC"], "JH", id="trumps an ace cheaply"),
        pytest.param(
            ["JD KS QD KD JS", "TH QH AS JC TS"], {"points": [10, 55]}, ["JD"], "TH", id="counts to 66"
        ),
        pytest.param(
            ["JD KS QD KD JS", "TH JH AS JC TS"],
            {"points": [63, 10]},
            ["JD"],
            "JH",
            id="stops the other's 66",
        ),
    ],
)
def test_schnapsen_with_the_talon_open(hands, extra, before, expected):
    assert (
        choice("schnapsen", {"hands": hands, "talon": TALON, **extra}, before, rules="standard") == expected
    )


@pytest.mark.parametrize(("points", "closes"), [(30, True), (2, False)])
def test_schnapsen_closes_when_its_winners_are_enough(points, closes):
    position = {"hands": ["AH TH AS JC JD", "JH KS QD KD TS"], "talon": "QC KC TC QH", "points": [points, 10]}
    assert (choice("schnapsen", position, rules="standard") == "close") == closes


def test_schnapsen_draws_trumps_before_cashing_an_ace():
    assert choice("schnapsen", {"hands": ["AS AH JD", "JH QD KD"], "trump": "H"}) == "AH"


def test_schnapsen_claims():
    position = {"hands": ["AS AH JD", "JH QD KD"], "trump": "H", "points": [66, 0]}
    assert choice("schnapsen", position, going_out="claim") == "claim"


def test_snip_snap_snorum_goes_out_when_it_can_keep_the_lead():
    assert choice("snip_snap_snorum", {"hands": ["2S KH", "3S 5D 7D"]}, players=2) == "KH"


def test_snip_snap_snorum_leads_what_no_run_can_reach_and_keeps_its_entry():
    assert choice("snip_snap_snorum", {"hands": ["2S 5D KH", "3S 4D 6D QH 9C"]}, players=2) == "2S"
