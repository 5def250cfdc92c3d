"""Putting the card table together, and running it."""

import io
import ipaddress
import socket
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from cardzoo.envs.errors import CardzooError, brief
from cardzoo.envs.game import Game
from cardzoo.envs.text.card_faces import card_image
from cardzoo.envs.validation import checked_seed
from cardzoo.web.guard import Guard
from cardzoo.web.roster import Roster
from cardzoo.web.routes import Routes
from cardzoo.web.tables import Refusal

STATIC = Path(__file__).with_name("static")
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_CARD_WIDTH = 250
_MAX_CONNECTIONS = 500


def make_app(
    games: Sequence[Game], agents: Sequence[str], seed: int | None, hosts: Collection[str] | None
) -> ASGIApp:
    app = FastAPI(openapi_url=None)  # its documentation pages would load from a CDN
    app.include_router(Routes(games, Roster(games, agents), seed and checked_seed(seed)).router)
    cards = {name for game in games for name in game.load_engine().card_names}

    @app.get("/cards/{name:path}.webp")
    def card(name: str) -> Response:
        if name != "back" and name not in cards:
            raise Refusal(404, "There is no such card.")
        picture = _card_file(name if name in cards else None)
        return Response(picture, media_type="image/webp", headers={"Cache-Control": "max-age=86400"})

    @app.exception_handler(CardzooError)
    def refuse(request: Request, error: CardzooError) -> Response:
        return JSONResponse({"error": str(error)}, error.status if isinstance(error, Refusal) else 400)

    @app.exception_handler(RequestValidationError)
    def refuse_form(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        place = brief(".".join(map(str, first["loc"][1:])) or "request")
        return JSONResponse({"error": f"Bad {place}: {first['msg']}."}, 400)

    app.mount("/", StaticFiles(directory=STATIC, html=True))
    return Guard(app, hosts)


@cache
def _card_file(name: str | None) -> bytes:
    content = io.BytesIO()
    card_image(name, _CARD_WIDTH).save(content, "WEBP", quality=92, method=2)
    return content.getvalue()


def make_server(app: ASGIApp) -> uvicorn.Server:
    # No access log: paths hold the seats' keys.
    settings = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        lifespan="off",
        ws="none",
        limit_concurrency=_MAX_CONNECTIONS,
    )
    return uvicorn.Server(settings)


def listen(host: str, port: int) -> socket.socket:
    if not host.strip():
        raise CardzooError("--host is empty. For all of this machine's addresses, give 0.0.0.0.")
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, TypeError) as error:
        raise CardzooError(
            f"Can't listen on {host}, port {port}: {error}. Try another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an ACK
    return listener


def run_server(host: str, port: int, games: Sequence[Game], agents: Sequence[str], seed: int | None) -> None:
    with listen(host, port) as listener:
        bound, port = listener.getsockname()[:2]
        address = ipaddress.ip_address(bound)
        hosts = (*LOOPBACK_NAMES, host.lower(), bound) if address.is_loopback else None
        server = make_server(make_app(games, agents, seed, hosts))
        name = socket.gethostname() if address.is_unspecified else f"[{host}]" if ":" in host else host
        print(f"The card table is at http://{name}:{port}/ (Ctrl-C closes it)", flush=True)
        if hosts is None:
            print("Anyone who can reach this port may open tables, and nothing is encrypted.", flush=True)
        server.run([listener])
