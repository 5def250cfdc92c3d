"""`cardzoo.ladder`: every pair of agents, one after another or side by side."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import combinations, permutations
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.loading import trained_for
from cardzoo.baselines.simple import RandomAgent
from cardzoo.envs.errors import CardzooError, brief, one_of, whole_number
from cardzoo.envs.game import Game
from cardzoo.envs.validation import agent_seed, checked_seed
from cardzoo.evaluation.agent_processes import Contestant, Faults, ProcessAgent
from cardzoo.evaluation.entrants import Entrant, Place, entrants_from, recipe_names, seed_groups
from cardzoo.evaluation.evaluate import play_duplicate, setting_for
from cardzoo.evaluation.intervals import (
    Estimate,
    Scale,
    between_groups,
    over_deals,
    payoff_scale,
    widest_scale,
)
from cardzoo.evaluation.ladder_results import Ladder, rating_scale
from cardzoo.evaluation.workers import MAX_JOBS, WorkerDiedError, in_workers

DEFAULT_MOVE_TIMEOUT = 10.0
_LONGEST_TIMEOUT = 1e6
_TRIAL_DEALS = 3
_MOST_PROCESSES = 4
"""For each job. Starting one takes seconds, and keeping one takes memory."""


class FaultRules(NamedTuple):
    on_fault: str = "stop"
    move_timeout: float | None = None
    """With one, users' agents run in processes of their own."""

    @classmethod
    def checked(cls, on_fault: Any, move_timeout: Any) -> "FaultRules":
        on_fault = one_of("on_fault", on_fault, ("stop", "forfeit"))
        if move_timeout is None:
            return cls(on_fault, DEFAULT_MOVE_TIMEOUT if on_fault == "forfeit" else None)
        is_number = isinstance(move_timeout, Real) and not isinstance(move_timeout, bool)
        if not (is_number and 0 < move_timeout <= _LONGEST_TIMEOUT):
            raise CardzooError(
                f"move_timeout is in seconds, above 0 and up to {_LONGEST_TIMEOUT:,.0f}: "
                f"not {brief(move_timeout)}."
            )
        return cls(on_fault, float(move_timeout))


class Pairing(NamedTuple):
    payoffs: NDArray[np.float64]
    """[deal, seat], of the first agent."""
    faults: tuple[Faults, ...]
    """Of the first and the second."""


@dataclass
class Field:
    """All the agents of a ladder. Each job gets a copy."""

    contestants: list[Contestant]
    game: Game
    options: dict[str, Any]
    deals: int
    seed: int
    rules: FaultRules
    names: list[str] = field(default_factory=list)
    modes: list[str] = field(default_factory=list)
    _apart: set[int] = field(default_factory=set)
    _withdrawn: dict[int, str | None] = field(default_factory=dict)
    _running: dict[int, ProcessAgent] = field(default_factory=dict)

    def admit(self, entrants: Sequence[Entrant]) -> None:
        """Load every agent, so that a mistake shows before the games."""
        if self.rules.move_timeout is not None:
            self._apart = {index for index, each in enumerate(entrants) if each.runs_users_code}
        here = {
            index: each.loaded() for index, each in enumerate(self.contestants) if index not in self._apart
        }
        for index, each in enumerate(entrants):
            own_name = getattr(each.agent, "name", "") if isinstance(each.agent, Agent) else ""
            self.names.append(each.label or own_name or type(each.agent).__name__)
            self.modes.append((here.get(index) or self._tried_out(index)).mode)

    def _tried_out(self, index: int) -> Agent:
        """An agent that breaks down at once is withdrawn, so that it costs no time against each opponent."""
        agent = self._in_own_process(index)
        agent.begin(self.seed % 2**32)
        if self.rules.on_fault == "forfeit":
            options = self.game.parse_options(self.options)
            opponent = RandomAgent("random", self.game, options, self.seed)
            play_duplicate(agent, opponent, self.game, options, _TRIAL_DEALS, self.seed)
        if agent.has_given_up:
            self._withdrawn[index] = agent.faults.first
        return agent

    def play_all(self, pairs: Sequence[tuple[int, int]], jobs: int) -> Generator[Pairing, None, None]:
        """In the order of `pairs`, however many jobs there are."""
        if jobs == 1:
            yield from (self.play(*pair) for pair in pairs)
            return
        self.close()
        early: dict[int, Pairing] = {}
        with closing(in_workers(self.play, pairs, jobs)) as answers:
            for due in range(len(pairs)):
                while due not in early:
                    index, early[index] = next(answers)
                    if isinstance(early[index], WorkerDiedError):
                        first, second = (self.names[each] for each in pairs[index])
                        raise CardzooError(f"{first} against {second} was not finished: {early[index]}.")
                yield early.pop(due)

    def play(self, first: int, second: int) -> Pairing:
        agents = [
            self._begin(index, agent_seed(self.seed, role)) for role, index in enumerate((first, second))
        ]
        options = self.game.parse_options(self.options)
        payoffs = play_duplicate(agents[0], agents[1], self.game, options, self.deals, self.seed)
        return Pairing(
            payoffs, tuple(each.faults if isinstance(each, ProcessAgent) else Faults() for each in agents)
        )

    def close(self) -> None:
        while self._running:
            self._running.popitem()[1].close()

    def _begin(self, index: int, seed: int) -> Agent:
        if index in self._apart:
            return self._in_own_process(index).begin(seed, self._withdrawn.get(index))
        return self.contestants[index].begin(seed)

    def _in_own_process(self, index: int) -> ProcessAgent:
        """The process that has been idle for longest makes room."""
        assert self.rules.move_timeout is not None
        running = self._running.pop(index, None)
        self._running[index] = running or ProcessAgent(
            self.names[index],
            self.contestants[index],
            self.rules.move_timeout,
            forfeits=self.rules.on_fault == "forfeit",
        )
        if len(self._running) > _MOST_PROCESSES:
            self._running.pop(next(iter(self._running))).close()
        return self._running[index]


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
