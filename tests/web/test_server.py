"""The server's promises, asked of a real one on a loopback port."""

import json
import re
import socket
import sys
from pathlib import Path

import numpy as np
import pytest
from card_names import cards_named
from fastapi import FastAPI
from fastapi.testclient import TestClient
from historian import HISTORIAN
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from setups import each_game

import cardzoo
from cardzoo import CardzooError
from cardzoo.cli import main
from cardzoo.envs.text.records import Record
from cardzoo.web import tables
from cardzoo.web.server import MAX_RECORD_BYTES, MAX_REQUEST_BYTES, STATIC

ROOT = Path(__file__).parents[2]
RECORD = (ROOT / "tests" / "fixtures" / "records" / "schnapsen-match.json").read_text("utf-8")


def ask_for_table(client, seats, game="schnapsen", **options):
    """`seats` are agents' labels, or None for people."""
    seats = [{"agent": agent} for agent in seats]
    return client.post("/api/tables", json={"game": f"{game}-v0", "options": options, "seats": seats})


def sit_down(client, seats, game="schnapsen", **options):
    """The address of each person's seat."""
    places = [f"/api/seats/{ask_for_table(client, seats, game, **options).json()['key']}"]
    for code in client.get(places[0]).json()["invitations"]:
        places.append(f"/api/seats/{client.post(f'/api/invitations/{code}', json={}).json()['key']}")
    return places


def latest(client, place):
    return client.get(place).json()["scenes"][-1]


def move(client, place, action, moves):
    return client.post(f"{place}/moves", json={"action": action, "moves": moves})


def refusal(response):
    return response.status_code, response.json()["error"]


@each_game
def test_no_response_holds_a_hidden_card(client, game):
    """An env that follows the game says, by each seat's observations, which cards that seat never saw."""
    options = {"episode": "deal", "rules": "standard"} if game == "schnapsen" else {}
    env = cardzoo.make(game, **options)
    env.reset(seed=0)
    deck, seats = env.game.load_engine().card_names, range(env.options.seats)
    places, rng = sit_down(client, [None] * len(seats), game, **options), np.random.default_rng(0)
    never_seen, checked = [set(deck) for _ in seats], 0
    while env.episode.legal:
        moves, turn = len(env.episode.actions), env.episode.player
        for seat, place in enumerate(places):
            unseen = env.observe(f"player_{seat}")["observation"][env.observation_layout["unseen"]]
            never_seen[seat] &= {deck[card] for card in np.flatnonzero(unseen)}
            responses = [
                client.get(place, params={"start": 0, "view": rng.choice([*seats, "all"])}),
                client.get(f"{place}/hint", params={"agent": "random"}),
                client.get(f"{place}/record"),
                move(client, place, "KS", moves + 1),
            ]
            assert [each.status_code for each in responses] == [200, 200 if seat == turn else 409, 409, 409]
            named = cards_named(" ".join(f"{each.headers} {each.text}" for each in responses))
            assert named >= set(env.episode.view(seat).seats[seat].piles["hand"].cards)
            assert not named & never_seen[seat]
            checked += len(never_seen[seat])
        action = rng.choice(np.flatnonzero(env.last()[0]["action_mask"]))
        assert move(client, places[turn], env.action_names[action], moves).json() == {}
        env.step(action)
    assert checked > 100 and latest(client, places[0])["payoffs"] == list(env.rewards.values())
    assert Record.from_json(client.get(f"{places[1]}/record").text).actions == env.record().actions


def test_only_the_seat_on_turn_moves_and_only_once(client):
    first, second = sit_down(client, [None, None])
    card, other_card = (
        latest(client, place)["seats"][seat]["hand"][0] for seat, place in enumerate((first, second))
    )
    assert refusal(move(client, second, card, 0)) == (409, "It is not your turn.")
    assert refusal(move(client, first, other_card, 0)) == (400, "That move is not allowed now.")
    assert move(client, first, "nonsense", 0).status_code == 400
    assert move(client, "/api/seats/guess", card, 0).status_code == 404
    assert latest(client, first)["moves"] == 0
    assert [move(client, first, action, 0).status_code for action in ("close", card)] == [200, 409]


