"""Where records are written, and what is never lost."""

import dataclasses
import os
import sys
from pathlib import Path

import pytest
from playing import dealt, finish

import cardzoo
from cardzoo import Record
from cardzoo.cli import main
from cardzoo.envs.files import create_file
from cardzoo.envs.game import find_game
from cardzoo.envs.kernels.cache import cache_folder
from cardzoo.envs.text import records

POSITION = Path(__file__).parents[2] / "fixtures" / "records" / "schnapsen-position.json"


def run(*arguments):
    with pytest.raises(SystemExit) as ended:
        main([str(each) for each in arguments])
    return ended.value.code


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CARDZOO_CACHE_DIR", str(cache_folder()))  # or it would move with the home
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    Record.load(POSITION).save("~/saved.json")
    assert Record.load("~/saved.json").actions == Record.load(POSITION).actions
    cardzoo.evaluate("random", "random", "schnapsen", deals=2, record="~/games")
    assert run("watch", "random", "--record=~/watched.json") == 0
    assert {path.name for path in tmp_path.iterdir()} == {"saved.json", "games", "watched.json"}


def test_whenever_a_save_is_stopped_the_record_is_whole_or_absent(tmp_path):
    loaded, path, seen = Record.load(POSITION), tmp_path / "game.json", set()
    sys.setprofile(lambda *_: seen.add(path.read_bytes() if path.exists() else None))
    try:
        loaded.save(path)
    finally:
        sys.setprofile(None)
    assert seen == {None, loaded.to_json().encode()}
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path, monkeypatch, has_hard_links):
    if not has_hard_links:
        monkeypatch.setattr(os, "link", lambda *_: open(tmp_path))  # noqa: PTH123, SIM115 (any OSError)
    create_file(path := tmp_path / "game.json", b"first")
    with pytest.raises(FileExistsError, match=r"game\.json"):
        create_file(path, b"second")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"first"]


@pytest.mark.parametrize("command", ["play", "watch"])
def test_a_game_too_long_to_record_is_refused_before_it_begins(tmp_path, monkeypatch, capsys, command):
    monkeypatch.setattr(records, "MAX_MOVES", 100)
    assert run(command, "-o", "episode=match", "-o", "target=1000", "--record", tmp_path / "long.json") == 1
    output = capsys.readouterr()
    assert not output.out and "can take more with episode=match, target=1000" in output.err


@pytest.mark.parametrize("limit", ["MAX_MOVES", "MAX_BYTES"])
def test_a_game_that_outgrows_a_record_is_refused(tmp_path, monkeypatch, limit):
    finish(env := dealt("schnapsen", {"episode": "match"}, seed=0))
    monkeypatch.setattr(records, limit, 30)
    with pytest.raises(cardzoo.CardzooError, match="A record holds up to 30"):
        env.record().save(tmp_path / "long.json")
    assert not any(tmp_path.iterdir())


def test_a_move_in_two_words_is_one_action():
    deal = records._Deal(actions="trump hearts bid gang pass double Herz Ass")
    names = records._action_names(deal, find_game("dreierschnapsen"))
    assert names == ["trump:hearts", "bid:gang", "pass", "double", "Herz Ass"]


def test_actions_of_ones_own_game_are_not_joined_into_a_card():
    own = dataclasses.replace(find_game("schnapsen"), action_names=("king", "hearts"), actions_by_suit=())
    assert records._action_names(records._Deal(actions="King hearts"), own) == ["King", "hearts"]
