import enum
from typing import Annotated, Literal

import pytest
from pydantic import Field

from cardzoo import CardzooError
from cardzoo.envs.errors import one_of
from cardzoo.envs.schnapsen.spec import Options
from cardzoo.envs.settings import Settings

Side = Literal["left", "Right"]


class Pace(enum.Enum):
    SLOW = "slow"


class Own(Settings):
    side: Annotated[Side, Field(description="")] | None = None
    sides: list[Side] = Field(default_factory=list)
    pair: tuple[str, Side] = ("", "left")
    by_side: dict[Side, Side] = Field(default_factory=dict)
    text: Side | str = ""
    twins: Literal["a", "A"] = "a"
    pace: Pace = Pace.SLOW
    flag: bool = False


@pytest.mark.parametrize(
    ("key", "given", "meant"),
    [
        ("side", " RIGHT\t", "Right"),
        ("sides", ["Left", "right"], ["left", "Right"]),
        ("pair", ["Left", "Left"], ("Left", "left")),
        ("by_side", {"Left": "right"}, {"left": "Right"}),
        ("text", "Left", "Left"),
        ("twins", "A", "A"),
        ("pace", "Slow", Pace.SLOW),
        ("flag", " Yes ", True),
    ],
)
def test_case_and_spaces_do_not_matter_in_a_choice(key, given, meant):
    assert getattr(Own.parse({key: given}, "key"), key) == getattr(Own(**{key: given}), key) == meant


def test_defaults_that_depend_on_a_choice_follow_it():
    options = Options.parse({"rules": "House ", "episode": "MATCH"}, "option")
    assert (options.rules, options.hand_size, options.target) == ("house", 3, 7)


def test_one_of_gives_the_choice_in_its_own_spelling():
    assert one_of("mode", " ANSI", (None, "ansi")) == "ansi"
    assert one_of("mode", None, (None, "ansi")) is None
    with pytest.raises(CardzooError, match=r"Unknown mode 'Ansy'\. Did you mean 'ansi'"):
        one_of("mode", "Ansy", (None, "ansi"))
