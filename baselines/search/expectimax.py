"""The exact best response to known opponents from one decision on, if the rest of the deal is small."""

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.search.beliefs import Likelihood, Weights, have_a_choice
from cardzoo.baselines.search.distinct import distinct_rows
from cardzoo.baselines.search.tactics import batch_tactics_for
from cardzoo.envs.play.drivers import Indices
from cardzoo.envs.play.state_batch import StateBatch

_NEGLIGIBLE = 1e-4


def exact_values(worlds: StateBatch, weights: Weights, others: Likelihood, max_width: int) -> Weights | None:
    """The value of each legal action, in rising order, for the seat on turn in all of `worlds`.

    That seat makes one choice for all the worlds that it can't tell apart. The tree grows level by level,
    and the result is None if a level gets wider than `max_width`.
    """
    games, seat, reach = worlds, int(worlds.players[0]), weights / weights.sum()
    # A sequence is the seat's own decisions so far. Number 0 is the empty one.
    sequences, values = np.zeros(len(reach), np.int64), np.zeros(1)
    decisions: list[tuple[Indices, Indices, int]] = []
    """By level: each decision's sequence so far, where its longer ones begin, and where the last ends."""
    while len(reach):
        chances = _branches(games, seat, others)
        rows, actions = chances.nonzero()
        if len(rows) > max_width:
            return None
        longer = sequences[:, np.newaxis].repeat(chances.shape[1], axis=1)
        if len(own := np.flatnonzero(games.players == seat)):
            observations, masks, histories = games.decision(own, games.logs is not None)
            firsts, kinds = distinct_rows(sequences[own], observations, histories)
            numbers = len(values) - 1 + masks[firsts].cumsum().reshape(len(firsts), -1)
            longer[own] = numbers[kinds]
            values = np.append(values, np.zeros(masks[firsts].sum()))
            decisions.append(
                (sequences[own[firsts]], numbers[:, -1] + 1 - masks[firsts].sum(axis=1), len(values))
            )

        games, reach, sequences = (
            games.take(rows),
            reach[rows] * chances[rows, actions],
            longer[rows, actions],
        )
        games.step(games.all, actions)
        over = games.legal == 0
        results = batch_tactics_for(games.game).worth(games.states[over], np.full(over.sum(), seat))
        np.add.at(values, sequences[over], reach[over] * results)
        games, reach, sequences = games.take(np.flatnonzero(~over)), reach[~over], sequences[~over]

    for before, starts, end in reversed(decisions[1:]):
        np.add.at(values, before, np.maximum.reduceat(values[:end], starts))
    return values[1 : decisions[0][2]]


def _branches(games: StateBatch, seat: int, others: Likelihood) -> NDArray[np.float64]:
    """[N, A]: the chance of each action that is followed up. The seat's own all count as certain."""
    chances = (games.legal[:, np.newaxis] >> np.arange(len(games.game.action_names)) & 1).astype(np.float64)
    if len(theirs := np.flatnonzero((games.players != seat) & have_a_choice(games.legal))):
        likely = others.at(games, theirs)[0]
        chances[theirs] = np.where(likely > _NEGLIGIBLE, likely, 0)
    return chances
