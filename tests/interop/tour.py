"""A little of everything that cardzoo asks of each dependency. test_versions.py runs it on other versions.

It keeps to one game, since another Numba compiles every kernel again.
"""

import json
import threading
import urllib.request

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

import cardzoo
from cardzoo.cli import main
from cardzoo.envs.game import find_game
from cardzoo.web.server import LOOPBACK_NAMES, listen, make_app, make_server

GAME = "schnapsen"
CONFIG = f"""
# Grüße aus Wien
game: {GAME}
total_steps: 2e3
network: {{hidden: [8]}}
ppo: {{num_envs: 32, batch_size: 1024, minibatch_size: 256}}
eval: {{opponents: [random], deals: 5, final_deals: 5}}
"""


def command(*arguments):
    with pytest.raises(SystemExit) as exit:
        main([str(each) for each in arguments])
    return exit.value.code


@pytest.mark.parametrize("name", [[], ["train"], ["eval"], ["ladder"], ["exploit"], ["play"]], ids=str)
def test_help(name, capsys):
    assert command(*name, "--help") == 0 and "Usage" in capsys.readouterr().out


def test_pettingzoos_own_checks():
    api_test(cardzoo.make(GAME), num_cycles=50)


def test_gymnasiums_own_checks_and_a_vector_env():
    env = gymnasium.make(f"cardzoo/{GAME}-v0", opponent="random", on_illegal="forfeit")
    check_env(env.unwrapped, skip_render_check=True)
    envs = gymnasium.make_vec(f"cardzoo/{GAME}-v0", 4, opponent="random")
    info, paid = envs.reset(seed=0)[1], 0
    for _ in range(30):
        _, rewards, _, _, info = envs.step(info["action_mask"].argmax(axis=1))
        paid += np.count_nonzero(rewards)
    assert paid >= 4


def test_a_picture():
    env = cardzoo.make(GAME, render_mode="rgb_array")
    env.reset(seed=0)
    assert len(np.unique(env.render())) > 50


def test_training_resuming_and_a_ladder(tmp_path, capsys):
    (tmp_path / "tiny.yaml").write_text(CONFIG, "cp1252")
    run, plot = tmp_path / "run", tmp_path / "ladder.png"
    assert command("train", tmp_path / "tiny.yaml", "--out", run) == 0
    assert command("train", run, "--resume", "total_steps=4000") == 0
    assert (run / "curves.png").exists() and any((run / "tensorboard").iterdir())
    capsys.readouterr()
    assert command("ladder", run, "ppo", "random", "--deals", 50, "--json", "--plot", plot) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["payoffs_ci95"][1][2][0] > 1 and plot.read_bytes().startswith(b"\x89PNG")


def test_a_bad_option_is_named():
    with pytest.raises(cardzoo.CardzooError, match="cards"):
        cardzoo.make(GAME, cards=21)


def test_the_table_deals():
    server = make_server(make_app([find_game(GAME)], [], 0, LOOPBACK_NAMES))
    wish = json.dumps({"game": f"{GAME}-v0", "options": {}, "seats": [{"agent": None}, {"agent": "random"}]})
    with listen("127.0.0.1", 0) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/api/tables"
        request = urllib.request.Request(address, wish.encode(), {"Content-Type": "application/json"})
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                assert json.load(response)["key"]
        finally:
            server.should_exit = True
            thread.join()
