"""What the page may send."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

MAX_NAME = 24
Name = Annotated[str, Field(max_length=MAX_NAME)]
Chosen = Annotated[dict[str, str | int | float | bool | None], Field(max_length=32)]


class Form(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Rules(Form):
    game: str
    options: Chosen = Field(default_factory=dict)


class ChangedRules(Rules):
    previous: Chosen | None = None
    """The options before the latest change. If given, those that no longer fit are dropped."""


class Seat(Form):
    agent: str | None = None
    """None for a person."""
    name: Name = ""


class NewTable(Rules):
    seats: list[Seat]
    host: int | None = None
    """The seat of the person who opens the table. By default the first without an agent."""


class Guest(Form):
    name: Name = ""


class NewLink(Form):
    seat: int


class Move(Form):
    action: str
    moves: int
