"""A mistake in a game's definition is refused where it is made."""

from dataclasses import replace
from typing import Annotated, Protocol

import numpy as np
import pytest

from cardzoo import CardzooError
from cardzoo.envs.schnapsen.engine import ENGINE
from cardzoo.envs.schnapsen.spec import GAME, Options
from cardzoo.envs.schnapsen.state import State
from cardzoo.experimental import BaseState, GameOptions, Group, Layout, Small, check_game, register_game

SUITS = GAME.actions_by_suit


class WithoutSeats(GameOptions):
    def worst_loss(self):
        return 1.0


class WithASeed(Options):
    seed: int = 0


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"name": "My Game"}, "lower-case"),
        ({"name": "game_v2"}, "no version"),
        ({"version": -1}, "version must be a whole number"),
        ({"action_names": tuple(f"a{n}" for n in range(64))}, "1 to 63 actions"),
        ({"action_names": ()}, "1 to 63 actions"),
        ({"action_names": "pass"}, "tuple of strings"),
        ({"action_names": (*GAME.action_names, "10h")}, "Repeated action name, in any spelling: TH"),
        ({"observation": Layout()}, "one group or more"),
        ({"state": GAME.state.groups}, "is a Layout"),
        ({"options": Options()}, "subclass of GameOptions"),
        ({"options": WithoutSeats}, "must define seats"),
        ({"options": WithASeed}, "Rename the option 'seed'"),
        ({"actions_by_suit": SUITS[:3]}, "four rows of one length"),
        ({"actions_by_suit": (*SUITS[:3], SUITS[3][1:])}, "four rows of one length"),
        ({"actions_by_suit": (SUITS[0],) * 4}, "Repeated action in actions_by_suit"),
        ({"actions_by_suit": (("AS",), ("AH",), ("AD",), ("AX",))}, "Unknown action .* 'AX'"),
        ({"observation": Layout(Group("hand", 24, ""))}, "no group is by_suit"),
    ],
)
def test_a_bad_game(fields, words):
    with pytest.raises(CardzooError, match=words):
        replace(GAME, **fields)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Group("own hand", 4, ""), "name"),
        (lambda: Group("pass", 4, ""), "name"),
        (lambda: Group("hand", 0, ""), "size of the group 'hand'"),
        (lambda: Group("hand", 6, "", by_suit=True), "6 is not four equal blocks"),
        (lambda: Layout(Group("hand", 4, ""), Group("hand", 2, "")), "Repeated group name: hand"),
        (lambda: Layout([Group("hand", 4, "")]), "each Group as an argument"),
    ],
)
def test_a_bad_layout(make, words):
    with pytest.raises(CardzooError, match=words):
        make()


class Baseless(Protocol):
    player: Small


class Untyped(BaseState, Protocol):
    pot: int


class WithAnObject(BaseState, Protocol):
    history: Annotated[list, object]


class Shadowed(State, Protocol):
    round: Small


class Unsigned(State, Protocol):
    spare: Annotated[int, np.uint8]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"state": Baseless}, "must extend BaseState, and keep its field 'rng'"),
        ({"state": Untyped}, "Untyped.pot needs a NumPy type"),
        ({"state": WithAnObject}, "'history' must hold numbers"),
        ({"state": Shadowed}, "Rename the state's field 'round'"),
        ({"step": ENGINE.step.py_func}, "step needs the @kernel decorator"),
        ({"observe": ENGINE.payoff}, "observe is given 3 arguments"),
        ({"card_names": ("AS", "AS")}, "Repeated card name"),
        ({"card_names": tuple(f"c{n}" for n in range(64))}, "1 to 63 cards"),
        ({"hidden_card_sets": "hands"}, "tuple of field names"),
        ({"hidden_card_sets": ("hand",)}, "Did you mean 'hands'"),
        ({"hidden_card_sets": ("points",)}, "'points' in hidden_card_sets needs a signed type that fits"),
        ({"state": Unsigned, "hidden_card_lists": ("spare",)}, "signed type"),
        ({"hidden_card_lists": ("hands",)}, "Repeated field"),
    ],
)
def test_a_bad_engine(fields, words):
    with pytest.raises(CardzooError, match=words):
        replace(ENGINE, **fields)


class Solitaire(Options):
    @property
    def seats(self):
        return 1


class Harmless(Options):
    def worst_loss(self):
        return 0.0


@pytest.mark.parametrize(
    ("game", "settings", "words"),
    [
        (replace(GAME, options=Solitaire), {}, "seats, a property, must be a whole number from 2"),
        (replace(GAME, options=Harmless), {}, "worst_loss"),
        (replace(GAME, engine="cardzoo.envs.schnapsen.spec:DECK"), {}, "must be an Engine"),
        (GAME, {"episodes": 0}, "episodes must be"),
        (GAME, {"rule": "vu"}, "Did you mean 'rules'"),
    ],
)
def test_what_check_game_refuses(game, settings, words):
    with pytest.raises(CardzooError, match=words):
        check_game(game, **settings)


def test_an_id_is_registered_once():
    with pytest.raises(CardzooError, match="already registered as schnapsen-v0"):
        register_game(replace(GAME, summary="An impostor"))
    with pytest.raises(CardzooError, match="Expected a Game"):
        register_game(ENGINE)
