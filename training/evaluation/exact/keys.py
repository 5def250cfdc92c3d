"""64-bit keys that stand for observations, histories and states, and a hash table of them.

Equal keys are taken for equal things. Among ten million, two clash by chance about three times in a million.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.core.history import Histories, history_length, read_event
from cardzoo.envs.play.drivers import Indices

Key = np.uint64
Keys = NDArray[np.uint64]
Table = NDArray[np.int64]
"""[a power of two, 2]: a key and its value in each row, and zeros in a free row."""


@kernel
def mixed(key: Any, number: Any) -> Key:
    """The key of a sequence that goes on with `number`. This is MurmurHash3's finaliser."""
    bits = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(number) + np.uint64(1)
    bits = (bits ^ (bits >> np.uint64(33))) * np.uint64(0xFF51AFD7ED558CCD)
    bits = (bits ^ (bits >> np.uint64(33))) * np.uint64(0xC4CEB9FE1A85EC53)
    return bits ^ (bits >> np.uint64(33))


@kernel
def key_of_words(words: Keys) -> Key:
    total = np.uint64(0)
    for index in range(len(words)):
        total += mixed(index, words[index])  # a sum, so that no word waits for the one before
    return total


@kernel
def after_events(key: Key, events: Histories, count: int) -> Key:
    for row in range(count):
        kind, seat, item = read_event(events, row)
        key = mixed(key, kind | seat << 8 | (item + 1) << 16)
    return key


@kernel
def add_histories(keys: Keys, histories: Histories) -> None:
    for row in range(len(keys)):
        keys[row] = after_events(keys[row], histories[row], history_length(histories[row]))


def empty_table(keys: int) -> Table:
    """With room for so many, at most half full."""
    return np.zeros((2 << max(keys - 1, 1).bit_length(), 2), np.int64)


@kernel
def set_default(table: Table, key: Any, value: int) -> int:
    """As a dict's `setdefault`."""
    marked = np.int64(key) | 1
    row = marked >> 1 & len(table) - 1
    while table[row, 0] != marked:
        if table[row, 0] == 0:
            table[row, 0], table[row, 1] = marked, value
            return value
        row = row + 1 & len(table) - 1
    return int(table[row, 1])


class Slots:
    """Gives each new key the next few places in an array that somebody else keeps."""

    def __init__(self, reserved: int = 0) -> None:
        self.used = reserved
        self._table, self._keys = empty_table(0), 0

    def find(self, keys: Keys, sizes: Indices) -> tuple[Indices, Indices]:
        """Each key's first place, and the rows at which keys were new. A new key gets `sizes[row]` places."""
        if 2 * (self._keys + len(keys)) > len(self._table):
            old, self._table = self._table, empty_table(self._keys + len(keys))
            _move(old, self._table)
        firsts, new_rows = np.empty((2, len(keys)), np.int64)
        new, self.used = _find(self._table, keys, sizes, self.used, firsts, new_rows)
        self._keys += new
        return firsts, new_rows[:new]

    def with_room(self, array: NDArray[Any]) -> NDArray[Any]:
        """`array`, or a longer copy filled up with zeros, if it doesn't have all the places."""
        return array if len(array) >= self.used else np.pad(array, (0, 2 * self.used - len(array)))


@kernel
def _find(
    table: Table, keys: Keys, sizes: Indices, used: int, firsts: Indices, new_rows: Indices
) -> tuple[int, int]:
    new = 0
    for row in range(len(keys)):
        firsts[row] = set_default(table, keys[row], used)
        if firsts[row] == used:
            new_rows[new] = row
            new, used = new + 1, used + sizes[row]
    return new, used


@kernel
def _move(old: Table, new: Table) -> None:
    for row in range(len(old)):
        if old[row, 0]:
            set_default(new, old[row, 0], old[row, 1])
