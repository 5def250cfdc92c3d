"""The table as one seat sees it, by card names. Text and pictures are drawn from this, whatever the game."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple


@dataclass(frozen=True)
class Pile:
    """Cards that lie together. In the view with all cards open, each card is in exactly one pile."""

    cards: tuple[str, ...] = ()
    """Those that the viewer knows to be here."""
    hidden: int = 0
    """How many more there are."""
    excluded: tuple[str, ...] = ()
    """Unseen cards that the viewer knows not to be here."""
    lies: Literal["spread", "stacked", "under", "over", "in the trick", "gone"] = "spread"
    """How pictures show it. `under` and `over` are for one card, crosswise to the pile before it."""

    def __str__(self) -> str:
        text = " ".join([*self.cards, *["??"] * self.hidden]) or "-"
        return f"{text} (not {' '.join(self.excluded)})" if self.excluded and self.hidden else text


@dataclass(frozen=True)
class Area:
    """One seat's part of the table, or the middle."""

    piles: Mapping[str, Pile]
    facts: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] | None = None
    """What pictures show in place of the facts, in a few words each."""


class Play(NamedTuple):
    seat: int
    card: str
    call: str = ""


@dataclass(frozen=True)
class TableView:
    """The table as one seat sees it, by card names."""

    middle: Area
    seats: tuple[Area, ...]
    """By seat number. Each has a pile called "hand"."""
    trick: tuple[Play, ...] = ()
    """For pictures: the cards in play in the middle, in order. They are in some pile too."""
    trump: str = ""
    """For pictures: the trump suit's letter, if there is one."""


def agent_name(seat: int) -> str:
    return f"player_{seat}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def as_text(view: TableView, heading: str) -> str:
    lines = [heading]
    areas = {"table": view.middle} | {agent_name(seat): area for seat, area in enumerate(view.seats)}
    for name, area in areas.items():
        facts = ", ".join(f"{label} {value}" for label, value in area.facts.items())
        lines.append(f"{name}: {facts}".rstrip())
        lines += [f"  {label}: {pile}" for label, pile in area.piles.items() if pile.cards or pile.hidden]
    return "\n".join(lines)
