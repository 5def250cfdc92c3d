"""What Gymnasium's own tools expect of the envs."""

import subprocess
import sys

import gymnasium
import numpy as np
import pytest

import cardzoo  # noqa: F401 (registers the ids)


@pytest.mark.parametrize(("mode", "kind"), [("ansi_list", str), ("rgb_array_list", np.ndarray)])
def test_frames_can_be_collected(mode, kind):
    env = gymnasium.make("cardzoo/schnapsen-v0", render_mode=mode)
    _, info = env.reset(seed=0)
    env.step(info["action_mask"].argmax())
    assert [type(frame) for frame in env.render()] == [kind, kind]


@pytest.mark.parametrize("mode", ["same_step", "next_step"])
def test_recorded_returns_and_lengths_are_true(mode):
    # An older wrapper loses an episode's first step, and only here is the first step often the last.
    envs = gymnasium.make_vec("cardzoo/snip_snap_snorum-v0", 64, opponent="random", autoreset_mode=mode)
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    _, infos = envs.reset(seed=0)
    true, recorded, lengths = [], [], np.zeros(64, int)
    for _ in range(40):
        _, rewards, ended, _, infos = envs.step(infos["action_mask"].argmax(axis=1))
        lengths += 1
        for row in np.flatnonzero(ended):
            true.append((rewards[row], lengths[row]))  # only the last step pays
            recorded.append((infos["episode"]["r"][row], infos["episode"]["l"][row]))
        lengths[ended] = 0 if mode == "same_step" else -1
    assert len(true) > 100 and recorded == true


def test_an_id_with_the_module_works_where_cardzoo_was_never_imported():
    program = (
        "import gymnasium; print(gymnasium.make('cardzoo:cardzoo/schnapsen-v0').reset(seed=0)[1]['seat'])"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "0\n", result.stderr
