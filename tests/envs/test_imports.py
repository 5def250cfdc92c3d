import subprocess
import sys

PROGRAM = """
import importlib, pkgutil, sys

import cardzoo
from cardzoo.envs.game import all_games

for game in all_games():
    game.parse_options({}), game.action_index(game.action_names[0])
assert not {"numba", "torch"} & set(sys.modules), "names and options need neither Numba nor torch"

for module in pkgutil.walk_packages(cardzoo.envs.__path__, "cardzoo.envs."):
    importlib.import_module(module.name)
for game in all_games():
    env = cardzoo.make(game.id)
    env.reset()
    cardzoo.sample_env(game.id, env.last()[0])
    cardzoo.make_batch(game.id, 2).reset()
assert "numba" in sys.modules and "torch" not in sys.modules, "the envs need no torch"
"""


def test_heavy_libraries_load_only_when_needed():
    result = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
