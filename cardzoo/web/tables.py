"""A game under way on the server."""

import copy
import threading
import time
from dataclasses import dataclass, field, replace

from cardzoo.envs.episode import Episode, Timeline
from cardzoo.envs.errors import CardzooError, whole_number
from cardzoo.envs.text.narration import Voice
from cardzoo.envs.text.records import Record
from cardzoo.envs.text.scenes import RECORD_STOPS, Scene, scene_at
from cardzoo.table_agents import distinct_names
from cardzoo.web.lessons import Lesson
from cardzoo.web.reviews import SeatReview
from cardzoo.web.roster import Roster

MAX_MOVES = 10_000
_AGENT_MOVES_AT_ONCE = 4


class Refusal(CardzooError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(eq=False)
class Table:
    """Use it only while holding its `lock`, but for `let_agents_move`. Nobody thinks while holding that."""

    timeline: Timeline
    names: list[str]
    agents: dict[int, str] = field(default_factory=dict)
    """The label of the agent in each seat that has one."""
    seed: int = 0
    fixed: bool = False
    """Whether it is a record, which nobody plays on."""
    lesson: Lesson | None = None
    """If there is one, the scenes are the lesson's, and `timeline` is its last deal."""
    lock: threading.Lock = field(default_factory=threading.Lock)
    used: float = field(default_factory=time.monotonic)
    _thinking: threading.Lock = field(default_factory=threading.Lock)
    _reviews: dict[int, SeatReview] = field(default_factory=dict)

    @property
    def finished(self) -> bool:
        episode = self.timeline.episode
        return self.fixed or not episode.legal or len(episode.actions) >= MAX_MOVES

    @property
    def people(self) -> list[int]:
        return [] if self.fixed else [seat for seat in range(len(self.names)) if seat not in self.agents]

    @property
    def scene_count(self) -> int:
        return self.lesson.starts[-1] if self.lesson else len(self.timeline.moments)

    def voice(self, viewer: int | None, you: int | None = None) -> Voice:
        return Voice(distinct_names(self.names, you), viewer, you)

    def scenes(self, start: int, stop: int, voice: Voice) -> list[Scene]:
        if self.lesson:
            return self.lesson.scenes(voice.viewer)[start:stop]
        scenes = [scene_at(self.timeline, index, voice) for index in range(self.scene_count)[start:stop]]
        if scenes and stop >= self.scene_count and self.finished and not scenes[-1].payoffs:
            prompt = RECORD_STOPS if self.fixed else f"A table stops after {MAX_MOVES:,} moves."
            scenes[-1] = replace(scenes[-1], prompt=prompt, choices=())
        return scenes

    def let_agents_move(self, roster: Roster) -> None:
        """Only a few moves, so that a request stays short and a table that nobody looks at costs nothing."""
        if not self._thinking.acquire(blocking=False):
            return  # another request is seeing to it
        try:
            episode = self.timeline.episode
            for _ in range(_AGENT_MOVES_AT_ONCE):
                with self.lock:
                    if self.finished or episode.player not in self.agents:
                        return
                action = roster.choice(
                    self.agents[episode.player], episode, self.seed
                )  # no one else may move
                with self.lock:
                    self.timeline.step(action)
        finally:
            self._thinking.release()

    def turn_of(self, seat: int | None) -> Episode:
        """A copy to think about, which stays as it is if the seat moves meanwhile."""
        self._require_turn(seat)
        return copy.deepcopy(self.timeline.episode)

    def move(self, seat: int | None, name: str, moves: int) -> None:
        """`moves` is how many the page knows of, so that a move never applies to a later position."""
        self._require_turn(seat)
        episode, action = self.timeline.episode, self.timeline.game.action_index(name)
        if moves != len(episode.actions):
            raise Refusal(409, "The game has moved on since this page showed it.")
        if not episode.legal >> action & 1:
            raise CardzooError("That move is not allowed now.")
        self.timeline.step(action)

    def record(self, seat: int | None) -> Record:
        if seat is not None and not self.finished:
            raise Refusal(409, "A record shows every card, so it has to wait for the end of the game.")
        return Record(self.timeline, self.names)

    def as_replay(self) -> "Table":
        """The same game with all cards open, and the same reviews."""
        self._require_reviewable()
        return Table(self.timeline, list(self.names), fixed=True, _reviews=self._reviews)

    def review(self, seat: int) -> SeatReview:
        self._require_reviewable()
        if whole_number("seat", seat, 0, len(self.names) - 1) not in self._reviews:
            self._reviews[seat] = SeatReview(Record(self.timeline, self.names), seat)
        return self._reviews[seat]

    def _require_reviewable(self) -> None:
        if self.lesson:
            raise Refusal(409, "A lesson has no review.")
        if not self.finished:
            raise Refusal(409, "A review gives cards away, so it has to wait for the end of the game.")

    def _require_turn(self, seat: int | None) -> None:
        if self.finished:
            raise Refusal(409, f"The game is over, or has reached a table's limit of {MAX_MOVES:,} moves.")
        if seat != self.timeline.episode.player:
            raise Refusal(409, "It is not your turn.")
