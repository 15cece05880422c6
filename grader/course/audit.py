"""The record of what staff did, and of every grade that it changed."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from grader.course import access
from grader.course.access import Actor
from grader.db.models import Assignment, AuditEntry, Role

PAGE = 200


def log(
    session: Session, actor: Actor, course_id: str, action: str, detail: str, student_id: int | None = None
) -> None:
    """For an action that can change no grade. Any other goes through `grading.changes`."""
    session.add(
        AuditEntry(course_id=course_id, actor_id=actor.user_id, action=action, detail=detail, student_id=student_id)
    )


def list_entries(
    session: Session,
    actor: Actor,
    course_id: str,
    *,
    assignment_slug: str | None = None,
    student_id: int | None = None,
    before_id: int | None = None,
) -> Sequence[AuditEntry]:
    """A page of entries, newest first. For the next, pass the last one's id."""
    access.course_for(session, actor, course_id, Role.TA)
    query = select(AuditEntry).where(AuditEntry.course_id == course_id)
    if assignment_slug:
        query = query.join(AuditEntry.assignment).where(Assignment.slug == assignment_slug)
    if student_id:
        query = query.where(AuditEntry.student_id == student_id)
    if before_id:
        query = query.where(AuditEntry.id < before_id)
    query = query.options(
        joinedload(AuditEntry.actor), joinedload(AuditEntry.student), joinedload(AuditEntry.assignment)
    )
    return session.scalars(query.order_by(AuditEntry.id.desc()).limit(PAGE)).all()
