"""Whole games in headless Chromium, played as people do: by what the page shows."""

import time

import pytest
from playwright.sync_api import expect
from table_page import (
    OFFERED,
    PHONE,
    RECORD,
    hand,
    play_a_card,
    play_deal,
    play_on,
    press,
    saved_record,
    set_up,
    shown_moves,
    take_turn,
)

import cardzoo

pytestmark = pytest.mark.slow


def assert_result_is_the_records(page, seat):
    record = saved_record(page)
    assert page.locator("#prompt").inner_text().startswith("You ") == (record.payoffs[seat] > 0)
    return record


def test_a_match_of_schnapsen_by_mouse_with_a_hint_and_a_reload(visit, client):
    page = visit()
    set_up(page, "Schnapsen", ["you", "agent:rule"], rules="standard", target=4)
    page.get_by_role("button", name="Deal").click()
    expect(page.locator("#heaps")).to_have_text("talon (10)")
    expect(page.locator(".trump")).to_be_visible()
    assert hand(page) == sorted(hand(page), key=lambda card: ("SHCD".index(card[1]), "JQKTA".index(card[0])))

    press(page, "Hint")
    expect(page.locator(".chance")).to_have_count(page.locator(OFFERED).count())
    assert 95 <= sum(int(each[:-1]) for each in page.locator(".chance").all_text_contents()) <= 105

    take_turn(page, lambda page: page.get_by_role("button", name="Close the talon").click())
    take_turn(page)
    page.locator(OFFERED).first.wait_for()
    before = page.locator("#table").inner_text(), hand(page)
    page.reload()
    page.locator(OFFERED).first.wait_for()
    assert (page.locator("#table").inner_text(), hand(page)) == before

    offered = []

    def note_and_play(page):
        actions = page.locator(OFFERED).evaluate_all("all => all.map(each => each.dataset.action)")
        offered.append((int(shown_moves(page)), set(actions), page.locator("#near .barred").count()))
        page.locator("#near [data-action]:enabled").first.click()

    play_deal(page, note_and_play)
    expect(page.locator("#outcome")).to_contain_text("The score is")
    press(page, "Next deal")
    expect(page.locator("#story")).to_contain_text("Deal 2")
    take_turn(page, note_and_play)
    # The later deals would show nothing new. Another browser has no bookmark, and opens at the end.
    address = page.url
    page.close()
    play_on(client, address, until=lambda scene: scene["payoffs"])
    page = visit(address)
    record = assert_result_is_the_records(page, 0)
    scores = sorted(record.timeline.episode.states["score"][0], reverse=True)
    expect(page.locator("#prompt")).to_contain_text(f"the match, {scores[0]} to {scores[1]}.")
    assert record.players == ["human", "rule"]
    assert record.timeline.moments[-1].deal > 1 and any(barred for *_, barred in offered)
    for moves, actions, _ in offered:
        env = record.env(moves)
        assert actions == {
            name for name, legal in zip(env.action_names, env.last()[0]["action_mask"], strict=True) if legal
        }

    press(page, "Play again")
    expect(page.locator("#near .seat")).to_have_attribute("data-seat", "1")
    expect(page.locator("#story li").last).to_contain_text("Deal 1")
    expect(page.locator("#trick")).to_contain_text("Steady")
    expect(page.locator("#near .plate")).to_contain_text("score 0/4")


def test_three_player_schnapsen_by_keyboard_alone(visit):
    page = visit()
    set_up(page, "Three-player", ["you", "agent:rule", "agent:rule"])
    page.get_by_role("button", name="Deal").press("Enter")

    def choose_the_first(page):
        for key in ("ArrowRight", "ArrowLeft"):
            page.keyboard.press(key)
        expect(page.locator(OFFERED).first).to_be_focused()
        page.keyboard.press("Enter")

    play_deal(page, choose_the_first)
    assert assert_result_is_the_records(page, 0).actions[1] == "bid:normal"


def test_snip_snap_snorum_by_touch_on_a_phone(visit):
    page = visit(pace="0.45", **PHONE)
    set_up(page, "Snip Snap", ["you", "agent:random"], players=2)
    page.get_by_role("button", name="Deal").tap()

    def tap_a_corner(page):
        boxes = page.locator("#felt img").evaluate_all("all => all.map(each => each.getBoundingClientRect())")
        assert all(0 <= box["left"] < box["right"] <= 360 and box["bottom"] <= 740 for box in boxes)
        time.sleep(0.45)  # the browser counts double taps by the real clock
        page.locator(OFFERED).first.tap(position={"x": 8, "y": 12})

    take_turn(page, tap_a_corner)
    expect(page.locator("#trick em").last).to_contain_text("Jingo")
    expect(page.locator("#outcome")).to_contain_text("The run stops")
    page.locator("#pace").select_option("instant")
    play_deal(page, tap_a_corner)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator("#outcome")).to_contain_text("no cards left")
    assert_result_is_the_records(page, 0)


