"""Every change that staff make to a grade goes through `change_grades`, and every preview through `preview_grades`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy.orm import Session

from grader.course.grading import locks
from grader.course.grading.grades import Grades, load_grades
from grader.course.grading.policy import Grade
from grader.course.inputs import rounded
from grader.db.database import news_of
from grader.db.models import Assignment, AuditEntry


@dataclass
class Change:
    assignment: Assignment
    detail: str = ""  # What was done, for the audit log. Leave it empty if there was nothing to do.
    log_if_no_effect: bool = True


@contextmanager
def change_grades(
    session: Session,
    assignment: Assignment,
    actor_id: int,
    action: str,
    *,
    student_id: int | None = None,
    reason: str = "",
) -> Iterator[Change]:
    """Lock one student's team or the whole class, and log each grade that differs after the block.

    Read whatever the change depends on inside the block: until then, someone else may change it.
    """
    locks.lock_for_change(session, assignment, student_id)
    with audited(session, assignment, actor_id, action, student_id=student_id, reason=reason) as change:
        yield change


@contextmanager
def audited(
    session: Session,
    assignment: Assignment,
    actor_id: int,
    action: str,
    *,
    student_id: int | None = None,
    reason: str = "",
) -> Iterator[Change]:
    """`change_grades` for a caller who already holds the locks."""
    change, team = Change(assignment), locks.team_of(session, assignment.id, student_id) if student_id else None
    before = _grades(session, assignment, team)
    yield change
    session.flush()
    after = _grades(session, assignment, team)
    entry = {"course_id": assignment.course_id, "assignment_id": assignment.id, "actor_id": actor_id}
    entry |= {"action": action, "detail": change.detail, "reason": reason}
    logged = bool(change.detail and change.log_if_no_effect)
    for user_id in sorted(before.keys() | after.keys()):
        old, new = _shown(before[user_id]), _shown(after[user_id])
        if old != new or (logged and user_id == student_id):
            session.add(AuditEntry(**entry, student_id=user_id, before=old, after=new))
        news_of(session).submissions_changed |= _changed_attempts(before[user_id], after[user_id])
    if logged and not student_id:
        session.add(AuditEntry(**entry))


def preview_grades(session: Session, assignment: Assignment, change: Callable[[], None]) -> Grades:
    """The class's grades as `change` would leave them, in a session that only reads.

    `change` is the function that makes the real change. It may only set attributes of stored objects.
    """
    assert not session.autoflush
    try:
        change()
        return load_grades(session, [assignment])[assignment.id]
    finally:
        for changed in list(session.dirty):
            session.expire(changed)


def _grades(session: Session, assignment: Assignment, team: list[int] | None) -> Grades:
    if team is None:
        return load_grades(session, [assignment])[assignment.id]
    each = {user_id: load_grades(session, [assignment], user_id)[assignment.id] for user_id in team}
    grades = Grades(each[team[0]].policy)
    grades.update({user_id: own[user_id] for user_id, own in each.items()})
    return grades


def _shown(grade: Grade) -> str:
    return grade.status.value if grade.score is None else f"{rounded(grade.score):.10g}"


def _changed_attempts(before: Grade, after: Grade) -> set[int]:
    standings = {attempt.id: attempt.standing for attempt in before.attempts}
    return {attempt.id for attempt in after.attempts if standings.get(attempt.id) is not attempt.standing}
