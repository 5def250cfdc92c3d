"""Schnapsen as a careful club player plays it: by counting, with no looking ahead."""

from cardzoo.envs.arrays import NONE, Actions, Card, Cards, Features, Suit
from cardzoo.envs.kernels.bits import above, count, has, highest, lowest, only, or_else, without_lowest
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.schnapsen.observation import OTHER, OWN, Knowledge, read_knowledge
from cardzoo.envs.schnapsen.state import (
    ACES,
    ALL_CARDS,
    CLAIM,
    CLOSE,
    EXCHANGE,
    JACKS,
    KINGS,
    MARRY,
    NINES,
    OUT,
    QUEENS,
    TENS,
    State,
    beating,
    couple,
    marriage_value,
    points_in,
    suit_cards,
)

LOW_TO_HIGH = (NINES, JACKS, QUEENS, KINGS, TENS, ACES)
LEAST_CATCH = 2
"""The points that a winning lead draws from the other hand, at worst: a jack's."""
USUAL_CATCH = 4


@kernel
def choose(observation: Features, legal: Actions, settings: State) -> int:
    known = read_knowledge(observation, settings.deck)
    cards = legal & ALL_CARDS
    if has(legal, CLAIM):
        return CLAIM
    if known.led != NONE:
        return answer_freely(known) if talon_is_open(known) else answer_strictly(known, cards)
    if has(legal, EXCHANGE) and not has(NINES, known.face_up):
        return EXCHANGE
    marriage = best_marriage(known, legal)
    if has(legal, CLOSE) and points_after_closing(known, marriage) >= OUT:
        return CLOSE
    if marriage != NONE:
        return MARRY + marriage
    return lead_freely(known, cards) if talon_is_open(known) else lead_strictly(known, cards)


# What can be counted


@kernel
def talon_is_open(known: Knowledge) -> bool:
    return known.talon_size > 0 and known.closed_by == NONE


@kernel
def other_may_hold(known: Knowledge) -> Cards:
    return known.other_shown | known.unseen & ~known.other_excluded


@kernel
def masters(known: Knowledge) -> Cards:
    """Own cards that the other seat can't beat in their suit."""
    cards = 0
    for suit in range(4):
        rivals = other_may_hold(known) & suit_cards(suit)
        cards |= known.hand & suit_cards(suit) & (above(highest(rivals)) if rivals else ALL_CARDS)
    return cards


@kernel
def marriage_hopes(known: Knowledge) -> Cards:
    """Kings and queens whose partner is in hand, or may still be drawn."""
    within_reach = known.hand | known.unseen | only(known.face_up)
    hopes = 0
    for suit in range(4):
        if within_reach & couple(suit) == couple(suit):
            hopes |= couple(suit)
    return hopes & known.hand


@kernel
def couples(hand: Cards) -> Cards:
    queens = hand & QUEENS & (hand & KINGS) >> 1
    return queens | queens << 1


@kernel
def goes_out(known: Knowledge, side: int, trick: Cards) -> bool:
    return known.points[side] + known.pending[side] + points_in(trick) * known.card_value_factor >= OUT


@kernel
def points_after_cashing(known: Knowledge, winners: Cards, catch: int) -> int:
    in_tricks = points_in(winners) + catch * count(winners)
    return known.points[OWN] + known.pending[OWN] + in_tricks * known.card_value_factor


@kernel
def cheapest(cards: Cards) -> Card:
    for rank in LOW_TO_HIGH:
        if cards & rank:
            return lowest(cards & rank)
    return NONE


@kernel
def dearest(cards: Cards) -> Card:
    while without_lowest(cards):
        cards &= ~only(cheapest(cards))
    return lowest(cards)


