"""The rules of Schnapsen for a newcomer. The narration quotes the same sentences."""

from collections.abc import Iterator
from types import MappingProxyType

from cardzoo.envs.core.cards import card_set
from cardzoo.envs.core.narration import OptionWords, Topic, listed
from cardzoo.envs.schnapsen.cards import card_value_factor, points_in
from cardzoo.envs.schnapsen.spec import DECK, PACKS, SMALL_PACKS, Options

_RANK_WORDS = {"A": "ace", "T": "ten", "K": "king", "Q": "queen", "J": "jack", "9": "nine"}
STRICT_RULES = "The follower must now beat the card led in its suit, or else follow suit, or else trump."
EXCHANGING = "The jack of trumps may be swapped for the talon's face-up card."
CLOSING = f"Nobody draws again, and the closer has to reach 66. {STRICT_RULES}"
CLAIMING = "A player on lead with 66 points may end the deal."
LAST_TRICK = "If nobody goes out or closes, the last trick wins 1 game point."
RACING = "In a race both players keep the points that they made, except for a closer that failed."
MARRIAGE = "A king and queen of one suit are worth 20, or 40 in trumps."
_AFTER_MARRIAGE = {
    "house": "Marrying needs a won trick. The points count at once, and both cards may stay in hand.",
    "standard": "They count once the player has a trick, and one of the two must be led.",
    "vu": "They count with the player's next trick, and the king must be led.",
}

TRICK_TERMS = MappingProxyType(
    {
        "trump": "Trumps are one suit whose cards beat those of all other suits.",
        "trick": "A trick is one card from each player. The first is the lead, and the best takes them all.",
    }
)
GLOSSARY = MappingProxyType(
    {
        **TRICK_TERMS,
        "talon": "The talon is the pile of cards left after the deal. Its face-up card is drawn last.",
        "game point": "Game points are the prize for a deal. The points in tricks only decide who wins it.",
    }
)
OPTION_WORDS = MappingProxyType(
    {
        "rules": OptionWords(
            "Rules",
            "The quick game has small hands. The university game, from Amsterdam, has no closing.",
            {"house": "quick", "standard": "Austrian", "vu": "university"},
        ),
        "cards": OptionWords(
            "Pack",
            "24 adds the nines. 8 and 10 are tiny packs of spades and hearts, whose cards count more.",
            {size: f"{size} cards" for size in (8, 10, 20, 24)},
        ),
        "hand_size": OptionWords(
            "Cards in hand", "3 in the quick game or with a tiny pack, otherwise usually 5."
        ),
        "going_out": OptionWords(
            "At 66 points",
            "Whether 66 points end the deal by themselves, or you have to say so.",
            {"auto": "you win at once", "claim": "you must claim"},
        ),
        "episode": OptionWords(
            "Play",
            "A match is for game points, 1 to 3 a deal. A race adds up the points in tricks.",
            {"deal": "one deal", "match": "a match", "points": "a points race"},
        ),
        "target": OptionWords("Up to", "The score that wins a match or a race."),
    }
)


def card_points(pack_size: int) -> str:
    pack = PACKS[pack_size]
    factor = card_value_factor(card_set(map(DECK.number, pack.names)))
    values = (
        f"{_RANK_WORDS[rank]} {factor * points_in(1 << DECK.number(f'{rank}S'))}" for rank in pack.ranks[::-1]
    )
    return f"{', '.join(values).capitalize()}: that is also their order."


def marrying(rules: str) -> str:
    return f"{MARRIAGE} {_AFTER_MARRIAGE[rules]}"


def going_out(rules: str) -> str:
    if rules == "house":
        return (
            "Going out wins 3 game points if the loser has under 33 points, 2 if under 66, and otherwise 1."
        )
    return "Going out wins 3 game points if the loser has no trick, 2 if under 33 points, and otherwise 1."


def failed_close(rules: str) -> str:
    if rules == "house":
        three = "the closer took no trick, or has under 33 points when the other player goes out"
    else:
        three = "the other player had no trick at the close"
    return f"A failed close costs 2 game points, or 3 if {three}."


def winning(episode: str, target: int | None) -> str:
    return {
        "deal": "The game is a single deal. People usually play a match, to 7 game points.",
        "match": f"Game points add up from deal to deal, and the first to {target} wins the match.",
        "points": f"Points add up from deal to deal. Once a total has reached {target}, the higher one wins. "
        "Game points play no part in a race.",
    }[episode]


def topics(options: Options) -> Iterator[Topic]:
    can_close = options.rules != "vu"
    claim = f" {CLAIMING} Until then it goes on." if options.going_out == "claim" else ""
    yield Topic(
        "The aim",
        f"Go out: be the first to 66 points in a deal, from tricks and marriages.{claim} "
        + winning(options.episode, options.target),
    )
    suits = " in spades and hearts" if options.cards in SMALL_PACKS else ""
    yield Topic(
        "The cards",
        f"There are {options.cards} cards{suits}, and each player holds {options.hand_size}. "
        f"{card_points(options.cards)} The talon's face-up card sets trumps.",
    )
    ends = ["used up", "closed"] if can_close else ["used up"]
    yield Topic(
        "Tricks",
        "The higher card of the suit led wins, unless the other is a trump. The winner scores both cards, "
        "draws first and leads next. At first you may follow with any card. "
        f"Once the talon is {listed(ends, 'or')}, you must beat the card led in its suit, or else follow "
        "suit, or else trump.",
    )
    yield Topic("Marriages", f"Show one before you lead. {marrying(options.rules)}")
    yield Topic("Exchanging", f"Before you lead, while the talon is open. {EXCHANGING}")
    if can_close:
        cost = "" if options.episode == "points" else f" {failed_close(options.rules)}"
        yield Topic(
            "Closing",
            f"Before you lead, you may close the talon. Nobody draws again, and you must go out.{cost}",
        )
    if options.episode == "points":
        yield Topic("Scoring", RACING)
    else:
        at_close = " After a close, what the loser had then counts." if options.rules == "standard" else ""
        yield Topic("Scoring", f"{going_out(options.rules)}{at_close} {LAST_TRICK}")
