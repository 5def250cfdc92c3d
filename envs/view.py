"""The table as one seat sees it, by card names. Text is drawn from this, whatever the game."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Pile:
    """Cards that lie together. In the view with all cards open, each card is in exactly one pile."""

    cards: tuple[str, ...] = ()
    """Those that the viewer knows to be here."""
    hidden: int = 0
    """How many more there are."""
    excluded: tuple[str, ...] = ()
    """Unseen cards that the viewer knows not to be here."""

    def __str__(self) -> str:
        text = " ".join([*self.cards, *["??"] * self.hidden]) or "-"
        return f"{text} (not {' '.join(self.excluded)})" if self.excluded and self.hidden else text


@dataclass(frozen=True)
class Area:
    """One seat's part of the table, or the middle."""

    piles: Mapping[str, Pile]
    facts: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class TableView:
    middle: Area
    seats: tuple[Area, ...]
    """By seat number. Each has a pile called "hand"."""


def agent_name(seat: int) -> str:
    return f"player_{seat}"


def as_text(view: TableView, heading: str) -> str:
    lines = [heading]
    areas = {"table": view.middle} | {agent_name(seat): area for seat, area in enumerate(view.seats)}
    for name, area in areas.items():
        facts = ", ".join(f"{label} {value}" for label, value in area.facts.items())
        lines.append(f"{name}: {facts}".rstrip())
        lines += [f"  {label}: {pile}" for label, pile in area.piles.items() if pile.cards or pile.hidden]
    return "\n".join(lines)
