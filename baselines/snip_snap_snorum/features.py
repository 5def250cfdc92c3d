"""What the run from each of a seat's cards would do."""

import numpy as np

from cardzoo.baselines.neural.derived import Array, Groups, constant, library, ramps
from cardzoo.envs.snip_snap_snorum.spec import FULL_RUN


def derive(seen: Groups) -> Groups:
    hand, unseen = seen["hand"], seen["unseen"]
    xp, live = library(hand), hand + unseen
    running = keeps_lead = balance = hand
    for step in range(1, FULL_RUN):
        own, others = running * _above(hand, step), running * _above(unseen, step)
        running = own + others
        keeps_lead = keeps_lead * (1 - running) + own
        balance = balance + own - others

    # No run can reach a stranded card, and every run stops at a stopper.
    stranded, stoppers = hand * (1 - _above(live, -1)), hand * (1 - _above(live, 1))
    kinds = [hand, stranded * keeps_lead, stranded * (1 - keeps_lead), stoppers * (1 - stranded), keeps_lead]
    counts = xp.stack([each.sum(1) for each in kinds], 1)
    return {
        "keeps_lead": keeps_lead,
        "run_balance": balance / FULL_RUN,
        "stranded": stranded,
        "suit_counts": counts / FULL_RUN,
        "count_levels": ramps(counts.sum(0), 0, 1, 2, 3, 5, 8, 26),
    }


def _above(cards: Array, steps: int) -> Array:
    """For each card, the one so many ranks above it, or 0 past the ends."""
    return constant(np.eye(cards.shape[1], k=steps), cards) @ cards
