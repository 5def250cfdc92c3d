"""Reviewing a finished game, in the browser and at the server."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from playing import play, start
from playwright.sync_api import expect
from table_page import (
    NARROW,
    PHONE,
    RECORD,
    boxes,
    play_on,
    press,
    record_address,
    seat_path,
    shown_moves,
    table_address,
)

import cardzoo
from cardzoo.evaluation.review import Reviewer
from cardzoo.web import routes, tables

ENDGAME = {"hands": ["KS QH AH QC JC", "TH JH AD QD JD"], "trump": "D", "points": [43, 26]}


@pytest.fixture
def endgame():
    return play(start("schnapsen", ENDGAME, rules="standard"), "AH JH").record(["<b>Anna", "Ben"])


def loaded(client, text):
    return seat_path(record_address(client, text))


@pytest.mark.slow
def test_after_a_game_the_review_leads_from_mistake_to_mistake(visit, client):
    address = table_address(client, [None, "rule"], episode="deal")
    play_on(client, address)
    record = cardzoo.Record.from_json(client.get(f"{seat_path(address)}/record").text)
    mistakes = cardzoo.review(record).mistakes
    assert len(mistakes) > 1

    page = visit(address)
    press(page, "Review")
    expect(page.locator("#review-status")).to_contain_text("the costliest first")
    expect(page.locator("#mistakes li")).to_contain_text([f"move {each.move}:" for each in mistakes])
    expect(page.locator("#marks i")).to_have_count(len(mistakes))
    expect(page.locator("#felt")).to_have_attribute("data-moves", str(mistakes[0].move - 1))
    expect(page.locator("#advice")).to_contain_text("You now choose")
    expect(page.locator(".plate b")).to_have_text(["Steady", "You"])
    page.keyboard.press("End")
    for mistake in sorted(mistakes, key=lambda each: -each.move):
        press(page, "Previous mistake")
        expect(page.locator("#felt")).to_have_attribute("data-moves", str(mistake.move - 1))
        expect(page.locator("#advice")).to_contain_text("a mistake that costs")
        expect(page.locator("#values tr")).to_have_count(len(mistake.values))
    expect(page.get_by_role("button", name="Previous mistake")).to_be_disabled()
    press(page, "Next mistake")
    expect(page.locator("#felt")).to_have_attribute(
        "data-moves", str(sorted(m.move for m in mistakes)[1] - 1)
    )

    guessed = next(each for each in mistakes if not each.exact)
    page.reload()
    expect(page.locator("#review-status")).to_contain_text("the costliest first")
    page.get_by_role("button", name=f"move {guessed.move}:").click()
    expect(page.locator("#advice")).to_contain_text(f"{guessed.cost:.2f} ± {guessed.cost_margin:.2f}")
    expect(page.get_by_role("button", name="Play again")).to_be_visible()
    press(page, "Back to the table", "link")
    expect(page.get_by_role("button", name="Play again")).to_be_visible()
    expect(page.locator("#review")).to_be_hidden()


@pytest.mark.slow
def test_any_seat_of_a_loaded_record_is_reviewed_on_a_phone(visit, endgame, tmp_path):
    endgame.save(tmp_path / "endgame.json")
    page, held = visit(**PHONE), []
    page.locator("#file").set_input_files(tmp_path / "endgame.json")
    page.route("**/review?*", lambda route: held.append(route))
    with page.expect_request("**/review?*"):
        press(page, "Review")
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.locator("#review-status")).to_contain_text("Reviewing")
    held.pop().continue_()
    page.unroute("**/review?*")

    expect(page.locator("#review-status")).to_contain_text("1 clear mistake in 1 decision.")
    press(page, "Next")
    page.get_by_role("button", name="move 1:").tap()
    expect(page.locator("#advice")).to_have_text(
        "<b>Anna now chooses A♥\ufe0e: a mistake that costs exactly 2 game points. Better is K♠\ufe0e."
    )
    expect(page.locator("#values tr", has_text="chosen")).to_contain_text("\u22121 exactly")
    expect(page.locator("#values caption")).to_have_text("Each move's worth, in game points")
    (advice,), (stepper,) = boxes(page, "#advice"), boxes(page, "#stepper")
    assert shown_moves(page) == "0" and 0 <= advice["top"] < advice["bottom"] <= stepper["top"]
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.get_by_label("Whose moves to review").select_option("Ben")
    expect(page.locator("#review-status")).to_contain_text("No clear mistake in 1 decision.")
    expect(page.locator("#advice")).to_be_empty()


@pytest.mark.slow
def test_the_values_of_the_longest_bids_fit_the_panel_and_a_phone(visit, client):
    env = cardzoo.make("dreierschnapsen")
    env.reset(seed=0)
    env.step(env.last()[0]["action_mask"].argmax())
    text = play(env, "bid:normal bid:kontrabauernschnapser").record().to_json()
    page = visit(f"{record_address(client, text)}&review=1", **NARROW)
    expect(page.locator("#values")).to_contain_text("Kontrabauernschnapser")
    for width in (320, 1200):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator("#review").evaluate("panel => panel.scrollWidth <= panel.clientWidth")
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_a_game_in_progress_has_no_review(client):
    place = seat_path(table_address(client, [None, "rule"]))
    response = client.get(f"{place}/review", params={"seat": 1})
    assert response.status_code == 409 and "wait for the end" in response.json()["error"]


def test_a_review_comes_in_pieces_and_is_kept(client, monkeypatch):
    monkeypatch.setattr(tables, "REVIEW_SECONDS", 0)
    content = json.loads(RECORD.read_text("utf-8"))
    content["deals"] = [
        {"position": ENDGAME, "actions": "AH JH KS AD TH QH QD JC JD QC"},
        content["deals"][1],
    ]
    content["deals"][1]["actions"] = ["exchange", "QH"]
    del content["payoffs"]
    place, decisions = loaded(client, json.dumps(content)), []
    for expected in cardzoo.review(cardzoo.Record.from_json(json.dumps(content)), 1).decisions:
        answer = client.get(f"{place}/review", params={"seat": 1, "start": len(decisions)}).json()
        (decision,) = answer["decisions"]
        assert decision.items() >= expected.to_dict().items() and 0 < answer["progress"] <= 1
        scene = client.get(place, params={"start": decision["scene"]}).json()["scenes"][0]
        assert (scene["moves"], scene["turn"]) == (expected.move - 1, 1)
        decisions.append(decision)
    assert decisions[-1]["deal"] == 2
    assert client.get(f"{place}/review", params={"seat": 1}).json()["decisions"] == decisions
    assert "from 0 to 1" in client.get(f"{place}/review", params={"seat": 2}).json()["error"]


def test_reviews_beyond_the_limit_are_not_queued_and_no_table_waits(client, endgame, monkeypatch):
    begun, go_on, decisions = threading.Semaphore(0), threading.Event(), Reviewer.decisions

    def slowly(reviewer, after):
        begun.release()
        assert go_on.wait(60)
        return decisions(reviewer, after)

    monkeypatch.setattr(Reviewer, "decisions", slowly)
    *busy, last = (loaded(client, endgame.to_json()) for _ in range(routes.REVIEWS_AT_ONCE + 1))
    with ThreadPoolExecutor(len(busy)) as pool:
        answers = [pool.submit(client.get, f"{place}/review?seat=0") for place in busy]
        assert all(begun.acquire(timeout=60) for _ in busy)
        assert client.get(f"{last}/review?seat=0").json()["decisions"] == []
        assert client.get(busy[0]).json()["total"] == 3
        go_on.set()
    assert all(answer.result().json()["decisions"] for answer in answers)
    assert client.get(f"{last}/review?seat=0").json()["decisions"]
