"""Playing a ladder."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations, permutations
from typing import Any

import numpy as np

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.loading import as_agent, trained_for
from cardzoo.envs.base.errors import CardzooError, brief, whole_number
from cardzoo.envs.base.seeding import agent_seed, checked_seed
from cardzoo.envs.core.game import Game
from cardzoo.training.evaluation.duplicate import play_duplicate
from cardzoo.training.evaluation.head_to_head import setting_for
from cardzoo.training.evaluation.intervals import Scale, over_deals, payoff_scale
from cardzoo.training.evaluation.ladder.entrants import entrants_from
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
    **options: Any,
) -> Ladder:
    """Play each agent against each other one as `evaluate` does, all on the same deals.

    With `checkpoints`, a run folder enters with each of its checkpoints. Runs that differ only in their
    seed are also reported together.
    """
    return ladder_with(agents, game, options, deals=deals, seed=seed, checkpoints=checkpoints)


def ladder_with(
    agents: Iterable[Any],
    game: str | Game | None,
    options: Mapping[str, Any],
    *,
    deals: int,
    seed: int,
    checkpoints: bool,
    watch: Callable[[Pairs], Iterable[tuple[int, int]]] = iter,
) -> Ladder:
    """`ladder`, for options that a user typed. `watch` passes the pairs on, to show progress."""
    deals, seed = whole_number("deals", deals, 2, MAX_DEALS), checked_seed(seed)
    if isinstance(agents, str) or not isinstance(agents, Iterable):
        raise CardzooError(f"A ladder takes a list of agents, not {brief(agents)}.")
    entrants = entrants_from(list(agents), checkpoints=checkpoints)
    count = whole_number("The number of agents on a ladder", len(entrants), 2, MAX_AGENTS)
    given = [each.agent for each in entrants]
    knows_its_game = next((each for each in given if trained_for(each) or isinstance(each, Agent)), given[0])
    game, options = setting_for(knows_its_game, knows_its_game, game, options)
    resolved = game.parse_options(options)
    players = [as_agent(each, game, options, agent_seed(seed, index)) for index, each in enumerate(given)]
    labels = [each.label or player.name for each, player in zip(entrants, players, strict=True)]

    payoffs, bounds = np.zeros((count, count)), np.zeros((count, count, 2))
    # A least-squares rating is linear in the payoffs. So each deal has its own, and they give the interval.
    ratings = np.zeros((count, deals))
    scales = []
    head_to_head = resolved.seats == 2  # then swapping the two plays the same games again
    for first, second in watch(list((combinations if head_to_head else permutations)(range(count), 2))):
        for role, index in enumerate((first, second)):
            players[index].reseed(agent_seed(seed, role))  # so a pair's result doesn't depend on the rest
        by_game = play_duplicate(players[first], players[second], game, resolved, deals, seed)
        by_deal = by_game.mean(axis=1)
        scales.append(payoff_scale(resolved, by_game))
        results = [(first, second, by_deal), (second, first, -by_deal)][: 1 + head_to_head]
        for agent, opponent, won in results:
            payoffs[agent, opponent], *bounds[agent, opponent] = over_deals(won, scales[-1])
            ratings[agent] += won / (2 * count)
            ratings[opponent] -= won / (2 * count)

    lows, highs, typicals = zip(*scales, strict=True)
    scale = Scale(min(lows), max(highs), min(typicals))
    rated = np.array([over_deals(each, rating_scale(scale, count)) for each in ratings])
    return Ladder(
        agents=_made_distinct(labels),
        modes=tuple(each.mode for each in players),
        payoffs=payoffs,
        payoffs_ci95=bounds,
        ratings=rated[:, 0],
        ratings_ci95=rated[:, 1:],
        game=game.id,
        options=resolved.model_dump(),
        deals=deals,
        seed=seed,
        places=tuple(each.place for each in entrants),
        scale=scale,
    )


def _made_distinct(labels: list[str]) -> tuple[str, ...]:
    return tuple(
        f"{label} #{labels[: index + 1].count(label)}" if labels.count(label) > 1 else label
        for index, label in enumerate(labels)
    )
