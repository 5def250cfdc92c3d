"""The agents that a page may choose among: the built-in ones, and those named at start-up."""

import re
import threading
from collections.abc import Sequence
from functools import lru_cache

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.loading import load_agent, trained_for
from cardzoo.envs.base.errors import CardzooError, unknown
from cardzoo.envs.base.seeding import agent_seed
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.options import GameOptions
from cardzoo.envs.play.episode import Episode
from cardzoo.table_agents import BUILT_IN_AGENTS, choose_action, hint_probabilities, short_name

_LOADED_AT_ONCE = 64


class Roster:
    """A page knows agents by label only, so nothing that it sends ever reaches `load_agent` as a name."""

    def __init__(self, games: Sequence[Game], extras: Sequence[str]) -> None:
        self._names = {name: name for name in BUILT_IN_AGENTS}
        self._lock = threading.Lock()  # all tables share the agents
        self._remembered = lru_cache(_LOADED_AT_ONCE)(self._load)
        for extra in extras:
            labelled = re.fullmatch(r"([\w -]+)=(.+)", extra)
            label, name = labelled.groups() if labelled else (short_name(extra), extra)
            if self._names.setdefault(label, name) != name:
                raise CardzooError(
                    f"Two agents are called {label!r}. Give one a label: --agent LABEL={name}."
                )
            _require_playable(name, games)

    def labels(self, game: Game, options: GameOptions) -> list[str]:
        """Those that can play this game with these options."""
        with self._lock:
            return [label for label in self._names if self._loaded(label, game, options)]

    def require(self, label: str, game: Game, options: GameOptions) -> None:
        with self._lock:
            if label in self._names and self._loaded(label, game, options):
                return
        raise CardzooError(unknown("agent for these rules:", label, self.labels(game, options)))

    def best(self, game: Game, options: GameOptions) -> str:
        return next(each for each in reversed(self.labels(game, options)) if each in BUILT_IN_AGENTS)

    def choice(self, label: str, episode: Episode, seed: int) -> int:
        with self._lock:
            return choose_action(self._seeded(label, episode, seed), episode)

    def hint(self, label: str, episode: Episode, seed: int) -> dict[str, float]:
        with self._lock:
            return hint_probabilities(self._seeded(label, episode, seed), episode)

    def _seeded(self, label: str, episode: Episode, seed: int) -> Agent:
        """So that what it does at one table doesn't depend on the others."""
        agent = self._loaded(label, episode.game, episode.options)
        assert agent is not None
        agent.reseed(agent_seed(seed, len(episode.actions)))
        return agent

    def _loaded(self, label: str, game: Game, options: GameOptions) -> Agent | None:
        return self._remembered(label, game, options.model_dump_json())

    def _load(self, label: str, game: Game, options_json: str) -> Agent | None:
        name, options = self._names[label], game.options.model_validate_json(options_json)
        try:
            # A checkpoint's own options would fill in those left out.
            chosen = options.model_dump() if trained_for(name) else options.non_default_options()
            return load_agent(name, game, seed=0, **chosen)
        except CardzooError:
            return None


def _require_playable(name: str, games: Sequence[Game]) -> None:
    errors = []
    for game in games:
        try:
            load_agent(name, game, seed=0)
        except CardzooError as error:
            errors.append(str(error))
        else:
            return
    raise CardzooError(f"--agent {name} plays none of the games: {' '.join(dict.fromkeys(errors))}")
