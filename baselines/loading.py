"""Agents by name, and the game and options that they bring with them."""

import copy
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

from cardzoo.baselines.agent import Agent, path_exists, split_settings, with_settings
from cardzoo.baselines.custom import CustomAgent, FactoryAgent
from cardzoo.baselines.neural.checkpoint import PolicyInfo, is_network, read_info
from cardzoo.baselines.registry import rule_or_random
from cardzoo.baselines.search.search_v0 import SearchAgent, SearchSettings
from cardzoo.baselines.search.search_v1 import NetworkSearchAgent, NetworkSearchSettings
from cardzoo.baselines.search.search_v2 import MirrorSearchAgent, MirrorSearchSettings
from cardzoo.baselines.simple import RandomAgent, RuleAgent
from cardzoo.envs.errors import CardzooError, errors_prefixed, unknown
from cardzoo.envs.files import user_path
from cardzoo.envs.game import Game, find_game, game_by_id
from cardzoo.envs.options import AnyOptions, GameOptions, takes_options
from cardzoo.envs.settings import Settings
from cardzoo.envs.user_code import PREFIX

WEIGHTS = Path(__file__).with_name("weights")
SHIPPED = ("ppo-v0", "ppo-v1", "ppo-v2")
"""From the weakest to the strongest."""
_SEARCHES: dict[str, type[SearchSettings | NetworkSearchSettings]] = {
    "search-v0": SearchSettings,
    "search-v1": NetworkSearchSettings,
    "search-v2": MirrorSearchSettings,
}
_SIMPLE: dict[str, Callable[[str, Game, GameOptions, int | None], Agent]] = {
    "random-v0": RandomAgent,
    "rule-v0": RuleAgent,
}
NAMES = (*_SIMPLE, *_SEARCHES, *SHIPPED)


class UnknownAgentError(CardzooError):
    def __init__(self, name: str, also_valid: tuple[str, ...] = ()) -> None:
        super().__init__(name, also_valid)

    def __str__(self) -> str:
        name, also_valid = self.args
        names = [*(each.removesuffix("-v0") for each in NAMES), *also_valid]
        return f"{unknown('agent', name, names)} Or give a checkpoint, a run folder or py:module:factory."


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


class _ShippedSettings(Settings):
    greedy: bool = False
    """Always take the likeliest action."""


class _CheckpointSettings(_ShippedSettings):
    network: str | None = None
    """For a checkpoint of a user's own network: its `py:` factory. A file alone never names code to run."""


@takes_options
def load_agent(
    name: AnyName,
    game: str | Game | None = None,
    *,
    seed: int | None = None,
    greedy: bool | None = None,
    options: AnyOptions = None,
    **keywords: Any,
) -> Agent:
    """The agent called `name`, for `game` with `options`.

    `name` is `random`, `rule`, `search`, `search-v1`, `search-v2`, `ppo`, `ppo-v1`, `ppo-v2`, the path of a
    checkpoint or run folder, or `py:module:factory`. A checkpoint knows its game. Networks and `search-v2`
    sample their moves unless `greedy`.
    """
    if not is_name(name):
        raise CardzooError(f"An agent's name is a string or a path, not a {type(name).__name__}.")
    parsed = AgentName.parse(name)
    if greedy or (greedy is not None and "greedy" in parsed.settings):
        parsed = parsed._replace(settings=parsed.settings | {"greedy": greedy})
    if game is None and parsed.checkpoint is None:
        raise CardzooError(f"Say which game {parsed.base!r} is to play.")
    return _load(parsed, *game_and_options([parsed], game, options), seed)


def _load(name: AgentName, game: Game, options: GameOptions, seed: int | None) -> Agent:
    given = _as_given(game, options)
    agent: Agent
    if (path := name.checkpoint) is not None:
        chosen = _CheckpointSettings.parse(name.settings, "policy setting")
        agent = _load_policy(path, game, seed, chosen.greedy, chosen.network)
    elif name.built_in is None:
        agent = FactoryAgent(with_settings(*name), game, given, seed)
    elif name.built_in in SHIPPED:
        greedy = _ShippedSettings.parse(name.settings, f"{name.built_in} setting").greedy
        agent = _load_policy(weights_for(name.built_in, game, options), game, seed, greedy)
        agent.name = name.built_in
    elif name.built_in in _SEARCHES:
        what = f"{name.built_in.removesuffix('-v0')} setting"
        agent = _load_search(game, options, seed, _SEARCHES[name.built_in].parse(name.settings, what))
    elif name.settings:
        raise CardzooError(f"The agent {name.base!r} takes no settings, but got: {', '.join(name.settings)}.")
    else:
        agent = _SIMPLE[name.built_in](name.built_in, game, options, seed)
    agent.options = given
    return agent


def _as_given(game: Game, options: GameOptions) -> dict[str, Any]:
    """Those that differ from the defaults, and any that the user has named. A factory need take no others."""
    needed = options.non_default_options()
    named = options.model_fields_set - game.parse_options(needed).model_fields_set
    return needed | options.model_dump(include=named)


def _load_policy(path: Path, game: Game, seed: int | None, greedy: bool, factory: str | None = None) -> Agent:
    from cardzoo.baselines.neural.policy import load_policy  # torch loads only now

    return load_policy(path, game, seed=seed, greedy=greedy, factory=factory)