def test_an_invitation_works_once_and_only_the_host_has_it(client):
    key = ask_for_table(client, [None] * 3, "dreierschnapsen").json()["key"]
    code, other_code = client.get(f"/api/seats/{key}").json()["invitations"]
    assert client.get(f"/api/seats/{code}").status_code == 404
    friend = client.post(f"/api/invitations/{code}", json={"name": " Zoë\u202e\n"}).json()["key"]
    assert client.post(f"/api/invitations/{code}", json={}).status_code == 404
    host, guest = (client.get(f"/api/seats/{each}") for each in (key, friend))
    assert friend not in host.text and key not in guest.text and other_code not in guest.text
    assert (guest.json()["seat"], host.json()["names"][1], host.json()["invited"]) == (1, "Zoë", [2])


def test_only_the_host_makes_new_links_and_each_ends_the_one_before(client):
    host, friend = sit_down(client, [None, None, "rule"], "dreierschnapsen")

    def new_link(place, seat):
        return client.post(f"{place}/invitations", json={"seat": seat}).status_code

    assert {new_link(*each) for each in ((friend, 0), (friend, 1), (host, 0), (host, 2), (host, 3))} == {403}
    codes = []
    for _ in range(2):
        assert new_link(host, 1) == 200
        codes += client.get(host).json()["invitations"]
    assert [client.get(f"/api/invitations/{code}").status_code for code in codes] == [404, 200]
    assert "new link" in refusal(client.get(friend))[1]


def test_a_rematch_waits_for_the_end_and_moves_everybody_on_by_a_seat(client):
    places = sit_down(client, [None, None], episode="deal")
    assert client.post(f"{places[0]}/rematch").status_code == 409
    while (turn := latest(client, places[0])["turn"]) is not None:
        scene = latest(client, places[turn])
        move(client, places[turn], scene["choices"][0]["action"], scene["moves"])
    keys = [client.post(f"{places[seat]}/rematch").json()["key"] for seat in (1, 0, 1)]
    seen = [client.get(f"/api/seats/{key}").json() for key in keys[:2]]
    assert [(each["seat"], each["is_host"], each["total"]) for each in seen] == [(0, False, 1), (1, True, 1)]
    assert keys[0] == keys[2] and keys[0] not in client.get(places[0]).text


@pytest.fixture
def own_agent(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(
        f"open({str(tmp_path / 'ran')!r}, 'w').close()\n"
        "class Lowest:\n"
        "    supported_games = ['schnapsen']\n"
        "    def __init__(self, game, seed, **options): pass\n"
        "    def act(self, observations, masks): return masks.argmax(1)\n"
    )
    return f"py:{path}:Lowest"


def test_an_agent_that_wants_the_history_plays_and_hints(serve):
    client = serve(agents=[HISTORIAN])
    (place,) = sit_down(client, [None, "Historian"])
    hint = client.get(f"{place}/hint", params={"agent": "Historian"}).json()
    move(client, place, hint["chances"][0][0], 0)
    assert hint["advice"].startswith("Historian would choose") and latest(client, place)["moves"] > 1


def test_the_best_opponents_are_the_strongest_agent_and_records_name_them(client):
    for game, options in (("schnapsen", {"cards": 24}), ("snip_snap_snorum", {"players": 3})):
        offer = client.post("/api/rules", json={"game": f"{game}-v0", "options": options}).json()
        by_label = {each["label"]: name for name, each in offer["opponents"].items()}
        assert (
            offer["best"] == by_label["Expert"] == "ppo-v2" and by_label["Master"] == "search-v2:greedy=true"
        )
    (place,) = sit_down(client, ["search-v2:greedy=true", "ppo-v2", "ppo-v2"], "dreierschnapsen")
    assert client.get(f"{place}/record").json()["players"] == ["search-v2:greedy=true", "ppo-v2", "ppo-v2"]
    assert client.get(place).json()["names"] == ["Master", "Expert A", "Expert B"]


def test_seat_keys_stay_out_of_traces(client, monkeypatch):
    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)  # as `set_tracer_provider` does, but for good
    (place,) = sit_down(client, [None, "random"])
    assert client.get(place).status_code == 200 and not spans.get_finished_spans()
    TestClient(FastAPI()).get("/traced")
    assert "/traced" in spans.get_finished_spans()[-1].to_json()


