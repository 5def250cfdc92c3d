"""Three-player Schnapsen as a careful club player plays it: by counting, with no looking ahead.

A contract is *safe* if the hand's winners cover the tricks or points needed, or in a Bettler if at most one
card could be made to win.

- It calls the longest suit as trumps, and of those the richest.
- It bids the lowest contract that it may, if over 30% of the possible talons would make that or a higher
  one safe.
- It names the highest safe contract. Failing that it names Normal if it may, or else one that is nearly
  safe, or else its bid.
- As a defender it doubles with cards that promise to break the contract. As the declarer it redoubles with
  strong trumps in a Normal, or with a hand that can't lose.
- The declarer draws trumps, cashes winners and declares marriages. In a Bettler it sheds the highest card
  that stays under.
- A defender gives points to its partner's tricks and none to the declarer's. It keeps guarded high cards
  against a contract for all tricks, and leads low against a Bettler.
"""

from cardzoo.baselines.dreierschnapsen.bidding import (
    beatable,
    best_contract,
    can_defeat,
    card_to_discard,
    cheapest,
    dearest,
    is_confident,
    is_stopper,
    suit_to_call,
    worth_bidding,
)
from cardzoo.envs.arrays import NONE, Actions, Card, Cards, Features
from cardzoo.envs.dreierschnapsen.observation import NEXT, OWN, PREVIOUS, Knowledge, read_knowledge
from cardzoo.envs.dreierschnapsen.state import (
    ACES,
    ALL_CARDS,
    AUCTION,
    BETTLER,
    BID,
    CONTRACT_COUNT,
    DECLARER,
    DEFENDERS,
    DISCARDING,
    DOUBLE,
    DOUBLING,
    MARRY,
    NAMING,
    NORMAL,
    PASS,
    RACES_TO_66,
    TENS,
    TRUMP,
    TRUMP_CALL,
    ZEHNERGANG,
    State,
    beating,
    contracts_open_to,
    couples,
    harmless,
    higher_in_suit,
    higher_than,
    marriages_in,
    points_in,
    suit_cards,
    suit_of,
    top_of,
    winners,
)
from cardzoo.envs.kernels.bits import count, has, lowest, only, or_else
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.schnapsen.state import OUT, marriage_value


@kernel
def choose(observation: Features, legal: Actions, settings: State) -> int:
    if count(legal) == 1:
        return lowest(legal)
    known = read_knowledge(observation)
    if known.phase == TRUMP_CALL:
        return TRUMP + suit_to_call(known.hand)
    if known.phase == AUCTION:
        return bid_or_pass(known, legal)
    if known.phase == NONE or known.contract == NONE:
        return NONE
    if known.phase == DISCARDING:
        return card_to_discard(intended_contract(known, settings), known.hand, known.unseen, known.trump)
    if known.phase == NAMING:
        return BID + intended_contract(known, settings)
    if known.phase == DOUBLING:
        return DOUBLE if wants_to_double(known) else PASS
    return play(known, legal)


# Before the play


@kernel
def bid_or_pass(known: Knowledge, legal: Actions) -> int:
    """Bid as low as possible: a higher contract can still be named after seeing the talon."""
    contracts = (legal >> BID) & ((1 << CONTRACT_COUNT) - 1)
    if not has(legal, PASS) or worth_bidding(contracts, known.hand, known.unseen, known.trump):
        return BID + lowest(contracts)
    return PASS


@kernel
def intended_contract(known: Knowledge, settings: State) -> int:
    contracts = contracts_open_to(settings, known.forehand == OWN) & (
        higher_than(known.contract) | only(known.contract)
    )
    return best_contract(contracts, known.hand, known.unseen, known.trump)


@kernel
def wants_to_double(known: Knowledge) -> bool:
    if known.declarer == OWN:
        return is_confident(known.contract, known.hand, known.unseen, known.trump)
    return can_defeat(known.contract, known.hand, known.unseen, known.trump)


# What can be counted


@kernel
def may_hold(known: Knowledge, place: int) -> Cards:
    return known.shown[place] | known.unseen & ~known.excluded[place]


@kernel
def is_opponent(known: Knowledge, place: int) -> bool:
    return (known.declarer == OWN) != (known.declarer == place)


@kernel
def opponents_may_hold(known: Knowledge) -> Cards:
    cards = 0
    for place in (NEXT, PREVIOUS):
        if is_opponent(known, place):
            cards |= may_hold(known, place)
    return cards


@kernel
def will_be_trumped(known: Knowledge) -> Cards:
    """The suits that an opponent lacks while it may still hold a trump."""
    cards = 0
    for place in (NEXT, PREVIOUS):
        if is_opponent(known, place) and may_hold(known, place) & suit_cards(known.trump):
            for suit in range(4):
                cards |= 0 if may_hold(known, place) & suit_cards(suit) else suit_cards(suit)
    return cards


@kernel
def reaches_66(known: Knowledge, more: int) -> bool:
    side = DECLARER if known.declarer == OWN else DEFENDERS
    return has(RACES_TO_66, known.contract) and known.points[side] + known.pending[side] + more >= OUT


@kernel
def least_missed(known: Knowledge, cards: Cards) -> Card:
    """The card to give away: keep trumps, marriages and winners."""
    plain = or_else(cards & ~suit_cards(known.trump), cards)
    single = or_else(plain & ~couples(marriages_in(known.hand)), plain)
    return cheapest(or_else(single & ~winners(known.hand, opponents_may_hold(known), False), single))


