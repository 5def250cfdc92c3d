"""Agents at one table with people, in the terminal or the browser."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.loading import AgentName
from cardzoo.envs.base.imports import PREFIX
from cardzoo.envs.core.cards import members
from cardzoo.envs.play.episode import Episode

BUILT_IN_AGENTS = ("random", "rule", "search", "ppo")
"""A hint comes from the last of these that can play the game."""


def choose_action(agent: Agent, episode: Episode) -> int:
    observation, mask = episode.observe(episode.player)
    return int(agent.choose(observation[np.newaxis], mask[np.newaxis])[0])


def hint_probabilities(agent: Agent, episode: Episode) -> dict[str, float]:
    """How likely `agent` is to take each legal action of the seat on turn, the likeliest first."""
    chances = np.nan_to_num(agent.probabilities(*episode.observe(episode.player))).clip(0, 1)
    likeliest_first = sorted(members(episode.legal), key=lambda action: -chances[action])
    return {episode.game.action_names[action]: float(chances[action]) for action in likeliest_first}


def short_name(agent: str) -> str:
    """What to call an agent at the table: no folders, and of a `py:` name only the factory."""
    parsed = AgentName.parse(agent)
    if parsed.built_in:
        return agent
    if parsed.base.startswith(PREFIX):
        return parsed.base.rpartition(":")[2]
    path = PurePath(parsed.base)
    return (path.parent.name if path.name == "policy.safetensors" else path.stem) or "policy"


def distinct_names(names: Sequence[str]) -> list[str]:
    """A name that several seats have gets the seat's number."""
    return [f"{name} {seat}" if names.count(name) > 1 else name for seat, name in enumerate(names)]
