"""Runs another lab version over stored files, and applies or discards the results. `regrade_preview` shows them."""

from collections.abc import Sequence
from typing import Literal

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from grader.course import access, audit, labs
from grader.course.access import Actor
from grader.course.errors import Conflict
from grader.course.grading import locks, runs, weights
from grader.course.grading.changes import change_grades
from grader.course.grading.scoring import Scoring
from grader.course.inputs import Id, Input, Note
from grader.db.models import Adjustment, Part, PartKind, Regrade, RegradeStatus, Role
from grader.db.types import utcnow

_OUTCOME = {"apply": RegradeStatus.APPLIED, "apply_gains": RegradeStatus.GAINS_APPLIED}

# Every upload runs this, so it is built once.
_OPEN = select(Regrade).where(Regrade.part_id == bindparam("part"), Regrade.status == RegradeStatus.PREVIEW)


class NewRegrade(Input):
    lab_version_id: Id | None = None  # By default, the newest version of the assignment's lab.


class Decision(Input):
    action: Literal["apply", "apply_gains", "discard"]
    reason: Note = ""


def open_regrade(session: Session, part: Part) -> Regrade | None:
    return session.scalar(_OPEN, {"part": part.id})


def start_regrade(session: Session, actor: Actor, address: str, new: NewRegrade) -> Regrade:
    """Queue the preview's runs. Uploads that come later join it."""
    assignment = access.assignment_for(session, actor, address, Role.INSTRUCTOR)
    locks.lock_for_change(session, assignment)
    part, pinned = assignment.main_part, assignment.lab_version
    if part.kind is not PartKind.CHECKS:
        raise Conflict("Only uploaded files can be regraded.", "wrong_kind")
    if open_regrade(session, part):
        raise Conflict("Apply or discard this assignment's open regrade first.", "regrade_open")
    version = labs.find_version(session, new.lab_version_id, pinned.lab_id)
    if version.filename != pinned.filename and version.lab_id != pinned.lab_id:
        raise Conflict(f"That is a version of {version.lab_id}, which is another lab.", "other_lab")
    regrade = Regrade(part=part, lab_version=version, created_by_id=actor.user_id)
    session.add(regrade)
    session.flush()
    runs.add_regrade_runs(session, regrade)
    detail = f"Started a preview of {assignment.slug} on {labs.name_of(version)}"
    audit.log(session, actor, assignment.course_id, "regrade", detail)
    return regrade


def list_regrades(session: Session, actor: Actor, address: str) -> Sequence[Regrade]:
    parts = [part.id for part in access.assignment_for(session, actor, address, Role.TA).parts]
    return session.scalars(select(Regrade).where(Regrade.part_id.in_(parts)).order_by(Regrade.id.desc())).all()


def decide_regrade(session: Session, actor: Actor, regrade_id: int, decision: Decision) -> Regrade:
    """Applying pins the new version. Runs that are still waiting then count as they finish."""
    regrade = access.regrade_for(session, actor, regrade_id, Role.INSTRUCTOR)
    with change_grades(session, regrade.assignment, actor.user_id, "regrade", reason=decision.reason) as change:
        if regrade.status is not RegradeStatus.PREVIEW:
            raise Conflict("This regrade has already been decided.", "regrade_decided")
        if decision.action == "discard":
            regrade.status, regrade.decided_at = RegradeStatus.DISCARDED, utcnow()
            runs.cancel_regrade_runs(session, regrade)
        else:
            apply_regrade(session, regrade, _OUTCOME[decision.action])
            if weights.all_are_void(regrade.part):
                message = "Every check of that version is void here. Give one of them points under Checks first."
                raise Conflict(message, "all_void")
        change.detail = f"{labs.name_of(regrade.lab_version)}: {regrade.status.replace('_', ' ')}"
    return regrade


def apply_regrade(session: Session, regrade: Regrade, status: RegradeStatus) -> None:
    """The change itself, which the preview makes too."""
    assignment = regrade.assignment
    old = Scoring(session, assignment).max_score
    regrade.status, regrade.decided_at = status, utcnow()
    weights.move_to_version(regrade.part, regrade.lab_version)
    new = Scoring(session, assignment).max_score
    # An override's number stands. Only one that a lower maximum would leave above it keeps its share instead.
    for each in session.scalars(select(Adjustment).filter_by(assignment_id=assignment.id)).all():
        if each.override is None or not each.override_out_of:
            continue
        if new > old or each.override * old / each.override_out_of <= new:
            each.override_out_of *= new / old
