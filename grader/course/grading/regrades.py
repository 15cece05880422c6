"""Runs another lab version over stored files, shows what it would change, and applies or discards it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from grader.course import access, audit, labs
from grader.course.access import Actor
from grader.course.errors import Conflict
from grader.course.grading import changes
from grader.course.grading.gradebook import Student, list_students
from grader.course.grading.grades import load_grades
from grader.course.grading.policy import Grade
from grader.course.grading.runs import add_regrade_runs
from grader.course.grading.scoring import Scoring, outcomes
from grader.course.inputs import Id, Input, Note, rounded
from grader.db.models import (
    Adjustment,
    AssignmentKind,
    LabVersion,
    Regrade,
    RegradeStatus,
    Role,
    Run,
    RunStatus,
    Submission,
)
from grader.db.types import utcnow

_OUTCOME = {"apply": RegradeStatus.APPLIED, "apply_gains": RegradeStatus.GAINS_APPLIED}


class NewRegrade(Input):
    lab_version_id: Id | None = None  # By default, the newest version of the assignment's lab.


class Decision(Input):
    action: Literal["apply", "apply_gains", "discard"]
    reason: Note = ""


@dataclass(frozen=True)
class GradeChange(Student):
    """Of the automatic score. Where that is overridden, the override stands."""

    before: float | None
    after: float | None
    gains: bool  # As a share of the maximum, which the new version may change.
    overridden: bool
    submission_id: int | None
    checks_gained: list[str]  # Titles.
    checks_lost: list[str]


@dataclass(frozen=True)
class FailedRun:
    id: int
    submission_id: int
    user_id: int
    error: str | None


@dataclass(frozen=True)
class Preview:
    id: int
    assignment: str
    lab_version_id: int
    status: RegradeStatus
    created_at: datetime
    total: int
    finished: int
    failed: list[FailedRun]  # These submissions keep the score that they had.
    max_score_before: float
    max_score_after: float
    changes: list[GradeChange]  # Empty once it is decided: the audit log has them then.


def start_regrade(session: Session, actor: Actor, assignment_id: str, new: NewRegrade) -> Regrade:
    """Queue the preview's runs; uploads that come later join it. Wake the dispatcher after the commit."""
    assignment = changes.locked(session, access.assignment_for(session, actor, assignment_id, Role.INSTRUCTOR))
    if assignment.kind is not AssignmentKind.LAB:
        raise Conflict("Only uploaded files can be regraded.", "wrong_kind")
    if session.scalar(select(Regrade).filter_by(assignment_id=assignment_id, status=RegradeStatus.PREVIEW)):
        raise Conflict("Apply or discard this assignment's open regrade first.", "regrade_open")
    version = labs.find_version(
        session, new.lab_version_id, None if new.lab_version_id else assignment.lab_version.lab_id
    )
    if version.filename != assignment.lab_version.filename and version.lab_id != assignment.lab_version.lab_id:
        raise Conflict(f"That is a version of {version.lab_id}, which is another lab.", "other_lab")
    regrade = Regrade(assignment=assignment, lab_version=version, created_by_id=actor.user_id)
    session.add(regrade)
    session.flush()
    add_regrade_runs(session, regrade)
    audit.log(
        session, actor, assignment.course_id, "regrade", f"Started a preview of {assignment_id} on {_name(version)}"
    )
    return regrade


def list_regrades(session: Session, actor: Actor, assignment_id: str) -> Sequence[Regrade]:
    access.assignment_for(session, actor, assignment_id, Role.TA)
    return session.scalars(select(Regrade).filter_by(assignment_id=assignment_id).order_by(Regrade.id.desc())).all()


