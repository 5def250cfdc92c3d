"""Kernels check no bounds, so the random-play tests run once more in a process where they do."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

RUN_CHECKED = """
import sys

import numpy as np
import pytest

from cardzoo.envs.drivers import drivers_for
from cardzoo.envs.game import all_games

# The arrays are cut from longer ones, so that this harms nothing if the checks are off.
for game in all_games():
    states = game.load_engine().blank_states(game.parse_options({}))
    streams, features, mask = np.zeros(1, np.uint64), np.zeros(10_000, np.float32), np.zeros(64, np.int8)
    drivers_for(game).deal_one(states, streams, 0)
    with pytest.raises(IndexError):
        drivers_for(game).observe_whole_tables(states, np.zeros(1, np.int64), features[None, :1])
    with pytest.raises(IndexError):
        drivers_for(game).observe_one(states, 0, 0, 0, features[:1], mask)

sys.exit(pytest.main(["-q", "-x", "-p", "no:cacheprovider", sys.argv[1]]))
"""


@pytest.mark.slow
def test_random_play_stays_in_bounds():
    result = subprocess.run(
        [sys.executable, "-c", RUN_CHECKED, Path(__file__).with_name("test_random_play.py")],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
    assert " passed" in result.stdout
