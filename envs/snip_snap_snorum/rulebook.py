"""The rules of Snip Snap Snorum for a newcomer. The narration quotes the same sentences."""

from collections.abc import Iterator
from types import MappingProxyType

from cardzoo.envs.core.narration import OptionWords, Topic, listed
from cardzoo.envs.snip_snap_snorum.spec import Options
from cardzoo.envs.snip_snap_snorum.view import CALLS

FOLLOWING = "Whoever holds the next card up in the suit must play it."
NEXT_LEAD = "Its last card is called Jingo, and whoever played it leads next."
ENDING = "The game ends the moment that a hand is empty, even in mid-run."
SCORING = "Each card still held pays the winner a point."

GLOSSARY = MappingProxyType(
    {"run": "A run is a row of cards of one suit, each one higher than the last. Its first card is the lead."}
)
OPTION_WORDS = MappingProxyType(
    {
        "players": OptionWords("Players", "All 52 cards are dealt among them."),
        "auto_follow": OptionWords(
            "Forced cards",
            "Only the first card of a run is a choice.",
            {True: "play themselves", False: "need a click"},
        ),
    }
)


def topics(options: Options) -> Iterator[Topic]:
    yield Topic("The aim", "Be the first with no cards left. One deal is the whole game.")
    yield Topic(
        "The cards", f"All 52 are dealt to the {options.players} players. Aces are low, and kings high."
    )
    for_you = " Such cards are played for you." if options.auto_follow else ""
    yield Topic("Runs", f"Lead any card. {FOLLOWING}{for_you} The calls are {listed(CALLS)}.")
    yield Topic(
        "The end of a run",
        f"A run stops at its fifth card, at a king, or when the next card is already gone. {NEXT_LEAD}",
    )
    yield Topic("Scoring", f"{ENDING} {SCORING}")
