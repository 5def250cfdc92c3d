"""When a contract is made or lost, what that is worth, and when an episode ends."""

from cardzoo.envs.compiled.bits import count, has
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.structs import NONE, Seat
from cardzoo.envs.dreierschnapsen.contracts import BETTLER, NORMAL, SCHNAPSER_TRICKS, SCHNAPSERS, VALUES
from cardzoo.envs.dreierschnapsen.spec import SEATS
from cardzoo.envs.dreierschnapsen.state import DECLARER, DEFENDERS, HAND_SIZE, State, leader, side_of
from cardzoo.envs.schnapsen.scoring import HALFWAY
from cardzoo.envs.schnapsen.state import OUT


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
