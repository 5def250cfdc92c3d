"""The server's tables, and the secret keys and invitations that lead to their seats."""

import secrets
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cardzoo.web.tables import Refusal, Table

MAX_TABLES = 100
IDLE_SECONDS = 30 * 60
"""After this long without a request, a table may be cleared to make room."""


class Rematch(NamedTuple):
    key: str
    """To the same seat at the new table."""
    asked_by: int | None


@dataclass
class Access:
    """What a secret key opens: one seat, or with None a table that has no people and so no secrets."""

    table: Table
    seat: int | None
    is_host: bool = False
    revoked: bool = False
    rematch: Rematch | None = None
    replay: str = ""
    """The key of the table at which this seat steps through the finished game."""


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
            return self._new_key(Access(table, people[0] if people else None, is_host=True))

    def open_rematch(self, asker: Access, table: Table) -> str:
        """Give everybody at the asker's table the same seat at `table`, unless that has been done."""
        with self._lock:
            if asker.rematch is None:
                seated = [
                    each for each in self._keys.values() if each.table is asker.table and not each.revoked
                ]
                self._make_room()
                for each in seated:
                    each.rematch = Rematch(self._new_key(Access(table, each.seat, each.is_host)), asker.seat)
                for invited in self._invitations.values():
                    if invited.table is asker.table:
                        invited.table = table
            if asker.rematch is None:
                raise _gone()
            return asker.rematch.key

    def open_replay(self, asker: Access, table: Table) -> str:
        """The key of `table`, unless the asker still has an earlier one."""
        with self._lock:
            if asker.replay not in self._keys:
                self._make_room()
                asker.replay = self._new_key(Access(table, None, is_host=True))
            return asker.replay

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
                access.table.names[access.seat] = name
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
