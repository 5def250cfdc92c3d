"""A record gives back the game that it was made from."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from playing import dealt, finish, payoffs, play, random_actions, snapshot, start
from setups import each_game, main_setups

import cardzoo
from cardzoo import CardzooError
from cardzoo.envs.game import find_game
from cardzoo.envs.text.records import Record

FIXTURES = Path(__file__).parents[2] / "fixtures" / "records"


def through_json(env):
    return Record.from_json(env.record().to_json())


@main_setups
def test_every_move_replays_exactly(game, options):
    env = dealt(game, options, seed=5)
    states = [snapshot(env)]
    for action in random_actions(env):
        env.step(action)
        states.append(snapshot(env))
    record = through_json(env)
    assert record.payoffs == payoffs(env) and len(record.actions) == len(states) - 1
    assert [snapshot(record.env(moves)) for moves in range(len(states))] == states
    assert record.env().information_state("player_1") == env.information_state("player_1")
    assert record.env().record().to_json() == record.to_json() == env.record().to_json()


@pytest.mark.parametrize(
    ("game", "options", "position"),
    [
        ("schnapsen", {}, {"hands": ["AH JC", "TH AS"], "trump": "S", "points": [50, 40], "leader": 1}),
        (
            "schnapsen",
            {"episode": "match"},
            {"hands": ["AH", "TH"], "trump": "S", "has_trick": [True, False]},
        ),
        (
            "schnapsen",
            {"rules": "standard"},
            {"hands": ["KH QH", "TS JC"], "talon": "AD JH", "points": [40, 35], "closed_by": 0}
            | {"points_at_close": 0},
        ),
        ("snip_snap_snorum", {"players": 3}, {"hands": ["3S 9H", "4S 2C", "5S KD"], "leader": 2}),
        (
            "dreierschnapsen",
            {"episode": "match"},
            {"hands": ["KH QH", "AS TS", "AD TD"], "trump": "H", "contract": "normal", "doubling": 2}
            | {"points": [30, 20], "tricks": [3, 1], "leader": 2, "score": [3, 20, 9]},
        ),
        (
            "dreierschnapsen",
            {},
            {"hands": ["JS KH QH KD QD KC", "AS TS KS QS AH TH", "JH AD TD AC TC QC"], "forehand": 1}
            | {"trump": "S"},
        ),
    ],
)
def test_positions_replay_exactly(game, options, position):
    env = start(game, position, **options)
    opening = snapshot(env)
    record = through_json(finish(env))
    assert snapshot(record.env(0)) == opening and snapshot(record.env()) == snapshot(env)


@pytest.mark.parametrize(
    ("name", "moves", "paid"),
    [
        ("records/dreierschnapsen", 21, [12, -6, -6]),
        ("records/schnapsen-match", 71, [1, -1]),
        ("records/schnapsen-position", 4, [3, -3]),
        ("records/snip_snap_snorum", 11, [7, -2, -5]),
        ("0.2/records/dreierschnapsen-match", 15, [1, -2, 1]),
        ("0.2/records/schnapsen-8-led", 5, [-3, 3]),
        ("0.2/records/snip_snap_snorum-by-hand", 49, [3, -3]),
        ("0.2/records/kuhn_poker", 2, [-1, 1]),
    ],
)
def test_records_of_earlier_releases_still_open(name, moves, paid, own_registry):
    find_game(f"py:{Path(__file__).parents[3] / 'examples/kuhn_poker/kuhn_poker.py'}:GAME")
    record = Record.load(FIXTURES.parent / f"{name}.json")
    assert (len(record.actions), record.payoffs) == (moves, paid)
    assert payoffs(record.env()) == paid


def test_an_unfinished_game_can_be_played_on():
    env = play(start("schnapsen", {"hands": ["AH JC", "TH AS"], "trump": "S", "points": [50, 40]}), "AH")
    record = through_json(env)
    assert record.payoffs is None and payoffs(play(record.env(), "TH")) == [2, -2]


def test_a_forfeited_game_is_recorded_as_unfinished():
    env = start("schnapsen", {"hands": ["AH JC", "TH AS"], "trump": "S"}, on_illegal="forfeit")
    record = through_json(play(env, "AH AS"))
    assert (record.actions, record.payoffs) == (["AH"], None)


def test_a_match_may_stop_between_deals():
    values = json.loads((FIXTURES / "schnapsen-match.json").read_text())
    del values["deals"][1:], values["payoffs"]
    assert json.loads(Record.from_json(json.dumps(values)).to_json()) == values


def test_a_sampled_world_has_no_record():
    world = cardzoo.sample_env("schnapsen", dealt("schnapsen", {}).last()[0])
    with pytest.raises(CardzooError, match="has no record"):
        world.record()


def test_the_gymnasium_env_records_too():
    env = gymnasium.make("cardzoo/schnapsen-v0", seat=1)
    over, info = False, env.reset(seed=0)[1]
    while not over:
        _, reward, over, _, info = env.step(info["action_mask"].argmax())
    record = through_json(env.unwrapped)
    assert record.players == ["opponent", "learner"] and record.payoffs[1] == reward


def test_a_game_that_cannot_write_positions_is_recorded_by_its_shuffle(monkeypatch):
    monkeypatch.setitem(vars(find_game("schnapsen").load_engine()), "position_of", None)
    env = finish(dealt("schnapsen", {"episode": "match"}))
    assert "position" not in env.record().to_json() and snapshot(through_json(env).env()) == snapshot(env)
    with pytest.raises(CardzooError, match="needs position_of"):
        start("schnapsen", {"hands": ["AH", "TH"], "trump": "S"}).record()
    with pytest.raises(CardzooError, match="needs position_of"):
        Record.load(FIXTURES / "schnapsen-match.json").to_json()


def test_saving_never_replaces_a_file(tmp_path):
    record, path = dealt("schnapsen", {}).record(["Zoë", "Łukasz\x1b[2J"]), tmp_path / "première partie.json"
    record.save(path)
    assert Record.load(path).players == ["Zoë", "Łukasz[2J"]
    content = path.read_bytes()
    with pytest.raises(CardzooError, match="exists already"):
        dealt("schnapsen", {}, seed=1).record().save(path)
    assert path.read_bytes() == content


@each_game
def test_evaluate_records_every_game_and_measures_the_same(game, tmp_path):
    result = cardzoo.evaluate("random", "rule", game, deals=6, seed=2, record=tmp_path / "new" / "games")
    assert np.array_equal(result.payoffs, cardzoo.evaluate("random", "rule", game, deals=6, seed=2).payoffs)
    paths = sorted((tmp_path / "new" / "games").glob("*.json"))
    for path, ((deal, seat), payoff) in zip(paths, np.ndenumerate(result.payoffs), strict=True):
        assert path.name == f"deal-{deal:04}-seat-{seat}-{'won' if payoff > 0 else 'lost'}.json"
        record = Record.load(path)
        assert record.payoffs[seat] == payoff and record.players.index("random-v0") == seat
    assert Record.load(paths[0]).env(0).text() == dealt(game, {}, seed=2).text()


def test_evaluate_records_matches(tmp_path):
    result = cardzoo.evaluate("random", "rule", "schnapsen", deals=2, record=tmp_path, episode="match")
    records = [Record.load(path) for path in sorted(tmp_path.glob("*.json"))]
    assert [each.payoffs[at % 2] for at, each in enumerate(records)] == result.payoffs.ravel().tolist()
    assert all(len(json.loads(each.to_json())["deals"]) >= 3 for each in records)


def test_evaluate_keeps_out_of_a_used_folder(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for folder in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(CardzooError, match=r"new or empty folder|is a file"):
            cardzoo.evaluate("random", "rule", "schnapsen", deals=2, record=folder)
    with pytest.raises(CardzooError, match="use fewer deals"):
        cardzoo.evaluate("random", "rule", "schnapsen", deals=10**6, record=tmp_path / "many")
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
