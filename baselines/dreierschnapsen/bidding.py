"""Which contract a hand of three-player Schnapsen is good for, and what to keep for it.

`cards` are the seat's own, six to eight of them, and `out` those that the other seats may hold.
"""

from cardzoo.envs.arrays import NONE, Card, Cards, Suit
from cardzoo.envs.dreierschnapsen.state import (
    ACES,
    BETTLER,
    HAND_SIZE,
    KONTRABAUERNSCHNAPSER,
    KONTRASCHNAPSER,
    LOW_TO_HIGH,
    NORMAL,
    RANK_POINTS,
    RANKS,
    SCHNAPSER_TRICKS,
    SCHNAPSERS,
    TENS,
    WITHOUT_TRUMPS,
    ZEHNERGANG,
    couple,
    couples,
    harmless,
    higher_in_suit,
    marriages_in,
    points_in,
    suit_cards,
    top_of,
    winners,
)
from cardzoo.envs.kernels.bits import count, has, highest, lowest, only, or_else, without_lowest
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.schnapsen.state import OUT, marriage_value

USUAL_CATCH = 7
"""The points that a winning lead draws from the two other hands."""
TRICK_WORTH = 17
"""What one more winner would bring in."""
ODDS_TO_BID = 0.3
"""The share of talons that must make a hand safe. Passing costs too, since defenders mostly lose."""
BEARABLE_RISKS = 1
"""Cards that a Bettler may keep although they could be made to win."""


@kernel
def cheapest(cards: Cards) -> Card:
    for rank in LOW_TO_HIGH:
        if cards & rank:
            return lowest(cards & rank)
    return NONE


@kernel
def dearest(cards: Cards) -> Card:
    for rank in LOW_TO_HIGH[::-1]:
        if cards & rank:
            return lowest(cards & rank)
    return NONE


@kernel
def suit_to_call(cards: Cards) -> Suit:
    """The longest suit, and of those the richest, counting a marriage."""
    best, best_worth = NONE, 0
    for suit in range(4):
        own = cards & suit_cards(suit)
        worth = 100 * count(own) + points_in(own) + 40 * has(marriages_in(cards), suit)
        if worth > best_worth:
            best, best_worth = suit, worth
    return best


# How far a hand is from a safe contract


@kernel
def flaws(contract: int, cards: Cards, out: Cards, trump: Suit) -> int:
    """About how many cards would have to be better for `contract` to be safe."""
    if contract == BETTLER:
        return max(bettler_risks(cards, out) - BEARABLE_RISKS, 0)
    sure = winners(cards, out, contract == ZEHNERGANG)
    missing_tricks = max(HAND_SIZE - count(sure), 0)
    if has(WITHOUT_TRUMPS, contract):
        return missing_tricks

    trumps, undrawn = suit_cards(trump), undrawn_trumps(sure, out, trump)
    if contract == KONTRABAUERNSCHNAPSER:  # forehand leads, and a top trump may be needed to get in
        return missing_tricks + max(count(out & trumps) + 1 - count(sure & trumps), 0)
    if not has(SCHNAPSERS, contract):
        return missing_tricks + undrawn
    missing_points = max(OUT - schnapser_points(cards, sure, trump), 0)
    missing_winners = (missing_points + TRICK_WORTH - 1) // TRICK_WORTH
    if contract != KONTRASCHNAPSER:
        return missing_winners + undrawn // 2  # the trumps usually split
    kept_weaknesses = max(count(open_to_attack(cards, sure, trump)) - (count(cards) - HAND_SIZE), 0)
    return missing_winners + undrawn + kept_weaknesses


@kernel
def undrawn_trumps(sure: Cards, out: Cards, trump: Suit) -> int:
    """How many may still be out once the `sure` ones have been led."""
    return max(count(out & suit_cards(trump)) - count(sure & suit_cards(trump)), 0)


@kernel
def bettler_risks(cards: Cards, out: Cards) -> int:
    """How many of the best six cards are not harmless, less one that can be led to the first trick."""
    safe = harmless(cards, out)
    return max(HAND_SIZE - count(safe) - (beatable(cards & ~safe, out) != 0), 0)


@kernel
def beatable(cards: Cards, out: Cards) -> Cards:
    """Those of `cards` with a higher one out. Led in a Bettler, such a card has to be beaten."""
    below = 0
    for suit in range(4):
        if out & suit_cards(suit):
            below |= suit_cards(suit) & ~higher_in_suit(highest(out & suit_cards(suit)), False)
    return cards & below


@kernel
def schnapser_points(cards: Cards, sure: Cards, trump: Suit) -> int:
    """What four `sure` winners bring in, or three and a marriage."""
    suits = marriages_in(cards)
    marriage = marriage_value(lowest(or_else(suits & only(trump), suits)), trump) if suits else 0
    return max(cashed(sure, SCHNAPSER_TRICKS), cashed(sure, SCHNAPSER_TRICKS - 1) + marriage) if sure else 0


@kernel
def cashed(sure: Cards, tricks: int) -> int:
    """What the dearest of the `sure` winners bring in, in at most so many tricks."""
    points = 0
    for rank in range(RANKS - 1, -1, -1):
        taken = min(count(sure & LOW_TO_HIGH[rank]), tricks)
        points += taken * (RANK_POINTS[rank] + USUAL_CATCH)
        tricks -= taken
    return points


@kernel
def open_to_attack(cards: Cards, sure: Cards, trump: Suit) -> Cards:
    """Cards of the side suits in which forehand's first lead could be neither beaten nor trumped."""
    weak = 0
    for suit in range(4):
        if suit != trump and not sure & suit_cards(suit):
            weak |= cards & suit_cards(suit)
    return weak


