"""What a newcomer is told: lessons, the rules, hints and the lobby's words."""

import re

import pytest
from playwright.sync_api import expect
from table_page import OFFERED, choose, play_on, press, set_up, shown_moves, table_address, take_turn

pytestmark = pytest.mark.slow
TAUGHT = {
    "Schnapsen": (
        "A trick is|The talon is the pile|Trumps are|marries|exchanges|closes the talon|A failed close costs|"
        "any card may follow|The talon is used up|for the last trick|the first to 7 wins the match"
    ),
    "Three-player": (
        "A trick is|The talon is|Forehand is|Deal 1 of \\d: Normal|marries|doubles|the Schnapser:|the Gang:|"
        "the Zehnergang:|the Kontraschnapser:|the Bauernschnapser:|the Kontrabauernschnapser:"
    ),
    "Snip Snap": "A run is|five cards at most|Nothing follows a king|can't skip a card|pays the winner",
}


@pytest.mark.parametrize("title", TAUGHT)
def test_a_lesson_keeps_every_rule_readable_and_ends_in_a_game(visit, title):
    page = visit()
    set_up(page, title)
    press(page, "Show me how")
    expect(page.locator("#story")).to_contain_text("The aim")
    page.keyboard.press("ArrowRight")
    page.locator("#felt[data-moves='1']").wait_for()
    assert not page.get_by_alt_text("hidden card").count()

    page.keyboard.press("End")
    expect(page.locator("#story li").first).to_contain_text("Now it is your turn")
    readable = page.locator("#story").inner_text()
    assert "Bettler" not in readable
    assert [rule for rule in TAUGHT[title].split("|") if not re.search(rule, readable)] == []

    press(page, "Play it now")
    page.locator(OFFERED).first.wait_for()
    expect(page.locator("#others .plate").first).to_contain_text("Steady")
    assert ("score 0/7" in page.locator("#near .plate").inner_text()) == (title == "Schnapsen")


def test_a_lesson_can_be_taken_rule_by_rule_and_deal_by_deal(visit):
    page = visit()
    set_up(page, "Schnapsen")
    press(page, "Show me how")
    expect(page.locator("#story")).to_contain_text("Deal 1 of 4: Going out")
    stops = 0
    while not page.locator("#prompt.result").count():
        before, stops = shown_moves(page), stops + 1
        press(page, "Next rule")
        page.locator(f"#felt:not([data-moves='{before}'])").wait_for()
        assert page.locator("#story li:first-child .new").count()
    assert stops < int(shown_moves(page))
    press(page, "Next deal: Closing the talon")
    expect(page.locator("#story li").first).to_contain_text("Deal 2 of 4")


def test_auto_leaves_time_to_read_a_new_rule(visit):
    page = visit(pace="1")
    set_up(page, "Schnapsen")
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 600)
    press(page, "Show me how")
    press(page, "Auto")
    words = len(" ".join(page.locator("#story .new").all_inner_texts()).split())
    page.clock.run_for(250 * words)
    assert words > 40 and shown_moves(page) == "0"
    page.clock.run_for(50 * words + 2000)
    page.locator("#felt[data-moves='1']").wait_for()


def test_the_rules_for_the_chosen_options_are_one_click_away(visit):
    page = visit()
    set_up(page, "Schnapsen", rules="vu", target=5)
    for next_button in ("Deal", "Hint"):
        press(page, "Rules")
        rules = page.get_by_role("dialog")
        expect(rules).to_contain_text(re.compile("first to 5 wins the match.*king must be led.*A trick is"))
        expect(rules).not_to_contain_text("Closing")
        page.keyboard.press("Escape")
        press(page, next_button)
        page.locator(OFFERED).first.wait_for()


def test_a_hint_explains_itself_and_an_old_one_never_stands_under_a_new_name(visit, client):
    page = visit(table_address(client, [None, "rule"]))
    press(page, "Hint")
    advice = page.locator("#advice")
    expect(advice).to_contain_text(re.compile("Expert would .*choose .* not how often it wins"))

    held = []
    page.route("**/hint?*", lambda route: held.append(route))
    for agent, label in (("random", "Dabbler"), ("rule", "Steady")):
        page.get_by_label("Whose hint").select_option(agent)
        expect(advice).to_have_text(f"{label} is thinking…")
        assert not page.locator(".chance").count()
    while len(held) < 2:
        page.evaluate("0")
    for route in reversed(held):  # the older answer comes last
        with page.expect_request_finished(lambda sent: "/hint" in sent.url):
            route.continue_()
    expect(advice).to_contain_text("Steady would choose")
    best = page.locator("[data-action]:has(.chance.best)")
    expect(best).to_contain_text("100%")
    take_turn(page, lambda page: best.click())
    expect(advice).to_be_empty()

    page.unroute("**/hint?*")
    page.reload()
    press(page, "Hint")
    expect(advice).to_contain_text("Steady would choose")
    press(page, "Why?")
    expect(advice).to_contain_text(re.compile(r"happen: You .* is worth [+-]\d.*the best other move"))


