"""Submissions and grades as the actor may see them. What is held back is absent here, so no page can leak it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from typing import Literal

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session, joinedload

from grader.course import access
from grader.course.access import Actor
from grader.course.grading.grades import grade_of, load_grades
from grader.course.grading.policy import Attempt, Grade, GradeStatus, Standing
from grader.course.inputs import Input, Reason, rounded
from grader.db.models import Assignment, Comment, Role, Run, RunStatus, Submission
from grader.db.types import utcnow
from grader.judge.report import Report

Status = Literal["queued", "running", "graded", "failed"]

_OUR_FAULT = "We could not grade this file. That is not your fault and it used no attempt; the staff can see why."
_RUN = select(Run.status, Run.error, Run.report).where(Run.id == bindparam("id"))


class NewComment(Input):
    text: Reason


@dataclass(frozen=True)
class AttemptView:
    """`score` is `raw_score` less `penalty_percent` of it. The scores are null unless it is scored and shown."""

    id: int
    received_at: datetime
    standing: Standing
    by_staff: bool
    counts: bool | None
    late_days: int
    penalty_percent: float
    raw_score: float | None
    score: float | None


@dataclass(frozen=True)
class OverrideView:
    """`score` is the share of today's maximum that `set_to` was of `out_of`."""

    score: float
    set_to: float
    out_of: float
    reason: str
    by: str
    at: datetime | None


@dataclass(frozen=True)
class GradeView:
    assignment: str
    user_id: int
    status: GradeStatus | Literal["withheld"]
    score: float | None
    max_score: float
    automatic_score: float | None
    override: OverrideView | None
    counted_id: int | None
    provisional: bool
    due_at: datetime | None  # With the student's extension.
    closes_at: datetime | None
    extended_to: datetime | None
    extra_attempts: int
    attempts_used: int
    attempts_left: int | None
    attempts: list[AttemptView]  # Oldest first.


@dataclass(frozen=True)
class Result:
    submission: Submission
    status: Status
    attempt: AttemptView
    run_id: int | None
    report: Report | None = None
    feedback_withheld: bool = False
    error: str | None = None
    waits_on: int | None = None  # The submission whose run must change before this result can.


def get_result(session: Session, actor: Actor, submission_id: int) -> Result:
    submission = access.submission_for(session, actor, submission_id, ci=True)
    assignment, now = submission.assignment, utcnow()
    staff = access.is_staff(session, actor, assignment.course_id)
    grade = grade_of(session, assignment, submission.user_id)
    attempt = next(attempt for attempt in grade.attempts if attempt.id == submission_id)
    past_due = grade.policy.is_over(now)
    view = _attempt_view(grade, attempt, staff or access.student_sees_grade(assignment, past_due=past_due))
    run = session.connection().execute(_RUN, {"id": attempt.run_id}).one()
    if attempt.standing is Standing.PENDING:
        status: Status = "queued" if run.status is RunStatus.QUEUED else "running"
        return Result(submission, status, view, attempt.run_id, waits_on=submission_id)
    if attempt.standing is Standing.UNDECIDED:
        ahead = next(other.id for other in grade.attempts if other.standing is Standing.PENDING)
        return Result(submission, "running", view, attempt.run_id, waits_on=ahead)
    if attempt.standing is Standing.FAILED:
        return Result(submission, "failed", view, attempt.run_id, error=(staff and run.error) or _OUR_FAULT)
    report = Report.from_dict(run.report)
    if assignment.weights:
        report = report.scored({check: Fraction(points) for check, points in assignment.weights.items()})
    over_limit = attempt.standing is Standing.OVER_LIMIT
    shown = report if staff else access.report_for_student(report, assignment, over_limit=over_limit, past_due=past_due)
    return Result(submission, "graded", view, attempt.run_id, shown, feedback_withheld=shown is None)


def get_file(session: Session, actor: Actor, submission_id: int) -> tuple[str, bytes]:
    """Its name and bytes. `read_source` accepted them on upload."""
    submission = access.submission_for(session, actor, submission_id)
    return submission.filename, submission.file.content


def get_grade(session: Session, actor: Actor, assignment_id: str, user_id: int | None = None) -> GradeView:
    """A student's grade with every attempt: by default the actor's own."""
    assignment, user_id = _whose(session, actor, assignment_id, user_id)
    return _grade_view(session, actor, assignment, user_id, grade_of(session, assignment, user_id))


