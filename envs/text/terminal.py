"""A scene in the terminal, with colours where there are any."""

import re
import textwrap
from collections.abc import Collection, Iterable, Sequence

from rich.console import Console
from rich.text import Text

from cardzoo.envs.cards import spelled
from cardzoo.envs.text.narration import Event
from cardzoo.envs.text.scenes import Heap, Place, Scene

_BACK = "░░░"
_RED_CARD = r"(10|[2-9AJQK])?[♥♦]"
_CONTROL_CODE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_PLAIN = str.maketrans("♠♥♦♣░╭╮╰╯─│·×", "SHDC#++++-||x")
_CARD_WIDTH = 5


class Screen:
    """Prints names and narration as they are, never as markup or as codes that steer the terminal."""

    def __init__(self) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False)

    def say(self, text: str | Text = "", style: str = "") -> None:
        line = text if isinstance(text, Text) else Text(text, style)
        line.plain = _CONTROL_CODE.sub("?", line.plain)
        line.highlight_regex(_RED_CARD, "red")
        if not (encoding := self._console.encoding).startswith("utf"):
            line.plain = line.plain.translate(_PLAIN).encode(encoding, "replace").decode(encoding)
        self._console.print(line, soft_wrap=True)

    def tell(self, events: Iterable[Event]) -> None:
        width = max(self._console.width, 20)
        for event in events:
            self.say(textwrap.fill(event.text, width))
            if event.rule:
                self.say(textwrap.indent(textwrap.fill(f"({event.rule})", width - 4), "    "), "dim")

    def draw(self, scene: Scene, near: int) -> None:
        """The seat `near` comes last, and the others before it in playing order."""
        facts = (f"Deal {scene.deal}", *scene.trump_and_notes)
        self.say()
        self.say(f"── {' · '.join(facts)} ".ljust(min(self._console.width, 72), "─"), "green")
        for offset in range(1, len(scene.seats)):
            seat = (near + offset) % len(scene.seats)
            self._plate(scene.seats[seat], on_turn=seat == scene.turn)
            self.say(f"    {_in_a_line(scene.seats[seat].hand)}")
            self._heaps(scene.seats[seat].heaps, "    ")
        self._heaps(scene.heaps, "  ")
        if scene.trick:
            self._trick(scene)
        self._plate(scene.seats[near], on_turn=near == scene.turn)
        playable = {choice.action for choice in scene.choices} if scene.turn == near else None
        self._hand(scene.seats[near].hand, playable)
        self._heaps(scene.seats[near].heaps, "    ")
        self.say(scene.prompt, "bold")

    def _plate(self, place: Place, *, on_turn: bool) -> None:
        name = Text(f"{'>' if on_turn else ' '} {place.name}", "bold yellow" if on_turn else "bold")
        self.say(Text.assemble(name, f"  {' · '.join(place.notes)}".rstrip()))

    def _heaps(self, heaps: Iterable[Heap], indent: str) -> None:
        for heap in heaps:
            cards = [*heap.cards[: 1 if heap.stacked else None], *[heap.crosswise] * bool(heap.crosswise)]
            self.say(f"{indent}{heap.label} ({heap.size}): {_in_a_line(cards)}")

    def _trick(self, scene: Scene) -> None:
        names = [
            scene.seats[play.seat].name[-16:] + "*" * (play.seat == scene.taken_by) for play in scene.trick
        ]
        columns = [(*_box(play.card), name, play.call) for play, name in zip(scene.trick, names, strict=True)]
        widths = [max(map(len, column)) + 1 for column in columns]
        for row in zip(*columns, strict=True):
            if any(row):
                cells = (cell.center(width) for cell, width in zip(row, widths, strict=True))
                self.say(f"      {''.join(cells)}".rstrip())

    def _hand(self, cards: Sequence[str | None], playable: Collection[str] | None) -> None:
        fitting = max((self._console.width - 2) // _CARD_WIDTH, 1)
        for start in range(0, len(cards), fitting):
            part = cards[start : start + fitting]
            styles = ["" if playable is None or card in playable else "dim" for card in part]
            for row in zip(*map(_box, part), strict=True):
                self.say(Text.assemble("  ", *zip(row, styles, strict=True)))


def _in_a_line(cards: Iterable[str | None]) -> str:
    return " ".join(spelled(card) if card else _BACK[1:] for card in cards) or "no cards"


def _box(card: str | None) -> tuple[str, str, str]:
    face = spelled(card).rjust(len(_BACK)) if card else _BACK
    return f"╭{'─' * len(face)}╮", f"│{face}│", f"╰{'─' * len(face)}╯"
