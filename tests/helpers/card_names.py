"""Finding the cards that some output names."""

import re

from cardzoo.envs.cards import normal_spelling

CARD = re.compile(r"(?<![\w-])(?:[2-9TJQKA][SHDC](?![\w-])|(?:10|[2-9JQKA])[♠♥♦♣])")


def cards_named(text):
    """As `TH`, whether the text has that or `10♥`."""
    return {normal_spelling(name) for name in CARD.findall(text)}