def _load_search(
    game: Game, options: GameOptions, seed: int | None, settings: SearchSettings | NetworkSearchSettings
) -> Agent:
    """Its name keeps the settings, so that a result says what played."""
    changed = settings.model_dump(exclude_defaults=True, exclude={"greedy"})

    def base(named: str | None, network: str | None = None) -> Agent:
        usual = network if network and shipped_weights(network, game) else rule_or_random(game)
        return as_agent(usual if named is None else named, game, options, seed)

    if isinstance(settings, SearchSettings):
        name, guide = with_settings("search-v0", changed), base(settings.guide)
        return SearchAgent(name, game, options, seed, settings, guide)
    if isinstance(settings, MirrorSearchSettings):
        name, policy = with_settings("search-v2", changed), base(settings.policy, "ppo-v2")
        return MirrorSearchAgent(name, game, options, settings, policy, seed)
    name, policy = with_settings("search-v1", changed), base(settings.policy, "ppo-v1")
    return NetworkSearchAgent(name, game, options, settings, policy, seed)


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


def _spelt(options: GameOptions) -> str:
    assignments = (f"{key}={value}" for key, value in options.non_default_options().items())
    return ", ".join(assignments) or "the default options"


def strongest_agent(game: Game, options: GameOptions) -> str:
    """The name of the agent to use where the user names none. It answers at once, as it doesn't search."""
    for name in reversed(SHIPPED):
        with suppress(CardzooError):
            weights_for(name, game, options)
            return name
    return rule_or_random(game)


def trained_for(agent: object) -> PolicyInfo | None:
    """What `agent` says about itself if it is the name of a checkpoint, and otherwise None."""
    path = AgentName.parse(agent).checkpoint if is_name(agent) else None
    return None if path is None else read_info(path)


def game_and_options(
    agents: Iterable[Any], game: str | Game | None, options: AnyOptions
) -> tuple[Game, GameOptions]:
    """What to play: what was asked for, on top of what checkpoints and loaded agents bring.

    Their order must not decide, so where they bring different options, those asked for have to settle it.
    """
    found = None if game is None else find_game(game)
    brought: dict[str, Mapping[str, Any]] = {}
    for number, agent in enumerate(agents):
        if (info := trained_for(agent)) is not None:
            with errors_prefixed(name := AgentName.parse(agent).base):
                found = found or game_by_id(info.game)
            if info.game == found.id:  # otherwise loading it says what is wrong
                brought[name] = found.parse_options(info.options).non_default_options()
        elif isinstance(agent, Agent):
            found = found or agent.game
            if agent.game is found and (agent.options or (is_network(agent) and agent.name not in SHIPPED)):
                brought[f"{agent.name} (number {number + 1})"] = agent.options
    if found is None:
        raise CardzooError("Say which game to play, with --game or game=: only a checkpoint knows its own.")

    wanted = {name: found.parse_options(options, over=own) for name, own in brought.items()}
    first, settled = next(iter(wanted.items()), None) or ("", found.parse_options(options))
    for name, other in wanted.items():
        if differing := [key for key, value in other if value != getattr(settled, key)]:
            one, another = (f"{differing[0]}={getattr(each, differing[0])}" for each in (settled, other))
            raise CardzooError(
                f"{first} is for {one}, but {name} is for {another}. Say which to play, with -o {one} or "
                f"-o {another}; in Python, as a keyword."
            )
    return found, settled


def as_agent(agent: Any, game: Game, options: AnyOptions, seed: int | None) -> Agent:
    """An agent from a name, a path, a loaded agent, or any object with `act`.

    A loaded agent plays as its name would under `options`, or is refused. The object itself is not changed.
    """
    wanted = game.parse_options(options)
    if is_name(agent):
        return _load(AgentName.parse(agent), game, wanted, seed)
    if not isinstance(agent, Agent):
        return CustomAgent(type(agent).__name__, game, agent)
    if agent.game is not game:
        raise CardzooError(f"{agent.name} was loaded for {agent.game.id}, and can't play {game.id}.")
    if game.parse_options(agent.options).model_dump() == wanted.model_dump():
        return agent
    other = _for_options(agent, wanted)
    if other is not agent:
        other.options, other.rng = _as_given(game, wanted), copy.deepcopy(agent.rng)
    return other


def _for_options(agent: Agent, options: GameOptions) -> Agent:
    """A new agent, or the same one if it doesn't depend on the options."""
    game = agent.game
    if isinstance(agent, RuleAgent):
        return RuleAgent(agent.name, game, options, 0)
    if isinstance(agent, SearchAgent):
        return agent.for_options(options, as_agent(agent.guide, game, options, 0))
    if isinstance(agent, NetworkSearchAgent | MirrorSearchAgent):
        return _load_search(game, options, 0, agent.settings)
    if agent.name in SHIPPED and _needs_other_weights(agent, options):
        return _load(AgentName(agent.name, {"greedy": agent.mode == "greedy"}), game, options, 0)
    if is_network(agent):
        return copy.copy(agent) if agent.info.network.read_options else agent
    if type(agent) in (RandomAgent, CustomAgent):
        return agent
    # Calling a factory again would lose whatever its agent has learnt since.
    raise CardzooError(
        f"{agent.name} was made for {game.id} with {_spelt(game.parse_options(agent.options))}, and can't "
        f"play with {_spelt(options)}. Make it again with those options, or give its name."
    )


def _needs_other_weights(agent: Any, options: GameOptions) -> bool:
    """Not if the user has changed its weights: then it is theirs, like a checkpoint."""
    own_file = weights_for(agent.name, agent.game, agent.game.parse_options(agent.options))
    original: Any = _load_policy(own_file, agent.game, 0, greedy=False)
    shipped = original.tensors()
    is_ours = all(name in shipped and each.equal(shipped[name]) for name, each in agent.tensors().items())
    return is_ours and weights_for(agent.name, agent.game, options) != own_file
