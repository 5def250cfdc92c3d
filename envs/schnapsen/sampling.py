"""A random game of Schnapsen that fits an observation."""

from cardzoo.envs.compiled.bits import count, has, only, read_choice, read_number, read_set
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.rng import random_subset, shuffle_into
from cardzoo.envs.compiled.structs import NONE, Features, Seat
from cardzoo.envs.schnapsen.cards import (
    CARD_COUNT,
    card_value_factor,
    couple,
    marriage_value,
    points_in,
    suit_cards,
)
from cardzoo.envs.schnapsen.observation import AT, OWN, Knowledge, read_knowledge, read_points
from cardzoo.envs.schnapsen.rules import clear_table
from cardzoo.envs.schnapsen.state import HOUSE, MAX_POINTS, OUT, POINTS, VU, State


@kernel
def sample(state: State, features: Features) -> Seat:
    known = read_knowledge(features, state.deck)
    seat = 0 if features[AT.first_leader + OWN] else 1
    restore_what_is_known(state, features, known, seat)

    unknown_in_hand = count(known.hand) - (known.led != NONE) - count(known.other_shown)
    candidates = known.unseen & ~known.other_excluded
    face_down = max(known.talon_size - 1, 0)
    if not 0 <= unknown_in_hand <= count(candidates) or count(known.unseen) != unknown_in_hand + face_down:
        return NONE
    if not cards_fit(state, known) or not options_fit(state, known) or not scores_fit(state, known):
        return NONE
    drawn = random_subset(state, candidates, unknown_in_hand)
    state.hands[1 - seat] |= drawn
    shuffle_into(state, state.talon, 1, known.unseen & ~drawn)
    return seat


@kernel
def restore_what_is_known(state: State, features: Features, known: Knowledge, seat: Seat) -> None:
    other = 1 - seat
    clear_table(state, 0)
    state.over = False
    state.player, state.trump, state.led = seat, known.trump, known.led
    state.talon[0], state.talon_size = known.face_up, known.talon_size
    state.hands[seat], state.hands[other] = known.hand, known.other_shown
    state.won[seat] = read_set(features, AT.own_won, CARD_COUNT)
    state.won[other] = read_set(features, AT.other_won, CARD_COUNT)
    in_play = known.hand | known.other_shown | known.unseen | only(known.led) | only(known.face_up)
    state.set_aside = state.deck & ~(in_play | state.won[0] | state.won[1])
    state.shown = known.other_shown | read_set(features, AT.own_shown, CARD_COUNT)
    state.excluded[other] = known.other_excluded
    state.marriages[seat] = read_set(features, AT.own_marriages, 4)
    state.marriages[other] = read_set(features, AT.other_marriages, 4)
    state.must_lead = read_choice(features, AT.must_lead, 4)
    for side in range(2):
        state.points[seat ^ side] = known.points[side]
        state.pending[seat ^ side] = known.pending[side]
        state.has_trick[seat ^ side] = known.has_trick[side]
        state.score[seat ^ side] = read_number(features, AT.score + side, state.target)
    if known.closed_by != NONE:
        state.closer = seat ^ known.closed_by
        state.points_at_close = read_points(features, AT.at_close, 1)
        state.trick_at_close = features[AT.at_close + 3] != 0


@kernel
def cards_fit(state: State, known: Knowledge) -> bool:
    """Whether each card is in one place, and the trump and a marriage to be led are where they must be."""
    placed = 0
    on_table = (only(known.led), only(known.face_up), state.won[0], state.won[1])
    for cards in (known.hand, known.other_shown, known.unseen) + on_table:  # noqa: RUF005
        if cards & (placed | ~state.deck):
            return False
        placed |= cards
    if known.trump == NONE or known.talon_size < 0 or known.hand == 0:
        return False
    if state.must_lead != NONE and (known.led != NONE or couple(state.must_lead) & ~known.hand):
        return False
    if known.face_up == NONE:
        return known.talon_size == 0
    return known.talon_size > 0 and has(suit_cards(known.trump), known.face_up)


@kernel
def options_fit(state: State, known: Knowledge) -> bool:
    still_drawing = known.talon_size > 0 and known.closed_by == NONE
    if count(known.hand) > state.hand_size or (still_drawing and count(known.hand) < state.hand_size):
        return False
    if state.rules == VU and known.closed_by != NONE:
        return False
    return state.rules != HOUSE or (state.must_lead == NONE and max(known.pending) == 0)


@kernel
def scores_fit(state: State, known: Knowledge) -> bool:
    """Whether the deal and the episode are still going on, with points that play could have brought."""
    if max(known.points) >= OUT and not state.must_claim:
        return False
    for seat in range(2):
        if state.points[seat] + state.pending[seat] > MAX_POINTS + points_scored(state, seat):
            return False
    if known.led == NONE and state.must_lead == NONE and known.pending[OWN] > 0:
        return False  # the trick that gave it the lead would have made them count
    if max(state.score[0], state.score[1]) < state.target:
        return True
    return state.episode == POINTS and state.score[0] == state.score[1]


@kernel
def points_scored(state: State, seat: Seat) -> int:
    """In the seat's tricks and marriages, whether they count yet or not."""
    points = points_in(state.won[seat]) * card_value_factor(state.deck)
    for suit in range(4):
        points += has(state.marriages[seat], suit) * marriage_value(suit, state.trump)
    return points
