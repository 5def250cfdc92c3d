"""The second half of a double click, tap or key press makes no move."""

import time

import pytest
from playing import dealt, legal_indices, over, turn
from playwright.sync_api import expect
from table_page import OFFERED, PHONE, hand, play_a_card, play_on, press, seat_path, table_address, take_turn


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def moves_sent(page):
    sent = []
    page.on(
        "request", lambda each: each.url.endswith("/moves") and sent.append(each.post_data_json["action"])
    )
    return sent


def click_again(page):
    """The second half of a slow double-click, which falls on whatever move is on offer by then."""
    page.clock.fast_forward(450)
    page.mouse.move(*centre(page.locator(OFFERED).last))
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


def test_a_double_click_on_a_suit_or_a_discard_makes_one_move(visit, client):
    page = visit(table_address(client, [None, "rule", "rule"], "dreierschnapsen"))
    sent = moves_sent(page)
    for chosen in (OFFERED, "[data-action='bid:bauernschnapser']", OFFERED):
        take_turn(page, lambda page, chosen=chosen: page.locator(chosen).first.click())
        click_again(page)
    take_turn(page)
    assert len(sent) == 4 and len(hand(page)) == 6


def test_a_double_tap_that_the_screen_does_not_count_makes_one_move(visit, client):
    page = visit(table_address(client, [None, None], "snip_snap_snorum", players=2), **PHONE)
    page.locator(OFFERED).first.wait_for()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 600)
    sent = moves_sent(page)
    page.locator(OFFERED).first.tap(position={"x": 8, "y": 12})
    page.locator("#felt[data-moves='1']").wait_for()
    page.mouse.click(*centre(page.locator(OFFERED).last))
    time.sleep(0.45)  # the browser counts double taps by the real clock
    take_turn(page, lambda page: page.locator(OFFERED).first.tap(position={"x": 8, "y": 12}))
    assert len(sent) == 2 and sent[1][1] == "S"


@pytest.mark.parametrize("key", ["Enter", "Space"])
def test_a_second_press_of_a_key_makes_no_move(visit, client, key):
    address = table_address(client, [None, "rule", "rule"], "dreierschnapsen")
    page = visit(address)
    expect(page.locator(OFFERED).first).to_be_focused()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 600)
    sent = moves_sent(page)
    page.keyboard.press(key)
    expect(page.get_by_role("button", name="Normal")).to_be_focused()
    page.clock.fast_forward(150)
    page.keyboard.press(key)
    page.keyboard.press("ArrowRight")
    chosen = page.locator(":focus").get_attribute("data-action")
    take_turn(page, lambda page: page.keyboard.press(key))
    assert sent[1:] == [chosen] != ["bid:normal"]


def test_a_second_enter_does_not_play_again_over_the_result(visit, client):
    addresses = [table_address(client, [None, None], episode="deal")]
    (code,) = client.get(seat_path(addresses[0])).json()["invitations"]
    addresses.append(
        f"{client.base_url}/#table={client.post(f'/api/invitations/{code}', json={}).json()['key']}"
    )
    env = dealt("schnapsen", {})  # the same cards, to learn who makes the last move
    while not over(env):
        last = turn(env)
        env.step(legal_indices(env)[0])
    moves = len(env.record().actions)
    play_on(client, *addresses, until=lambda scene: scene["moves"] == moves - 1)

    page = visit(addresses[last])
    page.locator(f"[data-action='{env.record().actions[-1]}']").focus()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 600)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Play again")).to_be_focused()
    page.clock.fast_forward(150)
    page.keyboard.press("Enter")
    press(page, "Save record", "link")
    assert client.get(seat_path(addresses[last])).json()["rematch_asked_by"] is None


def test_a_deals_result_outlasts_a_reload_and_a_double_click_only_deals(visit, client):
    address = table_address(client, ["rule", None])
    page = visit(address)
    page.locator(OFFERED).first.wait_for()
    play_on(client, address)
    expect(page.locator("#outcome")).to_contain_text("The score is")
    page.reload()
    expect(page.locator("#outcome")).to_contain_text("The score is")

    sent = moves_sent(page)
    press(page, "Next deal")
    page.get_by_role("button", name="Close the talon").wait_for()
    click_again(page)
    take_turn(page, play_a_card)
    assert len(sent) == 1 and sent != ["close"]
