"""Takes a file in: finds duplicates, applies the policy, and stores it with a queued run, all in one transaction."""

import hashlib
import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import Field
from sqlalchemy import Row, bindparam, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.errors import Conflict, Invalid, TooLarge, TooOften
from grader.course.grading import changes
from grader.course.grading.grades import grade_of
from grader.course.grading.policy import Attempt, Grade, Standing
from grader.course.grading.runs import add_run
from grader.course.inputs import Id, Input
from grader.course.times import read_time, show_time
from grader.db.database import advisory_lock
from grader.db.models import (
    Assignment,
    AssignmentKind,
    File,
    Regrade,
    RegradeStatus,
    Role,
    SeenCommit,
    Submission,
    TokenKind,
)
from grader.db.types import utcnow
from grader.errors import Refused
from grader.judge.intake import MAX_FILE_BYTES, TOO_LARGE, read_source

_HOUR = timedelta(hours=1)
_MAY_USE_AN_ATTEMPT = (Standing.SCORED, Standing.PENDING, Standing.UNDECIDED)

_SAME_FILE = (
    select(Submission.id, SeenCommit.commit)
    .outerjoin(SeenCommit)
    .where(
        Submission.assignment_id == bindparam("assignment"),
        Submission.user_id == bindparam("user"),
        Submission.file_hash == bindparam("hash"),
    )
)
_PREVIEW = select(Regrade).where(Regrade.assignment_id == bindparam("id"), Regrade.status == RegradeStatus.PREVIEW)
_STORE_FILE = {
    "sqlite": sqlite.insert(File).on_conflict_do_nothing(),
    "postgresql": postgresql.insert(File).on_conflict_do_nothing(),
}

Repository = Annotated[str, Field(max_length=500, pattern=r"^https://[A-Za-z0-9.-]+(:[0-9]+)?(/[A-Za-z0-9._~%+/-]*)?$")]
Commit = Annotated[str, Field(pattern=r"^[0-9a-fA-F]{7,64}$")]


class Origin(Input):
    repository: Repository | None = None
    commit: Commit | None = None
    pull_request: Id | None = None


@dataclass(frozen=True)
class Upload:
    """Make this as soon as the body has arrived, before any transaction: it checks the file and notes the time."""

    filename: str
    content: bytes
    origin: Origin = field(default_factory=Origin)
    confirm: bool = False
    received_at: datetime = field(default_factory=utcnow)

    def __post_init__(self) -> None:
        if len(self.content) > MAX_FILE_BYTES:
            raise TooLarge(TOO_LARGE)
        try:
            read_source(self.content)
        except Refused as error:
            raise Invalid(str(error), "unreadable_file") from None


@dataclass(frozen=True)
class Receipt:
    submission: Submission
    new: bool  # False when an earlier submission already holds this upload.


def submit(session: Session, actor: Actor, assignment_id: str, upload: Upload) -> Receipt:
    """Hand in the actor's own file. Staff may try any assignment at any time. Wake the dispatcher after the commit."""
    advisory_lock(session, f"assignment {assignment_id}", shared=True)
    assignment = access.assignment_for(session, actor, assignment_id, ci=True)
    return _take(session, actor, assignment, actor.user_id, upload, upload.received_at)


def submit_for(
    session: Session, actor: Actor, assignment_id: str, user_id: int, upload: Upload, received_at: str | None = None
) -> Receipt:
    """Hand in a student's file for them, past every limit. `received_at` says when staff got it, for lateness."""
    advisory_lock(session, f"assignment {assignment_id}", shared=True)
    assignment = access.assignment_for(session, actor, assignment_id, Role.TA)
    access.member_for(session, actor, assignment.course_id, user_id, Role.TA)
    zone = assignment.course.timezone
    when = read_time(received_at, zone, deadline=False) if received_at else upload.received_at
    if when > utcnow():
        raise Invalid("The time of receipt is in the future.", "invalid_time")
    detail = f"Uploaded {_display_name(upload.filename)}, as received on {show_time(when, zone)}"
    with changes.changing_grades(session, actor.user_id, assignment, "upload", detail, student_id=user_id):
        return _take(session, actor, assignment, user_id, upload, when)


