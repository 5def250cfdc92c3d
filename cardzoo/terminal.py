"""Playing, watching and replaying a game in the terminal."""

import contextlib
import itertools
import secrets
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from cardzoo.envs.cards import actions_meant, spelled
from cardzoo.envs.episode import Timeline
from cardzoo.envs.errors import CardzooError, brief
from cardzoo.envs.files import require_new_file
from cardzoo.envs.game import Game
from cardzoo.envs.options import GameOptions
from cardzoo.envs.text.narration import Event, Voice
from cardzoo.envs.text.records import plain_name, require_recordable
from cardzoo.envs.text.scenes import RECORD_STOPS, Scene, scene_at
from cardzoo.envs.text.terminal import Screen
from cardzoo.envs.validation import checked_seed
from cardzoo.table_agents import HUMAN, AgentPool, Player, TableGame, default_adviser, short_name

HELP = "Type a card (10h, TH or 10♥), an action, hint, why, help or quit."
_REPLAY_HELP = "Enter: next, b: back, a number: go to that move, a: all the rest, q: quit."
_QUIT = ("q", "quit", "exit")


class _Quit(Exception):
    """The person has asked to stop."""


def seat_players(
    game: Game, options: GameOptions, agents: Sequence[str], person: int | None, name: str, seed: int | None
) -> TableGame:
    """`agents` take the seats other than the person's in order, and the last of them all that are left."""
    free = [seat for seat in range(options.seats) if seat != person]
    if len(agents) > len(free):
        raise CardzooError(f"{len(agents)} agents are named, but this game has room for {len(free)}.")
    players, pool = [Player("you", plain_name(name) or HUMAN)] * options.seats, AgentPool()
    seed = checked_seed(secrets.randbelow(10**9) if seed is None else seed)
    table = TableGame.dealt(game, options, players, pool, seed)
    for seat, agent in zip(free, [*agents, *[agents[-1]] * len(free)], strict=False):
        table.require_agent(agent, seat)
        players[seat] = Player(short_name(agent), short_name(agent), agent)
    return table


def play(table: TableGame, viewer: int | None, *, delay: float, record: Path | None) -> None:
    """`viewer` is the person's seat, if there is one. The record is written however the game stops."""
    timeline, screen = table.timeline, Screen()
    if record is not None:
        require_recordable(timeline.game, timeline.options)
        require_new_file(record)
    person = None if all(player.agent for player in table.players) else viewer
    narrator = timeline.engine.narrator
    chosen = ", ".join(f"{key}={value}" for key, value in timeline.options if value is not None)
    screen.say(f"{narrator.title or timeline.game.id} ({chosen})", "bold")
    if person is not None:
        screen.tell(Event(aim.text) for aim in list(narrator.rulebook(timeline.options))[:1])
        screen.say(HELP, "dim")
    try:
        with contextlib.suppress(_Quit):
            _take_turns(screen, table, table.voice(viewer, person), delay)
    finally:
        screen.say(f"--seed {table.seed} deals these cards again.", "dim")
        if record is not None:
            table.record().save(record)
            screen.say(f"The record is in {record}.")


def step_through(timeline: Timeline, voice: Voice) -> None:
    """With no terminal to ask at, it prints the whole game."""
    screen, index, asking = Screen(), 0, sys.stdin is not None and sys.stdin.isatty()
    if asking:
        screen.say(_REPLAY_HELP, "dim")
    with contextlib.suppress(_Quit):
        while index < len(timeline.moments):
            scene = scene_at(timeline, index, voice)
            screen.say()
            screen.tell(scene.events)
            screen.draw(scene, voice.viewer or 0)
            wanted = _ask_where(screen, timeline, index) if asking else None
            index, asking = index + 1 if wanted is None else wanted, wanted is not None
        if timeline.episode.legal:
            screen.say(RECORD_STOPS)


def _take_turns(screen: Screen, table: TableGame, voice: Voice, delay: float) -> None:
    person = voice.you
    for index in itertools.count():
        scene = scene_at(table.timeline, index, voice)
        if person is None or scene.mover in (None, person):
            screen.say()
        screen.tell(scene.events)
        if person is None or scene.turn in (None, person):
            screen.draw(scene, voice.viewer or 0)
        if scene.payoffs:
            return
        if scene.turn is None:
            time.sleep(3 * delay)
        elif (action := table.agent_move()) is None:
            table.timeline.step(_ask_move(screen, table, scene))
        else:
            time.sleep(delay)
            table.timeline.step(action)


def _ask_move(screen: Screen, table: TableGame, scene: Scene) -> int:
    """A legal action, after as many tries as that takes."""
    names, legal = table.timeline.game.action_names, [choice.action for choice in scene.choices]
    offer = " ".join(map(spelled, legal))
    screen.say(f"Choose from: {offer}" if len(legal) > 1 else f"Press Enter for {offer}.", "dim")
    while True:
        typed = _ask("> ")
        meant = actions_meant(typed, legal) if typed else legal
        if len(meant) == 1:
            return names.index(meant[0])
        if typed.lower() in _QUIT:
            raise _Quit
        if typed.lower() in ("hint", "why"):
            _give_hint(screen, table, with_reasons=typed.lower() == "why")
        elif typed.lower() in ("", "help", "?"):
            screen.tell(Event(choice.action, choice.rule) for choice in scene.choices if choice.rule)
            screen.say(f"{HELP} Choose from: {offer}")
        elif meant:
            screen.say(f"Which one: {' or '.join(meant)}?")
        elif actions_meant(typed, names):
            screen.say(f"{brief(typed)} is not allowed now. Choose from: {offer}")
        else:
            screen.say(f"{brief(typed)} is not a card or an action of this game. Choose from: {offer}")


def _give_hint(screen: Screen, table: TableGame, *, with_reasons: bool) -> None:
    game = table.timeline.game
    adviser = default_adviser(game, table.timeline.options)
    try:
        chances = table.hint(adviser)
        likely = (f"{spelled(name)} {chance:.0%}" for name, chance in chances.items() if chance >= 0.005)
        screen.say(f"{table.advice(adviser, chances)}\n{', '.join(likely)}")
        if with_reasons:
            screen.say(table.reasons_for(game.action_names.index(next(iter(chances)))))
    except CardzooError as error:
        screen.say(f"No hint: {error}")


def _ask_where(screen: Screen, timeline: Timeline, index: int) -> int | None:
    """The moment to show next, or None for all the rest."""
    moves = [moment.moves for moment in timeline.moments]
    while True:
        typed = _ask(f"move {moves[index]} of {moves[-1]} > ").lower()
        if typed in _QUIT:
            raise _Quit
        if typed in ("a", "all"):
            return None
        if typed in ("", "n", "next"):
            return index + 1
        if typed in ("b", "back"):
            return max(index - 1, 0)
        if typed.isdecimal() and len(typed) < 10 and int(typed) <= moves[-1]:
            return moves.index(int(typed))
        screen.say(f"{brief(typed)} is not a key or a move from 0 to {moves[-1]}. {_REPLAY_HELP}")


def _ask(prompt: str) -> str:
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401 (gives `input` its editing keys)
    try:
        return input(prompt).strip()
    except EOFError:
        print()
        raise _Quit from None
    except UnicodeDecodeError:
        return "?"
