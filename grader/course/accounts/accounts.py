"""Accounts, passwords and signing in. Hashing is slow, so what needs it takes the database, to hold no lock."""

import threading

from pwdlib import PasswordHash
from pwdlib.hashers.argon2 import Argon2Hasher
from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.accounts import address_verification, throttle
from grader.course.accounts.tokens import start_session
from grader.course.errors import Conflict, Forbidden, NotFound, NotSignedIn
from grader.course.inputs import Email, Input, Line, Password
from grader.db import Database
from grader.db.database import advisory_lock
from grader.db.models import ExternalIdentity, Token, TokenKind, User
from grader.db.types import storable
from grader.settings import Settings

# Failures within the throttle's window. An address is never shut out, since a whole class may share it: once it has
# failed very often, each account just gets fewer tries from there.
TRIES_FROM_ONE_ADDRESS = 10
TRIES_FROM_A_NOISY_ADDRESS = 3
NOISY_ADDRESS = 1000
TRIES_FROM_ANYWHERE = 100

# Parameters that OWASP recommends: 19 MiB a hash, so a lecture hall can sign in at once.
_HASHER = PasswordHash([Argon2Hasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)])
_HASHING = threading.BoundedSemaphore(4)


class PasswordChange(Input):
    current: str = ""
    new: Password


class Administrator(Input):
    email: Email
    name: Line = ""
    is_admin: bool = True


def hash_password(password: str) -> str:
    with _HASHING:
        return _HASHER.hash(storable(password))


def find_user(session: Session, email_or_login: str) -> User | None:
    name = email_or_login.strip().lower()
    return session.scalar(select(User).where(or_(User.email == name, User.login == name)).order_by(User.id))


def find_or_add_user(session: Session, email: str, name: str) -> User:
    advisory_lock(session, "accounts")
    user = find_user(session, email) or User(email=email, name=name)
    session.add(user)
    session.flush()
    return user


def own_account(session: Session, actor: Actor) -> User:
    access.require_person(actor)
    return session.get_one(User, actor.user_id)


def sign_in(database: Database, settings: Settings, email_or_login: str, password: str, address: str) -> str:
    """A new session's secret. `address` is the client's."""
    user_id = _check_password(database, email_or_login, password, address)
    if user_id is None:
        raise NotSignedIn("The address or the password is wrong.", "wrong_password")
    with database.write() as session:
        return start_session(session, settings, session.get_one(User, user_id))


def sign_in_externally(
    session: Session, settings: Settings, *, issuer: str, subject: str, verified_email: str | None, name: str = ""
) -> str:
    """A session for someone whom a provider vouches for. The address only finds their account the first time."""
    advisory_lock(session, "accounts")
    if known := session.get(ExternalIdentity, (issuer, subject)):
        if known.user.unproven:
            address_verification.prove(session, known.user)
        return start_session(session, settings, known.user)
    if not verified_email or "@" not in verified_email:  # Anything else would be taken for a login.
        raise Forbidden("Your campus did not give us a verified email address for you.", "no_account")
    user = find_user(session, verified_email)
    if user is None:
        raise Forbidden(f"{verified_email} is on no course's roster. Ask your instructor to add it.", "no_account")
    # Campuses reuse addresses: a second person with this one must not inherit the first one's account.
    if session.scalar(select(ExternalIdentity).filter_by(issuer=issuer, user_id=user.id)):
        raise Forbidden(f"{verified_email} is tied to another campus account. Ask an administrator.", "no_account")
    session.add(ExternalIdentity(issuer=issuer, subject=subject, user_id=user.id))
    address_verification.prove(session, user)
    user.name = user.name or name[:200]
    return start_session(session, settings, user)


def change_password(database: Database, actor: Actor, change: PasswordChange, address: str) -> None:
    """Someone who has only ever signed in by link or through their campus has no current password to give."""
    with database.read() as session:
        user = own_account(session, actor)
    if not user.password_hash:
        if actor.via is not TokenKind.SESSION:
            raise Forbidden("Sign in to choose a first password: an API token cannot.")
    else:
        require_password(database, user, change.current, address)
    password_hash = hash_password(change.new)
    with database.write() as session:
        advisory_lock(session, "accounts")
        if actor.token_id and not session.get(Token, actor.token_id):  # A reset came in while we were hashing.
            raise NotSignedIn("Sign in again.")
        set_password(session, session.get_one(User, user.id), password_hash, keep_token=actor.token_id)


def require_password(database: Database, user: User, password: str, address: str) -> None:
    if _check_password(database, user.email or user.login or "", password, address) != user.id:
        raise Forbidden("The current password is wrong.", "wrong_password", field="current")


def set_password(session: Session, user: User, password_hash: str, keep_token: int | None = None) -> None:
    """Other sessions and unused links end with the old password."""
    user.password_hash = password_hash
    address_verification.cancel_links(session, user)
    others = (Token.user_id == user.id, Token.kind == TokenKind.SESSION, Token.id != (keep_token or 0))
    session.execute(delete(Token).where(*others))


def set_administrator(session: Session, actor: Actor, wanted: Administrator) -> User:
    access.require_admin(actor)
    user = find_or_add_user(session, wanted.email, wanted.name) if wanted.is_admin else find_user(session, wanted.email)
    if user is None:
        raise NotFound(f"There is no account for {wanted.email}.", field="email")
    if user.id == actor.user_id and not wanted.is_admin:
        raise Conflict("Another administrator must do this, so that one always remains.")
    if wanted.is_admin and not user.is_admin:
        address_verification.cancel_links(session, user)
        address_verification.shut_out_earlier_holders(session, user)
    user.is_admin = wanted.is_admin
    return user


def _check_password(database: Database, email_or_login: str, password: str, address: str) -> int | None:
    """The user's id if the password is theirs. A try is counted first, so that a burst cannot outrun the limit."""
    name = email_or_login.strip().lower()
    with database.write() as session:
        noisy = throttle.count(session, f"from {address}") >= NOISY_ADDRESS
        limit = TRIES_FROM_A_NOISY_ADDRESS if noisy else TRIES_FROM_ONE_ADDRESS
        strikes = [
            throttle.strike(session, f"pair {address} {name}", limit),
            throttle.strike(session, f"as {name}", TRIES_FROM_ANYWHERE),
            throttle.strike(session, f"from {address}"),
        ]
        user = find_user(session, name)
    if not (user and user.password_hash):
        hash_password(password)  # Takes as long as a wrong password, which hides whether the account exists.
        return None
    with _HASHING:
        if not _HASHER.verify(storable(password), user.password_hash):
            return None
    with database.write() as session:
        throttle.forgive(session, strikes)
    return user.id
