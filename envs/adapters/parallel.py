"""The PettingZoo Parallel env, for any game."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from cardzoo.envs.adapters.aec import CardEnv
from cardzoo.envs.base.errors import CallOrderError, IllegalActionError, brief
from cardzoo.envs.compiled.structs import Features
from cardzoo.envs.core.game import Game

Observations = dict[str, dict[str, NDArray[Any]]]
Infos = dict[str, dict[str, Any]]


class ParallelCardEnv(ParallelEnv):  # type: ignore[misc]
    """A step is one move, by the seat on turn. It takes the settings of the AEC env, which is `aec_env`."""

    def __init__(self, game: str | Game, **settings: Any) -> None:
        self.aec_env = CardEnv(game, **settings)
        self.metadata = self.aec_env.metadata | {"is_parallelizable": True}
        self.render_mode = self.aec_env.render_mode
        self.possible_agents = self.aec_env.possible_agents
        self.observation_spaces = self.aec_env.observation_spaces
        self.action_spaces = self.aec_env.action_spaces
        self.state_space = self.aec_env.state_space
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.aec_env.observation_space(agent)

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.aec_env.action_space(agent)

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        self.aec_env.reset(seed, options)
        self.agents = self.possible_agents.copy()
        return self._observe()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """The other seats' actions are ignored, and may be left out."""
        env = self.aec_env
        if not self.agents:
            raise CallOrderError("No game is going on: call reset().")
        if not isinstance(actions, Mapping) or env.agent_selection not in actions:
            raise IllegalActionError(
                f"step takes a dict with an action for {env.agent_selection}, which is on turn, "
                f"not {brief(actions)}."
            )
        env.step(actions[env.agent_selection])
        if not env.episode.legal:
            self.agents = []
        observations, infos = self._observe()
        return observations, dict(env.rewards), dict(env.terminations), dict(env.truncations), infos

    def _observe(self) -> tuple[Observations, Infos]:
        """The mask is in the infos too, where it outlives wrappers that need a plain array to observe."""
        observations = {agent: self.aec_env.observe(agent) for agent in self.possible_agents}
        infos = {
            agent: {"on_turn": bool(seen["action_mask"].any()), "action_mask": seen["action_mask"].copy()}
            for agent, seen in observations.items()
        }
        return observations, infos

    def state(self, view: str = "seat_0") -> Features:
        return self.aec_env.state(view)

    def render(self) -> Any:
        return self.aec_env.render()
