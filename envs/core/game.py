"""A game's name, options, actions and feature layouts. Importing these needs no Numba."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from cardzoo.envs.base.errors import CardzooError, brief, unknown, whole_number
from cardzoo.envs.base.imports import resolve
from cardzoo.envs.core.layout import MAX_MEMBERS, Layout, require_distinct, require_names
from cardzoo.envs.core.options import GameOptions, check_options_class
from cardzoo.envs.core.spelling import name_meant

if TYPE_CHECKING:
    from cardzoo.envs.core.engine import Engine


@dataclass(frozen=True, eq=False, kw_only=True)
class Game:
    """A game's name, options, actions and features, and the way to its rules."""

    name: str
    version: int = 0
    summary: str
    options: type[GameOptions]
    action_names: tuple[str, ...]
    observation: Layout
    state: Layout
    """The layout of the whole table, hidden cards included."""
    engine: "Engine | str"
    """The compiled rules, or `module:name` to import them when first needed."""
    actions_by_suit: tuple[tuple[str, ...], ...] = ()
    """If suits are interchangeable: for each of the four, the actions that name it, in matching order.

    Mark the groups of four equal blocks `by_suit=True` too, and networks use the symmetry.
    """

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(r"[a-z][a-z0-9_]*(?<!_v\d)", self.name):
            raise CardzooError(
                f"A game's name is lower-case letters, digits and _, with no version: not {brief(self.name)}."
            )
        whole_number("A game's version", self.version, 0)
        for field, layout in (("observation", self.observation), ("state", self.state)):
            if not isinstance(layout, Layout) or not layout.size:
                raise CardzooError(f"A game's {field} is a Layout of one group or more, not {brief(layout)}.")
        check_options_class(self.options)
        require_names("action", self.action_names, MAX_MEMBERS)
        if self.actions_by_suit:
            self._check_suits()

    def _check_suits(self) -> None:
        sizes = [len(names) for names in self.actions_by_suit]
        if len(sizes) != 4 or len(set(sizes)) != 1:
            raise CardzooError(f"actions_by_suit needs four rows of one length, not lengths {sizes}.")
        named = [name for names in self.actions_by_suit for name in names]
        require_distinct("action in actions_by_suit", named)
        for name in named:
            if name not in self.action_names:
                raise CardzooError(unknown("action in actions_by_suit:", name, self.action_names))
        if not any(group.by_suit for group in self.observation.groups):
            raise CardzooError("actions_by_suit makes suits interchangeable, but no group is by_suit.")

    @property
    def id(self) -> str:
        return f"{self.name}-v{self.version}"

    @property
    def short_id(self) -> str:
        """A bare name means v0."""
        return self.id if self.version else self.name

    def load_engine(self) -> "Engine":
        return self._engine

    @cached_property
    def _engine(self) -> "Engine":
        engine: Engine = resolve(self.engine)
        return engine

    def parse_options(self, options: Mapping[str, Any], *, beside: tuple[str, ...] = ()) -> GameOptions:
        """`beside` names the caller's own keywords, since an unknown option may be one of those, misspelt."""
        for key in options:
            if key not in self.options.model_fields:
                known = [*self.options.model_fields, *beside]
                raise CardzooError(unknown(f"{self.name} option", key, known))
        return self.options.parse(options, f"{self.name} option")

    def action_index(self, name: str) -> int:
        """The index of an action's name, in any spelling that people use for cards."""
        if (action := name_meant(name, self.action_names)) is None:
            raise CardzooError(unknown("action", name, self.action_names))
        return self.action_names.index(action)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Game":
        return self
