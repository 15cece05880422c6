"""Assignments: their lab version, their policy and the worth of their checks."""

import io
import zipfile
from collections.abc import Mapping, Sequence
from datetime import datetime
from fractions import Fraction
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from grader.course import access, audit, labs
from grader.course.access import Actor
from grader.course.errors import Conflict, Invalid
from grader.course.grading import changes
from grader.course.inputs import Id, Input, Percent, Slug, Title, TypedTime, exact, rounded
from grader.course.times import read_time, show_time
from grader.db.database import advisory_lock
from grader.db.models import (
    Adjustment,
    Assignment,
    AssignmentKind,
    AuditEntry,
    Counts,
    Draft,
    Enrollment,
    Feedback,
    LabVersion,
    Mark,
    Regrade,
    Role,
    Submission,
)
from grader.db.types import utcnow
from grader.judge.labs import Lab
from grader.questions import QUESTIONS_FILE
from grader.settings import Settings

Limit = Annotated[int, Field(ge=1, le=10_000)]


class AssignmentChange(Input):
    """Only the fields that are sent change. Null takes away a time or a limit."""

    title: Title | None = None
    lab_version_id: Annotated[Id | None, Field(description="Once there are submissions, regrade instead.")] = None
    points: Annotated[float | None, Field(ge=0.01, le=100_000, description="Null keeps the lab's own total.")] = None
    opens_at: TypedTime | None = None
    due_at: TypedTime | None = None
    closes_at: Annotated[TypedTime | None, Field(description="With none, late work is always taken.")] = None
    grace_minutes: Annotated[int, Field(ge=0, le=1440)] = 0
    late_percent_per_day: Percent = 0
    max_attempts: Limit | None = None
    max_per_hour: Limit | None = 30
    counts: Counts = Counts.BEST
    feedback: Feedback = Feedback.AT_ONCE
    released: Annotated[bool, Field(description="Shows held-back feedback, and grades with hidden checks.")] = False


class NewAssignment(AssignmentChange):
    id: Annotated[Slug, Field(description="Unique on this server, since it is all that `grader submit` is told.")]
    lab: Annotated[Slug | None, Field(description="A lab's id, to take its newest version.")] = None
    kind: AssignmentKind = AssignmentKind.LAB


def list_lab_versions(session: Session, actor: Actor) -> Sequence[LabVersion]:
    access.require_any_instructor(session, actor)
    return session.scalars(select(LabVersion).order_by(LabVersion.lab_id, LabVersion.number.desc())).all()


def create_assignment(session: Session, actor: Actor, course_id: str, new: NewAssignment) -> Assignment:
    course = access.course_for(session, actor, course_id, Role.INSTRUCTOR)
    advisory_lock(session, "assignments")
    if session.get(Assignment, new.id):
        raise Conflict(f"The id {new.id} is taken on this server. Try {course_id}-{new.id}.", "exists")
    version = labs.find_version(session, new.lab_version_id, new.lab)
    values = _stored(new.model_dump(exclude={"lab", "lab_version_id"}), course.timezone)
    title = version.title if new.kind is AssignmentKind.LAB else f"Written questions: {version.title}"
    assignment = Assignment(**{"title": title, **values}, course=course, lab_version=version)
    _check_kind(assignment)
    _check_times(assignment)
    session.add(assignment)
    session.flush()
    audit.log(session, actor, course_id, "assignment", f"Created {new.id} on {version.lab_id} v{version.number}")
    return assignment


def change_assignment(session: Session, actor: Actor, assignment_id: str, change: AssignmentChange) -> Assignment:
    """Grades are derived, so a new deadline or penalty takes effect at once, with no regrade."""
    assignment = changes.locked(session, access.assignment_for(session, actor, assignment_id, Role.INSTRUCTOR))
    zone = assignment.course.timezone
    values = {k: v for k, v in _stored(change.given(), zone).items() if v != getattr(assignment, k)}
    if not values:
        return assignment
    detail = "; ".join(f"{k}: {_shown(getattr(assignment, k), zone)} → {_shown(v, zone)}" for k, v in values.items())
    with changes.changing_grades(session, actor.user_id, assignment, "assignment", detail):
        if version_id := values.pop("lab_version_id", None):
            if _has_work(session, assignment):
                raise Conflict("Work has been handed in, so move to another version with a regrade.", "has_work")
            assignment.lab_version = labs.find_version(session, version_id)
            _check_kind(assignment)
        for field, value in values.items():
            setattr(assignment, field, value)
        _check_times(assignment)
    return assignment


def delete_assignment(session: Session, actor: Actor, assignment_id: str) -> None:
    assignment = changes.locked(session, access.assignment_for(session, actor, assignment_id, Role.INSTRUCTOR))
    overrides = select(Adjustment).filter_by(assignment_id=assignment_id).where(Adjustment.override.is_not(None))
    if _has_work(session, assignment) or session.scalar(overrides.limit(1)):
        raise Conflict("This assignment has work or grades, so it cannot be deleted.", "has_work")
    session.execute(update(AuditEntry).filter_by(assignment_id=assignment_id).values(assignment_id=None))
    for table in (Adjustment, Regrade):
        session.execute(delete(table).filter_by(assignment_id=assignment_id))
    session.delete(assignment)
    audit.log(session, actor, assignment.course_id, "assignment", f"Deleted {assignment_id}")


def open_lab(session: Session, settings: Settings, actor: Actor, assignment_id: str) -> Lab:
    """For its `handout`, `starter` and `filename`. The rest of a lab is never shown."""
    assignment = access.assignment_for(session, actor, assignment_id)
    access.require_open(session, actor, assignment, utcnow())
    return labs.lab_of(settings, assignment.lab_version)


def _has_work(session: Session, assignment: Assignment) -> bool:
    students = select(Enrollment.user_id).filter_by(course_id=assignment.course_id, role=Role.STUDENT)
    work = [select(Submission.id), select(Mark.id), select(Draft.user_id).where(Draft.user_id.in_(students))]
    return any(session.scalar(query.filter_by(assignment_id=assignment.id).limit(1)) for query in work)


def _stored(typed: Mapping[str, Any], zone: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for field, value in typed.items():
        if field.endswith("_at"):
            values[field] = read_time(value, zone, deadline=field != "opens_at") if value and value.strip() else None
        elif field in ("points", "late_percent_per_day") and value is not None:
            values[field] = exact(value)
        elif value is not None or field not in ("title", "lab_version_id"):
            values[field] = value
    return values


def _check_kind(assignment: Assignment) -> None:
    version = assignment.lab_version
    if assignment.kind is AssignmentKind.QUESTIONS:
        with zipfile.ZipFile(io.BytesIO(version.archive)) as files:
            if QUESTIONS_FILE not in files.namelist():
                raise Invalid(f"{version.lab_id} v{version.number} has no written questions.", "wrong_kind")


def _check_times(assignment: Assignment) -> None:
    times = [time for time in (assignment.opens_at, assignment.due_at, assignment.closes_at) if time]
    if times != sorted(times):
        raise Invalid("An assignment must open, be due and close in that order.", "invalid_time")


def _shown(value: object, zone: str) -> str:
    if isinstance(value, datetime):
        return show_time(value, zone)
    return "none" if value is None else f"{rounded(value):g}" if isinstance(value, Fraction) else str(value)
