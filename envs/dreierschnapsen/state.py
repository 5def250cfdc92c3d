"""The record that holds a game of three-player Schnapsen, and what can be read off it."""

from typing import Annotated, Protocol

import numpy as np

from cardzoo.envs.compiled.bits import has, only
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.structs import NONE, BaseState, Card, Cards, Flag, Ints, Number, Seat, Small, Suit
from cardzoo.envs.dreierschnapsen.cards import ALL_CARDS, beating, couples, suit_cards
from cardzoo.envs.dreierschnapsen.contracts import BETTLER, WITHOUT_TRUMPS, ZEHNERGANG, open_to
from cardzoo.envs.dreierschnapsen.spec import ACTION_NAMES, DOUBLES, PHASES, SEATS, Options

TRUMP_CALL, AUCTION, DISCARDING, NAMING, DOUBLING, PLAY = range(len(PHASES))
MARRY, TRUMP, BID, PASS, DOUBLE = map(
    ACTION_NAMES.index, ("marry:S", "trump:S", "bid:normal", "pass", "double")
)
DECLARER, DEFENDERS = 0, 1
"""The sides."""
PACKET, HAND_SIZE, TALON_SIZE = 3, 6, 2
MAX_DOUBLES = len(DOUBLES)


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
