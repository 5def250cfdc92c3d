"""Agents by name."""

import copy
import os
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

from cardzoo.baselines.agent import Agent, path_exists, split_settings, with_settings
from cardzoo.baselines.custom import CustomAgent, FactoryAgent
from cardzoo.baselines.neural.checkpoint import PolicyInfo, read_info
from cardzoo.baselines.registry import has_strategy
from cardzoo.baselines.search.search_v0 import SearchAgent, SearchSettings
from cardzoo.baselines.search.search_v1 import NetworkSearchAgent, NetworkSearchSettings
from cardzoo.baselines.simple import RandomAgent, RuleAgent
from cardzoo.envs.errors import CardzooError, unknown
from cardzoo.envs.files import user_path
from cardzoo.envs.game import Game, find_game
from cardzoo.envs.options import GameOptions
from cardzoo.envs.settings import Settings
from cardzoo.envs.user_code import PREFIX

WEIGHTS = Path(__file__).with_name("weights")


class ShippedSettings(Settings):
    greedy: bool = False
    """Always take the likeliest action."""


def shipped_weights(name: str, game: Game) -> dict[Path, PolicyInfo]:
    """The files of the versioned agent `name` for `game`."""
    infos = {path: read_info(path) for path in sorted(WEIGHTS.glob(f"{name}-*.safetensors"))}
    return {path: info for path, info in infos.items() if info.game == game.id}


def weights_for(name: str, game: Game, options: GameOptions) -> Path:
    """The file that was trained for the plainest form of `options`, or else one whose network reads them."""
    infos, wanted = shipped_weights(name, game), options.plainest().model_dump()
    trained = {path: game.parse_options(info.options) for path, info in infos.items()}
    fitting = [path for path, each in trained.items() if each.model_dump() == wanted]
    if found := fitting or [path for path, info in infos.items() if info.network.read_options]:
        return found[0]
    if not trained:
        raise CardzooError(f"{name} was not trained for {game.id}. Train a policy with `cardzoo train`.")
    choices = "; ".join(_spelt(each) for each in trained.values())
    raise CardzooError(
        f"{name} was not trained for {game.id} with {_spelt(options)}, only with: {choices}. "
        f"Train a policy with `cardzoo train`, or give the path of a file in {WEIGHTS} to play it anyway."
    )


def load_shipped(
    name: str, game: Game, options: GameOptions, seed: int | None, settings: Mapping[str, Any]
) -> Agent:
    greedy = ShippedSettings.parse(settings, f"{name} setting").greedy
    path = weights_for(name, game, options)
    from cardzoo.baselines.neural.policy import load_policy  # torch loads only now

    policy = load_policy(path, game, seed=seed, greedy=greedy, factory=None)
    policy.name = name
    return policy


def _spelt(options: GameOptions) -> str:
    return (
        ", ".join(f"{key}={value}" for key, value in options.non_default_options().items())
        or "the default options"
    )


BUILT_IN: dict[str, Callable[[str, Game, GameOptions, int | None], Agent]] = {
    "random-v0": RandomAgent,
    "rule-v0": RuleAgent,
}
SHIPPED = ("ppo-v0", "ppo-v1", "ppo-v2")
"""From the weakest to the strongest."""
SEARCH = "search-v0"
NETWORK_SEARCH = "search-v1"
NAMES = (*BUILT_IN, SEARCH, NETWORK_SEARCH, *SHIPPED)


def strongest_agent(game: Game, options: GameOptions) -> str:
    """The name of the agent to use where the user names none. It answers at once, as it doesn't search."""
    for name in reversed(SHIPPED):
        with suppress(CardzooError):
            weights_for(name, game, options)
            return name
    return "rule" if has_strategy(game) else "random"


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
    def parse(cls, name: "AnyName") -> "AgentName":
        if isinstance(name, AgentName):
            return name
        if not isinstance(name, str):
            return cls.of_path(name) if path_exists(os.fspath(name)) else cls(os.fspath(name), {})
        return cls(*split_settings(name))

    @classmethod
    def of_path(cls, path: os.PathLike[str], settings: Mapping[str, Any] | None = None) -> "AgentName":
        """It names that path, even if that is called `ppo`."""
        name = cls(os.fspath(path), dict(settings or {}))
        return name._replace(base=f"./{name.base}") if name.built_in or name.base.startswith(PREFIX) else name

    @property
    def built_in(self) -> str | None:
        """The versioned name, if it is one of ours. A bare name means v0."""
        return next((each for each in NAMES if self.base.lower() in (each, each.removesuffix("-v0"))), None)

    @property
    def checkpoint(self) -> Path | None:
        """The path that it names, unless it is a built-in or a `py:` name."""
        if self.built_in or self.base.startswith(PREFIX):
            return None
        if path_exists(self.base):
            return user_path(self.base)
        if "/" in self.base or os.sep in self.base or self.base.endswith(".safetensors"):
            raise CardzooError(f"There is no checkpoint or run folder at {self.base}.")
        raise UnknownAgentError(self.base)


AnyName = str | os.PathLike[str] | AgentName


def is_name(agent: object) -> TypeGuard[AnyName]:
    return isinstance(agent, str | os.PathLike | AgentName)


def trained_for(agent: object) -> PolicyInfo | None:
    """What `agent` says about itself if it is the name of a checkpoint, and otherwise None."""
    path = AgentName.parse(agent).checkpoint if is_name(agent) else None
    return None if path is None else read_info(path)


