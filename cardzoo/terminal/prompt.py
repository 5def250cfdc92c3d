"""Asking a person for a move."""

import contextlib
import re
from collections.abc import Callable, Sequence

from cardzoo.envs.base.errors import CardzooError, brief
from cardzoo.envs.core.narration import Event, spelled
from cardzoo.envs.core.spelling import name_meant, normal_spelling, suit_named
from cardzoo.envs.display.drawing.terminal import Screen
from cardzoo.envs.display.scenes import Scene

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
