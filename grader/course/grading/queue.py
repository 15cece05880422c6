"""The queue as people see it: a student's place in it, and the runs that staff can list, cancel and requeue."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Select, exists, func, or_, select, tuple_
from sqlalchemy.orm import Session, aliased, contains_eager

from grader.course import access
from grader.course.access import Actor
from grader.course.errors import Conflict, NotFound
from grader.course.grading import changes
from grader.course.grading.runs import add_run
from grader.db.models import Assignment, Priority, Regrade, RegradeStatus, Role, Run, RunStatus, Submission
from grader.db.types import utcnow

LISTED = 200

_newer = aliased(Run)
# It left no score, nobody has asked for it again, and a new result would still be wanted.
_CAN_BE_REQUEUED = (
    Run.status.in_([RunStatus.FAILED, RunStatus.CANCELLED])
    & ~exists().where(
        _newer.submission_id == Run.submission_id,
        _newer.id > Run.id,
        _newer.regrade_id.is_not_distinct_from(Run.regrade_id),
    )
    & or_(
        Run.regrade_id.is_(None),
        exists().where(
            Regrade.id == Run.regrade_id,
            Regrade.status != RegradeStatus.DISCARDED,
            (Regrade.status == RegradeStatus.PREVIEW) | (Regrade.lab_version_id == Assignment.lab_version_id),
        ),
    )
)


@dataclass(frozen=True)
class RunView:
    id: int
    submission_id: int
    assignment: str
    user_id: int
    student: str
    status: RunStatus
    priority: Priority
    regrade_id: int | None
    slow: bool  # It took far longer than most, and gave way to others.
    tries: int
    queued_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    error: str | None


@dataclass(frozen=True)
class RunList:
    total: int
    runs: list[RunView]  # The first `LISTED` of them.


@dataclass(frozen=True)
class Queue:
    running: RunList
    queued: RunList  # In the order of their turns.
    failed: RunList  # Failed or cancelled, and not yet requeued. Newest first.


def place_in_queue(session: Session, run_id: int) -> int | None:
    """From 1, or None unless the run is queued. The caller has checked that the actor may see its submission."""
    order = (Run.priority, Run.turn_at, Run.id)
    mine = session.execute(select(*order).where(Run.id == run_id, Run.status == RunStatus.QUEUED)).first()
    if mine is None:
        return None
    return session.scalar(select(func.count()).where(Run.status == RunStatus.QUEUED, tuple_(*order) <= tuple(mine)))


def get_queue(session: Session, actor: Actor, course_id: str) -> Queue:
    access.course_for(session, actor, course_id, Role.TA)
    runs = _runs().where(Assignment.course_id == course_id)

    def listed(query: Select[Run], *order: Any) -> RunList:
        total = session.execute(query.with_only_columns(func.count())).scalar_one()
        shown = query.options(contains_eager(Run.submission).joinedload(Submission.user))
        return RunList(total, [_view(run) for run in session.scalars(shown.order_by(*order).limit(LISTED))])

    return Queue(
        running=listed(runs.where(Run.status == RunStatus.RUNNING), Run.started_at),
        queued=listed(runs.where(Run.status == RunStatus.QUEUED), Run.priority, Run.turn_at, Run.id),
        failed=listed(runs.where(_CAN_BE_REQUEUED), Run.id.desc()),
    )


def cancel_run(session: Session, actor: Actor, run_id: int) -> RunView:
    """The upload is kept, uses no attempt, and can be requeued. Its worker stops within two seconds."""
    run, assignment = _locked_run(session, actor, run_id)
    if run.status not in (RunStatus.QUEUED, RunStatus.RUNNING):
        raise Conflict(f"Run {run_id} has already ended: it is {run.status}.", "run_ended")
    detail = f"Cancelled the grading of submission {run.submission_id}"
    with changes.changing_grades(session, actor.user_id, assignment, "cancel", detail, student_id=run.user_id):
        run.status, run.finished_at, run.error = RunStatus.CANCELLED, utcnow(), "Cancelled by staff."
        run.lease_token = run.lease_expires_at = None
    return _view(run)


def requeue_run(session: Session, actor: Actor, run_id: int) -> RunView:
    """Give the new run. Wake the dispatcher after the commit."""
    run, assignment = _locked_run(session, actor, run_id)
    if not session.scalar(_runs().where(Run.id == run_id, _CAN_BE_REQUEUED)):
        message = "Only a failed or cancelled run can be requeued, once, and not if its regrade was dropped."
        raise Conflict(message, "not_requeueable")
    detail = f"Requeued submission {run.submission_id}"
    with changes.changing_grades(session, actor.user_id, assignment, "requeue", detail, student_id=run.user_id):
        again = _again(session, run, assignment)
    return _view(again)


def requeue_failed(session: Session, actor: Actor, course_id: str) -> int:
    """Requeue every failed run, but none that staff cancelled, and say how many. Wake the dispatcher afterwards."""
    access.course_for(session, actor, course_id, Role.TA)
    total = 0
    for assignment in session.scalars(select(Assignment).filter_by(course_id=course_id).order_by(Assignment.id)).all():
        changes.locked(session, assignment)
        failed = _runs().where(Assignment.id == assignment.id, Run.status == RunStatus.FAILED, _CAN_BE_REQUEUED)
        if runs := session.scalars(failed.options(contains_eager(Run.submission)).order_by(Run.id)).all():
            detail = f"Requeued failed runs: {len(runs)}"
            with changes.changing_grades(session, actor.user_id, assignment, "requeue", detail):
                for run in runs:
                    _again(session, run, assignment)
        total += len(runs)
    return total


def _runs() -> Select[Run]:
    return select(Run).join_from(Run, Submission).join(Assignment)


def _locked_run(session: Session, actor: Actor, run_id: int) -> tuple[Run, Assignment]:
    access.require_person(actor)
    run = session.get(Run, run_id)
    try:
        # No submission has the id 0, so a missing run and another course's get the same answer.
        submission = access.submission_for(session, actor, run.submission_id if run else 0, Role.TA)
    except NotFound:
        raise NotFound(f"There is no run {run_id}, or it is not yours to see.") from None
    assert run
    assignment = changes.locked(session, submission.assignment)
    session.refresh(run, with_for_update=True)
    return run, assignment


def _again(session: Session, run: Run, assignment: Assignment) -> Run:
    """An upload goes to the assignment's present version, which may be the one that mends the fault."""
    return add_run(
        session, run.submission, run.lab_version if run.regrade_id else assignment.lab_version, run.regrade_id
    )


def _view(run: Run) -> RunView:
    return RunView(
        id=run.id,
        submission_id=run.submission_id,
        assignment=run.submission.assignment_id,
        user_id=run.user_id,
        student=run.submission.user.label,
        status=run.status,
        priority=run.priority,
        regrade_id=run.regrade_id,
        slow=run.slow,
        tries=run.tries,
        queued_at=run.queued_at,
        started_at=run.started_at,
        finished_at=run.finished_at,
        error=run.error,
    )
