"""The short game behind "Show me how"."""

import math
from collections import Counter

from cardzoo.envs.episode import Episode
from cardzoo.envs.game import Game, GameOptions
from cardzoo.envs.history import History
from cardzoo.envs.narration import Voice
from cardzoo.envs.scenes import scene_at
from cardzoo.envs.seeding import deal_streams
from cardzoo.table.roster import Roster
from cardzoo.table.tables import MAX_MOVES, Table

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
        history = History(Episode.dealt(game, options, shuffle))
        while history.episode.legal and len(history.episode.actions) < MAX_MOVES:
            history.step(roster.choice(agent, history.episode, shuffle))
        histories.append(history)
    rules = {history: _rules_shown(history, Voice(names, None)) for history in histories}
    games_with = Counter(rule for shown in rules.values() for rule in shown)

    def merit(history: History) -> float:
        taught = sum(math.sqrt(games_with[rule] / _CANDIDATES) for rule in rules[history])
        return _MOVES_PER_RULE * taught - len(history.moments)

    return Table(max(histories, key=merit), names, fixed=True)


def _rules_shown(history: History, voice: Voice) -> set[str]:
    scenes = (scene_at(history, index, voice) for index in range(len(history.moments)))
    return {event.rule for scene in scenes for event in scene.events}
