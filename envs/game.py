"""What a game tells the rest of cardzoo about itself without loading Numba."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cardzoo.envs.cards import normal_spelling
from cardzoo.envs.errors import CardzooError, unknown
from cardzoo.envs.layout import Layout
from cardzoo.envs.plugins import resolve
from cardzoo.envs.settings import Settings

if TYPE_CHECKING:
    from cardzoo.envs.engine import Engine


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

    def parse_options(self, options: Mapping[str, Any]) -> GameOptions:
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
        from cardzoo.envs.registry import find_game

        return find_game, (self.id,)
