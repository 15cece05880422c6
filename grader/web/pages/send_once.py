"""A form that is posted again, by a double click or a reload, is carried out once and gets its first reply again.

Each page gives its forms a random `form_id`. A post is claimed in the database, by that id and all else that it holds,
before its route runs. The reply may show a new token, so it is stored encrypted, under a key that only the post gives.
"""

import hashlib
import json
import logging
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import ValidationError
from sqlalchemy import Executable, delete, select, update
from sqlalchemy.exc import SQLAlchemyError
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from grader.course.errors import Conflict
from grader.db.database import advisory_lock
from grader.db.models import SentForm
from grader.db.types import utcnow
from grader.errors import Refused
from grader.web.limits import Endpoint
from grader.web.pages.request import PageRequest

REPLY_LIFETIME = timedelta(minutes=15)
LONGEST_WAIT = timedelta(seconds=60)  # For the first post to finish.

_DONE_ONCE = "That form was sent more than once, and carried out once."
_DONE_EARLIER = "That form was carried out earlier, so nothing was done now."
_UNFINISHED = (
    "That form was sent before, and is still being carried out or broke off. Nothing was done now."
    " Check whether it took effect. If it did not, fill it in on a newly opened page."
)
_NOTICE_PLACE = b"<!-- notices -->"  # In base.html.
_NONCE_BYTES = 12
_POLL_SECONDS = 0.2

REPEATABLE: set[Callable[..., Any]] = set()

_log = logging.getLogger(__name__)


def repeatable(endpoint: Endpoint) -> Endpoint:
    """Exempts a route for which a second post does no harm."""
    REPEATABLE.add(endpoint)
    return endpoint


@dataclass(frozen=True)
class _Reply:
    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes
    flash: str


async def send_once(page: PageRequest, run_route: Callable[[], Awaitable[Response]]) -> Response:
    if "form_id" not in page.typed or page.request.scope["endpoint"] in REPEATABLE:
        return await run_route()
    post = await run_in_threadpool(_Post, page)
    if earlier := await run_in_threadpool(post.claim):
        return await _answer_again(page, post, earlier, run_route)
    try:
        response = await run_route()
    except (Refused, ValidationError):
        await run_in_threadpool(post.forget)
        raise
    except Exception:
        await run_in_threadpool(post.record, None)  # It may have committed before it failed.
        raise
    reply = _Reply(response.status_code, response.raw_headers, bytes(response.body), page.next_flash)
    await run_in_threadpool(post.record, reply)
    return response


async def _answer_again(
    page: PageRequest, post: "_Post", earlier: SentForm, run_route: Callable[[], Awaitable[Response]]
) -> Response:
    while earlier.reply is None and utcnow() < earlier.sent_at + LONGEST_WAIT:
        await page.admission.sleep(_POLL_SECONDS)
        found = await run_in_threadpool(post.find)
        if found is None:  # The first post was refused, so this one gets its own answer.
            return await send_once(page, run_route)
        earlier = found
    if not earlier.reply:
        raise Conflict(_UNFINISHED, "sent_before")
    reply = post.decrypt(earlier.reply) if utcnow() < earlier.sent_at + REPLY_LIFETIME else None
    if reply is None:
        raise Conflict(_DONE_EARLIER, "sent_before")
    notice = f'<p class="notice" role="status">{_DONE_ONCE}</p>'.encode()
    response = Response(reply.body.replace(_NOTICE_PLACE, notice, 1), reply.status)
    response.raw_headers += [header for header in reply.headers if header[0] != b"content-length"]
    if not reply.body:
        page.set_flash(response, f"{reply.flash} {_DONE_ONCE}".strip())
    return response


class _Post:
    """One post's row in `sent_forms`."""

    def __init__(self, page: PageRequest) -> None:
        self._database = page.service.database
        # A form lasts as long as its session. Anyone can post a public one, so those rows must not pile up.
        self._lifetime = timedelta(days=page.settings.session_days) if page.signed_in else REPLY_LIFETIME
        fields = sorted((name, text) for name, text in page.typed.items() if name != "csrf")
        content = json.dumps([page.request.url.path, fields, page.file_hash()]).encode()
        # The row is found again after a new sign-in, but only the same session can read its reply.
        self._key = hashlib.sha256(b"row " + content).hexdigest()
        self._cipher = AESGCM(hashlib.sha256(f"reply {page.typed['csrf']} ".encode() + content).digest())

    def claim(self) -> SentForm | None:
        """The row of an earlier post like this one, or None if this is the first."""
        with self._database.write() as session:
            advisory_lock(session, f"form {self._key}")
            if earlier := session.get(SentForm, self._key):
                return earlier
            old = select(SentForm.key).where(SentForm.expires_at < utcnow())
            expired = delete(SentForm).where(SentForm.key.in_(old.with_for_update(skip_locked=True)))
            session.execute(expired, execution_options={"synchronize_session": False})
            session.add(SentForm(key=self._key, expires_at=utcnow() + self._lifetime))
            return None

    def find(self) -> SentForm | None:
        with self._database.read() as session:
            return session.get(SentForm, self._key)

    def forget(self) -> None:
        self._finish(delete(SentForm).filter_by(key=self._key))

    def record(self, reply: _Reply | None) -> None:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        stored = nonce + self._cipher.encrypt(nonce, msgspec.msgpack.encode(reply), None) if reply else b""
        self._finish(update(SentForm).filter_by(key=self._key).values(reply=stored))

    def decrypt(self, stored: bytes) -> _Reply | None:
        try:
            plain = self._cipher.decrypt(stored[:_NONCE_BYTES], stored[_NONCE_BYTES:], None)
        except InvalidTag:
            return None
        return msgspec.msgpack.decode(plain, type=_Reply)

    def _finish(self, statement: Executable) -> None:
        """A failure here must not hide what the route has done."""
        try:
            with self._database.write() as session:
                session.execute(statement)
        except SQLAlchemyError:
            _log.exception("Cannot record the outcome of a form")
