"""Slow work beside grading is stored as a job, in the transaction that asks for it. `grader.workers.jobs` does it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import delete, insert, select, update
from sqlalchemy.orm import Session

from grader.db.database import advisory_lock, news_of
from grader.db.models import Job, JobKind, JobStatus
from grader.db.types import utcnow


class NotYet(Exception):
    """Raised by a job that waits for something else. It is tried again shortly, and no try is counted."""


@dataclass(frozen=True)
class JobView:
    id: int
    kind: JobKind
    description: str
    status: JobStatus
    tries: int
    created_at: datetime
    error: str | None


def latest_job(session: Session, kind: JobKind, subject: str) -> Job | None:
    return session.scalar(select(Job).filter_by(kind=kind, subject=subject))


def add_job(
    session: Session, kind: JobKind, subject: str, course_id: str | None, description: str, **arguments: Any
) -> Job:
    """Gives the job that already waits for this subject, if there is one. One that has ended is replaced."""
    advisory_lock(session, f"jobs {kind} {course_id}")  # One for each subject could be thousands in a transaction.
    earlier = latest_job(session, kind, subject)
    if earlier and earlier.status is JobStatus.WAITING:
        if earlier.error:  # Whoever asks again has probably mended the cause.
            earlier.due_at, earlier.description = utcnow(), description
            news_of(session).jobs_queued = True
        return earlier
    if earlier:
        session.delete(earlier)
    job = Job(kind=kind, subject=subject, course_id=course_id, description=description, arguments=arguments)
    session.add(job)
    session.flush()
    news_of(session).jobs_queued = True
    return job


def add_jobs(
    session: Session,
    kind: JobKind,
    arguments: Mapping[str, dict[str, Any]],
    course_id: str,
    description: str,
    delay: timedelta,
) -> None:
    """Many in one statement. `arguments` are by subject, and none of those has had a job before."""
    alike = {"kind": kind, "course_id": course_id, "description": description, "due_at": utcnow() + delay}
    session.execute(insert(Job), [alike | {"subject": each, "arguments": own} for each, own in arguments.items()])
    news_of(session).jobs_queued = True


def delete_jobs(session: Session, kind: JobKind, subjects: Collection[str]) -> None:
    if subjects:
        session.execute(delete(Job).where(Job.kind == kind, Job.subject.in_(subjects)))


def finish_job(session: Session, kind: JobKind, subject: str) -> bool:
    """Ends a job in the transaction that does its work, so that it is done once. False if it has ended already."""
    waiting = update(Job).filter_by(kind=kind, subject=subject, status=JobStatus.WAITING)
    return session.scalar(waiting.values(status=JobStatus.DONE).returning(Job.id)) is not None


def list_unfinished(session: Session, course_id: str, limit: int) -> list[JobView]:
    """Those with an error first. The caller has checked that the actor is on the course's staff."""
    query = select(Job).where(Job.course_id == course_id, Job.status != JobStatus.DONE)
    jobs = session.scalars(query.order_by(Job.error.is_(None), Job.id).limit(limit))
    return [JobView(j.id, j.kind, j.description, j.status, j.tries, j.created_at, j.error) for j in jobs]