@kernel
def best_contract(contracts: int, cards: Cards, out: Cards, trump: Suit) -> int:
    """The highest safe one of `contracts`. Failing that Normal, or else the nearest to safe."""
    nearest, fewest = NONE, 0
    for contract in range(highest(contracts), NORMAL, -1):
        if has(contracts, contract):
            found = flaws(contract, cards, out, trump)
            if found == 0:
                return contract
            if nearest == NONE or found <= fewest:
                nearest, fewest = contract, found
    # Far from any contract, the cheapest loss is best.
    return lowest(contracts) if has(contracts, NORMAL) or fewest > 1 else nearest


@kernel
def worth_bidding(contracts: int, hand: Cards, unseen: Cards, trump: Suit) -> bool:
    """Whether enough of the possible talons would make one of `contracts` safe."""
    untried = count(unseen) * (count(unseen) - 1) // 2
    good, needed, firsts = 0, ODDS_TO_BID * untried, unseen
    while good <= needed < good + untried:
        first, firsts = only(lowest(firsts)), without_lowest(firsts)
        seconds = firsts
        while seconds:
            talon, seconds = first | only(lowest(seconds)), without_lowest(seconds)
            untried -= 1
            good += any_safe(contracts, hand | talon, unseen & ~talon, trump)
    return good > needed


@kernel
def any_safe(contracts: int, cards: Cards, out: Cards, trump: Suit) -> bool:
    contracts &= within_reach(cards, out, trump)
    while contracts and flaws(lowest(contracts), cards, out, trump) > 0:
        contracts = without_lowest(contracts)
    return contracts != 0


@kernel
def within_reach(cards: Cards, out: Cards, trump: Suit) -> int:
    """The contracts that may have no flaws. It is a sieve, and far quicker than counting those."""
    sure = winners(cards, out, False)
    contracts = ~(only(BETTLER) | only(ZEHNERGANG) | SCHNAPSERS) if count(sure) >= HAND_SIZE else 0
    contracts |= only(ZEHNERGANG) if count(winners(cards, out, True)) >= HAND_SIZE else 0
    contracts |= only(BETTLER) if count(harmless(cards, out)) + 1 + BEARABLE_RISKS >= HAND_SIZE else 0
    return contracts | (SCHNAPSERS if undrawn_trumps(sure, out, trump) <= 1 else 0)


# Discarding


@kernel
def card_to_discard(contract: int, cards: Cards, out: Cards, trump: Suit) -> Card:
    if contract == BETTLER:
        risky = cards & ~harmless(cards, out)
        return dearest(or_else(or_else(risky & ~beatable(risky, out), risky), cards))
    sure = winners(cards, out, contract == ZEHNERGANG)
    if contract == ZEHNERGANG:
        return cheapest(or_else(or_else(cards & ~sure, cards & ACES), cards))
    if has(WITHOUT_TRUMPS, contract):
        return cheapest(or_else(cards & ~sure, cards))

    plain = or_else(cards & ~suit_cards(trump), cards)
    if contract == KONTRASCHNAPSER and open_to_attack(cards, sure, trump):
        return cheapest(open_to_attack(cards, sure, trump))
    married = couples(marriages_in(cards)) if contract == NORMAL or has(SCHNAPSERS, contract) else 0
    spare = plain & ~(sure | married)
    if contract == NORMAL and spare:
        return cheapest(or_else(spare & in_short_suits(cards, spare), spare))
    return cheapest(or_else(or_else(spare, plain & ~(married | ACES | TENS)), plain))


@kernel
def in_short_suits(cards: Cards, spare: Cards) -> Cards:
    """The `spare` cards whose loss would leave a suit empty, and so ready to be trumped."""
    emptying = 0
    for suit in range(4):
        own = cards & suit_cards(suit)
        if not own & ~spare and count(own) <= count(cards) - HAND_SIZE:
            emptying |= own
    return emptying


# Doubling


@kernel
def is_stopper(hand: Cards, out: Cards, suit: Suit, ace_low: bool) -> bool:
    """Whether the top card of `suit` has a guard for each higher one."""
    own = hand & suit_cards(suit)
    return own != 0 and count(out & higher_in_suit(top_of(own, ace_low), ace_low)) < count(own)


@kernel
def can_defeat(contract: int, hand: Cards, out: Cards, trump: Suit) -> bool:
    """Whether a defender's own cards promise to break the contract."""
    trumps, ace_low = suit_cards(trump), contract == ZEHNERGANG
    if contract == NORMAL:
        return count(hand & trumps) + count(hand & trumps & ACES) >= 3
    if contract == BETTLER:
        return count(harmless(out, hand)) < HAND_SIZE - 1
    if has(SCHNAPSERS, contract):
        return hand & trumps & ACES != 0 or count(hand & trumps) >= 3
    if trump != NONE and is_stopper(hand, out, trump, False):
        return True
    their_tricks = 0
    for suit in range(4):
        theirs = out & suit_cards(suit)
        if is_stopper(hand, out, suit, ace_low):
            theirs &= higher_in_suit(top_of(hand & suit_cards(suit), ace_low), ace_low)
        their_tricks += count(theirs)
    return their_tricks < HAND_SIZE


@kernel
def is_confident(contract: int, hand: Cards, out: Cards, trump: Suit) -> bool:
    """Whether the declarer should redouble."""
    if contract == NORMAL:
        trumps = hand & suit_cards(trump)
        return count(trumps) >= 3 or (trumps & couple(trump) == couple(trump) and hand & ACES != 0)
    if contract == BETTLER:
        return bettler_risks(hand, out) == 0
    return flaws(contract, hand, out, trump) == 0 and not has(SCHNAPSERS, contract)
