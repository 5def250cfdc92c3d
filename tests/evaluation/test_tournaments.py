"""Ladders in several processes."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict

import numpy as np
import psutil
import pytest
from tiny_runs import start_cardzoo

import cardzoo
from cardzoo import CardzooError
from cardzoo.evaluation import agent_processes

BOTS = """
import os, time
from collections import Counter
import numpy as np

class Bot:
    def __init__(self, seed, flaw, log):
        self.rng, self.flaw, self.log, self.moves = np.random.default_rng(seed), flaw, log, 0
        self.tallies = Counter()
        self.note(f"seed {seed}")

    def note(self, line):
        if self.log:
            with open(self.log, "a") as file:
                file.write(f"{os.getpid()} {line}\\n")

    def act(self, observations, masks):
        self.moves += 1
        self.tallies["moves"] += len(masks)
        self.note("asked")
        if self.flaw == "hangs":
            time.sleep(1000)
        if self.flaw == "stuck_in_c":
            sum(range(10**15))
        if self.flaw == "dies" and self.moves == 200:
            os._exit(7)
        if self.flaw == "quits":
            os._exit(0)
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


def notes(log):
    return [line.split() for line in log.read_text().splitlines()] if log.exists() else []


def test_a_factorys_agent_without_reseed_meets_each_opponent_as_in_evaluate(bot):
    result = cardzoo.ladder(["random", "rule", bot], "schnapsen", deals=50, seed=3)
    assert result.payoffs[1, 2] == cardzoo.evaluate("rule", bot, "schnapsen", deals=50, seed=3).mean_payoff


def test_jobs_and_processes_of_their_own_change_no_figure():
    class Historian:
        wants_history = True

        def act(self, observations, masks, history):
            legal, turns = [mask.nonzero()[0] for mask in masks], history.sum(axis=(1, 2))
            return [each[turn % len(each)] for each, turn in zip(legal, turns, strict=True)]

    ladder = [Historian(), "rule"], "snip_snap_snorum"
    alone = cardzoo.ladder(*ladder, deals=20, players=3)
    apart = cardzoo.ladder(*ladder, deals=20, players=3, jobs=2, on_fault="forfeit", seed=0)
    assert apart.to_dict() == alone.to_dict() | {"on_fault": "forfeit", "move_timeout": 10}


def test_no_bot_learns_the_seed_and_each_tournament_has_a_fresh_one(bot, tmp_path):
    agents, log = [f"Ada={bot}:log={tmp_path}/log", "rule"], tmp_path / "log"
    first, second = (cardzoo.ladder(agents, "schnapsen", deals=4, on_fault="forfeit") for _ in range(2))
    assert first.seed != second.seed and min(first.seed, second.seed) > 2**32
    seeds = [int(note[2]) for note in notes(log) if note[1] == "seed"]
    assert len(seeds) == 6 and len(set(seeds)) >= 4 and max(seeds) < 2**32
    assert first.tallies["Ada"]["moves"] + second.tallies["Ada"]["moves"] == len(notes(log)) - 6
    again = cardzoo.ladder(agents, "schnapsen", deals=4, on_fault="forfeit", seed=first.seed)
    assert again.to_dict() == first.to_dict()


@pytest.mark.parametrize(("game", "options"), [("schnapsen", {}), ("snip_snap_snorum", {"players": 3})])
def test_a_bots_process_sees_one_seat_of_each_deal_and_only_once(game, options, tmp_path):
    class Spy:
        def act(self, observations, masks):
            with (tmp_path / f"seen-{os.getpid()}").open("a") as file:
                file.write(observations[0].tobytes().hex() + "\n")
            return masks.argmax(axis=1)

    folder = tmp_path / "games"
    cardzoo.ladder({"spy": Spy(), "a": "rule"}, game, deals=2, on_fault="forfeit", record=folder, **options)
    views = Counter()  # all that one seat was shown in one seating
    for seating in {(path.parent, path.name.split("-")[3]) for path in folder.glob("*/*.json")}:
        by_seat = defaultdict(list)
        for record in map(cardzoo.Record.load, seating[0].glob(f"deal-*-seat-{seating[1]}-*")):
            env = record.env(0)
            for action in record.actions:
                if record.players[env.possible_agents.index(env.agent_selection)] == "spy":
                    by_seat[env.agent_selection].append(env.last()[0]["observation"].tobytes().hex())
                env.step(env.action_index(action))
        views.update(tuple(sorted(each)) for each in by_seat.values())
    assert Counter(tuple(sorted(path.read_text().split())) for path in tmp_path.glob("seen-*")) == views


def test_disqualified_entrants_are_listed_and_change_no_other_figure(command, bot, tmp_path):
    (tmp_path / "broken.py").write_text("def make(:")
    honest = ["rule", "random", "ppo"]
    faulty = [f"cheat={bot}:flaw=illegal", f"broken=py:{tmp_path}/broken.py:make", f"gone={bot}:flaw=quits"]
    arguments = ["--game", "schnapsen", "--deals", 10, "--on-fault", "forfeit", "--seed", 1]
    status, out, _ = command("ladder", *faulty, *honest, *arguments, "--json", "--plot", tmp_path / "a.png")
    result, alone = json.loads(out), cardzoo.ladder(honest, "schnapsen", deals=10, seed=1)
    assert status == 0 and result["ratings"][:3] == [None] * 3
    np.testing.assert_allclose(result["ratings_ci95"][3:], alone.ratings_ci95)
    reasons, faults = result["disqualified"], result["faults"]
    assert "more than a tenth" in reasons["cheat"] and "is not legal" in faults["cheat"]["first"]
    assert "SyntaxError" in reasons["broken"]
    assert faults["gone"] == {"games": 3, "first": "It crashed: its process ended with status 0."}


