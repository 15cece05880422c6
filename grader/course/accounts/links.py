"""One-time links. Looking at one spends nothing, since mail scanners open every link; `redeem_link` does."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from grader.course import jobs, mail
from grader.course.accounts import accounts, address_verification, throttle
from grader.course.accounts.tokens import hashed, start_session
from grader.course.errors import Invalid, NotFound, TooOften
from grader.course.inputs import Email, Input, Line, Password
from grader.db import Database
from grader.db.database import advisory_lock
from grader.db.models import Enrollment, JobKind, Link, LinkPurpose, Token, TokenKind, User
from grader.db.types import utcnow
from grader.settings import Settings

RESET_MAILS = 3  # To one account, within the throttle's window.
_LIFETIME = timedelta(days=1)


class Redemption(Input):
    """A sign-in link needs nothing, an invitation or a reset a password, and the set-up link an address too."""

    password: Password | None = None
    email: Email | None = None
    name: Line = ""


def issue_link(
    session: Session, settings: Settings, purpose: LinkPurpose, user_id: int | None, shown_in: str | None = None
) -> str:
    """The link's address, for a caller who may make it. `shown_in` is the course whose instructor will see it."""
    secret = secrets.token_urlsafe(32)
    lifetime = timedelta(days=settings.invitation_days) if purpose is LinkPurpose.INVITATION else _LIFETIME
    session.add(
        Link(hash=hashed(secret), purpose=purpose, user_id=user_id, course_id=shown_in, expires_at=utcnow() + lifetime)
    )
    return f"{settings.public_url}/link/{secret}"


def setup_link(session: Session, settings: Settings) -> str | None:
    """A link that makes the first administrator, while there is none."""
    session.execute(delete(Link).where(Link.expires_at < utcnow()))
    if session.scalar(select(User.id).where(User.is_admin).limit(1)):
        return None
    return issue_link(session, settings, LinkPurpose.SETUP, None)


def find_link(session: Session, secret: str) -> Link:
    link = session.get(Link, hashed(secret))
    if link is None or link.expires_at <= utcnow():
        raise NotFound("This link has been used or has expired. Ask for a new one.", "link_expired")
    return link


def only_joins(link: Link) -> bool:
    """An instructor's invitation to an account that has a password asks for that one, and cannot replace it."""
    return bool(link.purpose is LinkPurpose.INVITATION and link.course_id and link.user and link.user.password_hash)


def redeem_link(database: Database, settings: Settings, secret: str, form: Redemption) -> str:
    """Spend the link, and return a new session's secret."""
    with database.read() as session:
        link = find_link(session, secret)
        purpose, joining = link.purpose, link.user if only_joins(link) else None
    if purpose is not LinkPurpose.SIGN_IN and not form.password:
        raise Invalid("Choose a password.", field="password")
    if joining:
        accounts.require_password(database, joining, form.password or "", "an invitation")
    password_hash = accounts.hash_password(form.password) if form.password and not joining else None
    with database.write() as session:
        advisory_lock(session, "accounts")
        link = find_link(session, secret)
        user = link.user or _first_administrator(session, form)
        session.execute(delete(Link).where(Link.hash == link.hash))
        if joining:
            place = update(Enrollment).filter_by(course_id=link.course_id, user_id=user.id)
            session.execute(place.values(unconfirmed=False))
        elif link.course_id:
            address_verification.shut_out_earlier_holders(session, user)
            address_verification.confine(session, user, link.course_id)
        else:
            address_verification.prove(session, user)
        if password_hash:
            accounts.set_password(session, user, password_hash)
        if purpose is LinkPurpose.RESET:
            # Whoever had the old password could have made these.
            session.execute(delete(Token).where(Token.user_id == user.id, Token.kind == TokenKind.API))
        user.name = user.name or form.name
        return start_session(session, settings, user)


def ask_for_reset(database: Database, settings: Settings, email_or_login: str) -> None:
    """Run this after replying, so that neither the reply nor its timing tells whether the account exists."""
    if not settings.smtp_host:
        return
    with suppress(TooOften), database.write() as session:
        user = accounts.find_user(session, email_or_login)
        if user and user.email:
            throttle.strike(session, f"reset {user.id}", RESET_MAILS)
            arguments = {"user_id": user.id, "public_url": settings.public_url}
            jobs.add_job(session, JobKind.RESET_MAIL, f"user {user.id}", None, "A password reset mail", **arguments)


def mail_reset_link(database: Database, settings: Settings, *, user_id: int, public_url: str) -> None:
    """The job."""
    text = "Choose a new password within a day:\n\n{url}\n\nIf you did not ask for this, there is nothing to do.\n"
    mail_link(
        database,
        settings,
        public_url,
        LinkPurpose.RESET,
        user_id,
        "Reset your grader password",
        lambda url: text.format(url=url),
    )


def mail_link(
    database: Database,
    settings: Settings,
    public_url: str,
    purpose: LinkPurpose,
    user_id: int,
    subject: str,
    text: Callable[[str], str],
) -> None:
    """The link is made only now, so that no stored job holds one. A worker may not know the service's `public_url`."""
    with database.write() as session:
        advisory_lock(session, "accounts")
        address = session.get_one(User, user_id).email
        url = issue_link(session, settings.model_copy(update={"public_url": public_url}), purpose, user_id)
    if address:
        mail.send(settings, mail.Mail(address, subject, text(url)))


def _first_administrator(session: Session, form: Redemption) -> User:
    if not form.email:
        raise Invalid("Give your email address.", field="email")
    session.execute(delete(Link).where(Link.purpose == LinkPurpose.SETUP))
    user = accounts.find_or_add_user(session, form.email, form.name)
    user.is_admin = True
    return user
