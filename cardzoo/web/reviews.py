"""Reviews of finished games. They grow while a page asks for them, so none is ever queued."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from cardzoo.baselines.search.solver import solver_for
from cardzoo.envs.text.narration import Voice
from cardzoo.envs.text.records import Record
from cardzoo.envs.text.scenes import scene_at
from cardzoo.evaluation.review import Decision, Reviewer
from cardzoo.web.lobby import Json

REVIEWS_AT_ONCE = 2
SECONDS_AT_ONCE = 1.0
"""A request starts on no further decision after this long."""


@dataclass(eq=False)
class SeatReview:
    record: Record
    seat: int
    decisions: list[Json] = field(default_factory=list)
    finished: bool = False
    _judging: threading.Lock = field(default_factory=threading.Lock)

    @property
    def progress(self) -> float:
        return 1 if self.finished else self._latest_move / max(len(self.record.timeline.episode.actions), 1)

    @property
    def _latest_move(self) -> int:
        return self.decisions[-1]["move"] if self.decisions else 0

    def advance(self, places: threading.Semaphore) -> None:
        """Judge a few more decisions, unless another request is at it or other reviews have all `places`."""
        with _if_free(self._judging) as alone, _if_free(places) as placed:
            if alone and placed and not self.finished:
                self._judge_some()

    def _judge_some(self) -> None:
        deadline = time.monotonic() + SECONDS_AT_ONCE
        for decision in Reviewer(self.record, self.seat).decisions(after=self._latest_move):
            self.decisions.append(self._described(decision))
            if time.monotonic() >= deadline:
                return
        self.finished = True

    def _described(self, decision: Decision) -> Json:
        """With the number of the scene in which it is taken, and what the page calls its actions."""
        timeline, solver = self.record.timeline, solver_for(self.record.timeline.game)
        index = (decision.move - 1) + (decision.deal - 1)  # each earlier move and each earlier deal has one
        choices = scene_at(timeline, index, Voice(self.record.players, self.seat)).choices
        return decision.to_dict() | {
            "scene": index,
            "labels": {each.action: each.label if each.is_card else f'"{each.label}"' for each in choices},
            "only_who_wins": decision.exact and solver is not None and not solver.gives_payoffs,
        }


@contextmanager
def _if_free(lock: "threading.Lock | threading.Semaphore") -> Iterator[bool]:
    """Whether it could be taken without waiting."""
    taken = lock.acquire(blocking=False)
    try:
        yield taken
    finally:
        if taken:
            lock.release()