def test_a_page_cannot_name_code_or_files(client, own_agent, tmp_path, trained):
    (place,) = sit_down(client, [None, "rule"])
    for name in (own_agent, str(trained.path), "rule-v0", "search:budget=999999999"):
        assert refusal(ask_for_table(client, [None, name]))[1].startswith("Unknown agent")
        assert client.get(f"{place}/hint", params={"agent": name}).status_code == 400
        for path in ("rules", "lessons"):
            assert client.post(f"/api/{path}", json={"game": name}).status_code == 400
    assert client.post("/api/records", content=RECORD.replace("schnapsen-v0", own_agent)).status_code == 400
    assert not (tmp_path / "ran").exists()


def test_agents_named_at_start_up_are_offered_for_their_games(serve, own_agent, trained, tmp_path):
    client = serve(agents=[own_agent, f"my run={trained.path}"])
    offers = [
        client.post("/api/rules", json={"game": f"{game}-v0"}) for game in ("schnapsen", "dreierschnapsen")
    ]
    assert {"random", "rule", "Lowest", "my run"} <= set(offers[0].json()["agents"])
    assert not {"Lowest", "my run"} & set(offers[1].json()["agents"]) and str(tmp_path) not in offers[0].text
    (place,) = sit_down(client, ["Lowest", None])
    scene = latest(client, place)
    hint = client.get(f"{place}/hint", params={"agent": "my run"}).json()["chances"]
    assert scene["moves"] == 1 and {name for name, _ in hint} == {each["action"] for each in scene["choices"]}
    assert sum(chance for _, chance in hint) == pytest.approx(1) and 1 > hint[0][1] >= hint[-1][1] > 0


@pytest.mark.parametrize(("agent", "cause"), [("rle", "Did you mean 'rule'"), ("rule=random", "Two agents")])
def test_a_bad_agent_stops_the_start(serve, agent, cause):
    with pytest.raises(CardzooError, match=cause):
        serve(agents=[agent])


