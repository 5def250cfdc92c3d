"""Lost connections, slow agents, and finding the way back."""

import json
import sys
import threading
import types

import pytest
from playwright.sync_api import expect
from table_page import (
    OFFERED,
    RECORD,
    hand,
    join,
    pause,
    play_a_card,
    play_on,
    press,
    record_address,
    seat_path,
    set_up,
    shown_moves,
    table_address,
    take_turn,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def slow_agent(monkeypatch):
    """The first move that it is asked for takes until `go_on` is set."""
    module = types.ModuleType("slow_agent")
    module.thinking, module.go_on = threading.Event(), threading.Event()

    class Slow:
        def __init__(self, game, seed, **options):
            pass

        def act(self, observations, masks):
            if not module.thinking.is_set():
                module.thinking.set()
                module.go_on.wait()
            return masks.argmax(1)

    module.Slow = Slow
    monkeypatch.setitem(sys.modules, module.__name__, module)
    yield module
    module.go_on.set()


def test_a_thinking_agent_holds_up_only_its_own_move(visit, serve, slow_agent):
    client = serve(agents=["py:slow_agent:Slow"])
    waiting = visit(table_address(client, [None, "Slow"]))
    take_turn(waiting, play_a_card)
    assert slow_agent.thinking.wait(120)
    waiting.reload()
    expect(waiting.locator("#prompt")).to_have_text("Slow is to follow.")
    pause(waiting)
    expect(waiting.locator("#thinking")).to_contain_text("Slow is thinking…")

    other = visit()
    set_up(other, "Schnapsen", ["agent:Slow", "you"])
    press(other, "Deal")
    press(other, "Hint")
    expect(other.locator(".chance.best")).to_be_visible()
    assert shown_moves(waiting) == "1"
    slow_agent.go_on.set()
    expect(waiting.locator("#story")).to_contain_text("the trick for")


def test_a_table_of_agents_shows_that_one_is_thinking(visit, serve, slow_agent):
    page = visit(table_address(serve(agents=["py:slow_agent:Slow"]), ["Slow", "rule"]))
    expect(page.locator("#table")).to_be_visible()
    assert slow_agent.thinking.wait(120)
    page.clock.fast_forward(5000)
    expect(page.locator("#thinking")).to_contain_text("Slow is thinking… An agent's first move compiles it")
    slow_agent.go_on.set()
    expect(page.locator("#story")).to_contain_text("Slow leads")


def test_after_a_restart_a_table_offers_no_moves_and_no_way_back(visit, serve, client):
    page = visit(table_address(client, [None, "rule"]))
    page.locator(OFFERED).first.wait_for()
    serve()
    expect(page.get_by_role("alert")).to_contain_text("That table is gone")
    expect(page.get_by_role("button", name="Deal")).to_be_visible()
    expect(page.locator("#felt")).to_be_hidden()
    expect(page.locator("#bookmarks")).to_be_hidden()


def test_watching_goes_on_where_it_was_after_a_time_offline(visit, client):
    page = visit(table_address(client, ["rule", "rule"], target=1000), pace="1")
    expect(page.locator("#table")).to_be_visible()
    page.evaluate(
        """() => {
          window.shown = [];
          const note = () => shown.push(Number(felt.dataset.moves));
          new MutationObserver(note).observe(felt, { attributeFilter: ["data-moves"] });
        }"""
    )
    failed = []
    page.on("requestfailed", lambda sent: "/api/" in sent.url and failed.append(sent))
    page.context.set_offline(True)
    while len(failed) < 15:
        page.clock.fast_forward(2000)
    expect(page.get_by_role("alert")).to_contain_text("can't be reached")
    stopped_at = int(shown_moves(page))
    page.context.set_offline(False)
    while int(shown_moves(page)) < stopped_at + 3:
        page.clock.fast_forward(2000)
    shown = page.evaluate("shown")
    assert set(shown) == set(range(shown[0], shown[-1] + 1))
    expect(page.get_by_role("alert")).to_be_hidden()

    press(page, "New game", "link")
    expect(page.locator("#lobby")).to_be_visible()
    asked = []
    page.on("request", lambda sent: "/seats/" in sent.url and asked.append(sent))
    page.clock.run_for(10_000)
    assert not asked


def test_leaving_a_game_asks_first_and_the_lobby_leads_back(visit, client):
    page = visit(table_address(client, [None, "rule"]))
    page.locator(OFFERED).first.wait_for()
    cards = hand(page)
    for answer in ("Cancel", "Leave the game"):
        expect(page.locator("#table")).to_be_visible()
        press(page, "New game", "link")
        press(page, answer)
    expect(page.locator("#bookmarks")).to_contain_text("Schnapsen with Steady")
    page.reload()
    page.get_by_role("link", name="Back to the game").click()
    page.locator(OFFERED).first.wait_for()
    assert hand(page) == cards


def test_a_used_link_says_so_and_the_host_makes_another(visit, client):
    host = visit(table_address(client, [None, None]))
    link = host.get_by_label("Link for Player 2").input_value()
    first = join(visit(link), "Ben")
    cards = hand(first)
    second = visit(link)
    expect(second.locator("#joining")).to_contain_text("This link no longer works", use_inner_text=True)
    expect(second.get_by_text("A seat is waiting")).to_be_hidden()

    press(host, "New link")
    press(host, "Make a new link")
    second.goto(host.get_by_label("Link for Ben").input_value())
    assert hand(join(second)) == cards
    expect(first.get_by_role("alert")).to_contain_text("The host has made a new link for your seat")


def test_playing_again_takes_along_a_friend_who_is_called_you(visit, client):
    host = visit(table_address(client, [None, None], episode="deal"))
    friend = join(visit(host.get_by_label("Link for Player 2").input_value()), "You")
    host.get_by_role("button", name="New link").wait_for()
    take_turn(host, play_a_card)
    expect(host.locator("#prompt")).to_have_text("Player 2 is to follow.")

    play_on(client, host.url, friend.url)
    press(friend, "Review")
    expect(friend.get_by_role("link", name="Back to the table")).to_be_visible()
    press(host, "Play again")
    expect(host.locator("#others .plate")).to_contain_text("not here yet")
    expect(friend.locator("#way-back")).to_contain_text("Player 1 has dealt another game")
    press(friend, "New game", "link")
    expect(friend.locator("#bookmarks")).to_contain_text("Player 1 has dealt another game of Schnapsen")
    press(friend, "Back to the game", "link")
    press(friend, "Join the game")
    expect(host.locator("#prompt")).to_have_text("Player 1 A is to lead.")  # the host is a Player 1 too
    take_turn(friend, play_a_card)
    expect(host.locator("#prompt")).to_contain_text("You may follow with any card.")
    expect(host.locator("#others .plate")).not_to_contain_text("not here yet")
    assert client.get(seat_path(friend.url)).json()["total"] == 2


def test_the_arrow_keys_still_step_after_a_view_is_chosen(visit, client):
    page = visit(record_address(client, RECORD.read_text()))
    for name in ("Next", "Next"):
        press(page, name)
    view = page.get_by_label("Whose cards to show")
    view.focus()
    page.keyboard.press("ArrowDown")
    expect(page.locator("#others").get_by_alt_text("hidden card")).to_have_count(5)
    page.keyboard.press("ArrowLeft")
    page.locator("#felt[data-moves='1']").wait_for()
    expect(view).to_have_value("0")


def test_an_unfinished_record_says_that_it_stops_and_a_failed_save_says_why(visit, client):
    values = json.loads(RECORD.read_text()) | {"payoffs": None}
    values["deals"] = [values["deals"][0] | {"actions": values["deals"][0]["actions"][:3]}]
    page = visit(record_address(client, json.dumps(values)))
    expect(page.locator("#table")).to_be_visible()
    page.keyboard.press("End")
    expect(page.locator("#prompt")).to_have_text("The record stops here, before the end of the game.")
    page.context.set_offline(True)
    press(page, "Save record", "link")
    expect(page.get_by_role("alert")).to_contain_text("can't be reached")
