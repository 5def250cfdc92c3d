"""From the games of a ladder's pairs to its table: who is disqualified, and how the others rate."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cardzoo.envs.arrays import Floats, Rewards
from cardzoo.envs.options import GameOptions
from cardzoo.evaluation.compare import differences_from_first
from cardzoo.evaluation.entrants import Entrant, recipe_names, seed_groups
from cardzoo.evaluation.intervals import (
    UNBOUNDED,
    Estimate,
    Scale,
    across_runs,
    difference_scale,
    over_deals,
    payoff_scale,
    widest_scale,
)
from cardzoo.evaluation.ladder_results import Ladder, SeedGroup
from cardzoo.evaluation.pairing import ROLES, Faults, Pairing

Pair = tuple[int, int]
"""The indices of an agent and its opponent."""


def are_too_many(faults: int, games: int) -> bool:
    """For a tournament's entrant. Against it, the others would win for nothing, and so look alike."""
    return faults >= 3 and faults > games / 10


class Played(NamedTuple):
    """What one pair's games came to. The lists are by role."""

    by_deal: Rewards
    estimate: Estimate
    scale: Scale
    games: int
    faults: list[Faults]
    tallies: list[Counter[str]]
    disqualified: tuple[int, str] | None = None
    """The role that broke down for good, and how."""

    @classmethod
    def of(cls, pairing: Pairing) -> "Played":
        payoffs = pairing.payoffs
        return cls(
            payoffs.mean(axis=1).astype(np.float32),
            pairing.estimate if pairing.deals else Estimate(*[math.nan] * 3),
            payoff_scale(pairing.options, payoffs) if pairing.deals else UNBOUNDED,
            pairing.games_begun,
            pairing.faults,
            [pairing.tallies(role) for role in ROLES],
        )

    def given_up_by(self, role: int, breakdowns: Faults, cause: str) -> "Played":
        """`faults` lack the batch in which it broke down for good."""
        faults = list(self.faults)
        faults[role] = max(faults[role], breakdowns, key=lambda each: each.games)
        reason = f"It broke down in {breakdowns.games:,} of {self.games:,} games. {cause}"
        return self._replace(faults=faults, disqualified=(role, reason))

    def spread_over(self, deals: int) -> Floats:
        """As results of that many deals, with the same mean and as much doubt about it."""
        played, results = len(self.by_deal), np.full(deals, self.estimate.mean)
        by_deal = self.by_deal.astype(np.float64)
        results[:played] += (by_deal - by_deal.mean()) * (deals / played)
        return results


