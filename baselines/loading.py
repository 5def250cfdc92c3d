"""Agents by name."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.custom import CustomAgent, FactoryAgent
from cardzoo.baselines.neural.checkpoint import PolicyInfo, read_info
from cardzoo.baselines.neural.shipped import load_shipped
from cardzoo.baselines.registry import has_strategy
from cardzoo.baselines.search.agent import SearchAgent, SearchSettings
from cardzoo.baselines.simple import RandomAgent, RuleAgent
from cardzoo.envs.base.errors import CardzooError, unknown
from cardzoo.envs.base.imports import PREFIX
from cardzoo.envs.base.settings import Settings
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.options import GameOptions
from cardzoo.envs.core.registry import find_game

BUILT_IN: dict[str, Callable[[str, Game, GameOptions, int | None], Agent]] = {
    "random-v0": RandomAgent,
    "rule-v0": RuleAgent,
}
SHIPPED = ("ppo-v0",)
SEARCH = "search-v0"
NAMES = (*BUILT_IN, SEARCH, *SHIPPED)


class UnknownAgentError(CardzooError):
    def __init__(self, name: str, also_valid: tuple[str, ...] = ()) -> None:
        super().__init__(name, also_valid)

    def __str__(self) -> str:
        name, also_valid = self.args
        names = [*(each.removesuffix("-v0") for each in NAMES), *also_valid]
        return f"{unknown('agent', name, names)} Or give a checkpoint, a run folder or py:module:factory."


class PolicySettings(Settings):
    greedy: bool = False
    """Always take the likeliest action."""
    network: str | None = None
    """For a checkpoint of a user's own network: its `py:` factory. A file alone never names code to run."""


class AgentName(NamedTuple):
    """`name:key=value,key=value`, taken apart."""

    base: str
    settings: dict[str, Any]

    @classmethod
    def parse(cls, name: str | os.PathLike[str]) -> "AgentName":
        if not isinstance(name, str) or os.path.exists(name):  # noqa: PTH110 (Path.exists raises on long names)
            return cls(os.fspath(name), {})
        base, *rest = re.split(r":(?=\w+=)", name.strip(), maxsplit=1)
        pairs = [each.partition("=") for each in re.split(r",(?=\w+=)", rest[0])] if rest else []
        return cls(base, {key: value for key, _, value in pairs})

    @property
    def built_in(self) -> str | None:
        """The versioned name, if it is one of ours. A bare name means v0."""
        return next((each for each in NAMES if self.base.lower() in (each, each.removesuffix("-v0"))), None)

    @property
    def checkpoint(self) -> Path | None:
        """The path that it names, unless it is a built-in or a `py:` name."""
        if self.built_in or self.base.startswith(PREFIX):
            return None
        path = os.path.expanduser(self.base)  # noqa: PTH111 (Path's raises on an unknown user)
        if self.base and os.path.exists(path):  # noqa: PTH110
            return Path(path)
        if "/" in self.base or os.sep in self.base or self.base.endswith(".safetensors"):
            raise CardzooError(f"There is no checkpoint or run folder at {self.base}.")
        raise UnknownAgentError(self.base)


def trained_for(agent: object) -> PolicyInfo | None:
    """What `agent` says about itself if it is the name of a checkpoint, and otherwise None."""
    path = AgentName.parse(agent).checkpoint if isinstance(agent, str | os.PathLike) else None
    return None if path is None else read_info(path)


def load_agent(
    name: str | os.PathLike[str],
    game: str | Game | None = None,
    *,
    seed: int | None = None,
    greedy: bool | None = None,
    **options: Any,
) -> Agent:
    """The agent called `name`, for `game` with `options`.

    `name` is `random`, `rule`, `search`, `ppo`, the path of a checkpoint or run folder, or
    `py:module:factory`. A checkpoint knows its game. It and `ppo` sample their moves unless `greedy`.
    """
    if not isinstance(name, str | os.PathLike):
        raise CardzooError(f"An agent's name is a string or a path, not a {type(name).__name__}.")
    parsed = AgentName.parse(name)
    settings = parsed.settings | ({} if greedy is None else {"greedy": greedy})
    if (path := parsed.checkpoint) is not None:
        from cardzoo.baselines.neural.policy import load_policy  # torch loads only now

        chosen = PolicySettings.parse(settings, "policy setting")
        policy = load_policy(path, game, seed=seed, greedy=chosen.greedy, factory=chosen.network)
        policy.options = policy.game.parse_options(policy.info.options).non_default_options() | options
        policy.game.parse_options(policy.options)
        return policy

    if game is None:
        raise CardzooError(f"Say which game {parsed.base!r} is to play.")
    game = find_game(game)
    resolved = game.parse_options(options)
    given = resolved.model_dump(include=set(options))
    agent: Agent
    if parsed.built_in in SHIPPED:
        agent = load_shipped(parsed.built_in, game, resolved, seed, settings)
    elif parsed.built_in == SEARCH:
        agent = _load_search(
            game, resolved, given, seed, parsed.settings | ({"greedy": True} if greedy else {})
        )
    elif parsed.settings or greedy:
        raise CardzooError(f"The agent {parsed.base!r} takes no settings, but got: {', '.join(settings)}.")
    elif parsed.built_in:
        agent = BUILT_IN[parsed.built_in](parsed.built_in, game, resolved, seed)
    else:
        agent = FactoryAgent(parsed.base, game, given, seed)
    agent.options = given
    return agent


def _load_search(
    game: Game, options: GameOptions, given: Mapping[str, Any], seed: int | None, settings: Mapping[str, Any]
) -> Agent:
    """Its name keeps the settings, so that a result says what played."""
    chosen = SearchSettings.parse(settings, "search setting")
    default_guide = "rule" if has_strategy(game) else "random"
    guide = load_agent(default_guide if chosen.guide is None else chosen.guide, game, seed=seed, **given)
    spelt = ",".join(f"{key}={value}" for key, value in chosen.model_dump(exclude_none=True).items())
    return SearchAgent(f"{SEARCH}:{spelt}" if spelt else SEARCH, game, options, seed, chosen, guide)


def as_agent(agent: Any, game: Game, options: Mapping[str, Any], seed: int | None) -> Agent:
    """An agent from a name, a path, a loaded agent, or any object with `act`."""
    if isinstance(agent, str | os.PathLike):
        return load_agent(agent, game, seed=seed, **options)
    if not isinstance(agent, Agent):
        return CustomAgent(type(agent).__name__, game, agent)
    if agent.game is not game:
        raise CardzooError(f"{agent.name} was loaded for {agent.game.id}, and can't play {game.id}.")
    return agent
