"""A run's resume file holds its games as bytes, so a change to a state's dtype needs a migration."""

import json
from pathlib import Path

import pytest

from cardzoo.envs.game import find_game

PINNED = json.loads(Path(__file__).with_name("saved_states.json").read_text("utf-8"))


@pytest.mark.parametrize("game", PINNED)
def test_a_state_is_laid_out_as_it_was_released(game):
    assert str(find_game(game).load_engine().dtype.descr) == PINNED[game]