def get_preview(session: Session, actor: Actor, regrade_id: int) -> Preview:
    regrade = access.regrade_for(session, actor, regrade_id, Role.TA)
    assignment = regrade.assignment
    is_open = regrade.status is RegradeStatus.PREVIEW
    before = load_grades(session, [assignment])[assignment.id]
    after = load_grades(session, [assignment], supposing=regrade)[assignment.id] if is_open else before
    columns = (
        Run.id,
        Run.submission_id,
        Run.user_id,
        Run.error,
        Run.status,
        Run.regrade_id,
        Run.lab_version_id,
        Run.passed,
    )
    found = session.execute(
        select(*columns).join(Submission).where(Submission.assignment_id == assignment.id).order_by(Run.id)
    )
    runs = {run.id: run for run in found}
    newest = {run.submission_id: run for run in runs.values() if run.regrade_id == regrade_id}
    statuses = Counter(run.status for run in newest.values())
    versions = {id: session.get_one(LabVersion, id) for id in {run.lab_version_id for run in runs.values()}}
    titles = {check["id"]: check["title"] for version in versions.values() for check in version.checks or []}

    def checks_of(grade: Grade) -> dict[str, bool]:
        run = runs[grade.counted.run_id] if grade.counted else None
        return outcomes(versions[run.lab_version_id], run.passed) if run else {}

    changes = []
    for student in list_students(session, assignment.course_id):
        old, new = before[student.user_id], after[student.user_id]
        old_share, new_share = (-1 if g.automatic is None else g.automatic / g.policy.max_score for g in (old, new))
        if old_share != new_share:
            was, now = checks_of(old), checks_of(new)
            # A check that only one version has matters when it is failed: adding it costs, and removing it gains.
            differ = [id for id in was | now if was.get(id, True) != now.get(id, True)]
            changes.append(
                GradeChange(
                    **vars(student),
                    before=None if old.automatic is None else rounded(old.automatic),
                    after=None if new.automatic is None else rounded(new.automatic),
                    gains=new_share > old_share,
                    overridden=old.overridden,
                    submission_id=new.counted.id if new.counted else None,
                    checks_gained=[titles[id] for id in differ if now.get(id, True)],
                    checks_lost=[titles[id] for id in differ if was.get(id, True)],
                )
            )
    return Preview(
        id=regrade.id,
        assignment=assignment.id,
        lab_version_id=regrade.lab_version_id,
        status=regrade.status,
        created_at=regrade.created_at,
        total=len(newest),
        finished=len(newest) - statuses[RunStatus.QUEUED] - statuses[RunStatus.RUNNING],
        failed=[
            FailedRun(r.id, r.submission_id, r.user_id, r.error)
            for r in newest.values()
            if r.status is RunStatus.FAILED
        ],
        max_score_before=rounded(before.policy.max_score),
        max_score_after=rounded(after.policy.max_score),
        changes=changes,
    )


def decide_regrade(session: Session, actor: Actor, regrade_id: int, decision: Decision) -> Regrade:
    """Applying pins the new version. Runs that are still waiting then count as they finish."""
    regrade = access.regrade_for(session, actor, regrade_id, Role.INSTRUCTOR)
    assignment = changes.locked(session, regrade.assignment)
    session.refresh(regrade, with_for_update={"key_share": True})
    if regrade.status is not RegradeStatus.PREVIEW:
        raise Conflict("This regrade has already been decided.", "regrade_decided")
    status = _OUTCOME.get(decision.action, RegradeStatus.DISCARDED)
    detail = f"{_name(regrade.lab_version)}: {status.replace('_', ' ')}"
    with changes.changing_grades(session, actor.user_id, assignment, "regrade", detail, reason=decision.reason):
        regrade.status, regrade.decided_at = status, utcnow()
        if status is RegradeStatus.DISCARDED:
            waiting = select(Run.id).filter_by(regrade_id=regrade_id, status=RunStatus.QUEUED)
            cancel = update(Run).where(Run.id.in_(waiting.with_for_update(skip_locked=True)))
            session.execute(cancel.values(status=RunStatus.CANCELLED, finished_at=utcnow()))
        else:
            _keep_overrides(session, regrade)
            assignment.lab_version = regrade.lab_version
    return regrade


def _keep_overrides(session: Session, regrade: Regrade) -> None:
    """An override's number stands. Only one that a lower maximum would leave above it keeps its share instead."""
    assignment = regrade.assignment
    old, new = (Scoring(session, assignment, each.lab_version).max_score for each in (assignment, regrade))
    for each in session.scalars(select(Adjustment).filter_by(assignment_id=assignment.id)):
        if (
            each.override is not None
            and each.override_out_of
            and (new > old or each.override * old / each.override_out_of <= new)
        ):
            each.override_out_of *= new / old


def _name(version: LabVersion) -> str:
    return f"{version.lab_id} v{version.number}"
