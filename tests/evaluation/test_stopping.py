"""Measurements that are stopped or fail: their results so far, and going on from their records."""

import json
import os
import shutil
import signal
import time
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import cardzoo
from cardzoo import CardzooError
from cardzoo.baselines.loading import WEIGHTS
from cardzoo.baselines.neural.checkpoint import is_network


class Costly:
    """It raises `error` once it has made so many moves."""

    def __init__(self, moves=10**9, error=KeyboardInterrupt):
        self.service, self.moves = SimpleNamespace(limit=moves, error=error), 0

    def act(self, observations, masks):
        if self.moves >= self.service.limit:
            raise self.service.error
        self.moves += len(masks)
        return masks.argmax(axis=1)


def stopped(measure, *arguments, **settings):
    with pytest.raises(KeyboardInterrupt) as stop:
        measure(*arguments, **settings)
    return stop.value


def test_a_stopped_evaluation_gives_most_of_the_games_that_were_played():
    stop = stopped(cardzoo.evaluate, Costly(3000), "random", "schnapsen")
    same = cardzoo.evaluate(again := Costly(), "random", "schnapsen", deals=stop.result.deals)
    assert stop.result.to_dict() == same.to_dict() and again.moves > 0.75 * 3000
    assert "waiting for Costly" in str(stop)
    assert stopped(cardzoo.evaluate, Costly(5), "rule", "schnapsen").result is None


def test_a_stopped_ladder_rates_the_agents_that_have_played():
    agents = {"random": "random", "rule": "rule", "slow": Costly(600), "last": "rule"}
    result = stopped(cardzoo.ladder, agents, "schnapsen", deals=300).result
    assert result.deals_by_pair[0].tolist() == [0, 300, 32, 0] and "last has no result yet" in str(result)
    assert sorted(result.ranking) == [0, 1, 2] and np.isnan(result.payoffs[1, 2])
    assert result.ratings[2] - result.ratings[0] == pytest.approx(result.payoffs[2, 0])
    assert result.rating(2).margin > result.payoff(2, 0).margin / 2
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["ratings"][3] is None


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("name", ["eval", "ladder"])
def test_a_stopped_command_prints_its_result_so_far(command, tmp_path, name, number):
    (tmp_path / "bot.py").write_text(
        "import signal\n"
        "class Bot:\n"
        "    moves = 0\n"
        "    def __init__(self, game, seed): pass\n"
        "    def act(self, observations, masks):\n"
        "        Bot.moves += len(masks)\n"
        f"        if self.moves > 600: signal.raise_signal({number:d})\n"
        "        return masks.argmax(axis=1)\n"
    )
    status, out, err = command(name, f"py:{tmp_path}/bot.py:Bot", "rule", "--game", "schnapsen", "--json")
    assert (status, json.loads(out)["deals"]) == (130, 32) and "This is the result so far" in err


def test_jobs_that_are_stopped_give_their_unfinished_pairs(tmp_path, monkeypatch):
    monkeypatch.setattr("cardzoo.evaluation.ladder._SECONDS_FOR_JOBS_TO_STOP", 30)  # for a loaded machine
    ladders_process = os.getpid()

    class Stuck:
        """In its third round. The second to get there presses Ctrl-C."""

        moves = 0

        def act(self, observations, masks):
            self.moves += len(masks)
            if self.moves > 600:
                try:
                    (tmp_path / "first").mkdir()  # which only one can do, even at the same moment
                except FileExistsError:
                    os.kill(ladders_process, signal.SIGINT)
                time.sleep(60)
            return masks.argmax(axis=1)

    result = stopped(cardzoo.ladder, [Stuck(), "rule", "random"], "schnapsen", jobs=2).result
    assert result.deals_by_pair[0].tolist() == [0, 32, 32] and result.ranking[0] == 1


