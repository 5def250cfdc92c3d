"""What a deal of Schnapsen is worth, and when an episode ends."""

from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.structs import NONE, Seat
from cardzoo.envs.schnapsen.state import DEAL, HOUSE, OUT, POINTS, State

HALFWAY = 33


@kernel
def going_out_value(state: State, winner: Seat) -> int:
    points, has_trick = state.points[1 - winner], bool(state.has_trick[1 - winner])
    if state.rules == HOUSE:
        return 3 if points < HALFWAY else 2 if points < OUT else 1
    if state.closer == winner:
        points, has_trick = state.points_at_close, state.trick_at_close
    return 3 if not has_trick else 2 if points < HALFWAY else 1


@kernel
def failed_close_value(state: State, other_went_out: bool) -> int:
    if state.rules == HOUSE:
        schneider = not state.has_trick[state.closer]
        return 3 if schneider or (other_went_out and state.points[state.closer] < HALFWAY) else 2
    return 2 if state.trick_at_close else 3


@kernel
def score_deal(state: State, seat: Seat, went_out: bool) -> bool:
    """Score a deal in which `seat` went out or took the last trick, and tell if that ends the episode."""
    close_failed = state.closer != NONE and not (went_out and seat == state.closer)
    if state.episode == POINTS:
        for each in range(2):
            if not (close_failed and each == state.closer):
                state.score[each] += state.points[each]
        return max(state.score[0], state.score[1]) >= state.target and state.score[0] != state.score[1]

    if close_failed:
        state.score[1 - state.closer] += failed_close_value(state, went_out)
    else:
        state.score[seat] += going_out_value(state, seat) if went_out else 1
    return state.episode == DEAL or max(state.score[0], state.score[1]) >= state.target


@kernel
def payoff(state: State, seat: Seat) -> float:
    lead = state.score[seat] - state.score[1 - seat]
    if state.episode == DEAL:
        return float(lead)
    return 1.0 if lead > 0 else -1.0
