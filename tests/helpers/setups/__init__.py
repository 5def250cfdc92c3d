"""The games and options that the game-independent tests run over: one YAML file a game, beside this one.

`main` lists the few setups that slow tests take. `grid` lists values to combine in every way, and
`further` the setups that don't fit such a grid.
"""

import itertools
from pathlib import Path

import pytest
from ruamel.yaml import YAML

_FILES = {path.stem: YAML(typ="safe").load(path) for path in sorted(Path(__file__).parent.glob("*.yaml"))}


def setup_id(game, options):
    return "-".join([game, *(f"{key}={value}" for key, value in options.items())])


def _combinations(grid):
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def _parametrize(setups):
    return pytest.mark.parametrize(("game", "options"), setups, ids=[setup_id(*each) for each in setups])


GAMES = list(_FILES)
MAIN_SETUPS = [(game, options) for game, file in _FILES.items() for options in file["main"]]
ALL_SETUPS = [
    (game, options)
    for game, file in _FILES.items()
    for options in _combinations(file["grid"]) + file.get("further", [])
]

each_game = pytest.mark.parametrize("game", GAMES)
main_setups = _parametrize(MAIN_SETUPS)
all_setups = _parametrize(ALL_SETUPS)
