"""What `gymnasium.make` and `gymnasium.make_vec` call: they turn `opponent` into an agent."""

from typing import Any

from gymnasium.vector import AutoresetMode

from cardzoo.baselines.custom import FactoryAgent
from cardzoo.baselines.loading import as_agent
from cardzoo.envs.arrays import Features, Histories, Indices, Masks
from cardzoo.envs.game import Game, find_game
from cardzoo.envs.gym import METADATA, OneSeatEnv, Opponent
from cardzoo.envs.gym_vector import OneSeatVectorEnv
from cardzoo.envs.options import AnyOptions, GameOptions, takes_options


@takes_options
def make_env(
    game: str | Game,
    *,
    opponent: Any = "rule",
    seat: int | str = "rotate",
    on_illegal: str = "raise",
    render_mode: str | None = None,
    render_view: str = "seat",
    history: bool = False,
    options: AnyOptions = None,
    **keywords: Any,
) -> OneSeatEnv:
    game = find_game(game)
    options = game.parse_options(options)
    return OneSeatEnv(
        game,
        _opponent(opponent, game, options),
        options=options,
        seat=seat,
        on_illegal=on_illegal,
        render_mode=render_mode,
        render_view=render_view,
        history=history,
    )


make_env.metadata = METADATA  # type: ignore[attr-defined]  # Gymnasium offers the *_list render modes by it


@takes_options
def make_vector_env(
    game: str | Game,
    num_envs: int,
    *,
    opponent: Any = "rule",
    seat: int | str = "rotate",
    on_illegal: str = "raise",
    render_mode: str | None = None,
    render_view: str = "seat",
    history: bool = False,
    autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
    options: AnyOptions = None,
    **keywords: Any,
) -> OneSeatVectorEnv:
    game = find_game(game)
    options = game.parse_options(options)
    return OneSeatVectorEnv(
        game,
        _opponent(opponent, game, options),
        num_envs,
        autoreset_mode=autoreset_mode,
        options=options,
        seat=seat,
        on_illegal=on_illegal,
        render_mode=render_mode,
        render_view=render_view,
        history=history,
    )


def _opponent(given: Any, game: Game, options: GameOptions) -> Opponent:
    agent = as_agent(given, game, options, 0)  # the first reset seeds it
    if isinstance(agent, FactoryAgent) and not hasattr(agent.own, "reseed"):
        return _RemadeForEachSeed(agent)
    return agent


class _RemadeForEachSeed:
    """A factory's agent that has no `reseed` takes a seed only through the factory."""

    def __init__(self, agent: FactoryAgent) -> None:
        self.agent, self.wants_history = agent, agent.wants_history

    def choose(self, observations: Features, masks: Masks, histories: Histories | None = None) -> Indices:
        return self.agent.choose(observations, masks, histories)

    def reseed(self, seed: int) -> None:
        self.agent = self.agent.made_again(seed)
