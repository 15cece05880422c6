"""What holds for every request: safe headers, one log line, and a readable refusal of an oversized body."""

import logging
import time

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from grader.course.courses.lms import MAX_ROSTER_BYTES
from grader.course.errors import TooLarge
from grader.judge.intake import MAX_FILE_BYTES, TOO_LARGE
from grader.web.errors import reply_to

_FORM_OVERHEAD = 2**14
MAX_BODY = MAX_FILE_BYTES + _FORM_OVERHEAD
MAX_ROSTER_BODY = MAX_ROSTER_BYTES + _FORM_OVERHEAD  # For a route's own `max_body_size`.

_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_QUIET = {"/healthz", "/metrics"}

_log = logging.getLogger("grader.requests")


class CommonMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.monotonic(), 500

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        async def send_or_replace(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                # Starlette's limit answers with three words of plain text.
                if status == 413:
                    reply = await reply_to(Request(scope), TooLarge(_too_large(scope["path"])))
                    await reply(scope, receive, send_with_headers)
            if status != 413:
                await send_with_headers(message)

        try:
            return await self._app(scope, receive, send_or_replace)
        finally:
            if scope["path"] not in _QUIET:
                # One-time links are secrets.
                path = "/link/…" if "/link/" in scope["path"] else scope["path"][:200]
                took = round(1000 * (time.monotonic() - started))
                _log.info("Request", extra={"method": scope["method"], "path": path, "status": status, "ms": took})


def _too_large(path: str) -> str:
    if "/roster" in path:
        return f"The file is larger than the limit of {MAX_ROSTER_BYTES >> 20} MiB."
    return TOO_LARGE
