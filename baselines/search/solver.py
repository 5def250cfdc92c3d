"""Alpha-beta for two seats, on the engine's own rules.

Every search has a null window: it asks only whether a seat can get at least some goal. A value takes a
few such questions, which share a transposition table.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Protocol

import numpy as np

from cardzoo.baselines.registry import SOLVERS, cached_per_game
from cardzoo.envs.arrays import (
    NONE,
    Actions,
    Array,
    Indices,
    Ints,
    Number,
    Seat,
    Small,
    StateArray,
    struct_dtype,
)
from cardzoo.envs.game import MAX_MEMBERS, Game
from cardzoo.envs.kernels.bits import count, lowest, only, without_lowest
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.options import GameOptions
from cardzoo.envs.user_code import resolve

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
NO, YES, UNDECIDED = 0, 1, NONE
UNBOUNDED = 100
Bounds = tuple[int, int]


@dataclass(frozen=True, eq=False, kw_only=True)
class Solver:
    """What a game supplies to be solved. Values are small whole numbers, never 0, and sum to zero."""

    refusal: Callable[[Any], str | None]
    """Given the options: why they can't be solved, or None."""
    open_nodes: int = 0
    """Nodes that are enough for any position that hides nothing, if there is a small such number."""
    gives_payoffs: bool = False
    """Whether a value is what the deal pays, and not just who wins it."""

    # Kernels. Each takes one state first.
    hides_nothing: Callable[[Any], bool]
    """Whether the seat on turn can tell where every card is."""
    isolate: Callable[[Any], None]
    """Make the deal in progress the whole episode."""
    bounds: Callable[[Any, Seat], Bounds]
    """The least and the most that a seat's value can be. They meet once the deal is over."""
    key: Callable[[Any], Key]
    """Equal only for positions of one deal that are worth the same to their seats on turn. May be NO_KEY."""
    choices: Callable[[Any], Actions]
    """Legal actions, among which is a best one."""
    priority: Callable[[Any, int], int]
    """Actions are tried from the most promising down."""


def solver_for(game: Game) -> Solver | None:
    solver: Solver | None = resolve(SOLVERS.get(game.id))
    return solver


def why_unsolvable(game: Game, options: GameOptions) -> str | None:
    solver = solver_for(game)
    if solver is None:
        solvable = ", ".join(game_id.removesuffix("-v0") for game_id in SOLVERS)
        return f"{game.name} has no solver. There is one for: {solvable}."
    return solver.refusal(options)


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
    frames: Array
    entries: Array
    counters: Array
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
def first_way(entries: Array, key: Key) -> int:
    mixed = (key[0] * 0x2545F4914F6CDD1D + key[1]) * 0x5851F42D4C957F2D
    mixed = (mixed ^ (mixed >> 32)) * 0x2545F4914F6CDD1D
    return (mixed >> 36) & (len(entries) - WAYS)


@kernel
def find(entries: Array, problem: int, key: Key) -> int:
    """The index of a position's entry, or NONE."""
    first = first_way(entries, key)
    for index in range(first, first + WAYS):
        entry: Entry = entries[index]
        if entry.key[0] == key[0] and entry.key[1] == key[1] and entry.problem == problem:
            return index
    return NONE


@kernel
def remember(entries: Array, problem: int, key: Key, low: int, high: int, nodes: int) -> None:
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
def cheapest_way(entries: Array, problem: int, first: int) -> int:
    cheapest = first
    for index in range(first, first + WAYS):
        if entries[index].problem != problem:
            return index
        if entries[index].effort < entries[cheapest].effort:
            cheapest = index
    return cheapest


@kernel
def just_below(value: int) -> int:
    return -1 if value == 1 else value - 1


@kernel
def pop_best_action(frame: Frame) -> int:
    best, rest = lowest(frame.untried), without_lowest(frame.untried)
    while rest:
        if frame.priority[lowest(rest)] > frame.priority[best]:
            best = lowest(rest)
        rest = without_lowest(rest)
    frame.untried &= ~only(best)
    return best


