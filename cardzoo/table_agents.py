"""A game of people and agents, as the terminal and the browser both play it: agents' moves, and hints."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple, Self

import numpy as np

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.loading import SHIPPED, AgentName, as_agent, strongest_agent
from cardzoo.envs.cards import members
from cardzoo.envs.episode import Episode, Timeline
from cardzoo.envs.game import Game
from cardzoo.envs.options import GameOptions
from cardzoo.envs.sampling import sample_worlds
from cardzoo.envs.text.narration import Voice, listed
from cardzoo.envs.text.records import Record, plain_name
from cardzoo.envs.text.scenes import narration_at, scene_at
from cardzoo.envs.user_code import PREFIX
from cardzoo.envs.validation import agent_seed, deal_streams
from cardzoo.evaluation.review import Reviewer

HUMAN = "human"
"""What a record calls a person who gave no name."""
_LOADED_AT_ONCE = 64
_WORLDS_FOR_A_REASON = 64


class Player(NamedTuple):
    name: str
    """What the table calls it."""
    recorded_as: str
    """What a record calls it. For one of our agents, that is the name that loads it."""
    agent: str | None = None
    """The name to load, or None for a person."""


class AgentPool:
    """Loaded agents, for tables to borrow. A table that finds them all thinking loads another.

    Each serves one seat number, or else hints, so that none sees two hands of a game.
    """

    def __init__(self) -> None:
        self._idle = lru_cache(_LOADED_AT_ONCE)(lambda *key: list[Agent]())

    @contextmanager
    def borrowed(
        self, name: str, game: Game, options: GameOptions, seat: int | None = None, seed: int = 0
    ) -> Iterator[Agent]:
        idle = self._idle(name, game, options.model_dump_json(), seat)
        try:
            agent = idle.pop()
        except IndexError:
            agent = as_agent(name, game, options, seed)
        try:
            agent.reseed(seed)  # so that other tables make no difference
            yield agent
        finally:
            idle.append(agent)


@dataclass(eq=False)
class TableGame:
    timeline: Timeline
    players: list[Player]
    pool: AgentPool
    seed: int = 0

    @classmethod
    def dealt(
        cls, game: Game, options: GameOptions, players: list[Player], pool: AgentPool, seed: int
    ) -> Self:
        """With the cards of `env.reset(seed=seed)`."""
        return cls(Timeline(Episode.dealt(game, options, deal_streams(seed, 1).item())), players, pool, seed)

    def voice(self, viewer: int | None, you: int | None = None) -> Voice:
        return Voice(distinct_names([player.name for player in self.players], you), viewer, you)

    def record(self) -> Record:
        return Record(self.timeline, [player.recorded_as for player in self.players])

    def require_agent(self, name: str, seat: int) -> None:
        """Load it now, so that a bad name is refused before the game begins."""
        with self._borrowed(name, seat):
            pass

    def agent_move(self) -> int | None:
        """What the agent on turn chooses, or None if no agent is on turn."""
        episode = self.timeline.episode
        if not episode.legal or (name := self.players[episode.player].agent) is None:
            return None
        with self._borrowed(name, episode.player) as agent:
            return int(agent.choose(*episode.decision(agent.wants_history))[0])

    def snapshot(self) -> "TableGame":
        """A copy to think about, which stays as it is if the game moves on."""
        timeline = copy.copy(self.timeline)
        timeline.episode, timeline.moments = copy.deepcopy(timeline.episode), list(timeline.moments)
        return TableGame(timeline, self.players, self.pool, self.seed)

    def hint(self, adviser: str) -> dict[str, float]:
        """How likely the agent `adviser` is to take each legal action, the likeliest first."""
        episode = self.timeline.episode
        with self._borrowed(adviser, None) as agent:
            chances = np.nan_to_num(agent.probabilities(*episode.decision(agent.wants_history))[0]).clip(0, 1)
        likeliest_first = sorted(members(episode.legal), key=lambda action: -chances[action])
        return {episode.game.action_names[action]: float(chances[action]) for action in likeliest_first}

    def advice(self, adviser: str, chances: Mapping[str, float]) -> str:
        """A `hint` in words."""
        labels, top = self._labels(), max(chances.values())
        best = [labels[action] for action, chance in chances.items() if chance > top - 0.005]
        if len(best) == len(chances) > 1:
            advice = "has no favourite here"
        else:
            advice = f"would {'' if top > 0.995 else 'most likely '}choose {listed(best, 'or')}"
        return f"{adviser} {advice}. The percentages say how often it makes each move, not how often it wins."

    def reasons_for(self, action: int) -> str:
        """What a legal action does, and how it fares beside the others, by what the seat on turn knows."""
        episode, labels = self.timeline.episode, self._labels()
        name = episode.game.action_names[action]
        if len(labels) == 1:
            return f"{labels[name]} is the only legal move."
        tried = self.snapshot().timeline
        tried.step(action)
        reviewer = Reviewer(Record(tried, None), episode.player, budget=_WORLDS_FOR_A_REASON)
        decision = next(reviewer.decisions(after=len(episode.actions)))
        own = next(each for each in decision.values if each.action == name)
        rival = next(each for each in decision.values if each.action != name)
        method = "With the best play" if decision.exact else "Played out with guesses at the hidden cards"
        return (
            f"This would happen: {self._sure_events(action)} {method}, it is worth {own.value:+.2f} "
            f"{decision.unit}, and the best other move, {labels[rival.action]}, {rival.value:+.2f}. "
            f"{decision.unit_meaning}"
        )

    def _sure_events(self, action: int) -> str:
        """The narration of `action` that is the same wherever the hidden cards lie."""
        episode = self.timeline.episode
        game, options, names = episode.game, episode.options, self.voice(None, episode.player).names
        observations, rng = episode.observe(episode.player)[0][np.newaxis], np.random.default_rng(0)
        stories = []
        states = sample_worlds(game, options, observations, _WORLDS_FOR_A_REASON, rng).states
        for row in range(len(states)):
            world = Timeline(Episode(game, options, states[[row]]))
            seat = world.episode.player  # an observation doesn't tell the seat's number
            turned = [names[(each - seat + episode.player) % len(names)] for each in range(len(names))]
            world.step(action)
            events, outcome = narration_at(world, 1, Voice(turned, seat, seat))
            stories.append([event.text for event in events + outcome])
        return " ".join(text for text in stories[0] if all(text in story for story in stories))

    def _labels(self) -> dict[str, str]:
        choices = scene_at(self.timeline, -1, self.voice(None)).choices
        return {choice.action: choice.in_a_sentence for choice in choices}

    def _borrowed(self, name: str, seat: int | None) -> AbstractContextManager[Agent]:
        episode = self.timeline.episode
        seed = agent_seed(self.seed, len(episode.actions))
        return self.pool.borrowed(name, episode.game, episode.options, seat, seed)


def default_adviser(game: Game, options: GameOptions) -> str:
    """Our strongest network. A game that has none gets the search, since people can wait for that."""
    return name if (name := strongest_agent(game, options)) in SHIPPED else "search"


def short_name(agent: str) -> str:
    """What to call an agent at the table: no folders, and of a `py:` name only the factory."""
    parsed = AgentName.parse(agent)
    if parsed.built_in:
        return plain_name(agent)
    if parsed.base.startswith(PREFIX):
        return plain_name(parsed.base.rpartition(":")[2])
    path = PurePath(parsed.base)
    return plain_name(path.parent.name if path.name == "policy.safetensors" else path.stem) or "policy"


def distinct_names(names: Sequence[str], you: int | None = None) -> list[str]:
    """A name that several seats have gets a letter. Only the seat `you` may go by "you"."""
    names = [
        f"Player {seat + 1}" if name.casefold() == "you" and seat != you else name
        for seat, name in enumerate(names)
    ]
    return [
        f"{name} {chr(ord('A') + names[:seat].count(name))}" if names.count(name) > 1 else name
        for seat, name in enumerate(names)
    ]
