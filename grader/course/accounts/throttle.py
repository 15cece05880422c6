"""Counts recent tries in the database, so that every web process sees the same numbers."""

from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from grader.course.accounts.tokens import hashed
from grader.course.errors import TooOften
from grader.db.database import advisory_lock
from grader.db.models import Strike
from grader.db.types import utcnow

WINDOW = timedelta(minutes=15)


def count(session: Session, key: str) -> int:
    recent = select(func.count()).where(Strike.key == hashed(key), Strike.expires_at > utcnow())
    return session.execute(recent).scalar_one()


def strike(session: Session, key: str, limit: int | None = None) -> int:
    """Count one try and return its id, or refuse it past `limit`. Keys are hashed: one may be a mistyped password."""
    now = utcnow()
    if limit:
        advisory_lock(session, hashed(key))
        recent = select(Strike.expires_at).where(Strike.key == hashed(key), Strike.expires_at > now)
        if frees_at := session.scalar(recent.order_by(Strike.expires_at.desc()).offset(limit - 1).limit(1)):
            raise TooOften("There have been too many tries.", frees_at - now)
    expired = select(Strike.id).where(Strike.expires_at <= now).with_for_update(skip_locked=True)
    session.execute(delete(Strike).where(Strike.id.in_(expired)), execution_options={"synchronize_session": False})
    row = Strike(key=hashed(key), expires_at=now + WINDOW)
    session.add(row)
    session.flush()
    return row.id


def forgive(session: Session, strike_ids: list[int]) -> None:
    session.execute(delete(Strike).where(Strike.id.in_(strike_ids)))
