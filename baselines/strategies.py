"""Which kernel plays `rule` in which game."""

from collections.abc import Callable

from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.plugins import resolve

Strategy = Callable[..., int]

_strategies: dict[str, Strategy | str] = {}


def add_strategy(game: Game, strategy: Strategy | str) -> None:
    _strategies[game.id] = strategy


def has_strategy(game: Game) -> bool:
    return game.id in _strategies


def strategy_for(game: Game) -> Strategy:
    if not has_strategy(game):
        raise CardzooError(f"{game.name} has no rule agent: it was registered without one.")
    strategy: Strategy = resolve(_strategies[game.id])
    return strategy
