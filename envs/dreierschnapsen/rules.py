"""The rules of three-player Schnapsen."""

from cardzoo.envs.arrays import NONE, Actions, Card, Cards, Ints, Seat, Suit
from cardzoo.envs.dreierschnapsen.spec import SEATS
from cardzoo.envs.dreierschnapsen.state import (
    ALL_CARDS,
    AUCTION,
    BETTLER,
    BID,
    DECLARER,
    DEFENDERS,
    DISCARDING,
    DOUBLE,
    DOUBLING,
    HAND_SIZE,
    MARRY,
    MAX_DOUBLES,
    NAMING,
    NORMAL,
    PACKET,
    PASS,
    PLAY,
    RACES_TO_66,
    SCHNAPSER_TRICKS,
    SCHNAPSERS,
    TALON_SIZE,
    TRUMP,
    TRUMP_CALL,
    VALUES,
    WITHOUT_TRUMPS,
    State,
    contracts_open_to,
    couple,
    higher_than,
    leader,
    left_of,
    marriages_in,
    points_in,
    replies,
    ruled_out_by,
    side_of,
    suits_in,
    takers,
    trump_suit,
    winning_seat,
)
from cardzoo.envs.kernels.bits import count, has, only
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.kernels.rng import random_subset
from cardzoo.envs.schnapsen.rules import HALFWAY
from cardzoo.envs.schnapsen.state import OUT, marriage_value


@kernel
def winning_side(state: State) -> int:
    """The side that has won the deal, or NONE while it goes on."""
    tricks_played = HAND_SIZE - count(state.hands[state.player])
    if state.contract == NORMAL:
        for side in (DECLARER, DEFENDERS):
            if state.points[side] >= OUT:
                return side
        return side_of(state, leader(state)) if tricks_played == HAND_SIZE else NONE

    if state.tricks[DECLARER if state.contract == BETTLER else DEFENDERS] > 0:
        return DEFENDERS
    if has(SCHNAPSERS, state.contract):
        if state.points[DECLARER] >= OUT:
            return DECLARER
        return DEFENDERS if tricks_played >= SCHNAPSER_TRICKS else NONE
    return DECLARER if tricks_played == HAND_SIZE else NONE


@kernel
def deal_value(state: State, winners: int) -> int:
    value, losers = VALUES[state.contract], 1 - winners
    if state.contract == NORMAL and state.points[winners] >= OUT:
        value = 3 if state.tricks[losers] == 0 else 2 if state.points[losers] < HALFWAY else 1
    return value << state.doubles


@kernel
def top_score(state: State) -> int:
    return max(state.score[0], state.score[1], state.score[2])


@kernel
def score_deal(state: State, winners: int) -> bool:
    """Score a deal that the side `winners` has won, and tell if that ends the episode."""
    for seat in range(SEATS):
        if side_of(state, seat) == winners:
            state.score[seat] += deal_value(state, winners)
    return not state.is_match or top_score(state) >= state.target


@kernel
def winnings(state: State, seat: Seat) -> int:
    """What a seat collects from each of the others: its score in a deal, or 1 for leading a match."""
    return int(state.score[seat] == top_score(state)) if state.is_match else state.score[seat]


@kernel
def payoff(state: State, seat: Seat) -> float:
    paid = 0
    for other in range(SEATS):
        paid += winnings(state, seat) - winnings(state, other)
    return float(paid)


@kernel
def legal_actions(state: State) -> Actions:
    hand = state.hands[state.player]
    if state.phase == PLAY:
        return (
            leads(state) if state.led == NONE else replies(hand, state.led, takers(state), trump_suit(state))
        )
    if state.phase == TRUMP_CALL:
        return suits_in(hand) << TRUMP
    if state.phase == DISCARDING:
        return hand
    if state.phase == DOUBLING:
        return only(PASS) | only(DOUBLE)
    higher = contracts_open_to(state, state.player == state.forehand) & higher_than(state.contract)
    if state.phase == NAMING:
        return (higher | only(state.contract)) << BID
    return higher << BID | (0 if state.contract == NONE else only(PASS))


@kernel
def leads(state: State) -> Actions:
    if state.must_lead != NONE:
        return couple(state.must_lead)
    hand = state.hands[state.player]
    return hand | (marriages_in(hand) << MARRY if has(RACES_TO_66, state.contract) else 0)


@kernel
def step(state: State, action: int) -> None:
    seat = state.player
    if state.phase == TRUMP_CALL:
        call_trump(state, action - TRUMP)
    elif state.phase == AUCTION:
        bid_or_pass(state, seat, action)
    elif state.phase == DISCARDING:
        discard(state, seat, action)
    elif state.phase == NAMING:
        name_contract(state, action - BID)
    elif state.phase == DOUBLING:
        double_or_pass(state, seat, action)
    elif action >= MARRY:
        marry(state, seat, action - MARRY)
    else:
        play(state, seat, action)


def is_secret(state: State, action: int) -> bool:
    return bool(state.phase == DISCARDING)


# The deal


@kernel
def begin_episode(state: State) -> None:
    for seat in range(SEATS):
        state.score[seat] = 0
    deal(state, 0)


