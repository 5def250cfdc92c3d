"""The deals behind "Show me how": a few that together show every rule that the narrator can tell."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from cardzoo.baselines.loading import load_agent
from cardzoo.baselines.registry import rule_or_random
from cardzoo.envs.arrays import NONE, Indices, first_struct
from cardzoo.envs.episode import Episode, Timeline
from cardzoo.envs.game import Game
from cardzoo.envs.options import GameOptions
from cardzoo.envs.states import StateBatch
from cardzoo.envs.text.narration import Event, Voice
from cardzoo.envs.text.scenes import Scene, narration_at, scene_at
from cardzoo.envs.validation import deal_streams
from cardzoo.table_agents import distinct_names

_NAMES = ("Anna", "Ben", "Clara", "David")
_SEED = 0
_DEALS = 2000
"""Enough for the rarest kind of deal to turn up. They are played in compiled code, and few are narrated."""
_LONGEST = 300
_NARRATED_PER_CHAPTER = 8
_MOVES_PER_RULE = 8
"""A new rule is worth this many more moves to sit through."""


class Example(NamedTuple):
    chapter: int
    timeline: Timeline
    rules: frozenset[str]


@dataclass(frozen=True)
class Lesson:
    options: GameOptions
    """Those of the game that it teaches. Its own deals may be shorter."""
    examples: tuple[Example, ...]
    _scenes_by_viewer: dict[int | None, list[Scene]] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return _names(self.options)

    @property
    def starts(self) -> list[int]:
        """The number of the scene with which each example begins, and then the number of scenes."""
        return list(accumulate((len(each.timeline.moments) for each in self.examples), initial=0))

    @property
    def titles(self) -> list[str]:
        return [each.timeline.engine.narrator.chapters[each.chapter] for each in self.examples]

    def scenes(self, viewer: int | None) -> list[Scene]:
        if viewer not in self._scenes_by_viewer:
            self._scenes_by_viewer[viewer] = self._told(Voice(self.names, viewer))
        return self._scenes_by_viewer[viewer]

    def _told(self, voice: Voice) -> list[Scene]:
        """The game's aim comes first and last, and each of its own words is explained when first used."""
        narrator = self.examples[0].timeline.engine.narrator
        scenes = [
            replace(scene_at(example.timeline, index, voice), deal=deal)
            for deal, example in enumerate(self.examples, 1)
            for index in range(len(example.timeline.moments))
        ]
        for title, aim in list(narrator.rulebook(self.options))[:1]:
            scenes[0] = replace(scenes[0], events=(Event(f"{title}.", aim), *scenes[0].events))
            scenes[-1] = replace(scenes[-1], events=(*scenes[-1].events, Event("Now it is your turn.", aim)))
        unexplained = dict(narrator.glossary)
        return [replace(scene, events=tuple(_explained(scene.events, unexplained))) for scene in scenes]


def lesson(game: Game, options: GameOptions) -> Lesson:
    return _lesson(game, options.model_dump_json())


@lru_cache(maxsize=32)
def _lesson(game: Game, options_json: str) -> Lesson:
    options = game.options.model_validate_json(options_json)
    short = game.parse_options({**options.model_dump(), **game.load_engine().narrator.short_game})
    return Lesson(options, _chosen(list(_candidates(game, short))))


def _chosen(candidates: list[Example]) -> tuple[Example, ...]:
    """The best deal for each chapter, and then further ones while they show a new rule."""
    chosen: list[Example] = []
    untold = {rule for each in candidates for rule in each.rules}

    def merit(example: Example) -> int:
        """The first deal should be a full one. After it, the shorter the better."""
        moves = len(example.timeline.moments)
        return _MOVES_PER_RULE * len(example.rules & untold) + (-moves if chosen else moves)

    def choose_among(examples: list[Example]) -> None:
        best = max(examples, key=merit)
        chosen.append(best)
        untold.difference_update(best.rules)

    for chapter in sorted({each.chapter for each in candidates}):
        choose_among([each for each in candidates if each.chapter == chapter])
    while untold:
        choose_among([each for each in candidates if each.rules & untold])
    return tuple(sorted(chosen, key=lambda each: each.chapter))


def _candidates(game: Game, options: GameOptions) -> Iterator[Example]:
    """Of each chapter, some ordinary deals, and those with the most kinds of call, such as bids."""
    engine, voice = game.load_engine(), Voice(_names(options), None)
    batch, actions = _played(game, options)
    calls = [action for action, name in enumerate(game.action_names) if name not in engine.card_names]
    variety = sum(((actions == call).any(axis=1) for call in calls), np.zeros(_DEALS, np.int64))
    rows_of: dict[int, list[int]] = defaultdict(list)
    for row in np.flatnonzero(batch.legal == 0).tolist():
        rows_of[engine.narrator.chapter_of(first_struct(batch.states[row:]))].append(row)
    shuffles = deal_streams(_SEED, _DEALS)
    for chapter, rows in (rows_of or {0: [0]}).items():  # if no game has ended, the beginning of one
        richest = sorted(rows, key=lambda row: -variety[row])
        for row in dict.fromkeys(rows[:_NARRATED_PER_CHAPTER] + richest[:_NARRATED_PER_CHAPTER]):
            timeline = Timeline(Episode.dealt(game, options, int(shuffles[row])))
            for action in actions[row, actions[row] != NONE].tolist():
                timeline.step(action)
            yield Example(chapter, timeline, frozenset(_rules_told(timeline, voice)))


def _played(game: Game, options: GameOptions) -> tuple[StateBatch, Indices]:
    """Games of the rule agent against itself, and their actions [N, T], with NONE after a game's end."""
    agent = load_agent(rule_or_random(game), game, seed=_SEED, options=options)
    batch = StateBatch(game, options, _DEALS, _SEED)
    turns: list[Indices] = []
    batch.deal(batch.all)
    while len(turns) < _LONGEST and len(rows := np.flatnonzero(batch.legal)):
        turns.append(np.full(_DEALS, NONE))
        turns[-1][rows] = agent.choose(*batch.observe(rows))
        batch.step(rows, turns[-1][rows])
    return batch, np.stack(turns, axis=1)


def _names(options: GameOptions) -> list[str]:
    return distinct_names([_NAMES[seat % len(_NAMES)] for seat in range(options.seats)])


def _rules_told(timeline: Timeline, voice: Voice) -> Iterator[str]:
    for index in range(len(timeline.moments)):
        events, outcome = narration_at(timeline, index, voice)
        yield from (event.rule for event in events + outcome)


def _explained(events: tuple[Event, ...], unexplained: dict[str, str]) -> Iterator[Event]:
    """Each event, followed by the meanings of the words that it uses. Those leave `unexplained`."""
    for event in events:
        yield event
        for word in list(unexplained):
            if re.search(rf"\b{re.escape(word)}", " ".join(event), re.I):
                yield Event("", unexplained.pop(word))
