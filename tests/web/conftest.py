import os
import shutil
import threading

import httpx
import pytest
from setups import GAMES
from table_page import DESKTOP

from cardzoo.envs.game import find_game
from cardzoo.web.server import LOOPBACK_NAMES, listen, make_app, make_server

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Each window would start processes for its own address bar, which cost more than most tests do.
UNUSED = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,PreloadTopChromeWebUI"
QUIET += [f"--disable-features={UNUSED},SpareRendererForSitePerProcess,PaintHolding"]
PATIENCE = 120_000  # a first use compiles the game and its agents


@pytest.fixture(scope="session")
def serve():
    """One real server. Each call gives it a new app, with no tables, and returns its client."""
    apps = []

    async def latest_app(scope, receive, send):
        await apps[-1](scope, receive, send)

    def start(games=GAMES, agents=(), seed=0):
        apps[:] = [make_app([find_game(game) for game in games], agents, seed, LOOPBACK_NAMES)]
        return client

    server = make_server(latest_app)
    with listen("127.0.0.1", 0) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        with httpx.Client(
            base_url=address, timeout=300, trust_env=False, headers={"Connection": "close"}
        ) as client:
            yield start
        server.should_exit = True
        thread.join()


@pytest.fixture
def client(serve):
    return serve()


@pytest.fixture(scope="session")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        if os.environ.get("CARDZOO_REQUIRE_BROWSER"):
            pytest.fail("There is no chromium on PATH.")
        pytest.skip("The browser tests need chromium on PATH: apt-get install chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser, client):
    """Opens an address in a browser profile of its own. No page may fail in a script, or leave the server."""
    contexts, faults, home = [], [], str(client.base_url)

    def open_page(address=home, pace="0", **settings):
        contexts.append(browser.new_context(**(settings or DESKTOP)))
        contexts[-1].add_init_script(f"if (location.host) localStorage.setItem('pace', '\"{pace}\"')")
        contexts[-1].clock.install()
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on(
            "request", lambda sent: sent.url.removeprefix("blob:").startswith(home) or faults.append(sent.url)
        )
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
