"""How near a hand is to each kind of contract, and each side to 66."""

from cardzoo.baselines.neural.derived import (
    CARDS,
    Groups,
    column,
    count_above,
    count_below,
    library,
    per_suit,
    ramps,
)

VALUES = (2, 3, 4, 10, 11)
QUEEN, KING = 1, 2
TWO_CHEAP_CARDS = 5


def derive(seen: Groups) -> Groups:
    hand, trump, winners = seen["hand"], seen["trump"], seen["winners"]
    xp, out = library(hand), seen["unseen"] + seen["shown_1"] + seen["shown_2"]
    marriage = hand[:, QUEEN, None] * hand[:, KING, None]
    sure = per_suit(winners * (column(VALUES, hand) + TWO_CHEAP_CARDS))
    by_suit = xp.concatenate([*(per_suit(each) / 5 for each in (hand, out, winners)), sure / 55, marriage], 1)

    declaring, points = seen["declarer"][0], seen["points"] * 66 + seen["pending"] * 40
    own = declaring * points[0] + (1 - declaring) * points[1]
    reach = own + sure.sum(CARDS) + 20 * xp.amax(marriage * (1 + trump), CARDS)
    flaws = [(hand - seen[name]).sum(CARDS) for name in ("winners", "winners_ace_low", "harmless")]
    return {
        "cards_above": hand * count_above(out) / 4,
        "cards_below": hand * count_below(out) / 4,
        "suit_summary": by_suit,
        "trump_summary": (by_suit * trump).sum(0),
        "flaw_levels": ramps(xp.stack(flaws), 0, 1, 2, 3, 4, 8),
        "point_levels": ramps(xp.stack([own, points.sum(0) - own, reach]), 0, 20, 33, 46, 56, 65, 66),
    }
