"""Looking accounts up across courses, which is for administrators."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.accounts import accounts
from grader.course.errors import NotFound
from grader.db.models import User


def list_administrators(session: Session, actor: Actor) -> Sequence[User]:
    access.require_admin(actor)
    return session.scalars(select(User).where(User.is_admin).order_by(User.email)).all()


def account_named(session: Session, actor: Actor, email_or_login: str) -> User:
    access.require_admin(actor)
    if user := accounts.find_user(session, email_or_login):
        return user
    raise NotFound(f"There is no account for {email_or_login}.", field="email")
