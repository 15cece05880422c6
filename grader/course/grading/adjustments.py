"""What staff decide for one student: an extension, an override, an excusal. Each is logged with its effect."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated

from pydantic import Field
from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.errors import Conflict
from grader.course.grading.changes import Change, change_grades
from grader.course.grading.scoring import Scoring
from grader.course.inputs import Input, Note, Points, Reason, TypedTime, exact, rounded
from grader.course.times import read_time, show_time
from grader.db.models import Adjustment, Assignment, Role
from grader.db.types import utcnow


class Extension(Input):
    """Replaces the student's earlier extension. An empty one takes it away."""

    until: TypedTime | None = None
    extra_attempts: Annotated[int, Field(ge=0, le=10_000)] = 0
    reason: Note = ""
    confirm: Annotated[bool, Field(description="Save a time that is not after the class's deadline.")] = False


class Override(Input):
    score: Annotated[Points | None, Field(description="The final grade: no penalty is taken off. Null removes it.")]
    reason: Reason
    confirm: Annotated[bool, Field(description="Save a score above the maximum, or for an excused student.")] = False


class Excusal(Input):
    excused: bool = True
    reason: Note = ""


def extend(session: Session, actor: Actor, address: str, user_id: int, extension: Extension) -> None:
    assignment = access.assignment_for(session, actor, address, Role.TA)
    with _adjusting(session, actor, assignment, user_id, "extension", extension.reason) as (change, adjustment):
        zone = assignment.course.timezone
        until = read_time(extension.until, zone, deadline=True, field="until") if extension.until else None
        if until and until != adjustment.extended_to and not extension.confirm:
            _question_extension(assignment, until)
        before = _describe_extension(adjustment, zone)
        adjustment.extended_to, adjustment.extra_attempts = until, extension.extra_attempts
        change.detail = f"{before} → {_describe_extension(adjustment, zone)}"


def override(session: Session, actor: Actor, address: str, user_id: int, wanted: Override) -> None:
    assignment = access.assignment_for(session, actor, address, Role.TA)
    with _adjusting(session, actor, assignment, user_id, "override", wanted.reason) as (change, adjustment):
        maximum = Scoring(session, assignment).max_score
        if wanted.score is not None and not wanted.confirm:
            _question_override(adjustment, wanted.score, rounded(maximum))
        adjustment.override = None if wanted.score is None else exact(wanted.score)
        adjustment.override_out_of = maximum
        adjustment.override_reason, adjustment.override_at = wanted.reason, utcnow()
        adjustment.override_by_id = actor.user_id
        change.detail = "Removed" if wanted.score is None else f"Set to {wanted.score:g}"


def excuse(session: Session, actor: Actor, address: str, user_id: int, excusal: Excusal) -> None:
    assignment = access.assignment_for(session, actor, address, Role.TA)
    with _adjusting(session, actor, assignment, user_id, "excusal", excusal.reason) as (change, adjustment):
        adjustment.excused = excusal.excused
        change.detail = "Excused" if excusal.excused else "No longer excused"


@contextmanager
def _adjusting(
    session: Session, actor: Actor, assignment: Assignment, user_id: int, action: str, reason: str
) -> Iterator[tuple[Change, Adjustment]]:
    access.member_for(session, actor, assignment.course_id, user_id, Role.TA)
    with change_grades(session, assignment, actor.user_id, action, student_id=user_id, reason=reason) as change:
        adjustment = session.get(Adjustment, (assignment.id, user_id))
        adjustment = adjustment or Adjustment(assignment_id=assignment.id, user_id=user_id)
        yield change, adjustment
        session.add(adjustment)


def _question_extension(assignment: Assignment, until: datetime) -> None:
    deadline, zone = assignment.due_at or assignment.closes_at, assignment.course.timezone
    if deadline is None:
        _ask("until", ["this assignment has no due or closing time, so an extension changes nothing"])
    elif until <= deadline:
        times = f"{show_time(until, zone)} is not after the class's deadline, {show_time(deadline, zone)}"
        _ask("until", [f"{times}, so it changes nothing"])


def _question_override(adjustment: Adjustment, score: float, maximum: float) -> None:
    doubts = []
    if score > maximum:
        doubts.append(f"{score:g} is above the maximum of {maximum:g}")
    if adjustment.excused:
        doubts.append("this student is excused, so an override has no effect until that ends")
    if doubts:
        _ask("score", doubts)


def _ask(field: str, doubts: list[str]) -> None:
    message = f"Nothing was saved: {'; and '.join(doubts)}. Correct it, or confirm it."
    raise Conflict(message, "confirmation_required", field=field)


def _describe_extension(adjustment: Adjustment, zone: str) -> str:
    until = f"until {show_time(adjustment.extended_to, zone)}" if adjustment.extended_to else "the class's deadline"
    return f"{until}, extra attempts: {adjustment.extra_attempts}" if adjustment.extra_attempts else until
