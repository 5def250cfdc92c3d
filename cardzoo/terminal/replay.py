"""Stepping through a record in the terminal."""

import contextlib
import sys

from cardzoo.envs.base.errors import brief
from cardzoo.envs.core.narration import Voice
from cardzoo.envs.display.drawing.terminal import Screen
from cardzoo.envs.display.scenes import RECORD_STOPS, scene_at
from cardzoo.envs.play.timeline import Timeline
from cardzoo.terminal.prompt import LeftTheTable, ask

_KEYS = "Enter: next, b: back, a number: go to that move, a: all the rest, q: quit."


def step_through(timeline: Timeline, voice: Voice) -> None:
    """With no terminal to ask at, it prints the whole game."""
    screen, index, asking = Screen(), 0, sys.stdin is not None and sys.stdin.isatty()
    if asking:
        screen.say(_KEYS, "dim")
    with contextlib.suppress(LeftTheTable):
        while index < len(timeline.moments):
            scene = scene_at(timeline, index, voice)
            screen.say()
            screen.tell(scene.events)
            screen.draw(scene, voice.viewer or 0)
            wanted = _ask_where(screen, timeline, index) if asking else None
            index, asking = index + 1 if wanted is None else wanted, wanted is not None
        if timeline.episode.legal:
            screen.say(RECORD_STOPS)


def _ask_where(screen: Screen, timeline: Timeline, index: int) -> int | None:
    """The moment to show next, or None for all the rest."""
    moves = [moment.moves for moment in timeline.moments]
    while True:
        typed = ask(f"move {moves[index]} of {moves[-1]} > ").lower()
        if typed in ("q", "quit", "exit"):
            raise LeftTheTable
        if typed in ("a", "all"):
            return None
        if typed in ("", "n", "next"):
            return index + 1
        if typed in ("b", "back"):
            return max(index - 1, 0)
        if typed.isdecimal() and len(typed) < 10 and int(typed) <= moves[-1]:
            return moves.index(int(typed))
        screen.say(f"{brief(typed)} is not a key or a move from 0 to {moves[-1]}. {_KEYS}")
