"""Records as people save and write them, and damaged ones."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardzoo import CardzooError
from cardzoo.envs.text.records import MAX_BYTES, MAX_MOVES, Record

FIXTURES = Path(__file__).parents[2] / "fixtures" / "records"
TEXTS = [path.read_text("utf-8") for path in sorted(FIXTURES.glob("*.json"))]
MATCH = (FIXTURES / "schnapsen-match.json").read_text("utf-8")
ENDGAME = """{
  "format": "cardzoo-record", "version": 1, "game": "schnapsen-v0",
  "deals": [{"position": {"hands": ["AH JC", "TH AS"], "trump": "S", "points": [50, 40]},
             "actions": ["AH", "TH"]}],
  "payoffs": [2, -2]
}"""


def loaded(folder, content):
    path = folder / "partie à Noël.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Record.load(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_any_encoding_gives_the_same_record(tmp_path, encoding, newline):
    text = MATCH.replace("TH", "10♥").replace("\n", newline)
    assert text != MATCH and loaded(tmp_path, text.encode(encoding)).to_json() == MATCH


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("schnapsen-v0", "Schnapsen"),
        ("schnapsen-v0", " cardzoo/schnapsen-v0"),
        ('["AH", "TH"]', '"ah, 10♥️"'),
        ('["AH", "TH"]', '"Herz Ass ten of hearts"'),
        ('["AH", "TH"]', '["HA", "TEN_HEARTS"]'),
        ('"version": 1', '"version": 1, "options": {"rules": " House"}'),
        ('"AH JC"', '["a♡", "J♣"]'),
        ('"version": 1', '"version": "1", "options": null, "players": null'),
        ('"version": 1', '"version": 1.0, "options": {"cards": "20"}'),
        ("[2, -2]", '["2", -2e0]'),
        (',\n  "payoffs": [2, -2]', ""),
    ],
)
def test_other_spellings_give_the_same_record(tmp_path, old, new):
    assert old in ENDGAME
    assert loaded(tmp_path, ENDGAME.replace(old, new)).to_json() == Record.from_json(ENDGAME).to_json()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"AH", "TH"', '"AH", "AS"', r"move 2 \(deal 1\): AS is not legal for seat 1. Legal actions: TH\."),
        ('"AH", "TH"', '"AH", "1H"', r"move 2 \(deal 1\): Unknown action '1H'"),
        ('"AH", "TH"', '"AH", 10', r"move 2 \(deal 1\): Unknown action 10"),
        ('"AH", "TH"', '"AH", "TH", "JC"', "move 3 .*JC comes after the end of the game"),
        ('"AH", "TH"', '"AH"', "goes on after its last move, move 1"),
        ("[2, -2]", "[3, -3]", r"'payoffs' are \[3.0, -3.0\], but move 2 ends the game with \[2.0, -2.0\]"),
        ("[2, -2]", "[NaN, -1]", "'payoffs.0'.*finite"),
        ("AH JC", "AH AS", "deal 1: Repeated card: AS"),
        ('"trump": "S"', '"trump": "S", "trump": "H"', "key 'trump' is repeated"),
        ("[50, 40]", "[50]", r"'points': \[50\] is too short\."),
        ("[50, 40]", "[5, 4, 3]", r"'points': tuple should have at most 2 items, not \[5, 4, 3\]\."),
        ('"trump"', '"trumps"', "deal 1: .*Did you mean 'trump'"),
        ('"payoffs"', '"payofs"', "Did you mean 'payoffs'"),
        ('"actions"', '"moves"', "deal 1: Unknown deal key 'moves'.*actions"),
        ("AH JC", "AH " * 10**5, "deal 1: At the key 'position'.*exceeds"),
        ('"version": 1', '"version": 2', "'version' is 2, and this cardzoo reads 1"),
        ('"version": 1,', "", "'version' is missing"),
        ('"version": 1', '"version": 1, "options": {"rules": "hous"}', "'rules'.*Did you mean 'house'"),
        ('"version": 1', '"version": 1, "players": ["me"]', "'players' must be 2 names"),
        ('"version": 1', '"version": 1, "shuffle": "12"', "'shuffle'"),
        ("cardzoo-record", "notebook", "not a game record"),
        ("schnapsen-v0", "schnapsen-v9", "Unknown game 'schnapsen-v9'"),
        ("-2]\n}", "-2]", "Not valid JSON at line 5"),
        ("[2, -2]", "[2, -2] // mine", "Not valid JSON at line 5.* at '// mine"),
        ("[2, -2]", "[" * 20 + "]" * 20, "nested more than 16 deep"),
        ("[2, -2]", "[" * 10**5, "nested more than 16 deep"),
        ("[2, -2]", "9" * 10**4, "thousands of digits"),
        ('["AH", "TH"]', f'"{"AH " * (MAX_MOVES + 1)}"', "the limit is 100,000"),
        ("{", "{" + " " * MAX_BYTES, "too large"),
        (ENDGAME, "", "empty"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_record_is_refused_with_its_file_and_the_cause(tmp_path, old, new, cause):
    assert old in ENDGAME
    with pytest.raises(CardzooError, match=f"Noël.json.*{cause}"):
        loaded(tmp_path, ENDGAME.replace(old, new, 1))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (
            lambda deals: deals[0]["actions"].pop(),
            "deal 2: It can't begin, since deal 1 is unfinished after move",
        ),
        (lambda deals: deals[0]["actions"].append("AS"), "AS comes after the end of the deal"),
        (lambda deals: deals[1]["position"].update(leader=0), "deal 2: Seat 1 is to begin"),
        (lambda deals: deals[1].pop("position"), "deal 2: It has no 'position'"),
        (lambda deals: deals.append(deals[0]), "since the game is over"),
    ],
)
def test_the_deals_of_a_match_must_fit_together(damage, cause):
    values = json.loads(MATCH)
    damage(values["deals"])
    with pytest.raises(CardzooError, match=cause):
        Record.from_json(json.dumps(values))


@pytest.mark.parametrize("name", ["py:{}:GAME", "  py:{}:GAME", "cardzoo/py:{}:GAME", "{}", "bait"])
def test_a_record_never_imports_code(tmp_path, monkeypatch, name):
    bait = tmp_path / "bait.py"
    bait.write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(CardzooError, match="--game"):
        loaded(tmp_path, ENDGAME.replace("schnapsen-v0", name.format(bait)))
    assert not (tmp_path / "ran").exists()


def places_in(value):
    """Each (container, key) inside a JSON value."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


