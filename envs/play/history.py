"""Keeping histories beside the states, checking those that users hand back, and printing one."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.base.errors import CardzooError
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.structs import NONE
from cardzoo.envs.core.engine import StateArray
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.history import (
    CALLED,
    EVENT_NAMES,
    ITEM,
    KIND,
    OPENS,
    SEAT,
    TURNED_UP,
    Histories,
    HistoryRules,
    Log,
)
from cardzoo.envs.core.registry import find_game
from cardzoo.envs.play.checks import as_array
from cardzoo.envs.play.drivers import Flags, Indices

Logs = NDArray[np.int8]
"""A `Log` for each of N games."""


def history_rules(game: Game) -> HistoryRules:
    rules = game.load_engine().history
    if rules is None:
        raise CardzooError(
            f"{game.id} has no histories: its Engine was made without history=HistoryRules(...)."
        )
    return rules


def history_shape(game: Game) -> tuple[int, int]:
    return history_rules(game).max_events, 3


def new_logs(game: Game, count: int, seats: int) -> Logs:
    return np.zeros((count, seats, history_rules(game).max_events + 1, 3), np.int8)


class HistoryDrivers:
    """The compiled loops that keep logs. They run after the steps, so games without histories pay nothing."""

    def __init__(self, game: Game) -> None:
        rules, step = history_rules(game), game.load_engine().step
        log_opening, log_step, history_size = rules.log_opening, rules.log_step, 3 * rules.max_events

        @kernel
        def begin_log(state: Any, log: Log) -> None:
            for seat in range(len(log)):
                for row in range(log.shape[1]):
                    log[seat, row, KIND] = log[seat, row, SEAT] = log[seat, row, ITEM] = 0
            log_opening(state, log)

        @kernel
        def begin_logs(states: StateArray, logs: Logs, rows: Indices) -> None:
            for row in rows:
                begin_log(states[row], logs[row])

        @kernel
        def log_steps(
            before: StateArray,
            actions: Indices,
            dealt_anew: Flags,
            states: StateArray,
            logs: Logs,
            rows: Indices,
        ) -> None:
            """The first three arguments have an entry for each of `rows`."""
            for index, row in enumerate(rows):
                if dealt_anew[index] or log_step(before[index], actions[index], states[row], logs[row]):
                    begin_log(states[row], logs[row])

        @kernel
        def step_logged(pair: StateArray, log: Log, action: int) -> bool:
            """Step `pair[0]`, with `pair[1]` to spare. Returns whether a new deal's log should begin."""
            pair[1] = pair[0]
            step(pair[0], action)
            return log_step(pair[1], action, pair[0], log)

        @kernel
        def copy_histories(logs: Logs, rows: Indices, seats: Indices, out: Histories) -> None:
            """Both arrays come with their last two axes joined, which makes the copy a quick one."""
            for index, row in enumerate(rows):
                source, target = logs[row, seats[index]], out[index]
                for cell in range(history_size):
                    target[cell] = source[cell]

        self.begin_log, self.begin_logs, self.log_steps = begin_log, begin_logs, log_steps
        self.step_logged, self.copy_histories = step_logged, copy_histories


@cache
def history_drivers_for(game: Game) -> HistoryDrivers:
    return HistoryDrivers(game)


def highest_values(game: Game, seats: int) -> NDArray[np.int8]:
    """Of each of a history's three columns."""
    items = max(len(game.action_names), len(game.load_engine().card_names))
    return np.array([len(EVENT_NAMES) - 1, seats - 1, items], np.int8)


def checked_histories(game: Game, given: Any, seats: int = 127) -> Histories:
    """One history [T, 3] or a batch [N, T, 3], as kernels and networks can safely take it."""
    array, shape = as_array("history", given), history_shape(game)
    if array.ndim not in (2, 3) or array.shape[-2:] != shape:
        raise CardzooError(
            f"Expected a history of {game.id} of shape {shape} or (N, {shape[0]}, 3), not {array.shape}."
        )
    if array.dtype.kind not in "iuf":
        raise CardzooError(f"A history holds integers, not {array.dtype}.")
    with np.errstate(invalid="ignore"):
        histories = array.astype(np.int8, order="C", copy=False)
    if histories is not array and not np.array_equal(histories, array):
        raise CardzooError("A history holds whole numbers from 0 to 127, and this one does not.")
    events = histories.reshape(-1, 3)
    bad = _first_bad_event(events, seats, len(game.load_engine().card_names), len(game.action_names))
    if bad != NONE:
        raise CardzooError(
            f"Row {bad % shape[0]} of a history, {events[bad].tolist()}, is no event of {game.id}."
        )
    return histories


@kernel
def _first_bad_event(events: Histories, seats: int, cards: int, actions: int) -> int:
    for row in range(len(events)):
        kind, seat, item = events[row, KIND], events[row, SEAT], events[row, ITEM]
        most = actions if kind == CALLED else 0 if kind in (0, OPENS) else cards
        if not (0 <= kind <= CALLED and 0 <= seat < (seats if kind else 1) and 0 <= item <= most):
            return row
    return NONE


def history_text(game: str | Game, history: Any) -> str:
    """One history [T, 3] with an event a line, such as `+1 led AH`. `+1` is the seat after the observer."""
    game = find_game(game)
    events = checked_histories(game, history)
    if events.ndim != 2:
        raise CardzooError(f"history_text takes one history, not a batch of shape {events.shape}.")
    lines = []
    for kind, seat, item in events[events[:, KIND] != 0].tolist():
        names = game.action_names if kind == CALLED else game.load_engine().card_names
        who = "" if kind == TURNED_UP else f"+{seat}" if seat else "me"
        what = "" if kind == OPENS else names[item - 1] if item else "??"
        lines.append(f"{who:2} {EVENT_NAMES[kind].replace('_', ' ')} {what}".rstrip())
    return "\n".join(lines)
