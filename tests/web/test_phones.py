"""The felt on a small screen, upright and sideways."""

from itertools import pairwise

import pytest
from playwright.sync_api import expect
from table_page import NARROW, OFFERED, PHONE, boxes, press, table_address, take_turn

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


def test_a_run_is_told_no_sooner_than_its_cards_are_played(visit, client):
    address = table_address(client, [None, None], "snip_snap_snorum", players=2)
    page = visit(address, pace="1.8", **PHONE)
    page.locator(OFFERED).first.wait_for()
    page.evaluate(
        """() => {
          const animate = Element.prototype.animate;
          Element.prototype.animate = function (...values) {
            const animation = animate.apply(this, values);
            animation.pause();
            return animation;
          };
        }"""
    )
    take_turn(page, lead_a_card)
    lines = page.locator("#story li:first-child p")
    for card in range(5):
        page.evaluate("time => document.getAnimations().forEach(each => each.currentTime = time)", 700 * card)
        assert [each.is_visible() for each in lines.all()[:5]] == [line <= card for line in range(5)]
        assert page.locator("#outcome").is_visible() == (card == 4)


def test_the_narrowest_screen_has_the_whole_title(visit, client):
    page = visit(table_address(client, [None, "rule", "rule"], "dreierschnapsen"), **NARROW)
    expect(page.locator("h1")).to_have_text("Three-player Schnapsen")
    for width in (320, 414, 460):
        page.set_viewport_size({"width": width, "height": 640})
        assert page.locator("h1").evaluate("title => title.scrollWidth <= title.clientWidth")
        assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.parametrize(
    ("game", "seats", "options"),
    [("schnapsen", 2, {"hand_size": 6}), ("dreierschnapsen", 3, {}), ("snip_snap_snorum", 2, {"players": 2})],
)
def test_held_sideways_the_hand_and_the_buttons_are_on_the_screen(visit, client, game, seats, options):
    page = visit(table_address(client, [None, *["rule"] * (seats - 1)], game, **options), **SIDEWAYS)
    take_turn(page, lead_a_card)
    press(page, "Hint")
    expect(page.locator("#advice")).to_contain_text("percentages")
    assert page.evaluate("scrollY") == 0
    for box in boxes(page, "#felt :is(.card, button, select)"):
        assert 0 <= box["left"] < box["right"] <= 844 and 0 <= box["top"] < box["bottom"] <= 340
