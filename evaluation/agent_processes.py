"""Agents that play one opponent after another: in this process, or in processes of their own."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, NamedTuple

import cloudpickle  # type: ignore[import-untyped]
import numpy as np

from cardzoo.baselines.agent import FORFEIT, Agent, Fault
from cardzoo.baselines.custom import CustomAgent, legal_actions
from cardzoo.baselines.loading import as_agent, is_name
from cardzoo.envs.drivers import Indices, Masks
from cardzoo.envs.errors import CardzooError, brief
from cardzoo.envs.game import Game
from cardzoo.envs.history import Histories
from cardzoo.envs.kernels.structs import Features
from cardzoo.envs.options import GameOptions
from cardzoo.evaluation.workers import DEATHS, Workers, cause_of

LOAD_SECONDS = 60.0


class _Pickled(NamedTuple):
    content: bytes


class AgentSource:
    """Begins each pairing alike, so that no result depends on the pairings before it, or on the process."""

    def __init__(self, given: Any, game: Game, options: GameOptions) -> None:
        """`given` is what `as_agent` takes. None of a user's code runs yet."""
        self.given, self.game, self.options = given, game, options
        self._agent: Agent | None = None

    def begin(self, seed: int) -> Agent:
        """An agent that has no `reseed` is made anew. Only an object in its owner's process can't be."""
        if self._agent is None or (
            isinstance(self._agent, CustomAgent) and not hasattr(self._agent.own, "reseed")
        ):
            self._agent = as_agent(self._unpickled(), self.game, self.options, seed)
        self._agent.reseed(seed)
        return self._agent

    def _unpickled(self) -> Any:
        try:
            return pickle.loads(self.given.content) if isinstance(self.given, _Pickled) else self.given
        except Exception as error:
            raise CardzooError(f"An agent could not be copied to another process: {error}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        given = self.given
        if not (is_name(given) or isinstance(given, _Pickled)):
            try:
                given = _Pickled(cloudpickle.dumps(given))  # unlike pickle, it takes a notebook's classes
            except Exception as error:
                raise CardzooError(
                    f"{brief(given)} can't be copied to another process, so give a py: name for it: {error}"
                ) from error
        return AgentSource, (given, self.game, self.options)


class BreakdownError(CardzooError):
    """An agent in a process of its own has failed to load, crashed or run out of time."""


class ProcessAgent(Agent):
    """Stands in for an agent that runs in a process of its own. That is no sandbox.

    The agent is asked for one move at a time, so that each has its time limit and a fault costs one game.
    After a crash or a timeout it is started again, unless `on_breakdown` raises.
    """

    def __init__(
        self,
        source: AgentSource,
        seed: int,
        seconds: float,
        on_breakdown: Callable[[str], None] | None = None,
    ) -> None:
        super().__init__("an agent in its own process", source.game, seed)
        self._source, self._seconds, self._on_breakdown = source, seconds, on_breakdown
        self.workers: Workers | None = None

    def load(self) -> Workers:
        self.workers = Workers(_Host(self._source))
        seconds = max(LOAD_SECONDS, self._seconds)
        answer = self.workers.submit("begin", int(self.rng.integers(2**32)), timeout=seconds)
        self.mode, self.wants_history = _result(answer, f"{seconds:g} s to load", BreakdownError)
        return self.workers

    def choose(self, observations: Features, masks: Masks, histories: Histories | None = None) -> Indices:
        actions: list[int] = []
        faults: list[str] = []
        while len(actions) < len(masks):
            workers = self.workers or self.load()
            decisions = (
                (observations[[row]], masks[[row]], None if histories is None else histories[[row]])
                for row in range(len(actions), len(masks))
            )
            for answer in [workers.submit("move", *each, timeout=self._seconds) for each in decisions]:
                try:
                    action, fault, tallies = _result(answer, f"{self._seconds:g} s for a move", Fault)
                except Fault as breakdown:
                    self.close()
                    if self._on_breakdown:
                        self._on_breakdown(str(breakdown))
                    action, fault, tallies = FORFEIT, str(breakdown), {}
                actions.append(action)
                faults += [fault] if fault else []
                self.tallies.update(tallies)
                if self.workers is None:
                    break
        if faults:
            raise Fault(faults[0], np.array(actions, np.int64))
        return np.array(actions, np.int64)

    def close(self) -> None:
        if self.workers is not None:
            self.workers.close()
        self.workers = None


def _result(answer: Future[Any], limit: str, failure: type[CardzooError]) -> Any:
    error = answer.exception()
    if error is None:
        return answer.result()
    if isinstance(error, TimeoutError):
        raise failure(f"It took more than {limit}.")
    raise failure(f"It crashed: {cause_of(error)}." if isinstance(error, DEATHS) else cause_of(error))


@contextmanager
def closing_all(agents: list[ProcessAgent]) -> Iterator[None]:
    try:
        yield
    finally:
        for workers in filter(None, (agent.workers for agent in agents)):
            workers.stop()
        for agent in agents:
            agent.close()


class _Host:
    """The other end of a `ProcessAgent`."""

    def __init__(self, source: AgentSource) -> None:
        self._source = source

    def __call__(self, method: str, *arguments: Any) -> Any:
        return getattr(self, method)(*arguments)

    def begin(self, seed: int) -> tuple[str, bool]:
        self._agent = self._source.begin(seed)
        return self._agent.mode, self._agent.wants_history

    def move(
        self, observations: Features, masks: Masks, histories: Histories | None
    ) -> tuple[int, str | None, Counter[str]]:
        """The action, the message of any fault, and what the agent has counted meanwhile."""
        agent, before = self._agent, self._agent.tallies.copy()
        try:
            action, fault = legal_actions(agent, agent.choose(observations, masks, histories), masks)[0], None
        except Exception as error:
            action, fault = FORFEIT, cause_of(error)
        return int(action), fault, agent.tallies - before
