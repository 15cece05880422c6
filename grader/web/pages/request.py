"""One request from a browser: who sent it, what they typed, and the ways to answer."""

import hmac
import re
import secrets
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

from itsdangerous import BadData, URLSafeTimedSerializer
from sqlalchemy.orm import Session
from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from grader.course import access
from grader.course.access import Actor
from grader.course.accounts import accounts, tokens
from grader.course.errors import Invalid, NotSignedIn
from grader.db.models import Course, Role, TokenKind
from grader.db.types import utcnow
from grader.web.errors import Failure
from grader.web.pages.forms import Form, Model, read_form
from grader.web.pages.rendering import html_reply
from grader.web.service import service_of

_SIGNED_COOKIE_SECONDS = 600
# Browsers read a second slash, or a backslash, as the start of another host's name.
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]{0,1000}")


def local_path(target: str) -> str:
    return target if _LOCAL_PATH.fullmatch(target) else "/"


class PageRequest:
    def __init__(self, request: Request) -> None:
        self.request, self.service = request, service_of(request)
        self.settings = self.service.settings
        self.is_htmx = "hx-request" in request.headers
        self.name = ""  # Of whoever is signed in.
        self.flash: dict[str, str] | None = None
        self.typed: dict[str, str] = {}
        self.received_at = utcnow()
        self.failure: Failure | None = None
        self.problems: dict[str, str] = {}
        self.form_page: Callable[[], Response] | None = None
        self._actor: Actor | None = None
        self._files: dict[str, UploadFile] = {}
        self._secure = self.settings.public_url.startswith("https:")
        self._browser = self._cookie("browser") or secrets.token_urlsafe(32)

    @property
    def signed_in(self) -> bool:
        return self._actor is not None

    @property
    def actor(self) -> Actor:
        if self._actor is None:
            raise NotSignedIn("Sign in first.")
        return self._actor

    @property
    def csrf_token(self) -> str:
        """Derived from a cookie that no other site can read."""
        cookie = self._cookie("session") if self.signed_in else self._browser
        return tokens.hashed(f"csrf {cookie}")

    def identify(self) -> None:
        if not self.is_htmx:  # Otherwise a page that polls in another tab would take the message.
            self.flash = self.signed_cookie("flash")
        if secret := self._cookie("session"):
            with suppress(NotSignedIn), self.read() as session:
                actor = tokens.authenticate(session, secret)
                if actor.via is TokenKind.SESSION:
                    self._actor, self.name = actor, accounts.own_account(session, actor).label

    async def receive_form(self) -> None:
        form = await self.request.form(max_files=1, max_fields=5000, max_part_size=2**24)
        self.received_at = utcnow()
        self.typed = {name: value.replace("\r\n", "\n") for name, value in form.items() if isinstance(value, str)}
        self._files = {name: value for name, value in form.items() if isinstance(value, UploadFile)}

    @property
    def has_csrf_token(self) -> bool:
        return hmac.compare_digest(self.typed.get("csrf", "").encode(errors="replace"), self.csrf_token.encode())

    @property
    def came_from(self) -> str | None:
        """The path of the page that sent this request, if that is one of ours. No other site can claim to be."""
        referer = self.request.headers.get("referer", "")
        for base in (f"{self.settings.public_url}/", str(self.request.base_url)):
            if referer.startswith(base):
                return local_path("/" + referer.removeprefix(base))
        return None

    def read(self) -> AbstractContextManager[Session]:
        return self.service.database.read()

    def write(self) -> AbstractContextManager[Session]:
        return self.service.database.write()

    def input(self, model: type[Model], **given: Any) -> Model:
        """The posted form as one of the course's input models. `given` sets fields that the form does not."""
        return read_form(model, self.typed, given)

    def file(self) -> tuple[str, bytes]:
        """The name and bytes of the posted field `file`."""
        upload = self._files.get("file")
        if upload is None or not upload.filename:
            raise Invalid("Choose a file first.")
        return upload.filename, upload.file.read()

    def if_refused(self, show: Callable[..., Response], *arguments: Any) -> None:
        """Should this post be refused, answer with `show(page, *arguments)`, the reason, and what was typed."""
        self.form_page = lambda: show(self, *arguments)

    def form(self, action: str) -> Form:
        refused = self.failure is not None and action == self.request.url.path
        return Form(action, self.typed, self.problems) if refused else Form(action)

    def render(self, template: str, **context: Any) -> Response:
        status, headers = (self.failure.status, self.failure.headers) if self.failure else (200, {})
        response = html_reply(template, {"page": self, "course": None, **context}, status, headers)
        if self.flash:
            self.set_cookie(response, "flash", None)
        if not self.signed_in and self._browser != self._cookie("browser"):
            self.set_cookie(response, "browser", self._browser)
        return response

    def render_in(self, session: Session, course: Course, template: str, **context: Any) -> Response:
        """A page of a course. `staff` and `instructor` choose the links that it offers, and guard nothing."""
        role = access.role_in(session, self.actor, course.id)
        staff = access.is_staff(session, self.actor, course.id)
        return self.render(template, course=course, staff=staff, instructor=role is Role.INSTRUCTOR, **context)

    def redirect(self, path: str, flash: str = "", tone: str = "") -> Response:
        """`flash` is shown once, at the top of the next page."""
        response = Response(headers={"HX-Redirect": path}) if self.is_htmx else RedirectResponse(path, 303)
        if flash:
            self.set_signed_cookie(response, "flash", {"text": flash, "tone": tone})
        return response

    def set_cookie(self, response: Response, name: str, value: str | None, seconds: int | None = None) -> None:
        """None deletes it."""
        age = 0 if value is None else seconds
        response.set_cookie(self._cookie_name(name), value or "", age, secure=self._secure, httponly=True)

    def set_signed_cookie(self, response: Response, name: str, value: Any) -> None:
        """A short-lived, signed cookie for a later request."""
        self.set_cookie(response, name, self._signer(name).dumps(value), _SIGNED_COOKIE_SECONDS)

    def signed_cookie(self, name: str) -> Any:
        with suppress(BadData):
            if note := self._cookie(name):
                return self._signer(name).loads(note, max_age=_SIGNED_COOKIE_SECONDS)
        return None

    def _signer(self, name: str) -> URLSafeTimedSerializer:
        return URLSafeTimedSerializer(self.service.database.secret, salt=f"cookie {name}")

    def _cookie(self, name: str) -> str | None:
        return self.request.cookies.get(self._cookie_name(name))

    def _cookie_name(self, name: str) -> str:
        # The prefix stops another host of the campus's domain from planting the cookie.
        return f"{'__Host-' * self._secure}grader_{name}"