def test_a_remembered_adviser_that_cannot_play_here_gives_way(visit, client):
    page = visit(table_address(client, [None, "rule"], cards=24))
    page.evaluate("""localStorage.setItem("adviser", '"ppo"')""")
    page.reload()
    press(page, "Hint")
    expect(page.locator("#advice")).to_contain_text("Expert would")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_the_lobby_speaks_plainly_and_says_how_strong_each_opponent_is(visit):
    page = visit()
    set_up(page, "Schnapsen")
    assert not re.search(r"\b(episode|vu|house)\b", page.locator("#lobby").inner_text(), re.IGNORECASE)
    offered = page.locator("[name='seat-1'] option").all_inner_texts()
    assert {"Dabbler (very weak)", "Steady (medium)", "Veteran (strong)", "Expert (very strong)"} <= set(
        offered
    )
    assert offered[-1] == "Master (strongest)"
    expect(page.locator("[name='seat-1']")).to_have_value("agent:ppo-v2")
    set_up(page, "Three-player", ["you", "agent:rule", "agent:rule"])
    press(page, "Deal")
    expect(page.locator("#others .plate b")).to_have_text(["Steady A", "Steady B"])


def test_the_lobby_says_what_it_changes(visit):
    page = visit()
    set_up(page, "Schnapsen", ["you", "agent:ppo"], target=3)
    choose(page, "cards", 24)
    expect(page.locator("#seating")).to_contain_text("Veteran can't play by these rules, so Expert stands in")
    choose(page, "cards", 20)
    expect(page.locator("[name='seat-1']")).to_have_value("agent:ppo")
    expect(page.locator("[name='target']")).to_have_value("3")

    choose(page, "episode", "points")
    expect(page.locator("[name='target']")).to_have_value("300")
    expect(page.locator("#rules")).to_contain_text('"Up to" no longer fitted')


def test_the_lobby_keeps_people_and_choices_and_speaks_of_its_own_fields(visit):
    page = visit()
    set_up(page, "Snip Snap", ["agent:rule", "agent:rule", "friend", "you"])
    choose(page, "players", 3)
    expect(page.locator("#seating")).to_contain_text("You have moved")
    choose(page, "players", 2)
    expect(page.locator("#seats select").first).to_have_value("friend")
    expect(page.locator("#seats select").last).to_have_value("you")

    set_up(page, "Schnapsen", ["agent:random", "you"], rules="vu")
    for typed in ("abc", "0", "2.5"):
        choose(page, "target", typed)
        expect(page.get_by_role("alert")).to_have_text('"Up to" takes a whole number from 1 to 100000.')
    choose(page, "episode", "deal")
    expect(page.get_by_label("Up to")).to_be_hidden()
    expect(page.get_by_role("alert")).to_be_hidden()

    set_up(page, "Snip Snap")
    expect(page.locator("[name='players']")).to_have_value("2")
    page.reload()
    set_up(page, "Schnapsen")
    for name, value in (("rules", "vu"), ("episode", "deal"), ("seat-0", "agent:random")):
        expect(page.locator(f"[name='{name}']")).to_have_value(value)


def test_bettler_is_left_out_until_it_is_chosen(visit):
    page = visit()
    set_up(page, "Three-player")
    press(page, "Deal")
    take_turn(page)
    page.get_by_role("button", name="Normal").wait_for()
    assert "Bettler" not in page.locator("#table").inner_text()

    page.go_back()
    choose(page, "bettler", "true")
    press(page, "Show me how")
    expect(page.locator("#story")).to_contain_text("Deal 1 of 8")
    page.keyboard.press("End")
    expect(page.locator("#story")).to_contain_text("the Bettler: the declarer took")


def test_a_small_pack_gets_its_own_hands_chart_and_rules(visit):
    page = visit()
    set_up(page, "Schnapsen", hand_size=6, cards=8)
    expect(page.locator("[name='hand_size']")).to_have_value("3")
    press(page, "Deal")
    expect(page.locator("#heaps")).to_have_text("talon (2)")
    expect(page.locator("#chart td")).to_have_text(list("JQKA") * 2)
    press(page, "Rules")
    expect(page.get_by_role("dialog")).to_contain_text(
        "spades and hearts, and each player holds 3. Ace 33, king 12"
    )


def test_the_felt_says_why_a_close_failed(visit, client):
    address = table_address(client, [None, "rule"], rules="standard", episode="deal")
    page = visit(address)
    take_turn(page, lambda page: press(page, "Close the talon"))
    play_on(client, address)
    expect(page.locator("#outcome")).to_contain_text(
        re.compile(r"closed and failed, with only \d+ of 66 points")
    )
    expect(page.locator("#prompt")).to_have_text("Steady wins the deal, for 3 game points.")


def test_the_felt_shows_a_bid_without_trumps_and_the_defenders_tricks_once(visit, client):
    address = table_address(client, [None, "rule", "rule"], "dreierschnapsen")
    page = visit(address)
    take_turn(page)
    expect(page.locator(".trump")).to_be_visible()
    take_turn(page, lambda page: press(page, "Zehnergang (10)"))
    expect(page.locator("#prompt")).to_contain_text("You are to discard")
    expect(page.locator("#notes")).to_contain_text("Bid: ZehnergangNo trumps")
    expect(page.locator(".trump")).to_have_count(0)

    play_on(client, address)
    expect(page.locator("#prompt")).to_contain_text("win the deal, for")
    expect(page.locator("#notes")).to_contain_text("Defenders: 1 trick")
    expect(page.locator("#others")).not_to_contain_text("trick")
    contract = page.locator("#notes > span", has_text="Zehnergang")
    lines_of_its_name = """span => {
      const range = new Range();
      range.setStart(span.firstChild, 0);
      range.setEnd(span.firstChild, "Zehnergang".length);
      return range.getClientRects().length;
    }"""
    assert contract.evaluate(lines_of_its_name) == 1
