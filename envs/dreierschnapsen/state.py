"""The cards, the contracts, and the record that holds a game of three-player Schnapsen."""

from collections.abc import Callable
from typing import Annotated, Protocol

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.arrays import NONE, BaseState, Card, Cards, Flag, Ints, Number, Seat, Small, Suit
from cardzoo.envs.cards import card_set, members
from cardzoo.envs.dreierschnapsen.spec import ACTION_NAMES, CONTRACTS, DECK, DOUBLES, PHASES, SEATS, Options
from cardzoo.envs.kernels.bits import above, count, has, highest, only, or_else
from cardzoo.envs.kernels.jit import kernel

RANKS = len(DECK.ranks)
CARD_COUNT = len(DECK)
ALL_CARDS = (1 << CARD_COUNT) - 1
LOW_TO_HIGH = tuple(sum(1 << DECK.number(rank + suit) for suit in DECK.suits) for rank in DECK.ranks)
JACKS, QUEENS, KINGS, TENS, ACES = LOW_TO_HIGH
RANK_POINTS = (2, 3, 4, 10, 11)

CONTRACT_COUNT = len(CONTRACTS)
VALUES = tuple(CONTRACTS.values())
(
    NORMAL,
    BETTLER,
    SCHNAPSER,
    GANG,
    ZEHNERGANG,
    KONTRASCHNAPSER,
    BAUERNSCHNAPSER,
    KONTRABAUERNSCHNAPSER,
) = range(CONTRACT_COUNT)

WITHOUT_TRUMPS = 1 << BETTLER | 1 << GANG | 1 << ZEHNERGANG
FOREHANDS = WITHOUT_TRUMPS | 1 << NORMAL | 1 << SCHNAPSER | 1 << BAUERNSCHNAPSER
OTHERS = WITHOUT_TRUMPS | 1 << KONTRASCHNAPSER | 1 << KONTRABAUERNSCHNAPSER
SCHNAPSERS = 1 << SCHNAPSER | 1 << KONTRASCHNAPSER
RACES_TO_66 = SCHNAPSERS | 1 << NORMAL
"""Only these have marriages."""
SCHNAPSER_TRICKS = 4

TRUMP_CALL, AUCTION, DISCARDING, NAMING, DOUBLING, PLAY = range(len(PHASES))
MARRY, TRUMP, BID, PASS, DOUBLE = map(
    ACTION_NAMES.index, ("marry:S", "trump:S", "bid:normal", "pass", "double")
)
DECLARER, DEFENDERS = 0, 1
"""The sides."""
PACKET, HAND_SIZE, TALON_SIZE = 3, 6, 2
MAX_DOUBLES = len(DOUBLES)


@kernel
def suit_of(card: Card) -> Suit:
    return card // RANKS


@kernel
def suit_cards(suit: Suit) -> Cards:
    return 0 if suit == NONE else ((1 << RANKS) - 1) << (suit * RANKS)


@kernel
def suits_in(cards: Cards) -> int:
    suits = 0
    for suit in range(4):
        if cards & suit_cards(suit):
            suits |= only(suit)
    return suits


@kernel
def points_in(cards: Cards) -> int:
    points = 0
    for rank in range(RANKS):
        points += RANK_POINTS[rank] * count(cards & LOW_TO_HIGH[rank])
    return points


@kernel
def couple(suit: Suit) -> Cards:
    return suit_cards(suit) & (KINGS | QUEENS)


@kernel
def couples(suits: int) -> Cards:
    """The kings and queens of a set of suits."""
    cards = 0
    for suit in range(4):
        if has(suits, suit):
            cards |= couple(suit)
    return cards


@kernel
def marriages_in(hand: Cards) -> int:
    """The suits whose king and queen are both in `hand`."""
    return suits_in(hand & QUEENS & (hand & KINGS) >> 1)


# Tricks


@kernel
def higher_in_suit(card: Card, ace_low: bool) -> Cards:
    suit = suit_cards(suit_of(card))
    if not ace_low:
        return suit & above(card)
    return suit & ~ACES & (ALL_CARDS if has(ACES, card) else above(card))