def own_grades(session: Session, actor: Actor, course_id: str) -> list[tuple[Assignment, GradeView]]:
    listed = access.assignments_for(session, actor, course_id)
    book = load_grades(session, listed, actor.user_id)
    return [(a, _grade_view(session, actor, a, actor.user_id, book[a.id][actor.user_id])) for a in listed]


def list_submissions(
    session: Session, actor: Actor, assignment_id: str, user_id: int | None = None
) -> Sequence[Submission]:
    """One student's, oldest first, as in `GradeView.attempts`."""
    _, user_id = _whose(session, actor, assignment_id, user_id)
    theirs = select(Submission).filter_by(assignment_id=assignment_id, user_id=user_id)
    return session.scalars(theirs.order_by(Submission.received_at, Submission.id)).all()


def list_comments(session: Session, actor: Actor, submission_id: int) -> Sequence[Comment]:
    assignment = access.submission_for(session, actor, submission_id).assignment
    if not (access.feedback_is_out(assignment) or access.is_staff(session, actor, assignment.course_id)):
        return []
    comments = select(Comment).filter_by(submission_id=submission_id).options(joinedload(Comment.author))
    return session.scalars(comments.order_by(Comment.id)).all()


def add_comment(session: Session, actor: Actor, submission_id: int, new: NewComment) -> Comment:
    access.submission_for(session, actor, submission_id, Role.TA)
    comment = Comment(submission_id=submission_id, author_id=actor.user_id, text=new.text)
    session.add(comment)
    session.flush()
    return comment


def _whose(session: Session, actor: Actor, assignment_id: str, user_id: int | None) -> tuple[Assignment, int]:
    assignment = access.assignment_for(session, actor, assignment_id)
    if user_id and user_id != actor.user_id:
        access.member_for(session, actor, assignment.course_id, user_id, Role.TA)
    return assignment, user_id or actor.user_id


def _grade_view(session: Session, actor: Actor, assignment: Assignment, user_id: int, grade: Grade) -> GradeView:
    shown = access.is_staff(session, actor, assignment.course_id) or access.student_sees_grade(
        assignment, past_due=grade.policy.is_over(utcnow())
    )
    adjustment, override = grade.adjustment, None
    if (
        shown
        and adjustment
        and adjustment.override is not None
        and adjustment.override_out_of
        and adjustment.override_by
    ):
        by = adjustment.override_by.label
        score, set_to, out_of = map(
            rounded, (grade.policy.override(adjustment), adjustment.override, adjustment.override_out_of)
        )
        override = OverrideView(score, set_to, out_of, adjustment.override_reason, by, adjustment.override_at)
    return GradeView(
        assignment=assignment.id,
        user_id=user_id,
        status=grade.status if shown or grade.score is None else "withheld",
        score=rounded(grade.score) if shown and grade.score is not None else None,
        max_score=rounded(grade.policy.max_score),
        automatic_score=rounded(grade.automatic) if shown and grade.automatic is not None else None,
        override=override,
        counted_id=grade.counted.id if shown and grade.counted else None,
        provisional=grade.provisional,
        due_at=grade.policy.due_at,
        closes_at=grade.policy.closes_at,
        extended_to=adjustment.extended_to if adjustment else None,
        extra_attempts=adjustment.extra_attempts if adjustment else 0,
        attempts_used=grade.attempts_used,
        attempts_left=grade.attempts_left,
        attempts=[_attempt_view(grade, attempt, shown) for attempt in grade.attempts],
    )


def _attempt_view(grade: Grade, attempt: Attempt, shown: bool) -> AttemptView:
    policy, scored = grade.policy, shown and attempt.standing is Standing.SCORED
    return AttemptView(
        id=attempt.id,
        received_at=attempt.received_at,
        standing=attempt.standing,
        by_staff=attempt.by_staff,
        counts=attempt is grade.counted if shown else None,
        late_days=attempt.late_days,
        penalty_percent=rounded(policy.penalty_percent(attempt.late_days)),
        raw_score=rounded(policy.raw_score(attempt)) if scored else None,
        score=rounded(policy.score(attempt)) if scored else None,
    )
