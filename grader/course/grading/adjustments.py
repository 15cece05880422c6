"""What staff decide for one student: an extension, an override, an excusal. Each is logged with its effect."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from pydantic import Field
from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.grading import changes
from grader.course.grading.scoring import Scoring
from grader.course.inputs import Input, Note, Points, Reason, TypedTime, exact
from grader.course.times import read_time, show_time
from grader.db.database import advisory_lock
from grader.db.models import Adjustment, Role
from grader.db.types import utcnow


class Extension(Input):
    """Replaces the student's earlier extension. An empty one takes it away."""

    until: TypedTime | None = None
    extra_attempts: Annotated[int, Field(ge=0, le=10_000)] = 0
    reason: Note = ""


class Override(Input):
    score: Annotated[Points | None, Field(description="The final grade: no penalty is taken off. Null removes it.")]
    reason: Reason


class Excusal(Input):
    excused: bool = True
    reason: Note = ""


def extend(session: Session, actor: Actor, assignment_id: str, user_id: int, extension: Extension) -> None:
    zone = access.assignment_for(session, actor, assignment_id, Role.TA).course.timezone
    until = read_time(extension.until, zone, deadline=True) if extension.until else None
    detail = f"Until {show_time(until, zone)}" if until else "No later deadline"
    if extension.extra_attempts:
        detail += f"; extra attempts: {extension.extra_attempts}"
    with _adjusting(session, actor, assignment_id, user_id, "extension", detail, extension.reason) as adjustment:
        adjustment.extended_to, adjustment.extra_attempts = until, extension.extra_attempts


def override(session: Session, actor: Actor, assignment_id: str, user_id: int, wanted: Override) -> None:
    detail = "Removed" if wanted.score is None else f"Set to {wanted.score:g}"
    with _adjusting(session, actor, assignment_id, user_id, "override", detail, wanted.reason) as adjustment:
        adjustment.override = None if wanted.score is None else exact(wanted.score)
        assignment = access.assignment_for(session, actor, assignment_id, Role.TA)
        adjustment.override_out_of = Scoring(session, assignment, assignment.lab_version).max_score
        adjustment.override_reason, adjustment.override_at = wanted.reason, utcnow()
        adjustment.override_by_id = actor.user_id


def excuse(session: Session, actor: Actor, assignment_id: str, user_id: int, excusal: Excusal) -> None:
    detail = "Excused" if excusal.excused else "No longer excused"
    with _adjusting(session, actor, assignment_id, user_id, "excusal", detail, excusal.reason) as adjustment:
        adjustment.excused = excusal.excused


@contextmanager
def _adjusting(
    session: Session, actor: Actor, assignment_id: str, user_id: int, action: str, detail: str, reason: str
) -> Iterator[Adjustment]:
    assignment = access.assignment_for(session, actor, assignment_id, Role.TA)
    access.member_for(session, actor, assignment.course_id, user_id, Role.TA)
    advisory_lock(session, f"student {assignment_id} {user_id}")
    with changes.changing_grades(session, actor.user_id, assignment, action, detail, student_id=user_id, reason=reason):
        adjustment = session.get(Adjustment, (assignment_id, user_id))
        adjustment = adjustment or Adjustment(assignment_id=assignment_id, user_id=user_id)
        session.add(adjustment)
        yield adjustment
