"""Snip Snap Snorum by common sense.

A card with no live card just below it can only go by being led, and a card that ends runs wins the lead
back. So go out if that can be done without giving up the lead; otherwise lead the card that others are
least likely to bring out, and let few of theirs go with it.
"""

from cardzoo.envs.arrays import NONE, Actions, Card, Cards, Features
from cardzoo.envs.kernels.bits import count, has, highest, lowest, read_set, without_lowest
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.snip_snap_snorum.observation import AT
from cardzoo.envs.snip_snap_snorum.rules import CARD_COUNT, KINGS, State, run_from

# What things are worth, in own cards shed.
FEEDING_A_CARD = -0.3
KEEPING_THE_LEAD = 1.0
LIABILITY = -2.0
"""A card that has to be led, and then gives the lead away."""
ENTRY = 2.0
"""A card that others' runs can reach, and that then wins the lead."""
FREE_LEAD = 1.0
"""A card that has to be led, but keeps the lead."""


@kernel
def choose(observation: Features, legal: Actions, settings: State) -> int:
    if count(legal) == 1:
        return lowest(legal)
    hand = read_set(observation, AT.hand, CARD_COUNT)
    live = hand | read_set(observation, AT.unseen, CARD_COUNT)
    way_out = first_lead_of_a_finish(hand, live)
    if way_out != NONE:
        return way_out

    best, best_worth = NONE, -1e9
    while legal:
        worth = worth_of_leading(lowest(legal), hand, live)
        if worth > best_worth:
            best, best_worth = lowest(legal), worth
        legal = without_lowest(legal)
    return best


@kernel
def first_lead_of_a_finish(hand: Cards, live: Cards) -> Card:
    """How to begin playing the whole hand from low to high, if only the very last run gives up the lead."""
    first, losing_lead = NONE, NONE
    while hand:
        card = lowest(hand)
        run = run_from(card, 0, live)
        if has(hand, highest(run)):
            first = card if first == NONE else first
        elif losing_lead == NONE:
            losing_lead = card
        else:
            return NONE
        hand &= ~run
        live &= ~run
    return losing_lead if first == NONE else first


@kernel
def stranded(hand: Cards, live: Cards) -> Cards:
    """Own cards that no run can reach."""
    return hand & ~((live & ~KINGS) << 1)


@kernel
def stoppers(hand: Cards, live: Cards) -> Cards:
    """Own cards at which a run must stop, which wins the lead."""
    return hand & (KINGS | ~(live >> 1))


@kernel
def worth_of_leading(card: Card, hand: Cards, live: Cards) -> float:
    run = run_from(card, 0, live)
    must_lead = stranded(hand & ~run, live & ~run)
    wins_lead = stoppers(hand & ~run, live & ~run)
    return (
        count(run & hand)
        + FEEDING_A_CARD * count(run & ~hand)
        + KEEPING_THE_LEAD * has(hand, highest(run))
        + LIABILITY * count(must_lead & ~wins_lead)
        + ENTRY * count(wins_lead & ~must_lead)
        + FREE_LEAD * count(must_lead & wins_lead)
    )
