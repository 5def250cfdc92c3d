"""What a seat has seen of the current deal, one event a row, and how a game logs those events."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.arrays import NONE, Cards, Histories, Ints, Log, Logs, Seat
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game, find_game
from cardzoo.envs.kernels.bits import count, lowest, without_lowest
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.validation import as_array

KIND, SEAT, ITEM = range(3)

EVENT_NAMES = (
    "none",
    "dealt",
    "turned_up",
    "opens",
    "led",
    "followed",
    "drew",
    "discarded",
    "showed",
    "called",
)
DEALT, TURNED_UP, OPENS, LED, FOLLOWED, DREW, DISCARDED, SHOWED, CALLED = range(1, len(EVENT_NAMES))
"""CALLED is any action but a card, and names that action. OPENS names only a seat, and the rest a card."""

PUBLIC, FACE_DOWN, PRIVATE = range(3)
"""What the other seats see of an event: all of it, all but its card or action, or nothing."""

MAX_EVENTS = 10_000


@dataclass(frozen=True, eq=False, kw_only=True)
class HistoryRules:
    """What a game supplies to have histories. The functions are kernels.

    They log with `log_event(log, kind, seat, item, visibility)`, or `log_cards` for a set of cards. The other
    seats see all of a PUBLIC event, all but the card or action of a FACE_DOWN one, and nothing of a PRIVATE
    one. `rewind` is optional, and lets states be sampled with a history.
    """

    max_events: int
    """T: the most events that one seat can see in a deal."""
    log_opening: Callable[[Any, Log], None]
    """Log a fresh deal or a position: first the cards dealt to each seat, and then what else can be seen."""
    log_step: Callable[[Any, int, Any, Log], bool]
    """Given a state, an action and the state after it: log the action, and then what it brought about.

    Returns whether it ended the deal and began the next.
    """
    rewind: Callable[[Any, Histories, Ints], bool] | None = None
    """Given a sampled state and the history of its seat on turn: become a random start of that deal.

    Every start that leads to the state must be equally likely. The other seats' secret actions go into the
    third argument, in order. The history may be untrue, and must not lead out of bounds: return False, or
    leave it to the replay that follows, which drops a start that doesn't give this history.
    """


@kernel
def event_count(log: Log, observer: Seat) -> int:
    return int(log[observer, -1, 0]) + 128 * int(log[observer, -1, 1])


@kernel
def _set_count(log: Log, observer: Seat, events: int) -> None:
    log[observer, -1, 0], log[observer, -1, 1] = events & 127, events >> 7


@kernel
def _write(log: Log, observer: Seat, row: int, kind: int, side: int, item: int) -> None:
    if 0 <= row < log.shape[1] - 1:  # past that it is only counted, for check_game to report
        log[observer, row, KIND], log[observer, row, SEAT], log[observer, row, ITEM] = kind, side, item + 1


@kernel
def log_event(log: Log, kind: int, seat: Seat, item: int, visibility: int) -> None:
    """`seat` and `item`, a card or an action, may be NONE."""
    for observer in range(len(log)):
        if visibility != PRIVATE or observer == seat:
            side = 0 if seat == NONE else seat - observer + (len(log) if seat < observer else 0)
            row, is_seen = event_count(log, observer), (visibility == PUBLIC) | (observer == seat)
            _write(log, observer, row, kind, side, item if is_seen else NONE)
            _set_count(log, observer, row + 1)


@kernel
def log_cards(log: Log, kind: int, seat: Seat, cards: Cards, visibility: int) -> None:
    """An event for each of some cards that come at once, lowest first."""
    if visibility == PRIVATE and seat != NONE:  # as a hand is dealt, which is most of a short game's events
        row = event_count(log, seat)
        _set_count(log, seat, row + count(cards))
        while cards:
            _write(log, seat, row, kind, 0, lowest(cards))
            row, cards = row + 1, without_lowest(cards)
    while cards:
        log_event(log, kind, seat, lowest(cards), visibility)
        cards = without_lowest(cards)


@kernel
def read_event(history: Histories, row: int) -> tuple[int, int, int]:
    """The kind, the seat counted from the observer, and the card or action or NONE."""
    return int(history[row, KIND]), int(history[row, SEAT]), int(history[row, ITEM]) - 1


@kernel
def history_length(history: Histories) -> int:
    length = 0
    while length < len(history) and history[length, KIND] != 0:
        length += 1
    return length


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


def highest_values(game: Game, seats: int) -> NDArray[np.int8]:
    """Of each of a history's three columns."""
    items = max(len(game.action_names), len(game.load_engine().card_names))
    return np.array([len(EVENT_NAMES) - 1, seats - 1, items], np.int8)


def checked_histories(game: Game, given: Any, seats: int = 127, count: int | None = None) -> Histories:
    """One history [T, 3] or a batch, as a batch [N, T, 3] that kernels and networks can safely take.

    `count` is the number of observations that they go with.
    """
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
    histories = histories.reshape(-1, *shape)
    if count not in (None, len(histories)):
        raise CardzooError(f"There are {count:,} observations, but {len(histories):,} histories.")
    return histories


def one_history(game: Game, given: Any, seats: int = 127) -> Histories:
    histories = checked_histories(game, given, seats)
    if np.ndim(given) != 2:
        raise CardzooError(f"Expected one history, not a batch of shape {histories.shape}.")
    return histories.reshape(histories.shape[1:])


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
    events = one_history(game, history)
    lines = []
    for kind, seat, item in events[events[:, KIND] != 0].tolist():
        names = game.action_names if kind == CALLED else game.load_engine().card_names
        who = "" if kind == TURNED_UP else f"+{seat}" if seat else "me"
        what = "" if kind == OPENS else names[item - 1] if item else "??"
        lines.append(f"{who:2} {EVENT_NAMES[kind].replace('_', ' ')} {what}".rstrip())
    return "\n".join(lines)
