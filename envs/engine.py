"""What a game supplies for the fronts to play it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.compiled.records import Actions, Features, Seat, first_record, record_dtype
from cardzoo.envs.game import GameOptions
from cardzoo.envs.view import TableView

States = NDArray[np.void]


@dataclass(frozen=True, eq=False, kw_only=True)
class Engine:
    state: type
    """A Protocol that extends `BaseState`. It holds the options too, so kernels need nothing else."""

    # Kernels. Each takes one state first.
    deal: Callable[[Any], None]
    """Begin an episode. Only the options and the generator may be assumed to be set."""
    legal_actions: Callable[[Any], Actions]
    """The actions of the seat on turn, as a bit set. Never called once the episode is over."""
    step: Callable[[Any, int], None]
    """Take a legal action."""
    payoff: Callable[[Any, Seat], float]
    """What a seat is paid, once the episode is over."""
    observe: Callable[[Any, Seat, Features], None]
    """Write all that a seat knows into features that are zero so far."""
    observe_table: Callable[[Any, Features], None]
    """The same for the whole table, hidden cards included."""
    sample: Callable[[Any, Features], Seat]
    """Become a random world that fits the observation of the seat on turn, and return that seat.

    Only the options and the generator are set. Returns NONE if no world fits. The features may be any
    numbers from 0 to 1, and must not lead it out of bounds.
    """

    # Plain Python.
    configure: Callable[[Any, Any], None]
    """Write the options into a blank state."""
    view: Callable[[Any, Seat | None], TableView]
    """The table as a seat sees it, or for None with all cards open."""
    set_position: Callable[[Any, Any, object], None] | None = None
    """Given a freshly dealt state, the options and a user's position: make it that, or refuse."""
    is_secret: Callable[[Any, int], bool] | None = None
    """Whether the other seats don't see which action this is, as with a discard face down."""

    # The fields that say where cards lie unseen, which lets a check for leaks swap two of them.
    card_names: tuple[str, ...]
    hidden_card_sets: tuple[str, ...] = ()
    hidden_card_lists: tuple[str, ...] = ()
    is_possible: Callable[[Any], bool] | None = None
    """Given a state whose hidden cards have been moved about: whether play could have led to it.

    Needed only for what a view's piles can't express, such as "this seat was dealt a trump".
    """

    @cached_property
    def dtype(self) -> np.dtype[np.void]:
        return record_dtype(self.state)

    def blank_states(self, options: GameOptions, count: int = 1) -> States:
        """`count` states that hold the options and no cards yet."""
        states = np.zeros(count, self.dtype)
        self.configure(first_record(states), options)
        states[1:] = states[0]
        return states
