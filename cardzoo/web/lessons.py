"""The short game behind "Show me how"."""

import math
from collections import Counter

from cardzoo.envs.base.seeding import deal_streams
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.narration import Voice
from cardzoo.envs.core.options import GameOptions
from cardzoo.envs.display.scenes import scene_at
from cardzoo.envs.play.episode import Episode
from cardzoo.envs.play.timeline import Timeline
from cardzoo.web.roster import Roster
from cardzoo.web.tables import MAX_MOVES, Table

_CANDIDATES = 12
_NAMES = ("Anna", "Ben", "Clara", "David")
_MOVES_PER_RULE = 8
"""A rule that every game needs is worth this many more moves to sit through, and a rare one less."""


def lesson(game: Game, options: GameOptions, roster: Roster, seed: int) -> Table:
    """Of a few games between sensible agents, the one that teaches the most for its length."""
    agent = "rule" if "rule" in roster.labels(game, options) else "random"
    names = [_NAMES[seat % len(_NAMES)] for seat in range(options.seats)]
    histories = []
    for shuffle in deal_streams(seed, _CANDIDATES).tolist():
        timeline = Timeline(Episode.dealt(game, options, shuffle))
        while timeline.episode.legal and len(timeline.episode.actions) < MAX_MOVES:
            timeline.step(roster.choice(agent, timeline.episode, shuffle))
        histories.append(timeline)
    rules = {timeline: _rules_shown(timeline, Voice(names, None)) for timeline in histories}
    games_with = Counter(rule for shown in rules.values() for rule in shown)

    def merit(timeline: Timeline) -> float:
        taught = sum(math.sqrt(games_with[rule] / _CANDIDATES) for rule in rules[timeline])
        return _MOVES_PER_RULE * taught - len(timeline.moments)

    return Table(max(histories, key=merit), names, fixed=True)


def _rules_shown(timeline: Timeline, voice: Voice) -> set[str]:
    scenes = (scene_at(timeline, index, voice) for index in range(len(timeline.moments)))
    return {event.rule for scene in scenes for event in scene.events}