def _take(
    session: Session, actor: Actor, assignment: Assignment, user_id: int, upload: Upload, at: datetime
) -> Receipt:
    if assignment.kind is not AssignmentKind.LAB:
        raise Conflict("This assignment takes written answers, not a file.", "wrong_kind")
    advisory_lock(session, f"student {assignment.id} {user_id}")
    file_hash = hashlib.sha256(upload.content).hexdigest()
    commit = upload.origin.commit and upload.origin.commit.lower()
    grade = grade_of(session, assignment, user_id)
    same_file: list[Row[int, str]] = []
    if grade.attempts:
        same_file += session.execute(_SAME_FILE, {"assignment": assignment.id, "user": user_id, "hash": file_hash})
    same_ids = {row.id for row in same_file}
    earlier = [
        a
        for a in grade.attempts
        if a.standing in _MAY_USE_AN_ATTEMPT and (at == upload.received_at or a.received_at <= at)
    ]

    if rerun_of := next((row.id for row in same_file if commit and row.commit == commit), None):
        return _rerun(session, assignment, next(attempt for attempt in grade.attempts if attempt.id == rerun_of))
    if earlier and earlier[-1].id in same_ids:
        submission, new = session.get_one(Submission, earlier[-1].id), False
    else:
        if not access.is_staff(session, actor, assignment.course_id):
            admit(assignment, grade, at)
            if (actor.via is TokenKind.CI or commit) and not upload.confirm:
                _refuse_silent_cost(assignment, grade, at)
        connection = session.connection()
        connection.execute(_STORE_FILE[connection.dialect.name], {"hash": file_hash, "content": upload.content})
        submission, new = (
            Submission(
                assignment=assignment,
                user_id=user_id,
                uploaded_by_id=actor.user_id,
                received_at=at,
                filename=_display_name(upload.filename) or assignment.lab_version.filename,
                file_hash=file_hash,
                repeats_id=next((attempt.id for attempt in reversed(earlier) if attempt.id in same_ids), None),
            ),
            True,
        )
    if submission.commit is None:
        submission.repository, submission.commit = upload.origin.repository, commit
    submission.pull_request = submission.pull_request or upload.origin.pull_request
    if new:
        session.add(submission)
        session.flush()
        preview = session.scalar(_PREVIEW, {"id": assignment.id})
        add_run(session, submission, assignment.lab_version)
        if preview:
            add_run(session, submission, preview.lab_version, preview.id)
    if commit:
        session.add(SeenCommit(submission_id=submission.id, commit=commit))
    return Receipt(submission, new)


def _rerun(session: Session, assignment: Assignment, attempt: Attempt) -> Receipt:
    """A job that runs again changes nothing, except that a file that we failed to grade gets another turn."""
    submission = session.get_one(Submission, attempt.id)
    if attempt.standing is Standing.FAILED:
        add_run(session, submission, assignment.lab_version)
    return Receipt(submission, new=False)


def check_window(assignment: Assignment, grade: Grade, at: datetime) -> None:
    """Refuse work that comes before the assignment opens, after it closes, or with no attempt left."""
    zone, policy = assignment.course.timezone, grade.policy
    if assignment.opens_at and at < assignment.opens_at:
        raise Conflict(f"This assignment opens on {show_time(assignment.opens_at, zone)}.", "not_open")
    if policy.closes_at and policy.is_closed(at):
        raise Conflict(f"This assignment closed on {show_time(policy.closes_at, zone)}.", "closed")
    # Uploads that are still waiting do not count here: one of them may turn out to use no attempt.
    if grade.attempts_left == 0:
        raise Conflict(f"You have used all your attempts ({policy.max_attempts}).", "no_attempts_left")


def admit(assignment: Assignment, grade: Grade, at: datetime) -> None:
    check_window(assignment, grade, at)
    if limit := assignment.max_per_hour:
        recent = [a.received_at for a in grade.attempts if a.received_at > at - _HOUR and not (a.free or a.by_staff)]
        if len(recent) >= limit:
            raise TooOften(f"This assignment's limit of uploads in an hour is {limit}.", recent[-limit] + _HOUR - at)


def _refuse_silent_cost(assignment: Assignment, grade: Grade, at: datetime) -> None:
    costs = []
    if grade.attempts_left is not None:
        costs.append(f"would use an attempt, and you have {grade.attempts_left} left")
    if grade.policy.due_at and grade.policy.late_days(at):
        costs.append(f"is late: it was due on {show_time(grade.policy.due_at, assignment.course.timezone)}")
    if costs:
        message = f"Nothing was handed in. This upload {'; and it '.join(costs)}. It needs confirming."
        raise Conflict(message, "confirmation_required")


def _display_name(filename: str) -> str:
    return "".join(filter(str.isprintable, re.split(r"[/\\]", filename)[-1][-200:])).strip()
