"""What each game brings for the baselines: its rule strategy, its solver and its tactics for search."""

from collections.abc import Callable

from cardzoo.envs.base.errors import CardzooError
from cardzoo.envs.base.imports import resolve
from cardzoo.envs.core.game import Game

Strategy = Callable[..., int]

_strategies: dict[str, Strategy | str] = {}
SOLVERS: dict[str, str] = {}
TACTICS: dict[str, str] = {}
"""By the game's id, as `module:name`, so that registering a game loads no Numba."""


def add_strategy(game: Game, strategy: Strategy | str) -> None:
    _strategies[game.id] = strategy


def has_strategy(game: Game) -> bool:
    return game.id in _strategies


def strategy_for(game: Game) -> Strategy:
    if not has_strategy(game):
        raise CardzooError(f"{game.name} has no rule agent: it was registered without one.")
    strategy: Strategy = resolve(_strategies[game.id])
    return strategy
