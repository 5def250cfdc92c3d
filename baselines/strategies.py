"""What each game brings for the baselines: its rule strategy, its solver and its tactics for search."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.plugins import resolve

if TYPE_CHECKING:
    from cardzoo.baselines.search.tactics import Tactics
    from cardzoo.baselines.solvers.solver import Solver

Strategy = Callable[..., int]

_strategies: dict[str, Strategy | str] = {}
_solvers: dict[str, str] = {}
_tactics: dict[str, str] = {}


def add_strategy(game: Game, strategy: Strategy | str) -> None:
    _strategies[game.id] = strategy


def has_strategy(game: Game) -> bool:
    return game.id in _strategies


def strategy_for(game: Game) -> Strategy:
    if not has_strategy(game):
        raise CardzooError(f"{game.name} has no rule agent: it was registered without one.")
    strategy: Strategy = resolve(_strategies[game.id])
    return strategy


def add_solver(game: Game, solver: str) -> None:
    _solvers[game.id] = solver


def games_with_solvers() -> list[str]:
    return [game_id.removesuffix("-v0") for game_id in _solvers]


def solver_for(game: Game) -> "Solver | None":
    solver: Solver | None = resolve(_solvers.get(game.id))
    return solver


def add_tactics(game: Game, tactics: str) -> None:
    _tactics[game.id] = tactics


def tactics_for(game: Game) -> "Tactics | None":
    tactics: Tactics | None = resolve(_tactics.get(game.id))
    return tactics
