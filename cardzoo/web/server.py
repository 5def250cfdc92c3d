"""The card table's HTTP server: its app, the checks on every request, and listening on a port."""

import io
import ipaddress
import socket
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cardzoo.envs.errors import CardzooError, brief
from cardzoo.envs.game import Game
from cardzoo.envs.text.card_faces import card_image
from cardzoo.envs.validation import checked_seed
from cardzoo.web.lobby import Opponents
from cardzoo.web.routes import RECORDS_PATH, Routes
from cardzoo.web.tables import Refusal

STATIC = Path(__file__).with_name("static")
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
MAX_REQUEST_BYTES = 16 * 1024
MAX_RECORD_BYTES = 512 * 1024
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_NO_TELEMETRY: Any = {"tracing": False, "metrics": False, "logs": False}
"""Paths hold the seats' keys, and FastAPI would hand them to any global OpenTelemetry provider."""
_CARD_WIDTH = 250
_MAX_CONNECTIONS = 500


def make_app(
    games: Sequence[Game], agents: Sequence[str], seed: int | None, hosts: Collection[str] | None
) -> ASGIApp:
    app = FastAPI(openapi_url=None, telemetry=_NO_TELEMETRY)  # its documentation would load from a CDN
    app.include_router(Routes(games, Opponents(games, agents), seed and checked_seed(seed)).router)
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
    return _Guard(app, hosts)


class _Guard:
    """Checks each request's sender and size before a route sees it, and adds our headers to its response.

    `hosts` are the names that the server answers to, or None for any.
    """

    def __init__(self, app: ASGIApp, hosts: Collection[str] | None) -> None:
        self.app, self.hosts = app, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            self._check_sender(Headers(scope=scope))
            limit = MAX_RECORD_BYTES if scope["path"] == RECORDS_PATH else MAX_REQUEST_BYTES
            unread = [await _whole_body(receive, limit)]
        except Refusal as refusal:
            await JSONResponse({"error": str(refusal)}, refusal.status)(scope, receive, send_with_headers)
            return

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        await self.app(scope, receive_again, send_with_headers)

    def _check_sender(self, headers: Headers) -> None:
        """Other sites' pages can reach a loopback port too: directly, or through a name that they control."""
        host, origin = headers.get("host", ""), headers.get("origin")
        try:
            name, sender = urlsplit(f"//{host}").hostname, urlsplit(origin or f"//{host}").netloc
        except ValueError:
            raise Refusal(400, "The request's Host or Origin is not an address.") from None
        if self.hosts is not None and name not in self.hosts:
            raise Refusal(403, "This table is for its own machine only. To share it, start it with --host.")
        if sender.lower() != host.lower():
            raise Refusal(403, "Only the table's own pages may use it.")


async def _whole_body(receive: Receive, limit: int) -> Message:
    """It counts what arrives, since a request need not state its length."""
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > limit:
            raise Refusal(413, f"That is too large: the limit is {limit // 1024} KiB.")
        if not message.get("more_body"):
            return {"type": "http.request", "body": bytes(body)}
    return message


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
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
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
