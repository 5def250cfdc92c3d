"""The agents that a page may choose among: the built-in ones, and those named at start-up."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.loading import load_agent, trained_for
from cardzoo.envs.episode import Episode
from cardzoo.envs.errors import CardzooError, unknown
from cardzoo.envs.game import Game
from cardzoo.envs.options import GameOptions
from cardzoo.envs.validation import agent_seed
from cardzoo.table_agents import OPPONENTS, STRENGTHS, Opponent, choose_action, hint_probabilities, short_name

_LOADED_AT_ONCE = 64


def opponent(label: str) -> Opponent:
    """Of an agent named at start-up, nothing is known but its label."""
    return OPPONENTS.get(label) or Opponent(label)


class Roster:
    """A page knows agents by label only, so nothing that it sends ever reaches `load_agent` as a name."""

    def __init__(self, games: Sequence[Game], extras: Sequence[str]) -> None:
        weakest_first = sorted(OPPONENTS, key=lambda name: STRENGTHS.index(OPPONENTS[name].strength))
        self._names = {name: name for name in weakest_first}
        self._remembered = lru_cache(_LOADED_AT_ONCE)(self._new_pool)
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
        return [label for label in self._names if self._pool(label, game, options)]

    def require(self, label: str, game: Game, options: GameOptions) -> None:
        if label not in self._names or not self._pool(label, game, options):
            raise CardzooError(unknown("agent for these rules:", label, self.labels(game, options)))

    def best(self, game: Game, options: GameOptions) -> str:
        return next(label for label in reversed(OPPONENTS) if self._pool(label, game, options))

    def choice(self, label: str, episode: Episode, seed: int) -> int:
        with self._borrowed(label, episode, seed) as agent:
            return choose_action(agent, episode)

    def hint(self, label: str, episode: Episode, seed: int) -> dict[str, float]:
        with self._borrowed(label, episode, seed) as agent:
            return hint_probabilities(agent, episode)

    @contextmanager
    def _borrowed(self, label: str, episode: Episode, seed: int) -> Iterator[Agent]:
        pool = self._pool(label, episode.game, episode.options)
        assert pool is not None
        agent = pool.take()
        try:
            agent.reseed(agent_seed(seed, len(episode.actions)))  # so that other tables make no difference
            yield agent
        finally:
            pool.idle.append(agent)

    def _pool(self, label: str, game: Game, options: GameOptions) -> "_Pool | None":
        return self._remembered(label, game, options.model_dump_json())

    def _new_pool(self, label: str, game: Game, options_json: str) -> "_Pool | None":
        try:
            return _Pool(self._names[label], game, game.options.model_validate_json(options_json))
        except CardzooError:
            return None


class _Pool:
    """Copies of one agent. A table that finds them all thinking loads another, and waits for nobody."""

    def __init__(self, name: str, game: Game, options: GameOptions) -> None:
        self.name, self.game = name, game
        # A checkpoint's own options would fill in those left out.
        self.options = options.model_dump() if trained_for(name) else options.non_default_options()
        self.idle = [self._load()]

    def take(self) -> Agent:
        try:
            return self.idle.pop()
        except IndexError:
            return self._load()

    def _load(self) -> Agent:
        return load_agent(self.name, self.game, seed=0, **self.options)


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
