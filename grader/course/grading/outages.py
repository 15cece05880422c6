"""Whether anything can be graded just now, going by what the workers last said of themselves."""

import functools
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any, TypeVar

from sqlalchemy import Select, bindparam, delete, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from grader.db.models import WorkerStatus
from grader.db.types import UtcDateTime, utcnow

REPORT_EVERY = timedelta(seconds=15)
FOR_STUDENTS = "Grading is paused by a fault on our side, and the staff can see why. It goes on once that is mended."

_SILENCE = 4 * REPORT_EVERY

Value = TypeVar("Value")


def of_living_workers(session: Session, column: InstrumentedAttribute[Value]) -> Sequence[Value]:
    """The latest first."""
    return session.connection().scalars(_query(column.key), {"since": utcnow() - _SILENCE}).all()


@functools.cache
def _query(column: str) -> Select[Any]:
    """Built once, since every request for a waiting upload runs it."""
    since = bindparam("since", type_=UtcDateTime)
    query = select(getattr(WorkerStatus, column)).where(WorkerStatus.seen_at > since)
    return query.order_by(WorkerStatus.seen_at.desc())


def current_outage(session: Session) -> str | None:
    """Why no worker can grade, for staff. None if one can."""
    troubles = of_living_workers(session, WorkerStatus.trouble)
    if not troubles:
        return "No worker is running."
    return None if None in troubles else f"The sandbox does not work: {troubles[0]}"


def report_status(session: Session, worker_id: str, trouble: str | None, builds: Iterable[dict[str, Any]] = ()) -> None:
    session.execute(delete(WorkerStatus).where(WorkerStatus.seen_at < utcnow() - 2 * _SILENCE))
    session.merge(WorkerStatus(id=worker_id, trouble=trouble, builds=list(builds), seen_at=utcnow()))


def report_stop(session: Session, worker_id: str) -> None:
    session.execute(delete(WorkerStatus).filter_by(id=worker_id))
