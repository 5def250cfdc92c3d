"""What a solver works in: the line of play that it is trying, and the positions that it has settled."""

from typing import Annotated, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.structs import NONE, Actions, Ints, Number, Small, struct_dtype
from cardzoo.envs.core.engine import StateArray
from cardzoo.envs.core.layout import MAX_MEMBERS

MAX_DEPTH = 64
"""More than the actions in any deal."""
MAX_ENTRIES = 1 << 19
WAYS = 4
"""The entries in which one key may lie."""

Wide = Annotated[int, np.int64]
Key = tuple[int, int]
"""A whole position in 128 bits. It is no hash, so two that differ are never taken for one."""
NO_KEY = (0, 0)
"""For a position that is not worth an entry."""


class Frame(Protocol):
    """A position on the line of play."""

    key: Annotated[Ints, np.int64, 2]
    untried: Actions
    nodes_before: Wide
    priority: Annotated[Ints, np.int16, MAX_MEMBERS]


class Entry(Protocol):
    """Bounds on a position's value for the seat on turn."""

    key: Annotated[Ints, np.int64, 2]
    problem: Number
    low: Small
    high: Small
    effort: Annotated[int, np.int16]
    """The nodes that it took. The cheapest entry makes room."""


class NodeCounter(Protocol):
    nodes: Wide
    """Actions taken so far."""
    limit: Wide
    problem: Number
    """Entries with another number count as empty, so no result depends on what was solved before."""


_FRAME, _ENTRY, _COUNTER = map(struct_dtype, (Frame, Entry, NodeCounter))


class SolverWorkspace(NamedTuple):
    states: StateArray
    frames: NDArray[Any]
    entries: NDArray[Any]
    counters: NDArray[Any]
    """Just one."""


def new_solver_workspace(state: np.dtype[np.void], node_budget: int) -> SolverWorkspace:
    entries = min(1 << max(node_budget // 8, 4096).bit_length(), MAX_ENTRIES)
    return SolverWorkspace(
        np.zeros(MAX_DEPTH, state),
        np.zeros(MAX_DEPTH, _FRAME),
        np.zeros(entries, _ENTRY),
        np.zeros(1, _COUNTER),
    )


@kernel
def begin_problem(workspace: SolverWorkspace, node_budget: int) -> None:
    counter: NodeCounter = workspace.counters[0]
    counter.problem += 1
    counter.nodes, counter.limit = 0, node_budget


@kernel
def first_way(entries: NDArray[Any], key: Key) -> int:
    mixed = (key[0] * 0x2545F4914F6CDD1D + key[1]) * 0x5851F42D4C957F2D
    mixed = (mixed ^ (mixed >> 32)) * 0x2545F4914F6CDD1D
    return (mixed >> 36) & (len(entries) - WAYS)


@kernel
def find(entries: NDArray[Any], problem: int, key: Key) -> int:
    """The index of a position's entry, or NONE."""
    first = first_way(entries, key)
    for index in range(first, first + WAYS):
        entry: Entry = entries[index]
        if entry.key[0] == key[0] and entry.key[1] == key[1] and entry.problem == problem:
            return index
    return NONE


@kernel
def remember(entries: NDArray[Any], problem: int, key: Key, low: int, high: int, nodes: int) -> None:
    index = find(entries, problem, key)
    if index == NONE:
        index = cheapest_way(entries, problem, first_way(entries, key))
    else:
        low, high = max(low, entries[index].low), min(high, entries[index].high)
        nodes += entries[index].effort
    entry: Entry = entries[index]
    entry.key[0], entry.key[1] = key
    entry.problem, entry.low, entry.high, entry.effort = problem, low, high, min(nodes, 2**15 - 1)


@kernel
def cheapest_way(entries: NDArray[Any], problem: int, first: int) -> int:
    cheapest = first
    for index in range(first, first + WAYS):
        if entries[index].problem != problem:
            return index
        if entries[index].effort < entries[cheapest].effort:
            cheapest = index
    return cheapest
