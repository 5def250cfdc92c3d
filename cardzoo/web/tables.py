"""The server's tables: each one's game and reviews, and the secret keys and invitations to their seats."""

import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cardzoo.envs.errors import CardzooError, whole_number
from cardzoo.envs.text.narration import Voice
from cardzoo.envs.text.records import Record
from cardzoo.envs.text.scenes import RECORD_STOPS, Scene, scene_at
from cardzoo.evaluation.review import Decision, Reviewer
from cardzoo.table_agents import Player, TableGame
from cardzoo.web.lessons import Lesson
from cardzoo.web.lobby import Json

MAX_TABLES = 100
MAX_MOVES = 10_000
IDLE_SECONDS = 30 * 60
"""After this long without a request, a table may be cleared to make room."""
REVIEW_SECONDS = 1.0
"""A request for a review starts on no further decision after this long."""
_AGENT_MOVES_AT_ONCE = 4


class Refusal(CardzooError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(eq=False)
class SeatReview:
    """It grows while a page asks for it, so none is ever queued."""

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
            if not (alone and placed) or self.finished:
                return
            deadline = time.monotonic() + REVIEW_SECONDS
            for decision in Reviewer(self.record, self.seat).decisions(after=self._latest_move):
                self.decisions.append(self._described(decision))
                if time.monotonic() >= deadline:
                    return
            self.finished = True

    def _described(self, decision: Decision) -> Json:
        """With the number of the scene in which it is taken, and what the page calls its actions."""
        index = (decision.move - 1) + (decision.deal - 1)  # each earlier move and each earlier deal has one
        choices = scene_at(self.record.timeline, index, Voice(self.record.players, self.seat)).choices
        return decision.to_dict() | {
            "scene": index,
            "labels": {each.action: each.in_a_sentence for each in choices},
        }


@dataclass(eq=False)
class Table(TableGame):
    """Use it only while holding its `lock`, but for `let_agents_move`. Nobody thinks while holding that."""

    fixed: bool = False
    """Whether it is a record, which nobody plays on."""
    lesson: Lesson | None = None
    """If there is one, the scenes are the lesson's, and `timeline` is its last deal."""
    lock: threading.Lock = field(default_factory=threading.Lock)
    used: float = field(default_factory=time.monotonic)
    absent: set[int] = field(default_factory=set)
    """After "Play again": the seats whose people have not come over yet."""
    _thinking: threading.Lock = field(default_factory=threading.Lock)
    _reviews: dict[int, SeatReview] = field(default_factory=dict)

    @property
    def finished(self) -> bool:
        episode = self.timeline.episode
        return self.fixed or not episode.legal or len(episode.actions) >= MAX_MOVES

    @property
    def people(self) -> list[int]:
        return [] if self.fixed else [seat for seat, player in enumerate(self.players) if not player.agent]

    @property
    def scene_count(self) -> int:
        return self.lesson.starts[-1] if self.lesson else len(self.timeline.moments)

    def scenes(self, start: int, stop: int, voice: Voice) -> list[Scene]:
        if self.lesson:
            return self.lesson.scenes(voice.viewer)[start:stop]
        scenes = [scene_at(self.timeline, index, voice) for index in range(self.scene_count)[start:stop]]
        if scenes and stop >= self.scene_count and self.finished and not scenes[-1].payoffs:
            prompt = RECORD_STOPS if self.fixed else f"A table stops after {MAX_MOVES:,} moves."
            scenes[-1] = replace(scenes[-1], prompt=prompt, choices=())
        return scenes

    def let_agents_move(self) -> None:
        """Only a few moves, so that a request stays short and a table that nobody looks at costs nothing."""
        with _if_free(self._thinking) as alone:
            for _ in range(_AGENT_MOVES_AT_ONCE if alone else 0):
                with self.lock:
                    agents_turn = not self.finished and self.timeline.episode.player not in self.people
                if not agents_turn or (action := self.agent_move()) is None:  # nobody else may move meanwhile
                    return
                with self.lock:
                    self.timeline.step(action)

    def legal_action(self, seat: int | None, name: str, moves: int) -> int:
        """`moves` is how many the page knows of, so that a move never applies to a later position."""
        self.require_turn(seat)
        episode, action = self.timeline.episode, self.timeline.game.action_index(name)
        if moves != len(episode.actions):
            raise Refusal(409, "The game has moved on since this page showed it.")
        if not episode.legal >> action & 1:
            raise CardzooError("That move is not allowed now.")
        return action

    def review(self, seat: int) -> SeatReview:
        if self.lesson:
            raise Refusal(409, "A lesson has no review.")
        if not self.finished:
            raise Refusal(409, "A review gives cards away, so it has to wait for the end of the game.")
        if whole_number("seat", seat, 0, len(self.players) - 1) not in self._reviews:
            self._reviews[seat] = SeatReview(self.record(), seat)
        return self._reviews[seat]

    def require_turn(self, seat: int | None) -> None:
        if self.finished:
            raise Refusal(409, f"The game is over, or has reached a table's limit of {MAX_MOVES:,} moves.")
        if seat != self.timeline.episode.player:
            raise Refusal(409, "It is not your turn.")


class Rematch(NamedTuple):
    key: str
    """To the same person's seat at the new table."""
    asked_by: int | None


@dataclass
class Access:
    """What a secret key opens: one seat, or with None a table that has no people and so no secrets."""

    table: Table
    seat: int | None
    is_host: bool = False
    revoked: bool = False
    rematch: Rematch | None = None


class Tables:
    """All open tables, by the keys and invitations that lead to them."""

    def __init__(self) -> None:
        self._keys: dict[str, Access] = {}
        self._invitations: dict[str, Access] = {}
        self._lock = threading.Lock()

    def open(self, table: Table, people: Sequence[int]) -> str:
        """The key of the first of `people`. The others get invitations."""
        with self._lock:
            self._make_room()
            self._invitations |= {_secret(): Access(table, seat) for seat in people[1:]}
            return self._new_key(Access(table, people[0] if people else None, is_host=True))

    def open_rematch(self, asker: Access, table: Table) -> str:
        """Move everybody at the asker's table to `table`, one seat earlier, unless that has been done."""

        def moved(access: Access) -> Access:
            seat = None if access.seat is None else (access.seat - 1) % len(table.players)
            return Access(table, seat, access.is_host)

        with self._lock:
            if asker.rematch is None:
                old = asker.table
                seated = [each for each in self._keys.values() if each.table is old and not each.revoked]
                self._make_room()
                table.absent = set(table.people)
                for each in seated:
                    each.rematch = Rematch(self._new_key(moved(each)), asker.seat)
                self._invitations |= {
                    code: moved(each) for code, each in self._invitations.items() if each.table is old
                }
            if asker.rematch is None:
                raise _gone()
            return asker.rematch.key

    def access(self, key: str) -> Access:
        if (access := self._keys.get(key)) is None:
            raise _gone()
        if access.revoked:
            raise Refusal(404, "The host has made a new link for your seat. Ask for it to play on.")
        access.table.used = time.monotonic()
        return access

    def invitations(self, table: Table) -> dict[str, int | None]:
        """Those still open, with their seats."""
        with self._lock:
            return {code: each.seat for code, each in self._invitations.items() if each.table is table}

    def invite_again(self, host: Access, seat: int) -> None:
        """Whoever had the seat, or its link, loses it. So nobody can look at another's cards unnoticed."""
        if not host.is_host or seat == host.seat or seat not in host.table.people:
            raise Refusal(403, "Only the host can make a new link, and only for a friend's seat.")
        with self._lock:
            for each in self._keys.values():
                each.revoked |= (each.table, each.seat) == (host.table, seat)
            self._invitations = {
                code: each
                for code, each in self._invitations.items()
                if (each.table, each.seat) != (host.table, seat)
            }
            self._invitations[_secret()] = Access(host.table, seat)

    def invited(self, code: str) -> Access:
        if (access := self._invitations.get(code)) is None:
            raise Refusal(404, "That seat has been taken, or its table is gone.")
        return access

    def accept(self, code: str, name: str) -> str:
        """Trade an invitation for a key that the host never sees. It works once."""
        with self._lock:
            access = self.invited(code)
            del self._invitations[code]
            if name and access.seat is not None:
                access.table.players[access.seat] = Player(name, name)
            return self._new_key(access)

    def _new_key(self, access: Access) -> str:
        self._keys[key := _secret()] = access
        return key

    def _make_room(self) -> None:
        tables = {access.table for access in self._keys.values()}
        if len(tables) < MAX_TABLES:
            return
        idle_since = time.monotonic() - IDLE_SECONDS
        if not (spare := [table for table in tables if table.finished or table.used < idle_since]):
            raise Refusal(503, f"All {MAX_TABLES} tables are in use. Try again later.")
        oldest = min(spare, key=lambda table: table.used)
        self._keys = {key: each for key, each in self._keys.items() if each.table is not oldest}
        self._invitations = {
            code: each for code, each in self._invitations.items() if each.table is not oldest
        }


def _gone() -> Refusal:
    return Refusal(404, "That table is gone: the server has restarted, or cleared it for a new one.")


def _secret() -> str:
    return secrets.token_hex(16)


@contextmanager
def _if_free(lock: "threading.Lock | threading.Semaphore") -> Iterator[bool]:
    """Whether it could be taken without waiting."""
    taken = lock.acquire(blocking=False)
    try:
        yield taken
    finally:
        if taken:
            lock.release()