@pytest.mark.parametrize(
    ("game", "options"), [("schnapsen", {"episode": "match"}), ("snip_snap_snorum", {"players": 3})]
)
def test_an_evaluation_goes_on_from_its_records_and_plays_no_game_twice(tmp_path, game, options):
    def evaluate(agent, **settings):
        return cardzoo.evaluate(agent, "random", game, deals=20, **settings, **options)

    whole = evaluate(once := Costly())
    with pytest.raises(CardzooError, match="429"):
        evaluate(Costly(0.95 * once.moves, OSError("HTTP 429")), record=tmp_path)
    records = {path: cardzoo.Record.load(path) for path in tmp_path.glob("*.json")}
    assert 0.8 * whole.games < len(records) < whole.games
    assert evaluate(rest := Costly(), record=tmp_path).to_dict() == whole.to_dict()
    assert rest.moves < 0.2 * once.moves and len(list(tmp_path.glob("*.json"))) == whole.games
    assert evaluate(Costly(0), record=tmp_path).to_dict() == whole.to_dict()
    for path, record in records.items():
        seat = int(path.name.split("-")[3])
        assert [name == "Costly" for name in record.players] == [
            each == seat for each in range(whole.games // 20)
        ]


def test_a_game_is_recorded_as_soon_as_it_ends(tmp_path):
    class Watcher:
        def act(self, observations, masks):
            saved.append(len(list(tmp_path.glob("*.json"))))
            return masks.argmax(axis=1)

    saved = []
    cardzoo.evaluate(Watcher(), "rule", "schnapsen", deals=16, record=tmp_path)
    assert set(saved) & set(range(1, 16))


def test_forfeited_games_are_recorded_and_stay_lost(tmp_path):
    class Picky(Costly):
        def act(self, observations, masks):
            return np.where(masks[:, 2], -1, super().act(observations, masks))

    first, again = (
        cardzoo.evaluate(agent, "rule", "schnapsen", deals=8, record=tmp_path, on_fault="forfeit")
        for agent in (Picky(), Picky(0))
    )
    np.testing.assert_array_equal(first.payoffs, again.payoffs)
    assert first.faults["agent"].games == again.faults["agent"].games == len(list(tmp_path.glob("*forfeit*")))
    with pytest.raises(CardzooError, match="go on with --on-fault forfeit"):
        cardzoo.evaluate(Picky(), "rule", "schnapsen", deals=8, record=tmp_path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "another seed"),
        ({"rules": "vu"}, "has the options"),
        ({"opponent": "random"}, r"has the players \['rule-v0', 'rule-v0'\]"),
        ({"game": "snip_snap_snorum"}, "has the game schnapsen-v0"),
    ],
)
def test_records_of_another_measurement_are_refused(tmp_path, change, cause):
    arguments = {"agent": "rule", "opponent": "rule", "game": "schnapsen", "record": tmp_path}
    cardzoo.evaluate(**arguments, deals=2)
    with pytest.raises(CardzooError, match=cause):
        cardzoo.evaluate(**arguments | change, deals=4)
    assert len(list(tmp_path.glob("*.json"))) == 4


def test_so_is_a_folder_of_other_files(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(CardzooError, match="holds other files"):
        cardzoo.evaluate("rule", "rule", "schnapsen", deals=2, record=tmp_path)


@pytest.mark.parametrize("measure", [cardzoo.evaluate, lambda *two, **more: cardzoo.ladder(two, **more)])
@pytest.mark.parametrize("name", ["mine.safetensors", "bot.py", "tactics.py", "prompt.txt"])
def test_no_games_are_added_to_those_of_an_agent_whose_files_have_changed(tmp_path, measure, name):
    network = shutil.copy(WEIGHTS / "ppo-v0-schnapsen_house.safetensors", tmp_path / "mine.safetensors")
    (tmp_path / "bot.py").write_text("from tactics import make\n")
    (tmp_path / "tactics.py").write_text(
        "import cardzoo\nmake = lambda game, **_: cardzoo.load_agent('rule', game)\n"
    )
    (tmp_path / "prompt.txt").write_text("Win.")
    agents, folder = (network, f"py:{tmp_path}/bot.py:make:prompt={tmp_path}/prompt.txt"), tmp_path / "games"
    measure(*agents, deals=2, record=folder)
    (tmp_path / "analysis.py").touch()
    (tmp_path / name).touch()
    measure(*agents, deals=3, record=folder)

    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[:-4] + bytes(4) if name == network.name else content + b"\n")
    with pytest.raises(CardzooError, match=f"{name} has changed since"):
        measure(*agents, deals=4, record=folder)
    assert len(list(folder.rglob("*.json"))) == 6
    (folder / ".agents").unlink()  # as the message says, for a bot that was only mended
    assert measure(*agents, deals=4, record=folder).deals == 4