def test_two_people_play_through_a_link_and_names_stay_text(visit):
    names = ["<b>Zoë</b>", "<img src onerror=alert()"]
    host = visit()
    set_up(host, "Schnapsen", ["friend", "you"], episode="deal", cards=8)
    host.locator("#name").fill(names[0])
    host.get_by_role("button", name="Deal").click()
    link = host.get_by_label("Link for Player 1").input_value()
    friend = visit(link)
    friend.locator("#guest").fill(names[1])
    friend.get_by_role("button", name="Take the seat").click()
    expect(host.locator("#others .plate b")).to_have_text(names[1])
    expect(friend.locator("#others .plate b")).to_have_text(names[0])
    expect(host.get_by_label("Link for")).to_have_count(0)

    env = cardzoo.make("schnapsen", cards=8)
    env.reset(seed=0)
    expect(host.locator(OFFERED)).to_have_count(0)
    assert set(hand(friend)) == set(env.episode.view(0).seats[0].piles["hand"].cards)
    friend.goto("about:blank")  # or the old page's cards could be clicked while the new one loads
    friend.goto(link)  # the link still leads its taker to the seat

    def first_card(page):
        card = page.locator("#near [data-action]:enabled").first
        env.step(env.action_index(card.get_attribute("data-action")))
        card.click()

    while env.episode.legal:
        take_turn((friend, host)[env.episode.player], first_card)
    for seat, page in enumerate((friend, host)):
        page.locator("#prompt.result").wait_for()
        assert assert_result_is_the_records(page, seat).payoffs == list(env.rewards.values())
        expect(page.locator("#story")).to_contain_text(names[seat])
        expect(page.locator("#story :is(b, img), .plate :is(b b, img)")).to_have_count(0)


def test_agents_play_among_themselves(visit):
    page = visit()
    set_up(page, "Schnapsen", ["agent:rule", "agent:random"], episode="deal")
    page.get_by_role("button", name="Deal").click()
    expect(page.locator("#prompt")).to_contain_text("wins the deal")


def test_a_record_is_stepped_through_and_a_damaged_one_refused(visit, tmp_path):
    page, damaged = visit(), tmp_path / "abîmé.json"
    damaged.write_text(RECORD.read_text().replace('["KH", "QH"', '["KH", "AH"'))
    page.locator("#file").set_input_files(damaged)
    expect(page.get_by_role("alert")).to_contain_text("abîmé.json: move 2 (deal 1): AH is not legal")

    page.locator("#file").set_input_files(RECORD)
    for name in ("Next", "Next", "Next", "Back"):
        page.get_by_role("button", name=name).click()
    expect(page.locator("#story li").first).to_contain_text("player_0 takes the trick for 7 points")
    page.get_by_label("Whose cards to show").select_option("1")
    expect(page.locator("#others").get_by_alt_text("hidden card")).to_have_count(5)
    page.reload()
    expect(page.locator("#story li").first).to_contain_text("player_0 draws a card")
    page.keyboard.press("End")
    expect(page.locator("#prompt")).to_contain_text("player_0 wins")


def test_a_table_that_is_gone_leads_back_to_the_lobby(visit, client):
    page = visit(f"{client.base_url}/#table=forgotten")
    expect(page.get_by_role("alert")).to_contain_text("That table is gone")
    expect(page.get_by_role("button", name="Deal")).to_be_visible()


def test_a_slow_reply_to_one_move_neither_locks_nor_drops_the_next(visit):
    page = visit()
    set_up(page, "Schnapsen", ["you", "agent:rule"], rules="standard")
    page.get_by_role("button", name="Deal").click()
    replies = []
    page.route("**/moves", lambda route: replies.append((route, route.fetch())))

    for _ in range(2):  # the page learns of these moves only by polling
        take_turn(page, play_a_card)
    page.locator(OFFERED).first.wait_for()
    while len(replies) < 2:
        page.evaluate("0")
    for route, reply in replies:
        with page.expect_request_finished(lambda sent: sent.url.endswith("/moves")):
            route.fulfill(response=reply)
    page.unroute("**/moves")
    take_turn(page, play_a_card)
