"""Which cards win, and how near that brings each seat to 66. Cards count as in a pack of 20 or 24."""

from cardzoo.baselines.neural.derived import (
    CARDS,
    Groups,
    at_least,
    column,
    count_above,
    count_below,
    library,
    per_suit,
    ramps,
)
from cardzoo.envs.schnapsen.observation import MAX_PENDING
from cardzoo.envs.schnapsen.rules import HALFWAY
from cardzoo.envs.schnapsen.state import OUT

VALUES = (0, 2, 3, 4, 10, 11)
QUEEN, KING = 2, 3
CHEAP_CARD = 2


def derive(seen: Groups) -> Groups:
    hand, led, trump, shown = seen["hand"], seen["led"], seen["trump"], seen["other_shown"]
    xp, values, following = library(hand), column(VALUES, hand), led.sum(CARDS)
    points = (seen["points"] * OUT + seen["pending"] * MAX_PENDING).round()
    own, other = points[0], points[1]

    # The other hand: what it may hold, and how likely that is if its cards are random.
    unknown = seen["unseen"] - seen["other_excluded"]
    chance = (((hand - shown).sum(CARDS) - following) / unknown.sum(CARDS).clip(1, None)).clip(0, 1)
    may_hold, log_lacks = unknown + shown, xp.log(1 - 0.999 * (chance * unknown + shown))
    other_length, void = per_suit(may_hold), xp.exp(per_suit(log_lacks))

    # Leading from the top: a card wins if none is above it, or if those above it have drawn the whole suit.
    top = hand * at_least(0, count_above(may_hold))
    winners = xp.maximum(top, hand * at_least(per_suit(top), other_length))
    likely = xp.maximum(winners, hand * xp.exp(count_above(log_lacks)))
    tricks = per_suit(winners)
    drawn = may_hold * at_least(tricks - 1, count_below(may_hold))
    sure = per_suit((winners + drawn) * values) + CHEAP_CARD * (tricks - other_length).clip(0, None)
    hoped = (likely * (values + CHEAP_CARD + 1)).sum(CARDS)
    marriage = hand[:, QUEEN, None] * hand[:, KING, None] * (1 - seen["own_marriages"])
    other_marriage = may_hold[:, QUEEN, None] * may_hold[:, KING, None] * (1 - seen["other_marriages"])
    married = own + 20 * xp.amax(marriage * (1 + trump), CARDS)

    # Following: what each card does to the open trick.
    led_value = (led * values).sum(CARDS)
    takes = hand * (count_below(led) + trump * (following - (led * trump).sum(CARDS)))
    trick = led_value + values
    goes_out = at_least(own + trick, OUT)
    lets_out = at_least(other + trick, OUT) + at_least(other + trick, HALFWAY) - at_least(other, HALFWAY)

    lengths = [each / 5 for each in (per_suit(hand), other_length, tricks)]
    by_suit = xp.concatenate([*lengths, void, sure / 50, marriage, other_marriage], 1)
    reach = [married, married + (sure * trump).sum(CARDS), married + sure.sum(CARDS), married + hoped]
    return {
        "likely_winners": (winners + likely) / 2,
        "trick_outcome": (takes * (1 + goes_out) - (hand * following - takes) * lets_out) / 2,
        "suit_summary": by_suit,
        "trump_summary": (by_suit * trump).sum(0),
        "hand_summary": xp.stack(
            [tricks.sum(CARDS) / 5, (hand * values).sum(CARDS) / 50, led_value / 11, chance]
        ),
        "point_levels": ramps(points, 0, 13, 20, 26, 32, 33, 40, 46, 53, 60, 66),
        "reach_levels": ramps(xp.stack(reach), 0, 33, 45, 53, 58, 62, 65, 66, 76),
    }
