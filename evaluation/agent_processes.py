"""Agents that play one opponent after another: in this process, or in processes of their own."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing
from typing import Any, NamedTuple

import cloudpickle  # type: ignore[import-untyped]
import numpy as np

from cardzoo.baselines.agent import FORFEIT, Agent, Fault, some_of
from cardzoo.baselines.custom import CustomAgent, legal_actions
from cardzoo.baselines.loading import as_agent, is_name
from cardzoo.envs.arrays import Features, Histories, Indices, Masks
from cardzoo.envs.errors import CardzooError, brief
from cardzoo.envs.game import Game
from cardzoo.envs.options import GameOptions
from cardzoo.evaluation.pairing import Faults, tallies_of
from cardzoo.evaluation.workers import DEATHS, Workers, cause_of

LOAD_SECONDS = 60.0


class _Pickled(NamedTuple):
    content: bytes


class _Move(NamedTuple):
    action: int
    fault: str | None = None


class AgentSource:
    """Begins each pairing alike, so that no result depends on the pairings before it, or on the process."""

    def __init__(self, given: Any, game: Game, options: GameOptions) -> None:
        """`given` is what `as_agent` takes. None of a user's code runs yet."""
        self.given, self.game, self.options = given, game, options
        self._agent: Agent | None = None

    def begin(self, seed: int) -> Agent:
        """A user's agent is made anew, unless it is an object with `reseed` or in its owner's process."""
        if self._agent is None or (
            isinstance(self._agent, CustomAgent)
            and (is_name(self.given) or not hasattr(self._agent.own, "reseed"))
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


class Isolated:
    """An agent in processes of its own, which are no sandbox.

    Each seat of each seating gets one, so that none sees two hands of a deal, or meets a deal twice.
    """

    def __init__(
        self, source: AgentSource, seconds: float, tolerates: Callable[[int], bool] = lambda _: False
    ) -> None:
        """`tolerates` says whether it is started again after so many breakdowns."""
        self.source, self.seconds, self.tolerates = source, seconds, tolerates
        self._seats: list[_Seat] = []
        self.breakdowns = Faults()
        """Its crashes and timeouts."""

    def for_each_seat(self, seed: int, wants_history: bool) -> Iterator[Agent]:
        """Each one's process starts when it is first asked."""
        seeds = np.random.default_rng(seed)
        while True:
            self._seats.append(seat := _Seat(self, int(seeds.integers(2**32))))
            seat.wants_history = wants_history
            yield seat

    def tried_out(self) -> Agent:
        """One that has loaded, and so knows its `mode` and whether it `wants_history`."""
        with closing(seat := _Seat(self, 0)):
            seat.load()
        return seat

    def close(self) -> None:
        for workers in filter(None, (seat.workers for seat in self._seats)):
            workers.stop()
        for seat in self._seats:
            seat.close()


class _Seat(Agent):
    """Asks for one move at a time, so that each has its time limit and a fault costs one game."""

    def __init__(self, owner: Isolated, seed: int) -> None:
        super().__init__("an agent in its own process", owner.source.game, seed)
        self._owner = owner
        self.workers: Workers | None = None

    def load(self) -> Workers:
        self.workers = Workers(_Host(self._owner.source))
        seconds = max(LOAD_SECONDS, self._owner.seconds)
        answer = self.workers.submit("begin", int(self.rng.integers(2**32)), timeout=seconds)
        self.mode, self.wants_history = _result(answer, f"{seconds:g} s to load")
        return self.workers

    def choose(self, observations: Features, masks: Masks, histories: Histories | None = None) -> Indices:
        decisions = [some_of((observations, masks, histories), [row]) for row in range(len(masks))]
        moves: list[_Move] = []
        while len(moves) < len(decisions):
            moves += self._until_breakdown(decisions[len(moves) :])
        actions = np.array([move.action for move in moves], np.int64)
        if fault := next((move.fault for move in moves if move.fault), None):
            raise Fault(fault, actions)
        return actions

    def _until_breakdown(self, decisions: list[Any]) -> Iterator[_Move]:
        owner, workers = self._owner, self.workers or self.load()
        try:
            for answer in [workers.submit("move", *each, timeout=owner.seconds) for each in decisions]:
                move, tallies = _result(answer, f"{owner.seconds:g} s for a move")
                self.tallies.update(tallies)
                yield move
        except BreakdownError as error:
            self.close()
            owner.breakdowns = owner.breakdowns.plus(Faults(1, str(error)))
            if not owner.tolerates(owner.breakdowns.games):
                raise
            yield _Move(FORFEIT, str(error))

    def close(self) -> None:
        if self.workers is not None:
            self.workers.close()
        self.workers = None


def _result(answer: Future[Any], limit: str) -> Any:
    error = answer.exception()
    if error is None:
        return answer.result()
    if isinstance(error, TimeoutError):
        raise BreakdownError(f"It took more than {limit}.")
    raise BreakdownError(f"It crashed: {cause_of(error)}." if isinstance(error, DEATHS) else cause_of(error))


class _Host:
    """The other end of a `_Seat`."""

    def __init__(self, source: AgentSource) -> None:
        self._source = source

    def __call__(self, method: str, *arguments: Any) -> Any:
        return getattr(self, method)(*arguments)

    def begin(self, seed: int) -> tuple[str, bool]:
        self._agent = self._source.begin(seed)
        return self._agent.mode, self._agent.wants_history

    def move(
        self, observations: Features, masks: Masks, histories: Histories | None
    ) -> tuple[_Move, Counter[str]]:
        """With what the agent has counted meanwhile."""
        agent, before = self._agent, tallies_of(self._agent)
        try:
            move = _Move(int(legal_actions(agent, agent.choose(observations, masks, histories), masks)[0]))
        except Exception as error:
            move = _Move(FORFEIT, cause_of(error))
        return move, tallies_of(agent) - before
