"""The rules of three-player Schnapsen for a newcomer. The narration quotes the same sentences."""

from collections.abc import Iterator
from types import MappingProxyType

from cardzoo.envs.core.cards import members
from cardzoo.envs.core.narration import OptionWords, Topic
from cardzoo.envs.dreierschnapsen.contracts import BETTLER, CONTRACT_COUNT, FOREHANDS, NORMAL, OTHERS, VALUES
from cardzoo.envs.dreierschnapsen.spec import DECK, Options
from cardzoo.envs.dreierschnapsen.view import CONTRACT_NAMES
from cardzoo.envs.schnapsen.rulebook import MARRIAGE, TRICK_TERMS, card_points

_SCHNAPSER = "reach 66 within four tricks, and lose none on the way"
_GOALS = (
    "reach 66 before the defenders do",
    "take no trick, with no trumps",
    _SCHNAPSER,
    "take every trick, with no trumps",
    "take every trick, with no trumps and the ace as the lowest rank",
    _SCHNAPSER,
    "take every trick",
    "take every trick",
)
MARRYING = f"{MARRIAGE} They count once the side has a trick, and one of the two must be led."
FOLLOWING = "A player must follow suit, or else trump, and must beat the best card so far if it can."
DOUBLING_ORDER = "A defender may double, then the declarer may redouble, then a defender may double again."
SCORING = "The declarer scores a contract that is made, and each defender one that is lost."
SCORING_NORMAL = "Going out in Normal scores 3 against no trick, 2 against under 33, and all else 1."

GLOSSARY = MappingProxyType(
    {
        "forehand": "Forehand is the player who names trumps and bids first. It moves on one seat each deal.",
        "contract": "A contract is what one player undertakes to do alone, against the other two.",
        **TRICK_TERMS,
        "declarer": "The declarer is the highest bidder. The other two are the defenders.",
        "talon": "The talon is the two cards left face down after the deal.",
        "game point": "Game points are the prize for winning a deal. A higher contract is worth more.",
    }
)
OPTION_WORDS = MappingProxyType(
    {
        "episode": OptionWords(
            "Play",
            "A match adds up the game points of several deals.",
            {"deal": "one deal", "match": "a match"},
        ),
        "target": OptionWords("Up to", "The score that ends a match."),
        "bettler": OptionWords(
            "Bettler",
            "A bid to take no trick. It so often outbids the basic game that it is best left for later.",
            {True: "allowed", False: "left out"},
        ),
    }
)


def worth(contract: int) -> str:
    return "1 to 3" if contract == NORMAL else str(VALUES[contract])


def goal(contract: int) -> str:
    task = f"{CONTRACT_NAMES[contract]} is worth {worth(contract)}: the declarer must {_GOALS[contract]}."
    if contract not in members(OTHERS):
        return f"{task} Only forehand may bid it."
    return task if contract in members(FOREHANDS) else f"{task} Forehand may not bid it."


def winning(target: int | None) -> str:
    if target is None:
        return "The game is a single deal. People usually play a match, to 24 game points."
    return f"Game points add up from deal to deal. Once a score has reached {target}, the highest wins."


def topics(options: Options) -> Iterator[Topic]:
    yield Topic(
        "The aim",
        f"Win the auction and make your contract, or help to break another's. {winning(options.target)}",
    )
    yield Topic(
        "The cards",
        f"{card_points(len(DECK))} Forehand names the suit of one of its first three cards "
        "as trumps, and then each player gets three more.",
    )
    yield Topic(
        "The auction",
        "Forehand must bid. In turn, each bids higher or passes for good. The last one in takes the talon, "
        f"discards any two cards, and names its bid or a higher contract. {DOUBLING_ORDER}",
    )
    contracts = (each for each in range(CONTRACT_COUNT) if options.bettler or each != BETTLER)
    yield Topic("Contracts, lowest first", "\n".join(map(goal, contracts)))
    yield Topic(
        "Tricks",
        "Forehand leads first with trumps, and the declarer without. "
        f"{FOLLOWING} The highest trump wins, or else the highest card of the suit led. The winner leads "
        "next, and the defenders pool their tricks.",
    )
    yield Topic("Marriages", f"Show one before you lead, in Normal, Schnapser or Kontraschnapser. {MARRYING}")
    yield Topic("Scoring", f"{SCORING} {SCORING_NORMAL} If nobody reaches 66, the last trick wins it.")