def test_tables_are_capped_and_only_finished_or_idle_ones_make_room(client, monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLES", 2)
    (oldest,) = sit_down(client, [None, "rule"])
    finished = f"/api/seats/{client.post('/api/records', content=RECORD).json()['key']}"
    (newest,) = sit_down(client, [None, "rule"])
    assert refusal(ask_for_table(client, [None, "rule"])) == (
        503,
        "All 2 tables are in use. Try again later.",
    )
    assert [client.get(each).status_code for each in (oldest, finished, newest)] == [200, 404, 200]
    monkeypatch.setattr(tables, "IDLE_SECONDS", 0)
    sit_down(client, [None, "rule"])
    assert [client.get(each).status_code for each in (oldest, newest)] == [404, 200]


def test_an_endless_game_stops_at_the_limit_with_its_record(client, monkeypatch):
    monkeypatch.setattr(tables, "MAX_MOVES", 30)
    (place,) = sit_down(client, ["random", "random"], target=100_000)
    assert [client.get(place).json()["finished"] for _ in range(9)][::8] == [False, True]
    assert len(Record.from_json(client.get(f"{place}/record").text).actions) == 30
    assert latest(client, place)["prompt"] == "A table stops after 30 moves."


@pytest.mark.parametrize(("path", "limit"), [("tables", MAX_REQUEST_BYTES), ("records", MAX_RECORD_BYTES)])
def test_requests_are_capped_whether_or_not_they_state_their_length(client, path, limit):
    assert client.post(f"/api/{path}", content=b" " * limit).status_code == 400
    for content in (b" " * (limit + 1), iter([b" " * limit, b" "])):
        assert client.post(f"/api/{path}", content=content).status_code == 413


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seats": [{}]}, "2 seats, not 1"),
        ({"seats": [{"name": "x" * 25}, {}]}, "at most 24 characters"),
        ({"options": {"hand_size": 9}}, "hand_size"),
        ({"options": {"seed": 1}}, "Unknown schnapsen option"),
        ({"options": {"rules": [[]]}}, "options.rules"),
        ({"options": {"\ud800": "\ud800"}}, "option"),
        ({"seed": 1}, "seed"),
        ({"host": 5}, "The host needs a seat"),
        ({"game": None}, "game"),
    ],
)
def test_a_bad_wish_is_refused_with_the_cause(client, change, cause):
    wish = json.dumps({"game": "schnapsen-v0", "seats": [{}, {}]} | change)
    status, message = refusal(
        client.post("/api/tables", content=wish, headers={"Content-Type": "application/json"})
    )
    assert status == 400 and cause in message


def test_other_sites_pages_are_turned_away(client):
    for headers in ({"Host": "rebound.example"}, {"Origin": "https://other.example"}, {"Origin": "null"}):
        assert client.post("/api/records", content=RECORD, headers=headers).status_code == 403
    own = {"Origin": str(client.base_url).rstrip("/")}
    assert client.post("/api/records", content=RECORD.encode("utf-16"), headers=own).status_code == 200


def test_the_page_needs_nothing_from_elsewhere(client):
    for path in STATIC.iterdir():
        response = client.get(f"/{path.name}")
        assert response.status_code == 200 and not re.search(r"https?://", response.text)
        assert "default-src 'self'" in response.headers["Content-Security-Policy"]
    assert {client.get(path).status_code for path in ("/docs", "/%2e%2e/server.py", "/cards/ZZ.webp")} == {
        404
    }


def test_a_game_of_ones_own_gets_a_table_a_lesson_and_records(serve, own_registry):
    client = serve([f"py:{ROOT}/examples/kuhn_poker/kuhn_poker.py:GAME"])
    (place,) = sit_down(client, [None, "rule"], "kuhn_poker")
    scene = latest(client, place)
    assert [each["label"] for each in scene["choices"]] == ["Pass", "Bet"] and scene["seats"][1]["hand"] == [
        None
    ]
    assert client.get(f"/cards/{scene['seats'][0]['hand'][0]}.webp").status_code == 200
    move(client, place, "bet", 0)
    assert client.get(place).json()["scenes"][1]["events"] == [["You play bet.", ""]]
    record = client.get(f"{place}/record")
    assert (
        "shuffle" in record.json()
        and Record.from_json(record.text).payoffs == latest(client, place)["payoffs"]
    )
    lesson = client.post("/api/lessons", json={"game": "kuhn_poker-v0"}).json()["key"]
    assert "Payoffs: Anna" in latest(client, f"/api/seats/{lesson}")["prompt"]
    assert client.post("/api/rulebook", json={"game": "kuhn_poker-v0"}).json()["topics"][0][0] == "The game"
    assert "Unknown game at this table" in refusal(client.post("/api/records", content=RECORD))[1]


def test_the_command_explains_a_taken_port_and_a_missing_extra(capsys, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit):
        main(["serve", "--port", str(taken.getsockname()[1])])
    assert "Can't listen on 127.0.0.1" in capsys.readouterr().err
    monkeypatch.delitem(sys.modules, "cardzoo.web.server")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(SystemExit):
        main(["serve"])
    assert '".[table]"' in capsys.readouterr().err
