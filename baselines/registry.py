"""What each game brings for the baselines: its rule strategy, solver, tactics and derived features."""

from collections import Counter
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.user_code import resolve
from cardzoo.envs.user_folders import as_the_caller_means

Strategy = Callable[..., int]
P = ParamSpec("P")
Built = TypeVar("Built")

_strategies: dict[str, Any] = {}
SOLVERS: dict[str, Any] = {}
TACTICS: dict[str, Any] = {}
DERIVED: dict[str, Any] = {}
"""By the game's id: the object, or its `module:name`, with which registering a game loads no Numba."""
_revisions: Counter[str] = Counter()


def add_baselines(game: Game, rule: Any, solver: Any, tactics: Any, derived: Any = None) -> None:
    """None leaves what the game had."""
    for registered, given in ((_strategies, rule), (SOLVERS, solver), (TACTICS, tactics), (DERIVED, derived)):
        if given is not None:
            registered[game.id] = as_the_caller_means(given)
    _revisions[game.id] += 1


def cached_per_game(build: Callable[Concatenate[Game, P], Built]) -> Callable[Concatenate[Game, P], Built]:
    """For kernels that are built from a game's baselines: they last until it is registered again."""

    for_revision: Callable[..., Built] = cache(lambda revision, *given, **named: build(*given, **named))

    @wraps(build, updated=())
    def current(game: Game, /, *more: P.args, **named: P.kwargs) -> Built:
        return for_revision(_revisions[game.id], game, *more, **named)

    return current


def has_strategy(game: Game) -> bool:
    return game.id in _strategies


def rule_or_random(game: Game) -> str:
    return "rule" if has_strategy(game) else "random"


def strategy_for(game: Game) -> Strategy:
    if not has_strategy(game):
        raise CardzooError(f"{game.name} has no rule agent: it was registered without one.")
    strategy: Strategy = resolve(_strategies[game.id])
    return strategy
