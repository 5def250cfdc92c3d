"""Agents that play one opponent after another: in this process, or in one of their own."""

import pickle
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import cloudpickle  # type: ignore[import-untyped]
import numpy as np

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.custom import CustomAgent
from cardzoo.baselines.loading import as_agent, is_name
from cardzoo.envs.drivers import Indices, Masks
from cardzoo.envs.errors import CardzooError, brief
from cardzoo.envs.game import Game
from cardzoo.envs.history import Histories
from cardzoo.envs.kernels.structs import Features
from cardzoo.evaluation.workers import Worker, WorkerDiedError

FORFEIT = -1
"""In place of an action."""
LOAD_SECONDS = 60.0
MOST_BREAKDOWNS = 3
"""Timeouts and deaths of its process, against one opponent. After so many, an agent is asked no more."""


class _Pickled(NamedTuple):
    content: bytes


class Contestant:
    """Begins each pairing alike, so that no result depends on the pairings before it, or on the process."""

    def __init__(self, given: Any, game: Game, options: Mapping[str, Any], seed: int) -> None:
        """`given` is what `as_agent` takes. None of a user's code runs yet."""
        self.given, self.game, self.options, self.seed = given, game, options, seed
        self._agent: Agent | None = None

    def loaded(self) -> Agent:
        self._agent = self._agent or self._load(self.seed)
        return self._agent

    def begin(self, seed: int) -> Agent:
        """An agent that has no `reseed` is made anew. Only an object in its owner's process can't be."""
        agent = self.loaded()
        can_remake = is_name(self.given) or isinstance(self.given, _Pickled)
        if can_remake and isinstance(agent, CustomAgent) and not hasattr(agent.own, "reseed"):
            self._agent = agent = self._load(seed)
        agent.reseed(seed)
        return agent

    def _load(self, seed: int) -> Agent:
        given = self.given
        if isinstance(given, _Pickled):
            try:
                given = pickle.loads(given.content)
            except Exception as error:
                raise CardzooError(f"An agent could not be copied to another process: {error}") from error
        return as_agent(given, self.game, self.options, seed)

    def __reduce__(self) -> tuple[Any, ...]:
        given = self.given
        if not (is_name(given) or isinstance(given, _Pickled)):
            try:
                given = _Pickled(cloudpickle.dumps(given))  # unlike pickle, it takes a notebook's classes
            except Exception as error:
                raise CardzooError(
                    f"{brief(given)} can't be copied to another process, so give a py: name for it: {error}"
                ) from error
        return Contestant, (given, self.game, self.options, self.seed)


class Faults(NamedTuple):
    games: int = 0
    """How many an agent has forfeited."""
    first: str | None = None
    """The message of its first fault."""


class ProcessAgent(Agent):
    """Stands in for a contestant that runs in a process of its own. That is no sandbox.

    The contestant is asked for one move at a time, so that each has its time limit and a fault costs one
    game. With `forfeits`, a fault gives FORFEIT and is counted. Otherwise it is an error.
    """

    mode = "custom"

    def __init__(self, name: str, contestant: Contestant, move_timeout: float, *, forfeits: bool) -> None:
        super().__init__(name, contestant.game, 0)
        self._contestant, self._move_timeout, self._forfeits = contestant, move_timeout, forfeits
        self._worker: Worker | None = None
        self._seed = self._breakdowns = 0
        self.faults = Faults()
        """Since `begin`."""

    @property
    def has_given_up(self) -> bool:
        return self._breakdowns >= MOST_BREAKDOWNS

    def begin(self, seed: int, withdrawn_for: str | None = None) -> Agent:
        """`withdrawn_for` is an earlier fault, for which it forfeits every game without being asked."""
        self._seed, self.faults = seed, Faults(first=withdrawn_for)
        self._breakdowns = 0 if withdrawn_for is None else MOST_BREAKDOWNS
        if not self.has_given_up:
            self._load()
        return self

    def choose(self, observations: Features, masks: Masks, histories: Histories | None = None) -> Indices:
        actions: list[int] = []
        while len(actions) < len(masks) and not self.has_given_up:
            if self._worker is None:
                self._load()
            else:
                rest = slice(len(actions), None)
                seen = None if histories is None else histories[rest]
                self._worker.send("moves", observations[rest], masks[rest], seen)
                while len(actions) < len(masks) and self._worker is not None:
                    actions.append(self._next_move(self._worker))
        actions += [FORFEIT] * (len(masks) - len(actions))
        self.faults = self.faults._replace(games=self.faults.games + actions.count(FORFEIT))
        return np.array(actions, np.int64)

    def close(self) -> None:
        if self._worker is not None:
            self._worker.kill()
        self._worker = None

    def _load(self) -> None:
        self._worker = self._worker or Worker(_Host(self._contestant))
        self._worker.send("begin", self._seed)
        answer = self._receive(self._worker, max(LOAD_SECONDS, self._move_timeout), "to load")
        if answer is None:
            self._breakdowns = MOST_BREAKDOWNS
        else:
            self.mode, self.wants_history = answer

    def _next_move(self, worker: Worker) -> int:
        action = self._receive(worker, self._move_timeout, "for a move")
        return FORFEIT if action is None else int(action)

    def _receive(self, worker: Worker, seconds: float, purpose: str) -> Any:
        """None after a fault."""
        try:
            answer = worker.receive(seconds)
        except (OSError, MemoryError, RuntimeError, WorkerDiedError) as error:
            self.close()
            self._breakdowns += 1
            late = isinstance(error, TimeoutError)
            cause = f"took more than {seconds:g} s {purpose}" if late else f"crashed: {error}"
            answer = CardzooError(f"{self.name} {cause}.")
        if not isinstance(answer, CardzooError):
            return answer
        if not self._forfeits:
            raise answer
        self.faults = self.faults._replace(first=self.faults.first or str(answer))
        return None


class _Host:
    """The other end of a `ProcessAgent`. It answers with a contestant's errors, and doesn't raise them."""

    def __init__(self, contestant: Contestant) -> None:
        self._contestant = contestant

    def __call__(self, method: str, *arguments: Any) -> Any:
        return getattr(self, method)(*arguments)

    def begin(self, seed: int) -> tuple[str, bool] | CardzooError:
        try:
            agent = self._contestant.begin(seed)
        except CardzooError as error:
            return error
        return agent.mode, agent.wants_history

    def moves(
        self, observations: Features, masks: Masks, histories: Histories | None
    ) -> Iterator[int | CardzooError]:
        agent = self._contestant.loaded()
        for row in range(len(masks)):
            one = slice(row, row + 1)
            try:
                seen = None if histories is None else histories[one]
                action = int(agent.choose(observations[one], masks[one], seen)[0])
                if not (
                    0 <= action < masks.shape[1] and masks[row, action]
                ):  # a subclass of Agent is unchecked
                    raise CardzooError(f"Action {action} is not legal for {agent.name}.")
                yield action
            except CardzooError as error:
                yield error
