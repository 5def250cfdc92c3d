"""`play`, `watch` and `replay`: at a real prompt where that matters, and otherwise in this process."""

import io
import os
import re
import shutil
import sys
import time
from pathlib import Path

import httpx
import pexpect
import pytest
from card_names import cards_named
from historian import HISTORIAN
from PIL import Image, ImageSequence
from setups import each_game

from cardzoo.cli import main
from cardzoo.envs.text.records import Record
from cardzoo.terminal import HELP

RECORDS = Path(__file__).parents[1] / "fixtures" / "records"
ASKED = r"(?:Choose from:|Press Enter for) ([^\r\n]*?)\.?\r\n[^\n]*> "


@pytest.fixture
def spawn():
    children = []

    def start(*arguments):
        command = ["-m", "cardzoo", *map(str, arguments)]
        variables = os.environ | {"TERM": "dumb", "PYTHONUTF8": "1"}
        children.append(pexpect.spawn(sys.executable, command, encoding="utf-8", env=variables, timeout=300))
        children[-1].delaybeforesend = None
        return children[-1]

    yield start
    for child in children:
        child.close(force=True)


@pytest.fixture
def run(capsys, monkeypatch):
    def command(*arguments, typed=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as exit:
            main([str(each) for each in arguments])
        return exit.value.code, *capsys.readouterr()

    return command


@pytest.mark.slow
@each_game
def test_a_whole_game_at_a_real_prompt(spawn, game, tmp_path):
    child = spawn(
        "play", "rule", "--game", game, "--seed", 0, "--delay", 0, "--record", tmp_path / "game.json"
    )
    child.expect(ASKED)
    child.sendline("1x")
    child.expect("'1x' is not a card or an action of this game")
    typed = []
    while child.expect([ASKED, r"\n([^\n]*) wins? the (?:match|deal|game)[,:]"]) == 0:
        typed.append(child.match[1].split()[0])
        child.sendline(typed[-1].lower())
    won = child.match[1].startswith("You")
    child.expect(pexpect.EOF)

    record = Record.load(tmp_path / "game.json")
    own = [
        name for moves, name in enumerate(record.actions) if record.env(moves).agent_selection == "player_0"
    ]
    assert child.wait() == 0 and (record.payoffs[0] > 0) == won
    assert own == [record.env().action_names[record.env().action_index(name)] for name in typed]
    assert record.options.get("target") == (7 if game == "schnapsen" else None)


@pytest.mark.slow
def test_ctrl_c_keeps_the_record_and_shows_no_traceback(spawn, tmp_path):
    child = spawn("play", "--seed", 1, "--delay", 0, "--record", tmp_path / "game.json")
    child.expect(ASKED)
    child.sendline("close")
    child.expect(ASKED)
    time.sleep(0.5)  # as a person would: Python's readline can miss a signal that comes with its prompt
    child.sendintr()
    child.expect(pexpect.EOF)
    assert "Traceback" not in child.before and Record.load(tmp_path / "game.json").actions == ["close"]


@pytest.mark.slow
def test_replay_steps_back_and_forth_at_a_real_prompt(spawn):
    child = spawn("replay", RECORDS / "schnapsen-match.json")
    child.expect("move 0 of 71 > ")
    for key, told, move in (
        ("", "player_0 leads K♥", 1),
        ("21", "player_0 goes out with 82 points", 21),
        ("b", "player_0 leads 10♣", 20),
        ("99", "not a key or a move from 0 to 71", 20),
    ):
        child.sendline(key)
        child.expect(f"{told}.*move {move} of 71 > ")
    child.sendline("a")
    child.expect("player_0 wins the match")
    child.expect(pexpect.EOF)
    assert child.wait() == 0


@pytest.mark.slow
def test_serve_listens_on_loopback_and_ends_on_ctrl_c(spawn):
    child = spawn("serve", "--port", 0)
    child.expect(r"(http://127\.0\.0\.1:\d+/) ")
    assert "<title>cardzoo</title>" in httpx.get(child.match[1], trust_env=False, timeout=60).text
    child.sendintr()
    child.expect(pexpect.EOF)
    assert "Traceback" not in child.before


def test_mistakes_ask_again_and_change_nothing(run, tmp_path):
    typed = "\n".join(["ah", "marry", "[bold]", "", "help", "K ♥", "quit"])
    status, out, _ = run("play", "--seed", 1, "--record", tmp_path / "game.json", typed=typed)
    assert status == 0 and "'ah' is not allowed now" in out and "'[bold]' is not a card" in out
    assert "Nobody draws again" in out and Record.load(tmp_path / "game.json").actions[0] == "KH"


def test_actions_are_understood_as_people_say_them(run, tmp_path):
    typed = "trump\nHearts\nbid Schnapser\n"
    arguments = ("--game", "dreierschnapsen", "--seed", 4, "--record", tmp_path / "game.json")
    assert "Which one: trump:S or trump:H or trump:D?" in run("play", *arguments, typed=typed)[1]
    assert Record.load(tmp_path / "game.json").actions[:2] == ["trump:H", "bid:schnapser"]


def test_a_hint_names_legal_moves(run):
    hint = re.search("choose .* not how often it wins.\n(.*)", run("play", "--seed", 1, typed="hint\n")[1])[1]
    assert {each.split()[0] for each in hint.split(", ")} <= {"K♠", "K♥", "A♦", "close"} and "%" in hint


def test_why_tells_what_is_sure_and_no_card_that_would_be_drawn(run):
    out = run("play", "--seed", 1, "--seat", 1, typed="why\n")[1]
    reasons = re.search(r"would happen: (You play .* takes? the trick for .*the best other move.*)", out)[1]
    assert "ppo-v2 would" in out and "You draw" not in reasons


def test_three_player_schnapsen_begins_without_bettler_unless_it_is_chosen(run):
    assert "bettler=False" in run("play", "--game", "dreierschnapsen")[1]
    assert "bettler=True" in run("play", "--game", "dreierschnapsen", "-o", "bettler=true")[1]


def test_a_record_names_who_sat_where(run, tmp_path):
    for number, (naming, name) in enumerate((((), "human"), (("--name", "Zoë"), "Zoë"))):
        path = tmp_path / f"{number}.json"
        run("play", "rule", "--game", "dreierschnapsen", "--seat", 1, "--record", path, *naming)
        assert Record.load(path).players == ["rule", name, "rule"]


def test_names_cannot_steer_the_terminal(run, trained, tmp_path):
    folder = tmp_path / "a\x1b[2J\nb"
    folder.mkdir()
    checkpoint = shutil.copy(trained.path / "policy.safetensors", folder)
    status, out, _ = run("watch", checkpoint, "--record", folder / "game.json")
    assert status == 0 and "a[2J b A leads" in out and "\x1b" not in out


def test_an_agent_that_wants_the_history_gets_it(run):
    status, out, _ = run("watch", HISTORIAN, "--game", "dreierschnapsen", "--seed", 1)
    assert status == 0 and "Historian A" in out and " the deal, for " in out and "Bettler" not in out


@each_game
def test_play_shows_only_ones_own_cards(run, game, tmp_path):
    out = run("play", "random", "--game", game, "--seat", 1, "--seed", 2, "--record", tmp_path / "game.json")[
        1
    ]
    env = Record.load(tmp_path / "game.json").env()
    hand = set(env.episode.view(1).seats[1].piles["hand"].cards)
    assert hand <= cards_named(out.replace(HELP, "")) <= cards_named(env.text("player_1"))


@each_game
def test_watch_repeats_by_seed_and_replay_tells_the_same_story(run, game, tmp_path):
    arguments = ("watch", "random", "rule", "--game", game, "--seed", 3)
    watched = run(*arguments, "--record", tmp_path / "game.json")[1]
    replayed = run("replay", tmp_path / "game.json")[1]
    assert (
        re.search("wins? the (deal|game), for", replayed)
        and replayed in watched
        and replayed in run(*arguments)[1] in watched
    )
    assert "░" not in watched and "░" in run("replay", tmp_path / "game.json", "--seat", 0)[1]


def test_a_checkpoint_brings_its_game_and_rules(run, trained):
    assert (
        "rules=standard" in (out := run("play", trained.path)[1]) and "target=7" in out and " trained " in out
    )


def test_replay_saves_a_gif_with_a_frame_for_each_move(run, tmp_path):
    assert run("replay", RECORDS / "schnapsen-position.json", "--gif", tmp_path / "deal.gif")[0] == 0
    with Image.open(tmp_path / "deal.gif") as gif:
        frames = [frame.convert("RGB").tobytes() for frame in ImageSequence.Iterator(gif)]
    assert len(frames) == len(set(frames)) == 5


def test_eval_records_can_be_replayed(run, tmp_path):
    assert (
        run("eval", "random", "rule", "--game", "schnapsen", "--deals", 3, "--record", tmp_path / "games")[0]
        == 0
    )
    assert "rule-v0 wins the deal" in run("replay", next((tmp_path / "games").glob("*-lost.json")))[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("play rle", "Did you mean 'rule'"),
        ("play rule rule", "room for 1"),
        ("play --seat 2", "--seat must be a whole number from 0 to 1"),
        ("play --seed -1", "seed must be"),
        ("play -o rules=standart", "Did you mean 'standard'"),
        ("play --record damaged.json", "exists already"),
        ("play --record missing/game.json", "no folder"),
        ("watch --delay nan", "--delay must be"),
        ("replay missing.json", "There is no file missing.json"),
        ("replay damaged.json", "damaged.json: move 2 (deal 1): AH is not legal for seat 1"),
        ("replay good.json --gif good.json", "ends in .gif"),
        ("replay good.json --gif old.gif", "old.gif exists already"),
        ("replay good.json --seat 5", "--seat must be"),
        ("replay good.json --game dreierschnapsen", "a record of schnapsen-v0"),
    ],
)
def test_a_mistake_gives_one_message(run, arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("good.json").write_text(good := (RECORDS / "schnapsen-match.json").read_text())
    Path("damaged.json").write_text(good.replace('["KH", "QH"', '["KH", "AH"'))
    Path("old.gif").write_text("mine")
    status, out, err = run(*arguments.split())
    assert status == 1 and not out and cause in err and Path("old.gif").read_text() == "mine"
