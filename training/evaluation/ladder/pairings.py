"""Playing a ladder's pairs: one after another or side by side, with users' agents here or apart."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.contestants import Contestant, Faults, ProcessAgent
from cardzoo.baselines.simple import RandomAgent
from cardzoo.envs.base.errors import CardzooError, brief, one_of
from cardzoo.envs.base.seeding import agent_seed
from cardzoo.envs.base.workers import WorkerDiedError, in_workers
from cardzoo.envs.core.game import Game
from cardzoo.training.evaluation.duplicate import play_duplicate
from cardzoo.training.evaluation.ladder.entrants import Entrant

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
