"""The games under way on the server, and who may see and do what in them."""

import secrets
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from cardzoo.envs.base.errors import CardzooError
from cardzoo.envs.core.narration import Voice
from cardzoo.envs.play.timeline import Timeline
from cardzoo.envs.records.record import Record
from cardzoo.table_agents import distinct_names
from cardzoo.web.roster import Roster

MAX_TABLES = 100
MAX_MOVES = 10_000
IDLE_SECONDS = 30 * 60
"""After this long without a request, a table may be cleared to make room."""
_AGENT_MOVES_AT_ONCE = 4


class Refusal(CardzooError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(eq=False)
class Table:
    """Use it only while holding its `lock`."""

    timeline: Timeline
    names: list[str]
    agents: dict[int, str] = field(default_factory=dict)
    """The label of the agent in each seat that has one."""
    seed: int = 0
    fixed: bool = False
    """Whether it is a record, which nobody plays on."""
    lock: threading.Lock = field(default_factory=threading.Lock)
    used: float = field(default_factory=time.monotonic)

    @property
    def finished(self) -> bool:
        episode = self.timeline.episode
        return self.fixed or not episode.legal or len(episode.actions) >= MAX_MOVES

    def voice(self, viewer: int | None, you: int | None = None) -> Voice:
        return Voice(distinct_names(self.names), viewer, you)

    def let_agents_move(self, roster: Roster) -> None:
        """Only a few moves, so that a request stays short and a table that nobody looks at costs nothing."""
        episode = self.timeline.episode
        for _ in range(_AGENT_MOVES_AT_ONCE):
            if not self.finished and episode.player in self.agents:
                self.timeline.step(roster.choice(self.agents[episode.player], episode, self.seed))

    def require_turn(self, seat: int | None) -> None:
        if self.finished:
            raise Refusal(409, f"The game is over, or has reached a table's limit of {MAX_MOVES:,} moves.")
        if seat != self.timeline.episode.player:
            raise Refusal(409, "It is not your turn.")

    def move(self, seat: int | None, name: str, moves: int) -> None:
        """`moves` is how many the page knows of, which keeps a second click from making a second move."""
        self.require_turn(seat)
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


@dataclass(frozen=True)
class Access:
    """What a secret key opens: one seat, or with None a table that has no people and so no secrets."""

    table: Table
    seat: int | None
    is_host: bool = False


class Hall:
    def __init__(self) -> None:
        self._keys: dict[str, Access] = {}
        self._invitations: dict[str, Access] = {}
        self._lock = threading.Lock()

    def open(self, table: Table, people: Sequence[int]) -> str:
        """The key of the first of `people`. The others get invitations."""
        with self._lock:
            self._make_room()
            self._invitations |= {_secret(): Access(table, seat) for seat in people[1:]}
            self._keys[key := _secret()] = Access(table, people[0] if people else None, is_host=True)
            return key

    def access(self, key: str) -> Access:
        if (access := self._keys.get(key)) is None:
            raise Refusal(404, "That table is gone: the server has restarted, or cleared it for a new one.")
        access.table.used = time.monotonic()
        return access

    def invitations(self, table: Table) -> dict[str, int | None]:
        """Those still open, with their seats."""
        with self._lock:
            return {code: each.seat for code, each in self._invitations.items() if each.table is table}

    def accept(self, code: str, name: str) -> str:
        """Trade an invitation for a key that the host never sees. It works once."""
        with self._lock:
            if (access := self._invitations.pop(code, None)) is None or access.seat is None:
                raise Refusal(404, "That seat has been taken, or its table is gone.")
            access.table.names[access.seat] = name or access.table.names[access.seat]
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


def _secret() -> str:
    return secrets.token_hex(16)