@kernel
def clear_table(state: State, forehand: Seat) -> None:
    state.player = state.forehand = forehand
    state.phase, state.over = TRUMP_CALL, False
    state.named_suit = state.declarer = state.contract = state.led = state.second = state.must_lead = NONE
    state.face_down = state.declarer_won = state.set_aside = state.passed = state.doubles = 0
    for seat in range(SEATS):
        state.hands[seat] = state.to_come[seat] = state.played[seat] = state.excluded[seat] = 0
        state.bids[seat] = state.marriages[seat] = 0
    for each in range(MAX_DOUBLES):
        state.doublers[each] = NONE
    for side in (DECLARER, DEFENDERS):
        state.tricks[side] = state.points[side] = state.pending[side] = 0


@kernel
def deal(state: State, forehand: Seat) -> None:
    clear_table(state, forehand)
    deal_out(state, ALL_CARDS)


@kernel
def deal_out(state: State, stock: Cards) -> None:
    """Two packets for each seat, less any that it has already. What is left is the talon."""
    for seat in range(SEATS):
        state.hands[seat] |= random_subset(state, stock, PACKET - count(state.hands[seat]))
        stock &= ~state.hands[seat]
        state.to_come[seat] = random_subset(state, stock, PACKET)
        stock &= ~state.to_come[seat]
    state.face_down = stock


def packets_of(state: State) -> list[Cards]:
    return [*(each[seat] for each in (state.hands, state.to_come) for seat in range(SEATS)), state.face_down]


@kernel
def lay_out(state: State, packets: Ints) -> None:
    for seat in range(SEATS):
        state.hands[seat], state.to_come[seat] = packets[seat], packets[SEATS + seat]
    state.face_down = packets[2 * SEATS]


@kernel
def call_trump(state: State, suit: Suit) -> None:
    state.named_suit, state.phase = suit, AUCTION
    for seat in range(SEATS):
        state.hands[seat] |= state.to_come[seat]
        state.to_come[seat] = 0


# The contract


@kernel
def bid_or_pass(state: State, seat: Seat, action: int) -> None:
    if action == PASS:
        state.passed |= only(seat)
    else:
        state.declarer, state.contract = seat, action - BID
        state.bids[seat] |= only(state.contract)
    state.player = left_of(left_of(seat)) if has(state.passed, left_of(seat)) else left_of(seat)
    if count(state.passed) == SEATS - 1:
        state.phase = DISCARDING
        state.hands[state.declarer] |= state.face_down
        state.face_down = 0


@kernel
def discard(state: State, seat: Seat, card: Card) -> None:
    state.hands[seat] &= ~only(card)
    state.face_down |= only(card)
    if count(state.face_down) == TALON_SIZE:
        state.phase = NAMING


@kernel
def name_contract(state: State, contract: int) -> None:
    state.contract, state.phase = contract, DOUBLING
    state.player = left_of(state.declarer)


@kernel
def double_or_pass(state: State, seat: Seat, action: int) -> None:
    first_defender = left_of(state.declarer)
    if action == DOUBLE:
        state.doublers[state.doubles] = seat
        state.doubles += 1
    if action == DOUBLE and state.doubles < MAX_DOUBLES:
        state.player = first_defender if seat == state.declarer else state.declarer
    elif action == PASS and seat == first_defender:
        state.player = left_of(seat)
    else:
        begin_play(state)


# The play


@kernel
def begin_play(state: State) -> None:
    state.phase = PLAY
    state.player = state.declarer if has(WITHOUT_TRUMPS, state.contract) else state.forehand


@kernel
def marry(state: State, seat: Seat, suit: Suit) -> None:
    side = side_of(state, seat)
    state.marriages[seat] |= only(suit)
    state.must_lead = suit
    if state.tricks[side] > 0:
        state.points[side] += marriage_value(suit, state.named_suit)
    else:
        state.pending[side] += marriage_value(suit, state.named_suit)
    end_deal_if_decided(state)


@kernel
def play(state: State, seat: Seat, card: Card) -> None:
    state.hands[seat] &= ~only(card)
    state.played[seat] |= only(card)
    if state.led == NONE:
        state.led, state.must_lead, state.player = card, NONE, left_of(seat)
        return
    state.excluded[seat] |= ruled_out_by(card, state.led, takers(state), trump_suit(state))
    if state.second == NONE:
        state.second, state.player = card, left_of(seat)
    else:
        winner = seat if has(takers(state), card) else winning_seat(state)
        take_trick(state, winner, only(state.led) | only(state.second) | only(card))


@kernel
def take_trick(state: State, winner: Seat, trick: Cards) -> None:
    side = side_of(state, winner)
    if side == DECLARER:
        state.declarer_won |= trick
    state.tricks[side] += 1
    state.points[side] += points_in(trick) + state.pending[side]
    state.pending[side] = 0
    state.led = state.second = NONE
    state.player = winner
    end_deal_if_decided(state)


@kernel
def end_deal_if_decided(state: State) -> None:
    winners = winning_side(state)
    if winners != NONE:
        state.must_lead = NONE
        state.over = score_deal(state, winners)
        if not state.over:
            deal(state, left_of(state.forehand))
