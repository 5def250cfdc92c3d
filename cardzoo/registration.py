"""Making a game known to cardzoo and to the other libraries' registries."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import gymnasium
import pettingzoo

from cardzoo.baselines.registry import add_baselines
from cardzoo.envs.game import Game, add_game

if TYPE_CHECKING:
    from cardzoo.baselines.search.solver import Solver
    from cardzoo.baselines.search.tactics import Tactics


def register_game(
    game: Game,
    *,
    rule: Callable[..., int] | str | None = None,
    solver: "Solver | str | None" = None,
    tactics: "Tactics | str | None" = None,
    derived: Callable[..., object] | str | None = None,
) -> None:
    """Make `game` known by its name. Each other argument may be `module:name`, to import it when needed.

    `rule` is the kernel behind the game's `rule` agent: `choose(observation, legal, settings) -> action`,
    where `legal` is a bit set and `settings` a state that holds the options and no cards.
    `solver` serves `cardzoo.solve`, and `tactics` the agent `search`, which plays a game without them too.
    `derived` is the function behind `network.derived`. baselines/schnapsen/ has an example of each.
    """
    add_game(game)
    add_baselines(game, rule, solver, tactics, derived)
    if f"cardzoo/{game.id}" not in gymnasium.registry:
        gymnasium.register(
            f"cardzoo/{game.id}",
            entry_point="cardzoo.gymnasium_envs:make_env",
            vector_entry_point="cardzoo.gymnasium_envs:make_vector_env",
            kwargs={"game": game.id},
            # The envs check calls themselves, and these wrappers would hide `action_masks()`.
            order_enforce=False,
            disable_env_checker=True,
        )
    # PettingZoo has a registry from 1.27 on.
    if hasattr(pettingzoo, "register") and f"cardzoo/{game.id}" not in pettingzoo.aec_registry:
        for api, maker in (("aec", "aec:make"), ("parallel", "aec:ParallelCardEnv")):
            pettingzoo.register(api, f"cardzoo/{game.id}", f"cardzoo.envs.{maker}", kwargs={"game": game.id})
