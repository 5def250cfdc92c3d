"""What a seat has seen of the current deal, one event a row, and how a game logs those events."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.kernels.bits import lowest, without_lowest
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.kernels.structs import NONE, Cards, Ints, Seat

Histories = NDArray[np.int8]
"""[..., T, 3]: an event's kind, its seat counted from the observer, and 1 + the number of its card or action.

That last is 0 if there is none or the observer can't see it. Rows after the last event are all zeros.
"""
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

Log = NDArray[np.int8]
"""[P, T + 1, 3]: each seat's history. The extra row counts its events, in two digits of base 128."""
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
def _append(log: Log, observer: Seat, kind: int, side: int, item: int) -> None:
    row = event_count(log, observer)
    if 0 <= row < log.shape[1] - 1:  # past that it only counts, for check_game to report
        log[observer, row, KIND], log[observer, row, SEAT], log[observer, row, ITEM] = kind, side, item + 1
    log[observer, -1, 0], log[observer, -1, 1] = (row + 1) & 127, (row + 1) >> 7


@kernel
def log_event(log: Log, kind: int, seat: Seat, item: int, visibility: int) -> None:
    """`seat` and `item`, a card or an action, may be NONE."""
    for observer in range(len(log)):
        if observer == seat:
            _append(log, observer, kind, 0, item)
        elif visibility != PRIVATE:
            side = 0 if seat == NONE else seat - observer + (len(log) if seat < observer else 0)
            _append(log, observer, kind, side, item if visibility == PUBLIC else NONE)


@kernel
def log_cards(log: Log, kind: int, seat: Seat, cards: Cards, visibility: int) -> None:
    """An event for each of some cards that come at once, lowest first."""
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
