"""The base class of a game's options."""

import contextlib
from typing import Any, Self

from cardzoo.envs.base.errors import CardzooError, brief
from cardzoo.envs.base.settings import Settings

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

    def typical_swing(self) -> float:
        """How far a deal moves the expected payoff. A network that reads the options learns in this unit."""
        return self.typical_payoff()

    def as_features(self) -> dict[str, float]:
        """For a network that plays several option sets: numbers from 0 to 1, under the same names for all."""
        return {}

    def plainest(self) -> Self:
        """The simplest options whose policy can play these too, such as one deal of a match."""
        return self

    def non_default_options(self) -> dict[str, Any]:
        """The fewest options that give these. Changing one then changes the defaults that follow it."""
        needed = self.model_dump()
        for name in reversed(list(needed)):
            rest = {key: value for key, value in needed.items() if key != name}
            with contextlib.suppress(CardzooError):
                if self.parse(rest, "option").model_dump() == self.model_dump():
                    needed = rest
        return needed

    unusual = non_default_options  # its name in release 0.1


def check_options_class(options: Any) -> None:
    if not isinstance(options, type) or not issubclass(options, GameOptions):
        raise CardzooError(f"A game's options are a subclass of GameOptions, not {brief(options)}.")
    for needed in ("seats", "worst_loss"):
        if needed in options.model_fields:
            raise CardzooError(f"{options.__name__}.{needed} can't be an option: derive it from one.")
        if getattr(options, needed) is getattr(GameOptions, needed):
            raise CardzooError(f"{options.__name__} must define {needed}.")
    if taken := [name for name in options.model_fields if name in _ARGUMENTS]:
        raise CardzooError(f"Rename the option {taken[0]!r}: cardzoo's functions take an argument so called.")