@kernel
def least_missed(known: Knowledge, cards: Cards) -> Card:
    """The card to give away: keep trumps, marriages, aces and tens, and then hopes of a marriage."""
    plain = cards & ~suit_cards(known.trump)
    small = plain & ~(ACES | TENS | couples(known.hand))
    small_trumps = cards & suit_cards(known.trump) & (NINES | JACKS)
    return cheapest(
        or_else(or_else(small & ~marriage_hopes(known), small), or_else(or_else(small_trumps, plain), cards))
    )


# On lead


@kernel
def best_marriage(known: Knowledge, legal: Actions) -> Suit:
    suits = (legal >> MARRY) & 0b1111
    return lowest(or_else(suits & only(known.trump), suits))


@kernel
def points_after_closing(known: Knowledge, marriage: Suit) -> int:
    """The total to expect from drawing trumps and then cashing the other masters."""
    trumps = suit_cards(known.trump)
    winners = masters(known) & trumps
    # Each unseen trump is in the other hand with the same chance as any unseen card.
    unknown_in_hand = count(known.hand) - count(known.other_shown)
    unseen_trumps = count(known.unseen & trumps) * unknown_in_hand / max(count(known.unseen), 1)
    if count(winners) >= count(known.other_shown & trumps) + unseen_trumps:
        winners = masters(known)
    if winners == 0:
        return 0
    total = points_after_cashing(known, winners, USUAL_CATCH)
    return total + (0 if marriage == NONE else marriage_value(marriage, known.trump))


@kernel
def lead_freely(known: Knowledge, cards: Cards) -> Card:
    """With the talon open: cash top trumps if they are enough to go out, otherwise lead something small."""
    top_trumps = cards & masters(known) & suit_cards(known.trump)
    if top_trumps and points_after_cashing(known, top_trumps, LEAST_CATCH) >= OUT:
        return dearest(top_trumps)
    return least_missed(known, cards)


@kernel
def lead_strictly(known: Knowledge, cards: Cards) -> Card:
    """When suit must be followed: draw trumps, cash masters, and make the other seat spend its trumps."""
    trumps, theirs = suit_cards(known.trump), other_may_hold(known)
    winners = cards & masters(known)
    if winners & trumps and theirs & trumps:
        return dearest(winners & trumps)
    will_be_trumped = 0
    for suit in range(4):
        if suit != known.trump and theirs & trumps and not theirs & suit_cards(suit):
            will_be_trumped |= suit_cards(suit)
    cashable = winners & ~will_be_trumped
    if cashable:
        return dearest(or_else(cashable & ~trumps, cashable))
    forcing = cards & will_be_trumped & ~(ACES | TENS)
    return cheapest(or_else(forcing, or_else(cards & ~trumps, cards)))


# Following


@kernel
def answer_freely(known: Knowledge) -> Card:
    """With the talon open: win in the suit if possible, and spend a trump only when it is worth it."""
    led = only(known.led)
    takers = known.hand & beating(known.led, known.trump)
    if takers and goes_out(known, OWN, led | only(dearest(takers))):
        return dearest(takers)

    spare = takers & ~couples(known.hand)
    in_suit = spare & ~suit_cards(known.trump)
    if in_suit:
        return dearest(in_suit)

    discard = least_missed(known, or_else(known.hand & ~takers, known.hand))
    if takers and goes_out(known, OTHER, led | only(discard)):
        return cheapest(or_else(spare, takers))
    rich_trick = (led | only(discard)) & (ACES | TENS) != 0
    wants_lead = couples(known.hand) != 0
    if spare and (rich_trick or wants_lead):
        return cheapest(or_else(spare & ~marriage_hopes(known), spare))
    return discard


@kernel
def answer_strictly(known: Knowledge, cards: Cards) -> Card:
    """Go out if a card does that; otherwise the lowest that is allowed, sparing marriages and masters."""
    takers = cards & beating(known.led, known.trump)
    if takers and goes_out(known, OWN, only(known.led) | only(dearest(takers))):
        return dearest(takers)
    spare = or_else(cards & ~couples(known.hand), cards)
    return cheapest(or_else(spare & ~masters(known), spare))
