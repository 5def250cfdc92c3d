"""Alpha-beta for two seats, on the engine's own rules.

Every search has a null window: it asks only whether a seat can get at least some goal. A value takes a
few such questions, which share a transposition table.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.solvers.memory import NO_KEY, Frame, Key, Memory, Meter, find, remember
from cardzoo.baselines.strategies import games_with_solvers, solver_for
from cardzoo.envs.compiled.bits import count, lowest, only, without_lowest
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.records import NONE, Actions, Seat
from cardzoo.envs.engine import States
from cardzoo.envs.game import Game, GameOptions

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
    promise: Callable[[Any, int], int]
    """Actions are tried from the most promising down."""


def why_unsolvable(game: Game, options: GameOptions) -> str | None:
    solver = solver_for(game)
    if solver is None:
        return f"{game.name} has no solver. There is one for: {', '.join(games_with_solvers())}."
    return solver.refusal(options)


@kernel
def just_below(value: int) -> int:
    return -1 if value == 1 else value - 1


@kernel
def take_most_promising(frame: Frame) -> int:
    best, rest = lowest(frame.untried), without_lowest(frame.untried)
    while rest:
        if frame.promise[lowest(rest)] > frame.promise[best]:
            best = lowest(rest)
        rest = without_lowest(rest)
    frame.untried &= ~only(best)
    return best


class Solving:
    """The search, specialised for one game. Callers `begin_problem` whenever the cards change."""

    def __init__(self, game: Game, solver: Solver) -> None:
        step, isolate = game.load_engine().step, solver.isolate
        bounds, key_of, choices, promise = solver.bounds, solver.key, solver.choices, solver.promise

        @kernel
        def offer(state: Any, frame: Frame, actions: Actions) -> None:
            frame.untried = actions
            if count(actions) > 1:
                while actions:
                    frame.promise[lowest(actions)] = promise(state, lowest(actions))
                    actions = without_lowest(actions)

        @kernel
        def enter(
            state: Any, frame: Frame, entries: NDArray[Any], meter: Meter, seat: Seat, goal: int
        ) -> int:
            """The answer, if it needs no search. Otherwise the frame is made ready for one."""
            low, high = bounds(state, seat)
            key = key_of(state) if low < goal <= high else NO_KEY
            index = NONE if key == NO_KEY else find(entries, meter.problem, key)
            if index != NONE:
                entry = entries[index]
                low, high = (
                    (entry.low + 0, entry.high + 0) if state.player == seat else (-entry.high, -entry.low)
                )
            if not low < goal <= high:
                return YES if low >= goal else NO
            frame.key[0], frame.key[1] = key
            frame.nodes_before = meter.nodes
            offer(state, frame, choices(state))
            return UNDECIDED

        @kernel
        def reaches(memory: Memory, seat: Seat, goal: int) -> int:
            """Whether `seat` can get `goal` or more from `memory.states[1]`. UNDECIDED past the budget."""
            states, frames, entries, meter = memory.states, memory.frames, memory.entries, memory.meters[0]
            depth = 1
            while True:
                answer = enter(states[depth], frames[depth], entries, meter, seat, goal)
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
                        remember(entries, meter.problem, key, low, high, meter.nodes - frame.nodes_before)
                if meter.nodes >= meter.limit:
                    return UNDECIDED
                meter.nodes += 1
                states[depth + 1] = states[depth]
                step(states[depth + 1], take_most_promising(frames[depth]))
                depth += 1

        @kernel
        def narrow(memory: Memory, seat: Seat) -> Bounds:
            """Bounds on the value of `memory.states[1]`, which meet unless the budget runs out."""
            low, high = bounds(memory.states[1], seat)
            while low < high:
                goal = min(max(1, low + 1), high)  # who wins, and then by how much
                answer = reaches(memory, seat, goal)
                if answer == UNDECIDED:
                    break
                low, high = (goal, high) if answer == YES else (low, just_below(goal))
            return low, high

        @kernel
        def value(memory: Memory, states: States, row: int, seat: Seat) -> Bounds:
            """Bounds on what the deal at `states[row]` is worth to `seat`."""
            memory.states[1] = states[row]
            isolate(memory.states[1])
            return narrow(memory, seat)

        @kernel
        def action_values(
            memory: Memory, states: States, row: int, actions: Actions, found: NDArray[np.int64]
        ) -> bool:
            """Write each action's bounds for the seat on turn into `found` [A, 2]. True if all are exact."""
            memory.states[0] = states[row]
            root, frame, meter = memory.states[0], memory.frames[0], memory.meters[0]
            isolate(root)
            offer(root, frame, actions)
            exact = True
            while frame.untried:
                action = take_most_promising(frame)
                memory.states[1] = memory.states[0]
                step(memory.states[1], action)
                meter.nodes += 1
                found[action, 0], found[action, 1] = narrow(memory, root.player)
                exact &= found[action, 0] == found[action, 1]
            return exact and meter.nodes <= meter.limit

        self.value, self.action_values = value, action_values


@cache
def solving_for(game: Game) -> Solving:
    solver = solver_for(game)
    assert solver is not None
    return Solving(game, solver)