@kernel
def beating(best: Card, trump: Suit, ace_low: bool) -> Cards:
    """The cards that take a trick whose best card so far is `best`."""
    return higher_in_suit(best, ace_low) | (0 if suit_of(best) == trump else suit_cards(trump))


@kernel
def replies(hand: Cards, led: Card, takers: Cards, trump: Suit) -> Cards:
    """Follow suit, or else trump, either way with one of the `takers` if possible; or else play anything."""
    due = or_else(hand & suit_cards(suit_of(led)), hand & suit_cards(trump))
    return or_else(or_else(due & takers, due), hand)


@kernel
def ruled_out_by(reply: Card, led: Card, takers: Cards, trump: Suit) -> Cards:
    """The cards that a seat can't hold, since it would have had to play one of them instead of `reply`."""
    same_suit, trumps = suit_cards(suit_of(led)), suit_cards(trump)
    better = 0 if has(takers, reply) else takers & suit_cards(suit_of(reply))
    if has(same_suit, reply):
        return better
    return same_suit | (better if has(trumps, reply) else trumps)


# Weighing a hand against the cards that are `out`: those that another seat may hold


@kernel
def top_of(cards: Cards, ace_low: bool) -> Card:
    """The highest of some cards of one suit."""
    return highest(or_else(cards & ~ACES, cards) if ace_low else cards)


def _winners_in_suit(own: list[int], out: list[int], ace_low: bool) -> list[int]:
    def strength(rank: int) -> int:
        return -1 if ace_low and rank == RANKS - 1 else rank

    top = [rank for rank in own if all(strength(rank) > strength(rival) for rival in out)]
    return own if len(top) >= len(out) else top


def _harmless_in_suit(own: list[int], out: list[int]) -> list[int]:
    return [rank for rank in own if not any(rank > rival for rival in out)]


def _tabulated(choose: Callable[..., list[int]], **settings: bool) -> NDArray[np.int8]:
    """[own, out], for all bit sets of one suit. Bidding weighs thousands of hands, so it looks them up."""
    holdings = [members(ranks) for ranks in range(1 << RANKS)]
    return np.array(
        [[card_set(choose(own, out, **settings)) for out in holdings] for own in holdings], np.int8
    )


_WINNERS = np.stack([_tabulated(_winners_in_suit, ace_low=each) for each in (False, True)])
_HARMLESS = _tabulated(_harmless_in_suit)


@kernel
def _in_each_suit(table: NDArray[np.int8], hand: Cards, out: Cards) -> Cards:
    cards, ranks = 0, (1 << RANKS) - 1
    for shift in range(0, CARD_COUNT, RANKS):
        cards |= int(table[hand >> shift & ranks, out >> shift & ranks]) << shift
    return cards


@kernel
def winners(hand: Cards, out: Cards, ace_low: bool) -> Cards:
    """The cards that nothing in their suit can beat, if each suit is led from the top down."""
    return _in_each_suit(_WINNERS[int(ace_low)], hand, out)


@kernel
def harmless(hand: Cards, out: Cards) -> Cards:
    """The cards that can never be made to beat another of their suit."""
    return _in_each_suit(_HARMLESS, hand, out)


# Contracts


@kernel
def open_to(is_forehand: bool) -> int:
    return FOREHANDS if is_forehand else OTHERS


@kernel
def higher_than(contract: int) -> int:
    """Every contract is higher than NONE."""
    return above(contract) if contract >= 0 else -1


# The state


