"""The record of what staff did, and of every grade that it changed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from grader.course import access
from grader.course.access import Actor
from grader.course.grades import load_grades
from grader.course.inputs import rounded
from grader.course.policy import Grade
from grader.db.models import Assignment, AuditEntry, Role

PAGE = 200


def log(
    session: Session, actor: Actor, course_id: str, action: str, detail: str, student_id: int | None = None
) -> None:
    """For an action that changes no grade."""
    session.add(
        AuditEntry(course_id=course_id, actor_id=actor.user_id, action=action, detail=detail, student_id=student_id)
    )


@contextmanager
def changing_grades(
    session: Session,
    actor_id: int,
    assignment: Assignment,
    action: str,
    detail: str,
    *,
    student_id: int | None = None,
    reason: str = "",
    only_changes: bool = False,
) -> Iterator[None]:
    """Log the action, with each grade that differs after the block: one student's, or the whole class's."""
    before = load_grades(session, [assignment], student_id)[assignment.id]
    yield
    session.flush()
    after = load_grades(session, [assignment], student_id)[assignment.id]
    common = {"course_id": assignment.course_id, "assignment_id": assignment.id, "actor_id": actor_id}
    common |= {"action": action, "detail": detail, "reason": reason}
    for user_id in [student_id] if student_id else sorted(after):
        old, new = _shown(before[user_id]), _shown(after[user_id])
        if old != new or (student_id and not only_changes):
            session.add(AuditEntry(**common, student_id=user_id, before=old, after=new))
    if not (student_id or only_changes):
        session.add(AuditEntry(**common))


def list_entries(
    session: Session,
    actor: Actor,
    course_id: str,
    *,
    assignment_id: str | None = None,
    student_id: int | None = None,
    before_id: int | None = None,
) -> Sequence[AuditEntry]:
    """A page of entries, newest first. For the next, pass the last one's id."""
    access.course_for(session, actor, course_id, Role.TA)
    query = select(AuditEntry).where(AuditEntry.course_id == course_id)
    if assignment_id:
        query = query.where(AuditEntry.assignment_id == assignment_id)
    if student_id:
        query = query.where(AuditEntry.student_id == student_id)
    if before_id:
        query = query.where(AuditEntry.id < before_id)
    query = query.options(joinedload(AuditEntry.actor), joinedload(AuditEntry.student))
    return session.scalars(query.order_by(AuditEntry.id.desc()).limit(PAGE)).all()


def _shown(grade: Grade) -> str:
    return grade.status.value if grade.score is None else f"{rounded(grade.score):.10g}"