# The play


@kernel
def play(known: Knowledge, legal: Actions) -> int:
    cards = legal & ALL_CARDS
    if known.contract == BETTLER:
        return stay_under(known, cards) if known.declarer == OWN else attack_bettler(known, cards)
    if known.led == NONE:
        return lead(known, cards, (legal >> MARRY) & 0b1111)
    if known.contract == NORMAL or known.declarer == OWN:
        return follow(known, cards)
    return hold_on_to_stoppers(known, cards)


@kernel
def lead(known: Knowledge, cards: Cards, marriages: int) -> int:
    """Draw trumps, cash winners, declare a marriage, and only then give up the lead."""
    trumps, theirs, ace_low = suit_cards(known.trump), opponents_may_hold(known), known.contract == ZEHNERGANG
    marriage = lowest(or_else(marriages & only(known.trump), marriages))
    has_trick = known.points[DECLARER if known.declarer == OWN else DEFENDERS] > 0
    if marriage != NONE and has_trick and reaches_66(known, marriage_value(marriage, known.trump)):
        return MARRY + marriage

    sure = cards & winners(known.hand, theirs, ace_low) & ~will_be_trumped(known)
    if sure:
        first = sure & trumps if theirs & trumps else sure & ~trumps
        unmarried = ~couples(marriages)
        suit = suit_of(dearest(or_else(or_else(first & unmarried, first), or_else(sure & unmarried, sure))))
        card = top_of(sure & suit_cards(suit), ace_low)
        return MARRY + suit if has(couples(marriages), card) else card
    if marriage != NONE:
        return MARRY + marriage
    if known.contract != NORMAL and known.declarer == OWN:
        return dearest(or_else(cards & trumps, cards))  # no trick may be lost, so hope that this holds
    return least_missed(known, or_else(cards & will_be_trumped(known) & ~(ACES | TENS), cards))


@kernel
def best_so_far(known: Knowledge) -> Card:
    return known.second if known.second != NONE and known.winning == PREVIOUS else known.led


@kernel
def takers(known: Knowledge) -> Cards:
    return beating(best_so_far(known), known.trump, known.contract == ZEHNERGANG)


@kernel
def may_be_beaten(known: Knowledge, card: Card) -> bool:
    """Whether an opponent is still to play who may hold a higher card of the suit, or will trump."""
    if known.second != NONE or not is_opponent(known, NEXT):
        return False
    if has(will_be_trumped(known), known.led) and suit_of(card) != known.trump:
        return True
    return may_hold(known, NEXT) & higher_in_suit(card, False) != 0


@kernel
def follow(known: Knowledge, cards: Cards) -> Card:
    """Go out if a card does that. Win cheaply, fatten the partner's trick, and starve an opponent's."""
    on_table = points_in(only(known.led) | only(known.second))
    if cards & takers(known):
        top = dearest(cards)
        goes_out = reaches_66(known, on_table + points_in(only(top)))
        if not may_be_beaten(known, top) and (goes_out or may_be_beaten(known, cheapest(cards))):
            return top
        return cheapest(or_else(cards & ~couples(marriages_in(known.hand)), cards))
    if is_opponent(known, known.winning) or may_be_beaten(known, best_so_far(known)):
        return least_missed(known, cards)
    if reaches_66(known, on_table + points_in(only(dearest(cards)))):
        return dearest(cards)
    keep = winners(known.hand, opponents_may_hold(known), False) | couples(marriages_in(known.hand))
    return dearest(cards & ~keep) if cards & ~keep else least_missed(known, cards)


@kernel
def hold_on_to_stoppers(known: Knowledge, cards: Cards) -> Card:
    """One trick defeats the declarer: take it, or else keep the cards that may take a later one."""
    theirs, ace_low = opponents_may_hold(known), known.contract == ZEHNERGANG
    if cards & takers(known):
        return top_of(cards, ace_low)
    useless = unguarded = 0
    for suit in range(4):
        own = known.hand & suit_cards(suit)
        if not theirs & suit_cards(suit):
            useless |= own
        elif own:
            guards = count(theirs & higher_in_suit(top_of(own, ace_low), ace_low))
            if not is_stopper(known.hand, theirs, suit, ace_low):
                unguarded |= own
            elif count(own) > guards + 1:
                useless |= own & ~only(top_of(own, ace_low))
    spare = or_else(or_else(cards & useless, cards & unguarded), cards)
    return cheapest(or_else(spare & ACES, spare) if ace_low else spare)


@kernel
def stay_under(known: Knowledge, cards: Cards) -> Card:
    """As the Bettler: be rid of the highest card that won't take the trick."""
    out = opponents_may_hold(known)
    losing = beatable(cards, out) if known.led == NONE else cards & ~takers(known)
    if not losing:
        return cheapest(cards)
    return dearest(or_else(losing & ~harmless(known.hand, out), losing))


@kernel
def attack_bettler(known: Knowledge, cards: Cards) -> Card:
    """Play low while the declarer may have to go higher, and otherwise be rid of high cards."""
    theirs = opponents_may_hold(known)
    if known.led == NONE:
        return cheapest(or_else(beatable(cards, theirs), cards))
    declarer_to_play = known.second == NONE and known.declarer == NEXT
    return cheapest(cards) if declarer_to_play and cards & suit_cards(suit_of(known.led)) else dearest(cards)