class State(BaseState, Protocol):
    # Options
    is_match: Flag
    target: Number

    # The episode
    score: Annotated[Ints, np.int32, SEATS]
    forehand: Seat
    phase: Small

    # Where the cards are
    hands: Annotated[Ints, np.int64, SEATS]
    to_come: Annotated[Ints, np.int64, SEATS]
    """Each seat's second three cards, until trumps are called."""
    face_down: Cards
    """The talon, and later the discards."""
    played: Annotated[Ints, np.int64, SEATS]
    led: Card
    second: Card
    declarer_won: Cards
    set_aside: Cards
    """Those that a given position left out."""

    # The contract
    named_suit: Suit
    bids: Annotated[Ints, np.int16, SEATS]
    """Bit sets of contracts."""
    passed: Small
    """A bit set of seats."""
    declarer: Seat
    contract: Small
    """In the auction these two are the highest bidder and its bid."""
    doubles: Small
    doublers: Annotated[Ints, np.int8, MAX_DOUBLES]

    # The play, by side
    tricks: Annotated[Ints, np.int8, 2]
    points: Annotated[Ints, np.int16, 2]
    pending: Annotated[Ints, np.int8, 2]

    # What play has given away about the hands
    marriages: Annotated[Ints, np.int8, SEATS]
    """Bit sets of suits."""
    must_lead: Suit
    excluded: Annotated[Ints, np.int64, SEATS]

    without_bettler: Flag
    """An option. It comes last and is false by default, so older saved runs have it in their padding."""


def configure(state: State, options: Options) -> None:
    state.is_match = options.episode == "match"
    state.target = options.target or 1
    state.without_bettler = not options.bettler


@kernel
def seat_after(seat: Seat, places: int) -> Seat:
    """The seat that is `places` on, for at most one round. This is quicker than a remainder."""
    return seat + places - SEATS * (seat + places >= SEATS)


@kernel
def left_of(seat: Seat) -> Seat:
    return seat_after(seat, 1)


@kernel
def side_of(state: State, seat: Seat) -> int:
    return DECLARER if seat == state.declarer else DEFENDERS


@kernel
def contracts_open_to(state: State, is_forehand: bool) -> int:
    return open_to(is_forehand) & ~(only(BETTLER) if state.without_bettler else 0)


@kernel
def trump_suit(state: State) -> Suit:
    return NONE if state.phase > NAMING and has(WITHOUT_TRUMPS, state.contract) else state.named_suit


@kernel
def beats(state: State, card: Card) -> Cards:
    return beating(card, trump_suit(state), state.contract == ZEHNERGANG)


@kernel
def second_is_best(state: State) -> bool:
    return only(state.second) & beats(state, state.led) != 0


@kernel
def takers(state: State) -> Cards:
    """The cards that beat the best one in the open trick."""
    return beats(state, state.second if second_is_best(state) else state.led)


@kernel
def leader(state: State) -> Seat:
    return seat_after(state.player, SEATS - (state.led != NONE) - (state.second != NONE))


@kernel
def winning_seat(state: State) -> Seat:
    """Who has played the best card in the open trick."""
    return left_of(leader(state)) if second_is_best(state) else leader(state)


@kernel
def unplayed(state: State) -> Cards:
    return ALL_CARDS & ~(state.played[0] | state.played[1] | state.played[2] | state.set_aside)


@kernel
def shown_by(state: State, seat: Seat) -> Cards:
    return couples(state.marriages[seat]) & unplayed(state)


@kernel
def own_discards(state: State, seat: Seat) -> Cards:
    return state.face_down if state.phase >= DISCARDING and seat == state.declarer else 0


@kernel
def unseen_by(state: State, seat: Seat) -> Cards:
    shown = couples(state.marriages[0] | state.marriages[1] | state.marriages[2])
    return unplayed(state) & ~(state.hands[seat] | own_discards(state, seat) | shown)


@kernel
def forehand_has_named_suit(state: State, face_down: Cards) -> bool:
    """Whether forehand can have been dealt a card of the suit that it named, given the `face_down` cards."""
    its_own = state.hands[state.forehand] | state.played[state.forehand] | state.set_aside
    if state.phase >= DISCARDING and state.declarer == state.forehand:
        its_own |= face_down
    return state.phase == TRUMP_CALL or its_own & suit_cards(state.named_suit) != 0


def is_possible(state: State) -> bool:
    return forehand_has_named_suit(state, state.face_down)
