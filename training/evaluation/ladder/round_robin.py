"""Playing a ladder."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from itertools import combinations, permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.contestants import Contestant, Faults
from cardzoo.baselines.loading import trained_for
from cardzoo.envs.base.errors import whole_number
from cardzoo.envs.base.seeding import agent_seed, checked_seed
from cardzoo.envs.base.workers import MAX_JOBS
from cardzoo.envs.core.game import Game
from cardzoo.training.evaluation.head_to_head import setting_for
from cardzoo.training.evaluation.intervals import (
    Estimate,
    Scale,
    between_groups,
    over_deals,
    payoff_scale,
    widest_scale,
)
from cardzoo.training.evaluation.ladder.entrants import Place, entrants_from, recipe_names, seed_groups
from cardzoo.training.evaluation.ladder.pairings import FaultRules, Field, Pairing
from cardzoo.training.evaluation.ladder.results import Ladder, rating_scale

DEFAULT_DEALS = 2000
MAX_DEALS = 1_000_000
MAX_AGENTS = 200

Pairs = Sequence[tuple[int, int]]


def ladder(
    agents: Iterable[Any],
    game: str | Game | None = None,
    *,
    deals: int = DEFAULT_DEALS,
    seed: int = 0,
    checkpoints: bool = False,
    jobs: int = 1,
    on_fault: str = "stop",
    move_timeout: float | None = None,
    **options: Any,
) -> Ladder:
    """Play each agent against each other one as `evaluate` does, all on the same deals.

    `agents` is a list, or a mapping from names to agents. With `checkpoints`, a run folder enters with each
    of its checkpoints. Runs that differ only in their seed are also reported together.

    `jobs` processes play pairs side by side. With `on_fault="forfeit"` or a `move_timeout` in seconds, each
    user's agent runs in a process of its own, which is no sandbox.
    """
    rules = FaultRules.checked(on_fault, move_timeout)
    return ladder_with(
        agents, game, options, deals=deals, seed=seed, checkpoints=checkpoints, jobs=jobs, rules=rules
    )


def ladder_with(
    agents: Iterable[Any],
    game: str | Game | None,
    options: Mapping[str, Any],
    *,
    deals: int,
    seed: int,
    checkpoints: bool,
    jobs: int,
    rules: FaultRules,
    watch: Callable[[Pairs], Iterable[tuple[int, int]]] = iter,
) -> Ladder:
    """`ladder`, for options that a user typed. `watch` passes the pairs on, to show progress."""
    deals, seed = whole_number("deals", deals, 2, MAX_DEALS), checked_seed(seed)
    jobs = whole_number("jobs", jobs, 1, MAX_JOBS)
    entrants = entrants_from(agents, checkpoints=checkpoints)
    count = whole_number("The number of agents on a ladder", len(entrants), 2, MAX_AGENTS)
    given = [each.agent for each in entrants]
    knows_its_game = next((each for each in given if trained_for(each) or isinstance(each, Agent)), given[0])
    game, options = setting_for(knows_its_game, knows_its_game, game, options)
    head_to_head = game.parse_options(options).seats == 2  # then swapping the two plays the same games again
    pairs = list((combinations if head_to_head else permutations)(range(count), 2))

    contestants = [
        Contestant(each, game, options, agent_seed(seed, index)) for index, each in enumerate(given)
    ]
    with closing(Field(contestants, game, options, deals, seed, rules)) as field:
        field.admit(entrants)
        with closing(field.play_all(pairs, jobs)) as pairings:
            places = tuple(each.place for each in entrants)
            return _rated(field, places, zip(watch(pairs), pairings, strict=True))


def _rated(
    field: Field, places: tuple[Place | None, ...], played: Iterable[tuple[tuple[int, int], Pairing]]
) -> Ladder:
    count, options, names = len(places), field.game.parse_options(field.options), _made_distinct(field.names)
    payoffs, bounds = np.zeros((count, count)), np.zeros((count, count, 2))
    # A least-squares rating is linear in the payoffs. So each deal has its own, and they give the interval.
    ratings = np.zeros((count, field.deals))
    scales, faults = [], [Faults()] * count
    for (first, second), pairing in played:
        by_deal = pairing.payoffs.mean(axis=1)
        scales.append(payoff_scale(options, pairing.payoffs))
        results = [(first, second, by_deal), (second, first, -by_deal)][: 1 + (options.seats == 2)]
        for agent, opponent, won in results:
            payoffs[agent, opponent], *bounds[agent, opponent] = over_deals(won, scales[-1])
            ratings[agent] += won / (2 * count)
            ratings[opponent] -= won / (2 * count)
        for agent, new in zip((first, second), pairing.faults, strict=True):
            faults[agent] = Faults(faults[agent].games + new.games, faults[agent].first or new.first)

    scale = widest_scale(scales)
    rated = np.array([over_deals(each, rating_scale(scale, count)) for each in ratings])
    return Ladder(
        agents=names,
        modes=tuple(field.modes),
        payoffs=payoffs,
        payoffs_ci95=bounds,
        ratings=rated[:, 0],
        ratings_ci95=rated[:, 1:],
        game=field.game.id,
        options=options.model_dump(),
        deals=field.deals,
        seed=field.seed,
        places=places,
        scale=scale,
        on_fault=field.rules.on_fault,
        move_timeout=field.rules.move_timeout,
        faults={name: each for name, each in zip(names, faults, strict=True) if each.first is not None},
        differences=_differences(places, ratings, rating_scale(scale, count)),
    )


def _differences(
    places: Sequence[Place | None], ratings: NDArray[np.float64], scale: Scale
) -> dict[str, Estimate]:
    """From the first recipe with several seeds to each other one, each at the last stage of its seeds."""
    names = recipe_names(places)
    last = {
        names[place.recipe]: ratings[members]
        for members in seed_groups(places)
        if (place := places[members[0]])
    }
    groups = list(last.items())
    return {name: between_groups(runs, groups[0][1], scale) for name, runs in groups[1:]}


def _made_distinct(labels: list[str]) -> tuple[str, ...]:
    return tuple(
        f"{label} #{labels[: index + 1].count(label)}" if labels.count(label) > 1 else label
        for index, label in enumerate(labels)
    )
