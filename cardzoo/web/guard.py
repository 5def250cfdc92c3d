"""What every request must pass before a route sees it, and the headers of every response."""

from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cardzoo.web.tables import Refusal

RECORDS_PATH = "/api/records"
MAX_REQUEST_BYTES = 16 * 1024
MAX_RECORD_BYTES = 512 * 1024
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """`hosts` are the names that the server answers to, or None for any."""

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
