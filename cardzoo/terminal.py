"""Playing, watching and replaying a game in the terminal."""

import contextlib
import re
import secrets
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.loading import as_agent, load_agent, trained_for
from cardzoo.envs.cards import name_meant, normal_spelling, suit_named
from cardzoo.envs.episode import Episode, Timeline
from cardzoo.envs.errors import CardzooError, brief, whole_number
from cardzoo.envs.game import Game
from cardzoo.envs.text.narration import Event, Voice, spelled
from cardzoo.envs.text.records import Record, require_new_file
from cardzoo.envs.text.scenes import RECORD_STOPS, Scene, scene_at
from cardzoo.envs.text.terminal import Screen
from cardzoo.envs.validation import agent_seed, checked_seed, deal_streams
from cardzoo.evaluation.evaluate import setting_for
from cardzoo.table_agents import (
    OPPONENTS,
    choose_action,
    distinct_names,
    hint_probabilities,
    short_name,
    told_hint,
)

HELP = "Type a card (10h, TH or 10♥), an action, hint, help or quit."


class LeftTheTable(Exception):
    """The person has asked to stop."""


def ask(prompt: str) -> str:
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401 (gives `input` its editing keys)
    try:
        return input(prompt).strip()
    except EOFError:
        print()
        raise LeftTheTable from None
    except UnicodeDecodeError:
        return "?"


def ask_move(screen: Screen, scene: Scene, actions: Sequence[str], hint: Callable[[], str]) -> str:
    """The name of a legal action, after as many tries as that takes. `actions` are all of the game's."""
    legal = [choice.action for choice in scene.choices]
    offer = " ".join(map(spelled, legal))
    screen.say(f"Choose from: {offer}" if len(legal) > 1 else f"Press Enter for {offer}.", "dim")
    while True:
        typed = ask("> ")
        if not typed and len(legal) == 1:
            return legal[0]
        if len(meant := _meant(typed, legal)) == 1:
            return meant[0]
        if typed.lower() in ("quit", "exit", "q"):
            raise LeftTheTable
        if typed.lower() == "hint":
            try:
                screen.say(hint())
            except CardzooError as error:
                screen.say(f"No hint: {error}")
        elif typed.lower() in ("", "help", "?"):
            screen.tell(Event(choice.action, choice.rule) for choice in scene.choices if choice.rule)
            screen.say(f"{HELP} Choose from: {offer}")
        elif meant:
            screen.say(f"Which one: {' or '.join(meant)}?")
        else:
            fault = (
                "is not allowed now" if _meant(typed, actions) else "is not a card or an action of this game"
            )
            screen.say(f"{brief(typed)} {fault}. Choose from: {offer}")


def _meant(typed: str, names: Sequence[str]) -> list[str]:
    """The actions that `typed` names: `marry:H` is also `marry hearts`, `marry` and `♥`."""
    if name := name_meant(typed, names):
        return [name]
    # Only a last word can be a suit here. In `Herz Ass` the card has been looked for already.
    typed = re.sub(r"(?i)\b(?:in )?(\w+)$", lambda last: suit_named(last[1]) or last[0], typed)
    spelling = normal_spelling(typed).replace(":", "")
    whole = [name for name in names if normal_spelling(name).replace(":", "") == spelling]
    return whole or [name for name in names if spelling in normal_spelling(name).split(":")]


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


DEFAULT_GAME = "schnapsen"


def game_for(
    agents: Sequence[str], game: str | None, options: Mapping[str, Any]
) -> tuple[Game, dict[str, Any]]:
    """The first checkpoint among `agents` brings its game and options, as in `eval`."""
    checkpoint = next((agent for agent in agents if trained_for(agent)), None)
    return setting_for(checkpoint, None, game or (None if checkpoint else DEFAULT_GAME), options)


class Session:
    """`agents` take the seats other than the person's in order, and the last of them all that are left."""

    def __init__(
        self,
        game: Game,
        options: dict[str, Any],
        agents: Sequence[str],
        *,
        person: int | None,
        viewer: int | None,
        seed: int | None,
    ) -> None:
        self.game, self.options, self.person = game, options, person
        resolved = game.parse_options(options)
        if viewer is not None:
            whole_number("--seat", viewer, 0, resolved.seats - 1)
        free = [seat for seat in range(resolved.seats) if seat != person]
        if len(agents) > len(free):
            raise CardzooError(f"{len(agents)} agents are named, but this game has room for {len(free)}.")
        self.seed = checked_seed(secrets.randbelow(10**9) if seed is None else seed)
        names = dict(zip(free, [*agents, *[agents[-1]] * len(free)], strict=False))
        self.agents = {
            seat: as_agent(name, game, options, agent_seed(self.seed, seat)) for seat, name in names.items()
        }
        players = [short_name(names[seat]) if seat in names else "you" for seat in range(resolved.seats)]
        self.voice = Voice(distinct_names(players, person), viewer, person)
        self.timeline = Timeline(Episode.dealt(game, resolved, deal_streams(self.seed, 1).item()))
        self.screen = Screen()

    def run(self, *, delay: float, record: Path | None) -> None:
        """The record is written however the game stops."""
        if record is not None:
            require_new_file(record)
        chosen = ", ".join(f"{key}={value}" for key, value in self.timeline.options if value is not None)
        narrator = self.timeline.engine.narrator
        self.screen.say(f"{narrator.title or self.game.id} ({chosen})", "bold")
        if self.person is not None:
            self.screen.tell(Event(aim.text) for aim in list(narrator.rulebook(self.timeline.options))[:1])
            self.screen.say(HELP, "dim")
        try:
            with contextlib.suppress(LeftTheTable):
                self._play(delay)
        finally:
            self.screen.say(f"--seed {self.seed} deals these cards again.", "dim")
            if record is not None:
                players = [
                    "human" if seat == self.person else name for seat, name in enumerate(self.voice.names)
                ]
                Record.of(self.timeline.episode, players).save(record)
                self.screen.say(f"The record is in {record}.")

    def _play(self, delay: float) -> None:
        timeline, shown = self.timeline, 0
        while True:
            scene = scene_at(timeline, shown, self.voice)
            self._show(scene)
            shown += 1
            if scene.payoffs:
                return
            if scene.turn is None or scene.turn != self.person:
                time.sleep(delay * (3 if scene.turn is None else 1))
            if scene.turn in self.agents:
                timeline.step(choose_action(self.agents[scene.turn], timeline.episode))
            elif scene.turn is not None:
                name = ask_move(self.screen, scene, self.game.action_names, self._hint)
                timeline.step(self.game.action_names.index(name))

    def _show(self, scene: Scene) -> None:
        if self.person is None or scene.mover in (None, self.person):
            self.screen.say()
        self.screen.tell(scene.events)
        if self.person is None or scene.turn in (None, self.person):
            self.screen.draw(scene, self.voice.viewer or 0)

    @cached_property
    def _adviser(self) -> Agent:
        for name in reversed(list(OPPONENTS)[1:]):
            with contextlib.suppress(CardzooError):
                return load_agent(name, self.game, seed=self.seed, **self.options)
        raise CardzooError(f"{self.game.id} has no agent but `random`.")

    def _hint(self) -> str:
        chances = hint_probabilities(self._adviser, self.timeline.episode)
        likely = (f"{spelled(name)} {chance:.0%}" for name, chance in chances.items() if chance >= 0.005)
        choices = scene_at(self.timeline, -1, self.voice).choices
        return f"{told_hint(self._adviser.name, chances, choices)}\n{', '.join(likely)}"