def assert_refused_or_replays(text):
    try:
        record = Record.from_json(text, "the file")
    except CardzooError as error:
        assert str(error).startswith("the file: ")
    else:
        again = Record.from_json(record.to_json().encode().decode())
        assert (again.actions, again.payoffs) == (record.actions, record.payoffs)
        assert again.env(0).text() == record.env(0).text()


PLAUSIBLE = st.sampled_from(
    ["AS", "TH", "marry:H", "close", "pass", "S", "match", "normal", "AS TS KS", "\ud800"]
)
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-1, 4)
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | PLAUSIBLE,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(PLAUSIBLE, inner, max_size=2),
    max_leaves=4,
)
quick = settings(max_examples=300, derandomize=True, deadline=None, database=None)


@quick
@given(st.sampled_from(TEXTS), st.data())
def test_any_value_anywhere_gives_a_clear_error_or_a_true_record(text, data):
    values = json.loads(text)
    places = list(places_in(values))
    container, key = places[data.draw(st.integers(0, len(places) - 1))]
    if data.draw(st.integers(0, 4)):
        container[key] = data.draw(JSON)
    else:
        del container[key]
    assert_refused_or_replays(json.dumps(values))


@quick
@given(st.sampled_from(TEXTS), st.data(), st.integers(0, 30), st.text('{}[]",:0129 \\ASHTé', max_size=3))
def test_any_edit_of_the_text_gives_a_clear_error_or_a_true_record(text, data, cut, inserted):
    at = data.draw(st.integers(0, len(text)))
    assert_refused_or_replays(text[:at] + inserted + text[at + cut :])


def test_the_manuals_example_is_a_record():
    manual = (Path(__file__).parents[3] / "docs" / "playing.md").read_text("utf-8")
    assert Record.from_json(manual.split("```json")[1].split("```")[0]).players == ["Anna", "Ben"]