class Standings:
    """A ladder's results so far. Pairs may be missing, or have played different numbers of deals."""

    def __init__(self, entrants: Sequence[Entrant], options: GameOptions) -> None:
        self._options = options
        self._names, self._places = [each.name for each in entrants], [each.place for each in entrants]
        self.modes = ["custom"] * len(entrants)
        self.not_loaded: dict[int, str] = {}
        self.played: dict[Pair, Played] = {}
        self._broken_down: set[int] = set()

    def add(self, pair: Pair, played: Played | None) -> None:
        """None is for a pair that was stopped in its first round."""
        if played is not None:
            self.played[pair] = played
        if played and played.disqualified:
            self._broken_down.add(pair[played.disqualified[0]])

    def is_due(self, pair: Pair) -> bool:
        return not any(each in self.not_loaded or each in self._broken_down for each in pair)

    def ladder(self, **setup: Any) -> Ladder:
        faults, tallies, disqualified = self._conduct()
        counted = {
            pair: each for pair, each in sorted(self.played.items()) if disqualified.keys().isdisjoint(pair)
        }
        rated = self._connected(counted, disqualified)
        counted = {pair: each for pair, each in counted.items() if pair[0] in rated}
        cells = counted | self._mirrored(counted)
        deals = max((len(each.by_deal) for each in counted.values()), default=0)
        scale = widest_scale([each.scale for each in counted.values()]) if counted else UNBOUNDED
        of_ratings = _rating_scale(scale, len(rated), is_whole=len(cells) == len(rated) * (len(rated) - 1))
        of_gaps = difference_scale(of_ratings)._replace(typical=scale.typical)
        by_deal = _ratings_by_deal(counted, len(self._names), deals)

        size = len(self._names)
        payoffs, ratings, behind = (
            np.full((*shape, 3), np.nan) for shape in ((size, size), (size,), (size,))
        )
        cell_deals = np.zeros((size, size), np.int64)
        for pair, each in cells.items():
            payoffs[pair], cell_deals[pair] = each.estimate, len(each.by_deal)
        best = max(rated, key=lambda index: by_deal[index].sum(), default=0)
        for index in rated:
            payoffs[index, index] = ratings[index] = behind[index] = 0
            if counted:
                ratings[index] = over_deals(by_deal[index], of_ratings)
            if index != best:  # any agent could have been the best, so all the pairs count
                gap = by_deal[best] - by_deal[index]
                behind[index] = over_deals(gap, of_gaps, math.comb(len(rated), 2))

        groups = self._seed_groups(rated)
        last_stages = {name: by_deal[members] for name, members in groups}
        return Ladder(
            agents=tuple(self._names),
            modes=tuple(self.modes),
            payoffs=payoffs[..., 0],
            payoffs_ci95=payoffs[..., 1:],
            ratings=ratings[:, 0],
            ratings_ci95=ratings[:, 1:],
            behind_ci95=behind[:, 1:],
            options=self._options.model_dump(),
            deals=deals,
            deals_by_pair=cell_deals,
            places=tuple(self._places),
            scale=scale,
            seed_groups=[
                SeedGroup(
                    tuple(self._names[each] for each in members),
                    min(place.steps for each in members if (place := self._places[each])),
                    across_runs(by_deal[members], of_ratings),
                    self._payoffs_of(members, cells, deals),
                    name,
                )
                for name, members in groups
            ],
            differences=differences_from_first(last_stages, of_ratings),
            faults={name: each for name, each in zip(self._names, faults, strict=True) if each.games},
            tallies={name: dict(each) for name, each in zip(self._names, tallies, strict=True) if each},
            disqualified={self._names[index]: disqualified[index] for index in sorted(disqualified)},
            **setup,
        )

    def _conduct(self) -> tuple[list[Faults], list[Counter[str]], dict[int, str]]:
        """In the order of the pairs, so that it doesn't matter which job was the quicker."""
        faults, games = [Faults()] * len(self._names), [0] * len(self._names)
        tallies: list[Counter[str]] = [Counter() for _ in self._names]
        disqualified = dict(self.not_loaded)
        for pair, played in sorted(self.played.items()):
            if disqualified.keys().isdisjoint(pair):
                for role, index in enumerate(pair):
                    faults[index] = faults[index].plus(played.faults[role])
                    tallies[index] += played.tallies[role]
                    games[index] += played.games
                if played.disqualified:
                    disqualified[pair[played.disqualified[0]]] = played.disqualified[1]
        for index, each in enumerate(faults):
            if are_too_many(each.games, games[index]):
                disqualified.setdefault(
                    index, f"It forfeited more than a tenth of its {games[index]:,} games."
                )
        return faults, tallies, disqualified

    def _connected(self, counted: dict[Pair, Played], disqualified: dict[int, str]) -> list[int]:
        """The most agents that games link with each other: all that are left, unless there was a stop."""
        from scipy.cluster.hierarchy import DisjointSet  # slow to import

        linked = DisjointSet(each for each in range(len(self._names)) if each not in disqualified)
        for pair in counted:
            linked.merge(*pair)
        return sorted(max(linked.subsets(), key=len, default=()))

    def _mirrored(self, counted: dict[Pair, Played]) -> dict[Pair, Played]:
        """With two seats, the opponent's results are the agent's, negated."""
        return {
            pair[::-1]: each._replace(by_deal=-each.by_deal, estimate=Estimate(-mean, -high, -low))
            for pair, each in (counted if self._options.seats == 2 else {}).items()
            for mean, low, high in [each.estimate]
        }

    def _seed_groups(self, rated: list[int]) -> list[tuple[str, list[int]]]:
        """Each with the name of its recipe, stage after stage."""
        names = recipe_names(self._places)
        places = [place if index in rated else None for index, place in enumerate(self._places)]
        return [
            (names[place.recipe], members) for members in seed_groups(places) if (place := places[members[0]])
        ]

    def _payoffs_of(self, members: list[int], cells: dict[Pair, Played], deals: int) -> dict[str, Estimate]:
        recipes, payoffs = [place and place.recipe for place in self._places], {}
        for other, name in enumerate(self._names):
            runs = [cells[each, other] for each in members if (each, other) in cells]
            if recipes[other] != recipes[members[0]] and len(runs) == len(members):
                by_deal = np.array([run.spread_over(deals) for run in runs])
                payoffs[name] = across_runs(by_deal, widest_scale([run.scale for run in runs]))
        return payoffs


def _ratings_by_deal(counted: dict[Pair, Played], agents: int, deals: int) -> Floats:
    """[agent, deal]. A least-squares rating is linear in the payoffs, so each deal has its own."""
    net_wins, meetings = np.zeros((agents, deals)), np.zeros((agents, agents))
    for (agent, opponent), played in counted.items():
        won = played.spread_over(deals)
        net_wins[agent] += won
        net_wins[opponent] -= won
        meetings[np.ix_([agent, opponent], [agent, opponent])] += [[1, -1], [-1, 1]]
    ratings: Floats = np.linalg.pinv(meetings, 1e-9, hermitian=True) @ net_wins
    return ratings


def _rating_scale(payoffs: Scale, agents: int, *, is_whole: bool) -> Scale:
    """In a whole table, the highest rating is for the best possible result against every other agent."""
    share = 1 - 1 / max(agents, 1)
    highest = share * (payoffs.high - payoffs.low) / 2 if is_whole else math.inf
    return Scale(-highest, highest, share * payoffs.typical)
