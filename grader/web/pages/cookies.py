"""The cookies of one request and its reply."""

from contextlib import suppress
from typing import Any

from itsdangerous import BadData, URLSafeTimedSerializer
from starlette.requests import Request
from starlette.responses import Response

from grader.web.service import service_of

_SIGNED_SECONDS = 600


class Cookies:
    def __init__(self, request: Request) -> None:
        self._request, self._service = request, service_of(request)
        self._secure = self._service.settings.public_url.startswith("https:")

    def get(self, name: str) -> str | None:
        return self._request.cookies.get(self._full_name(name))

    def set(self, response: Response, name: str, value: str, seconds: int | None = None) -> None:
        response.set_cookie(self._full_name(name), value, seconds, secure=self._secure, httponly=True)

    def delete(self, response: Response, name: str) -> None:
        self.set(response, name, "", 0)

    def get_signed(self, name: str) -> Any:
        with suppress(BadData):
            if cookie := self.get(name):
                return self._signer(name).loads(cookie, max_age=_SIGNED_SECONDS)
        return None

    def set_signed(self, response: Response, name: str, value: Any) -> None:
        """A value for a request in the next few minutes, which the browser can read and cannot forge."""
        self.set(response, name, self._signer(name).dumps(value), _SIGNED_SECONDS)

    def _signer(self, name: str) -> URLSafeTimedSerializer:
        return URLSafeTimedSerializer(self._service.database.secret, salt=f"cookie {name}")

    def _full_name(self, name: str) -> str:
        # The prefix stops another host of the campus's domain from planting the cookie.
        return f"{'__Host-' * self._secure}grader_{name}"
