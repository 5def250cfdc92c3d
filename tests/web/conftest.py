import os
import shutil
import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from setups import GAMES

from cardzoo.envs.core.registry import find_game
from cardzoo.web.server import LOOPBACK_NAMES, listen, make_app, make_server

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def running(games, agents, seed):
    server = make_server(make_app([find_game(game) for game in games], agents, seed, LOOPBACK_NAMES))
    with listen("127.0.0.1", 0) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with httpx.Client(base_url=address, timeout=300, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve():
    """Starts a real server on a free port, and gives a client for it."""
    with ExitStack() as servers:
        yield lambda games=GAMES, agents=(), seed=0: servers.enter_context(running(games, agents, seed))


@pytest.fixture
def client(serve):
    return serve()


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        if os.environ.get("CARDZOO_REQUIRE_BROWSER"):
            pytest.fail("There is no chromium on PATH.")
        pytest.skip("The browser tests need chromium on PATH: apt-get install chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=120_000)  # a first use compiles the game and its agents
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)