def test_an_exception_costs_only_the_game_that_it_came_from():
    class Picky:
        def act(self, observations, masks):
            if masks[:, 2].any() and masks[:, 3].any():
                raise ValueError("\x1b[2Jno\nqueen")
            return masks.argmax(axis=1)

    class Counting:
        """Plays as `Picky` does, and gives up where that fails."""

        def act(self, observations, masks):
            return np.where(masks[:, 2] & masks[:, 3], -1, masks.argmax(axis=1))

    alone = cardzoo.evaluate(Counting(), "rule", "schnapsen", deals=60, on_fault="forfeit")
    result = cardzoo.ladder([Picky(), "rule"], "schnapsen", deals=60, on_fault="forfeit", seed=0)
    assert result.faults["Picky"].games == alone.faults["agent"].games > 0
    assert result.payoffs[0, 1] == alone.mean_payoff
    assert "ValueError:  [2Jno queen" in str(result) and f"  {alone.faults['agent'].games}  " in str(result)


def test_a_bot_that_dies_now_and_then_loses_one_game_each_time(bot, tmp_path):
    agents = [f"frail={bot}:flaw=dies,log={tmp_path}/log", "rule"]
    result = cardzoo.ladder(agents, "schnapsen", deals=80, on_fault="forfeit", seed=0)
    deaths = list(Counter(note[0] for note in notes(tmp_path / "log") if note[1] == "asked").values()).count(
        200
    )
    assert result.faults == {"frail": (deaths, "It crashed: its process ended with status 7.")}
    assert deaths > 3 and not result.disqualified


def test_a_bot_that_always_hangs_costs_three_timeouts_in_all(bot, tmp_path):
    agents = [f"sleepy={bot}:flaw=hangs,log={tmp_path}/log", "rule", "random"]
    result = cardzoo.ladder(agents, "schnapsen", deals=50, on_fault="forfeit", move_timeout=0.3)
    assert result.faults == {"sleepy": (3, "It took more than 0.3 s for a move.")} and result.ranking == [
        1,
        2,
    ]
    assert "sleepy is disqualified. It broke down in 3 of 16 games." in str(result)


def test_without_forfeits_a_timeout_stops_the_ladder_and_names_the_agent(bot, monkeypatch):
    with pytest.raises(CardzooError, match=r"late, against rule: It took more than 0\.2 s for a move"):
        cardzoo.ladder(["rule", f"late={bot}:flaw=hangs"], "schnapsen", move_timeout=0.2)
    monkeypatch.setattr(agent_processes, "LOAD_SECONDS", 0.1)
    with pytest.raises(CardzooError, match=r"late could not be loaded: It took more than 0\.2 s to load"):
        cardzoo.ladder(["rule", f"late={bot}:flaw=slow_start"], "schnapsen", move_timeout=0.2)


def test_a_job_that_dies_names_its_pair(bot):
    with pytest.raises(CardzooError, match=r"rule against frail .* ended with status 0"):
        cardzoo.ladder(["rule", f"frail={bot}:flaw=quits"], "schnapsen", deals=2, jobs=2)


def test_an_object_that_cant_be_copied_is_the_callers_mistake():
    class Locked:
        lock = threading.Lock()

    with pytest.raises(CardzooError, match="give a py: name"):
        cardzoo.ladder(["rule", Locked()], "schnapsen", on_fault="forfeit")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "more"),
    [
        (signal.SIGTERM, ["--on-fault", "forfeit", "--move-timeout", 1000]),
        (signal.SIGTERM, ["--on-fault", "forfeit", "--move-timeout", 1000, "--jobs", 2]),
        (signal.SIGKILL, ["--on-fault", "forfeit", "--move-timeout", 1000, "--jobs", 2]),
        (signal.SIGTERM, []),
    ],
)
def test_a_bot_that_is_stuck_in_c_ends_with_its_ladder(bot, tmp_path, number, more):
    stuck = f"{bot}:flaw=stuck_in_c,log={tmp_path}/log"
    ladder = start_cardzoo("ladder", "rule", stuck, "--game", "schnapsen", *more)
    while not (asked := [note for note in notes(tmp_path / "log") if note[1] == "asked"]):
        assert ladder.poll() is None
        time.sleep(0.05)
    bots_process = psutil.Process(int(asked[0][0]))
    try:
        ladder.send_signal(number)
        _, err = ladder.communicate(timeout=60)  # which waits for all that hold its pipes
    except subprocess.TimeoutExpired:
        bots_process.kill()
        raise
    assert ladder.returncode in (130, -signal.SIGKILL) and "Traceback" not in err


@pytest.mark.slow
def test_a_script_without_a_main_guard_is_told_so(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("from cardzoo.evaluation.workers import Workers\nWorkers(abs)")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert "must do its work under" in done.stderr.splitlines()[-1]