class AlphaBeta:
    """The search, specialised for one game. Callers `begin_problem` whenever the cards change."""

    def __init__(self, game: Game) -> None:
        solver = solver_for(game)
        assert solver is not None
        step, isolate = game.load_engine().step, solver.isolate
        bounds, key_of, choices, priority = solver.bounds, solver.key, solver.choices, solver.priority

        @kernel
        def list_actions(state: Any, frame: Frame, actions: Actions) -> None:
            frame.untried = actions
            if count(actions) > 1:
                while actions:
                    frame.priority[lowest(actions)] = priority(state, lowest(actions))
                    actions = without_lowest(actions)

        @kernel
        def enter(
            state: Any, frame: Frame, entries: Array, counter: NodeCounter, seat: Seat, goal: int
        ) -> int:
            """The answer, if it needs no search. Otherwise the frame is made ready for one."""
            low, high = bounds(state, seat)
            key = key_of(state) if low < goal <= high else NO_KEY
            index = NONE if key == NO_KEY else find(entries, counter.problem, key)
            if index != NONE:
                entry = entries[index]
                low, high = (
                    (entry.low + 0, entry.high + 0) if state.player == seat else (-entry.high, -entry.low)
                )
            if not low < goal <= high:
                return YES if low >= goal else NO
            frame.key[0], frame.key[1] = key
            frame.nodes_before = counter.nodes
            list_actions(state, frame, choices(state))
            return UNDECIDED

        @kernel
        def reaches(workspace: SolverWorkspace, seat: Seat, goal: int) -> int:
            """Whether `seat` can get `goal` or more from `workspace.states[1]`. UNDECIDED past the budget."""
            states, frames, entries, counters = workspace
            counter, depth = counters[0], 1
            while True:
                answer = enter(states[depth], frames[depth], entries, counter, seat, goal)
                while answer != UNDECIDED:
                    depth -= 1
                    if depth == 0:
                        return answer
                    frame, own_turn = frames[depth], states[depth].player == seat
                    if frame.untried and own_turn != (answer == YES):
                        break  # the seat on turn hopes for better from another action
                    key = frame.key[0], frame.key[1]
                    if key != NO_KEY:
                        low, high = (goal, UNBOUNDED) if answer == YES else (-UNBOUNDED, just_below(goal))
                        low, high = (low, high) if own_turn else (-high, -low)
                        remember(entries, counter.problem, key, low, high, counter.nodes - frame.nodes_before)
                if counter.nodes >= counter.limit:
                    return UNDECIDED
                counter.nodes += 1
                states[depth + 1] = states[depth]
                step(states[depth + 1], pop_best_action(frames[depth]))
                depth += 1

        @kernel
        def narrow(workspace: SolverWorkspace, seat: Seat) -> Bounds:
            """Bounds on the value of `workspace.states[1]`, which meet unless the budget runs out."""
            low, high = bounds(workspace.states[1], seat)
            while low < high:
                goal = min(max(1, low + 1), high)  # who wins, and then by how much
                answer = reaches(workspace, seat, goal)
                if answer == UNDECIDED:
                    break
                low, high = (goal, high) if answer == YES else (low, just_below(goal))
            return low, high

        @kernel
        def value(workspace: SolverWorkspace, states: StateArray, row: int, seat: Seat) -> Bounds:
            """Bounds on what the deal at `states[row]` is worth to `seat`."""
            workspace.states[1] = states[row]
            isolate(workspace.states[1])
            return narrow(workspace, seat)

        @kernel
        def action_values(
            workspace: SolverWorkspace,
            states: StateArray,
            row: int,
            actions: Actions,
            found: Indices,
        ) -> bool:
            """Write each action's bounds for the seat on turn into `found` [A, 2]. True if all are exact."""
            workspace.states[0] = states[row]
            root, frame, counter = workspace.states[0], workspace.frames[0], workspace.counters[0]
            isolate(root)
            list_actions(root, frame, actions)
            exact = True
            while frame.untried:
                action = pop_best_action(frame)
                workspace.states[1] = workspace.states[0]
                step(workspace.states[1], action)
                counter.nodes += 1
                found[action, 0], found[action, 1] = narrow(workspace, root.player)
                exact &= found[action, 0] == found[action, 1]
            return exact and counter.nodes <= counter.limit

        self.value, self.action_values = value, action_values


alpha_beta_for = cached_per_game(AlphaBeta)
