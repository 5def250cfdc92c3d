"""What a game tells the rest of cardzoo about itself without loading Numba."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from cardzoo.envs.cards import normal_spelling
from cardzoo.envs.errors import CardzooError, brief, unknown, whole_number
from cardzoo.envs.layout import Layout, require_distinct
from cardzoo.envs.plugins import resolve
from cardzoo.envs.settings import Settings

if TYPE_CHECKING:
    from cardzoo.envs.engine import Engine

MAX_MEMBERS = 63
"""Of a bit set, which is a signed 64-bit integer."""
_ARGUMENTS = {"game", "seed", "threads", "copy", "num_envs", "render_mode", "render_view", "on_illegal"}
_ARGUMENTS |= {"name", "greedy", "agent", "opponent", "seat", "deals", "observation", "episodes"}
_ARGUMENTS |= {"agents", "checkpoints", "out", "overrides", "resume", "progress", "record"}
"""Those of the functions that also take a game's options as keywords."""


class GameOptions(Settings):
    """A game's options as fields, and what follows from them."""

    @property
    def seats(self) -> int:
        raise NotImplementedError

    def worst_loss(self) -> float:
        """The most that a seat can lose in an episode. A forfeit costs this much."""
        raise NotImplementedError

    def typical_payoff(self) -> float:
        """The rough size of a payoff between sensible players. Training divides rewards by it."""
        return 1.0

    def plainest(self) -> Self:
        """The simplest options with the same choices for the same stakes, such as one deal of a match."""
        return self

    def unusual(self) -> dict[str, Any]:
        """The fewest options that give these. Changing one then changes the defaults that follow it."""
        needed = self.model_dump()
        for name in reversed(list(needed)):
            rest = {key: value for key, value in needed.items() if key != name}
            with contextlib.suppress(CardzooError):
                if self.parse(rest, "option").model_dump() == self.model_dump():
                    needed = rest
        return needed


@dataclass(frozen=True, eq=False, kw_only=True)
class Game:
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
    """If suits are interchangeable: for each of the four, the actions that name it, in matching order."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(r"[a-z][a-z0-9_]*(?<!_v\d)", self.name):
            raise CardzooError(
                f"A game's name is lower-case letters, digits and _, with no version: not {brief(self.name)}."
            )
        whole_number("A game's version", self.version, 0)
        for field, layout in (("observation", self.observation), ("state", self.state)):
            if not isinstance(layout, Layout) or not layout.size:
                raise CardzooError(f"A game's {field} is a Layout of one group or more, not {brief(layout)}.")
        _check_options(self.options)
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
        spellings = [normal_spelling(each) for each in self.action_names]
        if not isinstance(name, str) or normal_spelling(name) not in spellings:
            raise CardzooError(unknown("action", name, self.action_names))
        return spellings.index(normal_spelling(name))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Game":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        from cardzoo.envs.registry import pickled

        return pickled(self)


def require_names(kind: str, names: Any, most: int) -> None:
    if not isinstance(names, tuple | list) or not all(isinstance(name, str) and name for name in names):
        raise CardzooError(f"{kind}_names must be a tuple of strings, not {brief(names)}.")
    if not 1 <= len(names) <= most:
        raise CardzooError(f"A game has 1 to {most} {kind}s, which fit a bit set, not {len(names)}.")
    require_distinct(f"{kind} name, in any spelling", map(normal_spelling, names))


def _check_options(options: Any) -> None:
    if not isinstance(options, type) or not issubclass(options, GameOptions):
        raise CardzooError(f"A game's options are a subclass of GameOptions, not {brief(options)}.")
    for needed in ("seats", "worst_loss"):
        if needed in options.model_fields:
            raise CardzooError(f"{options.__name__}.{needed} can't be an option: derive it from one.")
        if getattr(options, needed) is getattr(GameOptions, needed):
            raise CardzooError(f"{options.__name__} must define {needed}.")
    if taken := [name for name in options.model_fields if name in _ARGUMENTS]:
        raise CardzooError(f"Rename the option {taken[0]!r}: cardzoo's functions take an argument so called.")