def load_agent(
    name: AnyName,
    game: str | Game | None = None,
    *,
    seed: int | None = None,
    greedy: bool | None = None,
    **options: Any,
) -> Agent:
    """The agent called `name`, for `game` with `options`.

    `name` is `random`, `rule`, `search`, `search-v1`, `ppo`, `ppo-v1`, `ppo-v2`, the path of a checkpoint
    or run folder, or `py:module:factory`. A checkpoint knows its game. Networks sample their moves unless
    `greedy`.
    """
    if not is_name(name):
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
    asked_for = parsed.settings | ({"greedy": True} if greedy else {})
    agent: Agent
    if parsed.built_in in SHIPPED:
        agent = load_shipped(parsed.built_in, game, resolved, seed, settings)
    elif parsed.built_in == SEARCH:
        agent = _load_search(game, resolved, given, seed, asked_for)
    elif parsed.built_in == NETWORK_SEARCH:
        chosen_search = NetworkSearchSettings.parse(asked_for, "search-v1 setting")
        agent = _load_network_search(game, resolved, seed, chosen_search)
    elif not parsed.built_in:
        agent = FactoryAgent(with_settings(parsed.base, asked_for), game, given, seed)
    elif asked_for:
        raise CardzooError(f"The agent {parsed.base!r} takes no settings, but got: {', '.join(asked_for)}.")
    else:
        agent = BUILT_IN[parsed.built_in](parsed.built_in, game, resolved, seed)
    agent.options = given
    return agent


def _load_search(
    game: Game, options: GameOptions, given: Mapping[str, Any], seed: int | None, settings: Mapping[str, Any]
) -> Agent:
    """Its name keeps the settings, so that a result says what played."""
    chosen = SearchSettings.parse(settings, "search setting")
    default_guide = "rule" if has_strategy(game) else "random"
    guide = as_agent(default_guide if chosen.guide is None else chosen.guide, game, given, seed)
    name = with_settings(SEARCH, chosen.model_dump(exclude_none=True))
    return SearchAgent(name, game, options, seed, chosen, guide)


def _load_network_search(
    game: Game, options: GameOptions, seed: int | None, settings: NetworkSearchSettings
) -> Agent:
    name = settings.policy or (
        "ppo-v1" if shipped_weights("ppo-v1", game) else "rule" if has_strategy(game) else "random"
    )
    model = as_agent(name, game, options.non_default_options(), seed)
    spelt = with_settings(NETWORK_SEARCH, settings.model_dump(exclude_defaults=True))
    return NetworkSearchAgent(spelt, game, options, settings, model, seed)


def as_agent(agent: Any, game: Game, options: Mapping[str, Any], seed: int | None) -> Agent:
    """An agent from a name, a path, a loaded agent, or any object with `act`.

    A loaded agent plays as its name would under `options`. Where that can't be had, it plays as it is, with a
    warning. The object that was passed keeps its options either way.
    """
    if is_name(agent):
        loaded = load_agent(agent, game, seed=seed, **options)
        if _reads_options(loaded):  # a checkpoint would fill in the others as it was trained
            loaded.options = dict(options)
        return loaded
    if not isinstance(agent, Agent):
        return CustomAgent(type(agent).__name__, game, agent)
    if agent.game is not game:
        raise CardzooError(f"{agent.name} was loaded for {agent.game.id}, and can't play {game.id}.")
    loaded_for, wanted = game.parse_options(agent.options), game.parse_options(options)
    if loaded_for.model_dump() == wanted.model_dump():
        return agent
    try:
        other = _for_options(agent, wanted)
    except CardzooError as error:
        mismatch = f"was loaded for {game.id} with {loaded_for}, and plays unchanged with {wanted}"
        warnings.warn(f"{agent.name} {mismatch}. {error}", stacklevel=2)
        return agent
    if other is not agent:
        other.options, other.rng = dict(options), copy.deepcopy(agent.rng)
    return other


def _for_options(agent: Agent, options: GameOptions) -> Agent:
    """A new agent, or the same one if it doesn't depend on the options, as `random` and checkpoints don't."""
    game, spelt = agent.game, options.non_default_options()
    if isinstance(agent, FactoryAgent):  # calling the factory again would lose whatever it has learnt since
        raise CardzooError("To have its factory called with these options, give its name, or load it again.")
    if isinstance(agent, RuleAgent):
        return RuleAgent(agent.name, game, options, 0)
    if isinstance(agent, SearchAgent):
        return agent.for_options(options, as_agent(agent.guide, game, spelt, 0))
    if isinstance(agent, NetworkSearchAgent):
        return _load_network_search(game, options, 0, agent.settings)
    if agent.name in SHIPPED and _needs_other_weights(agent, options):
        return load_agent(agent.name, game, seed=0, greedy=agent.mode == "greedy", **spelt)
    return copy.copy(agent) if _reads_options(agent) else agent


def _reads_options(agent: Agent) -> bool:
    info = getattr(agent, "info", None)
    return isinstance(info, PolicyInfo) and info.network.read_options


def _needs_other_weights(agent: Agent, options: GameOptions) -> bool:
    from cardzoo.baselines.neural.policy import Policy

    own_file = weights_for(agent.name, agent.game, agent.game.parse_options(agent.options))
    if weights_for(agent.name, agent.game, options) == own_file:
        return False
    original = load_agent(own_file, agent.game, seed=0)
    assert isinstance(agent, Policy) and isinstance(original, Policy)
    shipped = original.tensors()
    if not all(name in shipped and each.equal(shipped[name]) for name, each in agent.tensors().items()):
        raise CardzooError("Its weights have been changed, so ours don't replace them.")
    return True
