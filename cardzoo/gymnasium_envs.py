"""What `gymnasium.make` and `gymnasium.make_vec` call: they turn `opponent` into an agent."""

from typing import Any

from cardzoo.baselines.custom import FactoryAgent
from cardzoo.baselines.loading import as_agent
from cardzoo.envs.drivers import Indices, Masks
from cardzoo.envs.game import Game, find_game
from cardzoo.envs.gym import METADATA, OneSeatEnv, Opponent
from cardzoo.envs.gym_vector import OneSeatVectorEnv
from cardzoo.envs.history import Histories
from cardzoo.envs.kernels.structs import Features

_ENV_SETTINGS = ("seat", "on_illegal", "render_mode", "render_view", "history")


def make_env(game: str | Game, *, opponent: Any = "rule", **settings: Any) -> OneSeatEnv:
    return OneSeatEnv(game, _opponent(opponent, game, settings, _ENV_SETTINGS), **settings)


make_env.metadata = METADATA  # type: ignore[attr-defined]  # Gymnasium offers the *_list render modes by it


def make_vector_env(
    game: str | Game, num_envs: int, *, opponent: Any = "rule", **settings: Any
) -> OneSeatVectorEnv:
    agent = _opponent(opponent, game, settings, (*_ENV_SETTINGS, "autoreset_mode"))
    return OneSeatVectorEnv(game, agent, num_envs, **settings)


def _opponent(
    given: Any, game: str | Game, settings: dict[str, Any], not_options: tuple[str, ...]
) -> Opponent:
    game = find_game(game)
    options = {name: value for name, value in settings.items() if name not in not_options}
    game.parse_options(options, beside=("opponent", *not_options))
    agent = as_agent(given, game, options, 0)  # the first reset seeds it
    if isinstance(agent, FactoryAgent) and not hasattr(agent.own, "reseed"):
        return _RemadeForEachSeed(agent)
    return agent


class _RemadeForEachSeed:
    """A factory's agent that has no `reseed` takes a seed only through the factory."""

    def __init__(self, agent: FactoryAgent) -> None:
        self.agent, self._options = agent, agent.options
        self.wants_history = agent.wants_history

    def choose(self, observations: Features, masks: Masks, histories: Histories | None = None) -> Indices:
        return self.agent.choose(observations, masks, histories)

    def reseed(self, seed: int) -> None:
        self.agent = FactoryAgent(self.agent.name, self.agent.game, self._options, seed)
