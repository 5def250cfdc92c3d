"""Replies as language models write them."""

import numpy as np
import pytest
from setups import each_game

import cardzoo
from cardzoo import CardzooError

LEAD = ("schnapsen", "AS TH KH QH JC marry:H close")
TRUMPS = ("dreierschnapsen", "trump:S trump:H")
AUCTION = ("dreierschnapsen", "pass bid:schnapser bid:kontraschnapser")


def parsed(reply, turn=LEAD):
    text = cardzoo.to_text(turn[0])
    names = text.game.action_names
    return names[text.parse(reply, np.isin(names, turn[1].split()))]


@pytest.mark.parametrize(
    "reply",
    [
        "AS",
        "as",
        " A♠️ ",
        "[AS]",
        "**AS**",
        "`AS`.",
        "_AS_",
        "AS...",
        "AS (ace of spades)",
        "- AS: the ace of spades",
        "Pik Ass",
        "I play AS.",
        "I\u2019ll lead the Ace of Spades!",
        "Play the ace of spades",
        "I'm going to play my ace of spades as it is the highest.",
        "I am playing AS, keeping KH and QH for the marriage.",
        "AS, because it beats KS or QS.",
        "AS\n\nThis keeps KH for later.",
        "The opponent led KS, so I play AS.",
        "I don't have a trump, so I must play AS.",
        "If I play KH, I lose the marriage. I could play JC. I choose AS.",
        "Should I play TH? No. I should play AS.",
        "Options:\n- KH\n- QH\n- AS\n\nMy move is AS.",
        "I will play KH.\nThat was hasty.\nMove: AS",
        "move:AS",
        "**Move:** AS",
        "**Final answer**:\n\nA♠",
        "Opponent's move: KS\nLegal move: KH\nAction: [AS]",
        "Move: AS. It beats KS or QS.",
        "Move: AS instead of KH",
        "<think>I play KH. Move: QH</think>\nAS",
        "Maybe <answer>AS</answer>",
        r"KH is weak, so $\boxed{AS}$",
        r"\[ \boxed{\text{A}\spadesuit} \]",
        '```json\n{"move": "AS", "reason": "KH or QH would break the marriage"}\n```',
        "{'reason': 'I keep KH', 'action': 'ace of spades'}",
        "It seems best to lead the ace [AS]",
    ],
)
def test_the_ace_of_spades(reply):
    assert parsed(reply) == "AS"


@pytest.mark.parametrize(
    ("reply", "turn", "move"),
    [
        ("I lead the 10 of hearts.", LEAD, "TH"),
        ("I play the king of hearts as a trap.", LEAD, "KH"),
        ("Move: marry:H", LEAD, "marry:H"),
        ("I will marry in hearts, and then lead KH.", LEAD, "marry:H"),
        ("Marry!", LEAD, "marry:H"),
        ("I close the talon and lead AS.", LEAD, "close"),
        ("I choose hearts as trumps.", TRUMPS, "trump:H"),
        ("Move: trump: S", TRUMPS, "trump:S"),
        ("I bid Schnapser.", AUCTION, "bid:schnapser"),
        ("My hand is too weak for Schnapser, so I'll pass.", AUCTION, "pass"),
    ],
)
def test_other_moves(reply, turn, move):
    assert parsed(reply, turn) == move


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        *[
            (reply, "does not say which move")
            for reply in (
                "",
                "As I see it, this is hard.",
                "I play a spade.",
                "I lead hearts.",
                "I hold AS.",
                "The opponent may have AS.",
                "Don't play AS.",
                "I won't play [AS]",
                "I don't think I should play AS.",
                "I could play AS.",
                "I'll play AS later.",
                "I play AS if it is safe.",
                "AS?",
                "I'm close to 66.",
                "I claim that this is lost.",
                "<think>I play AS.",
                "I play AS.\nMove: the eleven",
                "1",
            )
        ],
        ("I play AS or KH.", "could mean AS or KH"),
        ("Move: AS, KH", "could mean AS or KH"),
        ("Move: AS (or maybe KH)", "could mean AS or KH"),
        ("Move: AS\nMove: KH", "could mean AS or KH"),
        ("- KH: too weak\n- AS", "could mean AS or KH"),
        ("- AS\n- KH", "could mean AS or KH"),
        (r"\boxed{AS} or \boxed{KH}", "could mean AS or KH"),
        ("I play AS. No, wait, KH is better.", "could mean AS or KH"),
        ("Move: AS\nI will lead KH.", "could mean AS or KH"),
        ("I play KS, to keep AS.", "KS is not legal now"),
        ("Move: marry:S", "marry:S is not legal now"),
    ],
)
def test_nothing_is_guessed(reply, cause):
    with pytest.raises(
        CardzooError, match=f'{cause}.*"Move:" and one of: AS, QH, KH, TH, JC, marry:H, close.$'
    ):
        parsed(reply)


def test_a_kind_of_move_is_not_enough():
    with pytest.raises(CardzooError, match="a kind of move"):
        parsed("I bid.", AUCTION)


@each_game
def test_every_action_can_be_named_as_the_prompt_asks(game):
    text = cardzoo.to_text(game)
    mask = np.ones(len(names := text.game.action_names))
    for form in ("{}", "Move: {}", "I choose {} because it is best."):
        assert [text.parse(form.format(name), mask) for name in names] == list(range(len(names)))
