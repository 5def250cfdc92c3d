"""All that it takes to add a game."""

from cardzoo.envs.base.settings import Float, Int
from cardzoo.envs.compiled.bits import (
    above,
    count,
    has,
    highest,
    lowest,
    nth,
    only,
    or_else,
    read_choice,
    read_number,
    read_set,
    without_lowest,
    write_choice,
    write_set,
)
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.rng import random_below, random_member, random_subset, shuffle_into
from cardzoo.envs.compiled.scratch import scratch
from cardzoo.envs.compiled.structs import (
    NONE,
    Actions,
    BaseState,
    Card,
    Cards,
    Features,
    Flag,
    Ints,
    Number,
    Seat,
    Small,
    Suit,
)
from cardzoo.envs.core.cards import SUITS, Deck, card_set, members
from cardzoo.envs.core.engine import Engine
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.layout import Group, Layout
from cardzoo.envs.core.narration import Event, Narrator, Step, Voice
from cardzoo.envs.core.options import GameOptions
from cardzoo.envs.core.positions import CardNames, Position, refuse_unless
from cardzoo.envs.core.view import Area, Pile, Play, TableView, agent_name
from cardzoo.experimental.check import CheckReport, check_game
from cardzoo.experimental.checked_state import GameCheckError
from cardzoo.registration import register_game

__all__ = [
    "NONE",
    "SUITS",
    "Actions",
    "Area",
    "BaseState",
    "Card",
    "CardNames",
    "Cards",
    "CheckReport",
    "Deck",
    "Engine",
    "Event",
    "Features",
    "Flag",
    "Float",
    "Game",
    "GameCheckError",
    "GameOptions",
    "Group",
    "Int",
    "Ints",
    "Layout",
    "Narrator",
    "Number",
    "Pile",
    "Play",
    "Position",
    "Seat",
    "Small",
    "Step",
    "Suit",
    "TableView",
    "Voice",
    "above",
    "agent_name",
    "card_set",
    "check_game",
    "count",
    "has",
    "highest",
    "kernel",
    "lowest",
    "members",
    "nth",
    "only",
    "or_else",
    "random_below",
    "random_member",
    "random_subset",
    "read_choice",
    "read_number",
    "read_set",
    "refuse_unless",
    "register_game",
    "scratch",
    "shuffle_into",
    "without_lowest",
    "write_choice",
    "write_set",
]
