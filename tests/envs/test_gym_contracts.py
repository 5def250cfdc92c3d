"""What Gymnasium's own tools expect of the envs."""

import subprocess
import sys
import warnings

import gymnasium
import numpy as np
import pytest

import cardzoo  # noqa: F401 (registers the ids)

WRAPPER_IS_WRONG = tuple(map(int, gymnasium.__version__.split(".")[:2])) < (1, 4)


@pytest.mark.parametrize(("mode", "kind"), [("ansi_list", str), ("rgb_array_list", np.ndarray)])
def test_frames_can_be_collected(mode, kind):
    env = gymnasium.make("cardzoo/schnapsen-v0", render_mode=mode)
    _, info = env.reset(seed=0)
    env.step(info["action_mask"].argmax())
    assert [type(frame) for frame in env.render()] == [kind, kind]


@pytest.mark.parametrize("mode", ["same_step", "next_step"])
def test_recorded_returns_are_true_or_warned_of(mode):
    # The wrapper loses an episode's first reward, and only here is the first step often the last.
    game = "cardzoo/snip_snap_snorum-v0"
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        envs = gymnasium.make_vec(game, 64, opponent="random", autoreset_mode=mode)
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    _, infos = envs.reset(seed=0)
    true, recorded = [], []
    for _ in range(40):
        _, rewards, ended, _, infos = envs.step(infos["action_mask"].argmax(axis=1))
        true += rewards[ended].tolist()  # only the last step pays
        recorded += infos["episode"]["r"][ended].tolist() if ended.any() else []
    warned = any("autoreset_mode='next_step'" in str(each.message) for each in caught)
    assert len(true) > 100 and warned == (WRAPPER_IS_WRONG and mode == "same_step")
    assert (recorded == true) != warned


def test_an_id_with_the_module_works_where_cardzoo_was_never_imported():
    program = (
        "import gymnasium; print(gymnasium.make('cardzoo:cardzoo/schnapsen-v0').reset(seed=0)[1]['seat'])"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "0\n", result.stderr
