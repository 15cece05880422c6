"""Every change of a grade by staff goes through here, and is logged with its effect."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.orm import Session

from grader.course.grading.grades import load_grades
from grader.course.grading.policy import Grade
from grader.course.inputs import rounded
from grader.db.database import advisory_lock
from grader.db.models import Assignment, AuditEntry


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


def _shown(grade: Grade) -> str:
    return grade.status.value if grade.score is None else f"{rounded(grade.score):.10g}"


def locked(session: Session, assignment: Assignment) -> Assignment:
    """Wait for uploads under way, and hold new ones back until the transaction ends."""
    advisory_lock(session, f"assignment {assignment.id}")
    session.refresh(assignment)
    return assignment
