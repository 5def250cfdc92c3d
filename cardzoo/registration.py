"""Making a game known to cardzoo and to the other libraries' registries."""

from collections.abc import Callable

import gymnasium
import pettingzoo

from cardzoo.baselines.strategies import add_strategy
from cardzoo.envs.game import Game
from cardzoo.envs.registry import add_game


def register_game(game: Game, *, rule: Callable[..., int] | str | None = None) -> None:
    """`rule` is the kernel behind the game's `rule` agent, or `module:name` to import it when needed."""
    add_game(game)
    if rule is not None:
        add_strategy(game, rule)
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
    if hasattr(pettingzoo, "register"):  # from PettingZoo 1.27 on
        pettingzoo.register("aec", f"cardzoo/{game.id}", "cardzoo.envs.aec:make", kwargs={"game": game.id})
