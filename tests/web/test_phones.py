"""The felt on a small screen, upright and sideways."""

from itertools import pairwise

import pytest
from playwright.sync_api import expect
from table_page import OFFERED, PHONE, boxes, press, table_address, take_turn

SIDEWAYS = PHONE | {"viewport": {"width": 844, "height": 340}}
TEXT_BOXES = """all => all.map(each => {
  const range = new Range();
  range.selectNodeContents(each);
  return range.getBoundingClientRect();
})"""


def lead_a_card(page):
    page.locator(OFFERED).first.tap(position={"x": 8, "y": 12})


def test_hints_lie_on_their_own_row_and_calls_keep_apart(visit, client):
    page = visit(table_address(client, [None, "rule"], "snip_snap_snorum", players=2), **PHONE)
    take_turn(page, lead_a_card)
    expect(page.locator("#trick em")).to_have_text(["Snip", "Snap", "Snorum", "High cockalorum", "Jingo"])
    calls = page.locator("#trick em").evaluate_all(TEXT_BOXES)
    assert all(left["right"] < right["left"] for left, right in pairwise(calls))

    press(page, "Hint")
    page.get_by_label("Whose hint").select_option("random")
    expect(page.locator("#advice")).to_contain_text("Dabbler has no favourite")
    cards, hints = (boxes(page, f"#near .row + .row {part}") for part in (".card", ".chance"))
    assert len(hints) == len(cards) > 9
    assert all(card["top"] < hint["top"] < card["bottom"] for card, hint in zip(cards, hints, strict=True))
    assert all(left["right"] <= right["left"] for left, right in pairwise(hints))


@pytest.mark.parametrize(
    ("game", "seats", "options"),
    [("schnapsen", 2, {"hand_size": 6}), ("dreierschnapsen", 3, {}), ("snip_snap_snorum", 2, {"players": 2})],
)
def test_held_sideways_the_hand_and_the_buttons_are_on_the_screen(visit, client, game, seats, options):
    page = visit(table_address(client, [None, *["rule"] * (seats - 1)], game, **options), **SIDEWAYS)
    take_turn(page, lead_a_card)
    expect(page.locator("#felt.resting")).to_have_count(0)  # or Playwright scrolls, to try its click again
    press(page, "Hint")
    expect(page.locator("#advice")).to_contain_text("percentages")
    assert page.evaluate("scrollY") == 0
    for box in boxes(page, "#felt :is(.card, button, select)"):
        assert 0 <= box["left"] < box["right"] <= 844 and 0 <= box["top"] < box["bottom"] <= 340
