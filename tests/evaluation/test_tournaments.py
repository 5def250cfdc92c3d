"""Ladders in several processes. Each takes a second or two to start, so one ladder serves several checks."""

import json
import multiprocessing
import subprocess
import sys
import threading

import numpy as np
import pytest

import cardzoo
from cardzoo import CardzooError
from cardzoo.evaluation import agent_processes as contestants

BOTS = """
import os, time
import numpy as np

class Bot:
    def __init__(self, seed, flaw, log):
        self.rng, self.flaw, self.log = np.random.default_rng(seed), flaw, log

    def act(self, observations, masks):
        if self.log:
            with open(self.log, "a") as file:
                file.write("asked\\n")
        if self.flaw == "hangs":
            time.sleep(1000)
        if self.flaw == "dies" and not os.path.exists(marker := __file__ + ".died"):
            open(marker, "w")
            os._exit(7)
        if self.flaw == "illegal":
            return masks.argmin(axis=1)
        return (self.rng.random(masks.shape) * masks).argmax(axis=1)

def make(game, seed, flaw=None, log=None, **options):
    if flaw == "slow_start":
        time.sleep(1000)
    return Bot(seed, flaw, log)
"""


@pytest.fixture
def bot(tmp_path):
    (tmp_path / "bots.py").write_text(BOTS)
    yield f"py:{tmp_path}/bots.py:make"
    assert not multiprocessing.active_children()


def test_a_factorys_agent_without_reseed_meets_each_opponent_as_in_evaluate(bot):
    result = cardzoo.ladder(["random", "rule", bot], "schnapsen", deals=50, seed=3)
    assert result.payoffs[1, 2] == cardzoo.evaluate("rule", bot, "schnapsen", deals=50, seed=3).mean_payoff


def test_jobs_and_processes_of_their_own_change_no_figure(bot):
    class Historian:
        wants_history = True

        def act(self, observations, masks, history):
            turns = history.sum(axis=(1, 2))
            return [
                (legal := mask.nonzero()[0])[turn % len(legal)]
                for mask, turn in zip(masks, turns, strict=True)
            ]

    ladder = [bot, "random", Historian()], "snip_snap_snorum"
    alone = cardzoo.ladder(*ladder, deals=20, players=3)
    apart = cardzoo.ladder(*ladder, deals=20, players=3, jobs=2, on_fault="forfeit")
    assert apart.to_dict() == alone.to_dict() | {"on_fault": "forfeit", "move_timeout": 10}


def test_faults_lose_their_games_and_are_counted(command, bot, tmp_path):
    (tmp_path / "broken.py").write_text("def make(:")
    agents = ["rule", f"cheat={bot}:flaw=illegal", f"broken=py:{tmp_path}/broken.py:make"]
    status, out, _ = command(
        "ladder", *agents, "--game", "schnapsen", "--deals", 10, "--on-fault", "forfeit", "--json"
    )
    result = json.loads(out)
    worst = cardzoo.make("schnapsen").options.worst_loss()
    assert status == 0 and result["payoffs"][0] == [0, worst, worst]
    # Between the two, the one that moves first loses.
    assert {name: each["games"] for name, each in result["faults"].items()} == {"cheat": 30, "broken": 30}
    assert "is not legal" in result["faults"]["cheat"]["first"]
    assert "SyntaxError" in result["faults"]["broken"]["first"]


def test_an_exception_costs_only_the_game_that_it_came_from(capfd):
    class Counter:
        """Plays as `Picky` does, and counts the games in which that fails."""

        games = 0

        def act(self, observations, masks):
            self.games += masks[:, 2].sum()
            return masks.argmax(axis=1)

    class Picky:
        def act(self, observations, masks):
            if masks[:, 2].any():
                print("about to fail")
                raise ValueError("\x1b[2Jno\nqueen")
            return masks.argmax(axis=1)

    cardzoo.evaluate(counter := Counter(), "rule", "schnapsen", deals=30)
    result = cardzoo.ladder([Picky(), "rule"], "schnapsen", deals=30, on_fault="forfeit")
    assert 0 < result.faults["Picky"].games == counter.games < 60
    assert "ValueError:  [2Jno queen" in str(result) and f"  {counter.games}  " in str(result)
    out, err = capfd.readouterr()
    assert "about to fail" in err and not out


def test_an_agent_that_always_hangs_costs_three_timeouts_in_all(bot, tmp_path):
    agents = [f"sleepy={bot}:flaw=hangs,log={tmp_path}/log", "rule", "random"]
    result = cardzoo.ladder(agents, "schnapsen", deals=50, on_fault="forfeit", move_timeout=0.5)
    assert result.faults == {"sleepy": (200, "sleepy took more than 0.5 s for a move.")}
    assert (tmp_path / "log").read_text().count("asked") == 3


def test_an_agent_whose_process_dies_is_started_again(bot):
    game = cardzoo.make("schnapsen").game
    agent = contestants.ProcessAgent(
        "frail", contestants.Contestant(f"{bot}:flaw=dies", game, {}, 0), 60, forfeits=True
    )
    step = cardzoo.make_batch("schnapsen", 3, seed=0).reset()
    try:
        actions = agent.begin(0).choose(step.observation, step.action_mask)
    finally:
        agent.close()
    assert actions[0] == contestants.FORFEIT and step.action_mask[np.arange(1, 3), actions[1:]].all()
    assert agent.faults == (1, "frail crashed: its process ended with status 7.")


def test_without_forfeits_a_timeout_stops_the_ladder_and_names_the_agent(bot, monkeypatch):
    monkeypatch.setattr(contestants, "LOAD_SECONDS", 0.1)
    with pytest.raises(CardzooError, match=r"late took more than 0\.2 s to load"):
        cardzoo.ladder(["rule", f"late={bot}:flaw=slow_start"], "schnapsen", move_timeout=0.2)


def test_a_job_that_dies_names_its_pair(bot):
    with pytest.raises(CardzooError, match=r"rule against frail .* ended with status 7"):
        cardzoo.ladder(["rule", f"frail={bot}:flaw=dies"], "schnapsen", deals=2, jobs=2)


def test_an_object_that_cant_be_copied_is_the_callers_mistake():
    class Locked:
        lock = threading.Lock()

    with pytest.raises(CardzooError, match="give a py: name"):
        cardzoo.ladder(["rule", Locked()], "schnapsen", on_fault="forfeit")


def test_a_script_without_a_main_guard_is_told_so(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("from cardzoo.evaluation.workers import Worker\nWorker(abs).send(1)")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert "must do its work under" in done.stderr.splitlines()[-1]
