"""The rules interface used by the AEC, batch and Gymnasium envs."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from cardzoo.envs.arrays import (
    Actions,
    BaseState,
    Cards,
    Features,
    Ints,
    Seat,
    StateArray,
    first_struct,
    struct_dtype,
)
from cardzoo.envs.errors import CardzooError, brief, unknown, whole_number
from cardzoo.envs.game import MAX_MEMBERS, require_distinct, require_names
from cardzoo.envs.history import MAX_EVENTS, HistoryRules
from cardzoo.envs.options import GameOptions
from cardzoo.envs.text.narration import Narrator
from cardzoo.envs.view import TableView

_KERNELS = {"deal": 1, "legal_actions": 1, "step": 2, "payoff": 2, "observe": 3, "sample": 2}
_HISTORY_KERNELS = {"log_opening": 2, "log_step": 4, "rewind": 3}
"""With the number of arguments that each is given."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Engine:
    """A game's rules: kernels over one state, and a few functions in plain Python."""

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
    observe_table: Callable[[Any, Seat, Features], None] | Callable[[Any, Features], None]
    """The same for the whole table, hidden cards included. Without a seat, it is always seat 0's view."""
    sample: Callable[[Any, Features], Seat]
    """Become a random world that fits the observation of the seat on turn, and return that seat.

    Only the options and the generator are set. Returns NONE if no world fits. The features may be any
    numbers from 0 to 1, and must not lead it out of bounds.
    """

    always_written: int = 0
    """For speed: so many features at the start are not zeroed, as `observe` always writes every one."""
    history: HistoryRules | None = None
    """The events of a deal. Without them the game works, but has no histories."""

    # Both or neither. With them the deals can be listed, for the exact best response and for OpenSpiel.
    packets_of: Callable[[Any], Sequence[Cards]] | None = None
    """Plain Python. All the cards of a fresh deal, in packets within which their order doesn't matter.

    `deal` must make every way to fill the packets equally likely, and nothing else may be left to chance.
    """
    lay_out: Callable[[Any, Ints], None] | None = None
    """A kernel, and the inverse: given a freshly dealt state, put these packets in place of its own."""

    # Plain Python.
    configure: Callable[[Any, Any], None]
    """Write the options into a blank state."""
    view: Callable[[Any, Seat | None], TableView]
    """The table as a seat sees it, or for None with all cards open."""
    set_position: Callable[[Any, Any, object], None] | None = None
    """Given a freshly dealt state, the options and a user's position: make it that, or refuse."""
    is_secret: Callable[[Any, int], bool] | None = None
    """Whether the other seats don't see which action this is, as with a discard face down."""
    position_of: Callable[[Any], dict[str, Any]] | None = None
    """The inverse of `set_position`, for a state that it or a deal has made. Records then name the cards.

    So nothing may be left to chance within a deal. Without it, records hold the generator's seed.
    """
    narrator: Narrator = field(default_factory=Narrator)
    """Tells people what happens. The plain one only names the actions."""

    # For episodes of several deals. The step that ends one deals the next, so the table as the deal ended
    # is found by taking that step again in an episode of one deal.
    single_deal: Mapping[str, int] = field(default_factory=dict)
    """For episodes of several deals: the values of option fields that make the deal under way the last.

    With these and `carried_over`, the end of a deal can be shown before the next is dealt.
    """
    carried_over: tuple[str, ...] = ()
    """The fields that one deal hands on to the next, such as the score."""

    # The fields that say where cards lie unseen, which lets a check for leaks swap two of them.
    card_names: tuple[str, ...]
    hidden_card_sets: tuple[str, ...] = ()
    """The fields in which unseen cards lie as bit sets, or arrays of them."""
    hidden_card_lists: tuple[str, ...] = ()
    """Those in which they lie as card numbers, or arrays whose order matters. An empty place holds NONE."""
    is_possible: Callable[[Any], bool] | None = None
    """Given a state whose hidden cards have been moved about: whether play could have led to it.

    Needed only for what a view's piles can't express, such as "this seat was dealt a trump".
    """

    def __post_init__(self) -> None:
        self._check_state()
        self._check_kernels()
        self._check_hidden_cards()
        whole_number("always_written", self.always_written, 0)

    def _check_state(self) -> None:
        try:
            fields = {name: self.dtype[name] for name in self.dtype.names or ()}
        except (TypeError, NameError) as error:
            raise CardzooError(f"Bad state: {error}") from error
        for name, (kind, *_) in (struct_dtype(BaseState).fields or {}).items():
            if name not in fields or fields[name] != kind:
                raise CardzooError(f"The state must extend BaseState, and keep its field {name!r} as {kind}.")
        for name, kind in fields.items():
            if kind.base.kind not in "biuf":
                raise CardzooError(f"The state's field {name!r} must hold numbers, not {kind.base}.")
            if hasattr(np.record, name):
                raise CardzooError(f"Rename the state's field {name!r}: NumPy's own attribute would hide it.")
        for name in (*self.single_deal, *self.carried_over):
            if name not in fields:
                raise CardzooError(unknown("field in single_deal or carried_over:", name, fields))

    def _check_kernels(self) -> None:
        for name, arguments in (_KERNELS | {"observe_table": 2 + self.table_takes_seat}).items():
            _require_kernel(name, getattr(self, name), arguments)
        if (self.packets_of is None) != (self.lay_out is None):
            raise CardzooError("An engine has both packets_of and lay_out, or neither.")
        if self.lay_out is not None:
            _require_kernel("lay_out", self.lay_out, 2)
        if self.history is not None:
            if not isinstance(self.history, HistoryRules):
                raise CardzooError(f"The engine's history must be HistoryRules, not {brief(self.history)}.")
            whole_number("max_events", self.history.max_events, 1, MAX_EVENTS)
            for name, arguments in _HISTORY_KERNELS.items():
                if name != "rewind" or self.history.rewind is not None:
                    _require_kernel(name, getattr(self.history, name), arguments)

    def _check_hidden_cards(self) -> None:
        require_names("card", self.card_names, MAX_MEMBERS)
        for label in ("hidden_card_sets", "hidden_card_lists"):
            if isinstance(names := getattr(self, label), str):
                raise CardzooError(f"{label} must be a tuple of field names, as in ({names!r},).")
            for name in names:
                if name not in (self.dtype.names or ()):
                    raise CardzooError(unknown(f"field in {label}:", name, self.dtype.names or ()))
                kind = self.dtype[name].base
                too_narrow = label == "hidden_card_sets" and len(self.card_names) >= 8 * kind.itemsize
                if kind.kind != "i" or too_narrow:
                    raise CardzooError(f"{name!r} in {label} needs a signed type that fits it, not {kind}.")
        require_distinct("field of hidden cards", (*self.hidden_card_sets, *self.hidden_card_lists))

    @property
    def table_takes_seat(self) -> bool:
        function = getattr(self.observe_table, "py_func", None)
        return function is not None and function.__code__.co_argcount - len(function.__defaults__ or ()) == 3

    @cached_property
    def dtype(self) -> np.dtype[np.void]:
        return struct_dtype(self.state)

    def is_last_deal(self, states: StateArray) -> bool:
        """Whether the options in `states[0]` end its episode with the deal under way."""
        return all(states[name][0] == value for name, value in self.single_deal.items())

    def blank_states(self, options: GameOptions, count: int = 1) -> StateArray:
        """`count` states that hold the options and no cards yet."""
        blank = np.zeros(1, self.dtype)
        self.configure(first_struct(blank), options)
        return blank.repeat(count)


def _require_kernel(name: str, function: Any, arguments: int) -> None:
    if not hasattr(function, "py_func"):
        raise CardzooError(f"The engine's {name} needs the @kernel decorator: got {brief(function)}.")
    try:
        inspect.signature(function.py_func).bind(*range(arguments))
    except TypeError as error:
        raise CardzooError(f"The engine's {name} is given {arguments} arguments: {error}.") from None
