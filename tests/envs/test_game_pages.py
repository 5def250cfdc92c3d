"""Each game's page follows the template, and its tables say what the code does."""

import re
from pathlib import Path

import pytest
from setups import GAMES

from cardzoo.envs.game import all_games

SECTIONS = ["Rules", "Rulings", "Options", "Actions", "Observation", "Rewards", "Positions"]
BUILT_IN = [game for game in all_games() if str(game.engine).startswith("cardzoo.")]
each_page = pytest.mark.parametrize("game", BUILT_IN, ids=lambda game: game.name)


def sections(game):
    page = (Path(__file__).parents[2] / "docs" / "games" / f"{game.name}.md").read_text("utf-8")
    _, *parts = re.split(r"^## (.*)\n", page, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def first_table(text):
    """The rows below the heading, as cells without code marks."""
    rows = re.search(r"(^\|.*\n)+", text, flags=re.MULTILINE).group().splitlines()[2:]
    return [[cell.strip().strip("`") for cell in row.split("|")[1:-1]] for row in rows]


def test_every_game_has_setups_to_be_tested_with():
    assert {game.name for game in BUILT_IN} == set(GAMES)


@each_page
def test_the_page_follows_the_template(game):
    assert [heading for heading in sections(game) if heading in SECTIONS] == SECTIONS


@each_page
def test_the_options_table(game):
    defaults = game.parse_options({}).model_dump()
    expected = [[name, "" if value is None else str(value).lower()] for name, value in defaults.items()]
    assert [row[:2] for row in first_table(sections(game)["Options"])] == expected


@each_page
def test_the_observation_table(game):
    text = sections(game)["Observation"]
    assert f"<!-- table: observation {game.name} -->" in text
    assert f"{game.observation.size} features" in text


@each_page
def test_the_number_of_actions(game):
    assert f"{len(game.action_names)} actions" in sections(game)["Actions"]
