"""Using the browser table as people do: by what its page shows."""

import re
from pathlib import Path

from playwright.sync_api import expect

from cardzoo.envs.text.records import Record

RECORD = Path(__file__).parents[1] / "fixtures" / "records" / "schnapsen-match.json"
DESKTOP = {"viewport": {"width": 900, "height": 640}, "reduced_motion": "reduce"}  # quick to paint
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
NARROW = PHONE | {"viewport": {"width": 320, "height": 640}}
OFFERED = "#felt [data-action]:enabled"
PLAYABLE = "#near button:enabled"


def set_up(page, title, seats=(), **options):
    page.get_by_role("radio", name=re.compile(f"^{title}")).check()
    for name, value in (*options.items(), *((f"seat-{seat}", who) for seat, who in enumerate(seats))):
        choose(page, name, value)
    expect(page.locator("#busy")).to_be_empty()


def choose(page, name, value):
    expect(page.locator("#busy")).to_be_empty()
    control = page.locator(f"[name='{name}']")
    if control.evaluate("control => control.tagName") == "SELECT":
        control.select_option(str(value))
    else:
        control.fill(str(value))
        control.blur()
    expect(page.locator("#busy")).to_be_empty()


def table_address(client, seats, game="schnapsen", **options):
    """Of a new table, without the way through the lobby. `seats` are agents' labels, or None for people."""
    wish = {"game": f"{game}-v0", "options": options, "seats": [{"agent": agent} for agent in seats]}
    return f"{client.base_url}/#table={client.post('/api/tables', json=wish).json()['key']}"


def seat_path(address):
    return f"/api/seats/{re.search('table=([0-9a-f]+)', address)[1]}"


def play_on(client, *addresses, until=lambda scene: scene["turn"] is None):
    """Play the first legal action of these seats, behind their pages' backs."""
    while True:
        for path in map(seat_path, addresses):
            scenes = client.get(path).json()["scenes"]
            if any(map(until, scenes)):
                return
            if choices := scenes[-1]["choices"]:
                client.post(
                    f"{path}/moves", json={"action": choices[0]["action"], "moves": scenes[-1]["moves"]}
                )


def pause(page):
    """As long as a person takes between two presses that are both meant."""
    page.clock.fast_forward(500)


def press(page, name, role="button"):
    pause(page)
    page.get_by_role(role, name=name, exact=True).click()


def join(page, name=""):
    page.locator("#guest").fill(name)
    press(page, "Take the seat")
    expect(page.locator("#table")).to_be_visible()
    return page


def record_address(client, text):
    return f"{client.base_url}/#table={client.post('/api/records', content=text).json()['key']}"


def shown_moves(page):
    return page.locator("#felt").get_attribute("data-moves")


def play_a_card(page):
    page.locator(PLAYABLE).first.click()


def take_turn(page, act=lambda page: page.locator(OFFERED).last.click()):
    """Wait for a move to be on offer, whatever the page shows until then, and make it."""
    pause(page)  # which also brings the page's next poll
    page.locator(OFFERED).first.wait_for()
    before = shown_moves(page)
    act(page)
    page.locator(f"#felt:not([data-moves='{before}'])").wait_for()


def play_deal(page, act):
    """Take turns until the deal's result is on show."""
    while page.locator(f"{OFFERED}, #actions .primary").first.get_attribute("data-action"):
        take_turn(page, act)


def saved_record(page):
    with page.expect_download() as download:
        press(page, "Save record", "link")
    return Record.load(download.value.path())


def hand(page):
    return page.locator("#near button").evaluate_all("cards => cards.map(card => card.dataset.action)")


def boxes(page, selector):
    return page.locator(selector).evaluate_all("all => all.map(each => each.getBoundingClientRect())")