def test_nor_to_those_of_another_agent_with_the_same_name(tmp_path):
    class Highest:
        def act(self, observations, masks):
            return masks.cumsum(axis=1).argmax(axis=1)

    Highest.__name__ = "Costly"
    sampling, greedy, retrained = (
        cardzoo.load_agent("ppo", "schnapsen", greedy=each) for each in (False, True, False)
    )
    retrained.set_tensors(
        {name: -each if "network" in name else each for name, each in greedy.tensors().items()}
    )
    changes = [
        ("ppo", "ppo:greedy=true"),
        ("rule", "random"),
        (Costly(), Highest()),
        (sampling, greedy),
        (sampling, retrained),
        ("rule", Costly()),
    ]
    for number, (before, after) in enumerate(changes):
        settings = {"game": "schnapsen", "record": tmp_path / str(number)}
        cardzoo.ladder({"Ada": before, "Ben": "rule"}, deals=2, **settings)
        with pytest.raises(CardzooError, match=r"Ada: its [\w ]+ has changed since"):
            cardzoo.ladder({"Ada": after, "Ben": "rule"}, deals=4, **settings)


class Bot(Costly):
    def __init__(self, setting):
        super().__init__()
        self.setting = setting

    def act(self, observations, masks):
        if is_network(self.setting):
            self.setting.act(observations, masks)  # which fills its caches
        return super().act(observations, masks)


def text_agent(model):
    return cardzoo.TextAgent(lambda prompt: model, "schnapsen", attempts=1)


@pytest.mark.parametrize(
    "make",
    [
        Bot,
        text_agent,
        lambda word: Bot(text_agent(word)),
        lambda word: Bot(cardzoo.load_agent("ppo", "schnapsen", greedy=word == "rule")),
        lambda word: Bot({"weights": np.full(10**5, len(word))}),
        lambda word: Bot(torch.nn.PReLU(init=len(word))),
    ],
)
def test_nor_to_those_of_an_object_that_holds_something_else(tmp_path, make):
    def evaluate(agent, deals):
        return cardzoo.evaluate(agent, "rule", "schnapsen", deals=deals, record=tmp_path, on_fault="forfeit")

    evaluate(used := make("rule"), 2)
    evaluate(make("rule"), 2)
    evaluate(used, 3)  # whose counters have grown
    with pytest.raises(CardzooError, match=r"The agent: its attribute (setting|reply) has changed since"):
        evaluate(make("random"), 3)


def test_a_ladder_goes_on_from_its_records(tmp_path):
    def ladder(agent, **settings):
        return cardzoo.ladder(
            {"a/b": "random", "Ada": agent, "A_B": "rule"}, "schnapsen", deals=8, **settings
        )

    whole = ladder(once := Costly())
    stopped(ladder, Costly(0.9 * once.moves), record=tmp_path)
    assert ladder(rest := Costly(), record=tmp_path).to_dict() == whole.to_dict()
    assert rest.moves < once.moves / 3 and len(list(tmp_path.glob("*/*.json"))) == 3 * 16
    (record,) = map(cardzoo.Record.load, tmp_path.glob("Ada-against-*/deal-0000-seat-1-*"))
    assert record.players == ["A_B", "Ada"]


def test_a_tournament_finds_its_secret_seed_again(tmp_path):
    def tournament(**settings):
        agents = ["random", "rule"]
        return cardzoo.ladder(agents, "schnapsen", deals=4, on_fault="forfeit", record=tmp_path, **settings)

    assert tournament().to_dict() == tournament().to_dict()
    with pytest.raises(CardzooError, match="another seed"):
        tournament(seed=0)
