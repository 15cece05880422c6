"""How far a regrade is, and every grade as it would be under each way of applying it."""

from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from functools import partial
from typing import Any

from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.grading.changes import preview_grades
from grader.course.grading.gradebook import Student, list_students
from grader.course.grading.grades import Grades, linked_assignments, load_grades
from grader.course.grading.policy import Grade
from grader.course.grading.regrades import apply_regrade
from grader.course.grading.scoring import CheckScoring, key_of
from grader.course.inputs import rounded
from grader.db.models import APPLIED, Assignment, Evaluation, Regrade, RegradeStatus, Role, Run, RunStatus, Submission


@dataclass(frozen=True)
class GradeChange(Student):
    """`before` and `after` are of the checks. The three grades are final, with any marks, override or excusal."""

    before: float | None
    after: float | None
    gains: bool  # As a share of the maximum, which the new version may change.
    grade_now: float | None
    grade_if_applied: float | None
    grade_if_gains_applied: float | None
    overridden: bool
    submission_id: int | None
    checks_gained: list[str]  # Titles.
    checks_lost: list[str]


@dataclass(frozen=True)
class OtherGradeChange(Student):
    """A grade on another assignment, for which the regrade leaves more or fewer late days."""

    assignment: str
    title: str
    grade_now: float | None
    grade_if_applied: float | None
    grade_if_gains_applied: float | None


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
    other_changes: list[OtherGradeChange]


def get_preview(session: Session, actor: Actor, regrade_id: int) -> Preview:
    regrade = access.regrade_for(session, actor, regrade_id, Role.TA)
    assignment = regrade.assignment
    linked = linked_assignments(session, assignment)
    now = applied = load_grades(session, linked)
    changes, other_changes = [], []
    if regrade.status is RegradeStatus.PREVIEW:
        applied, gains = (
            preview_grades(session, assignment, partial(apply_regrade, session, regrade, status)) for status in APPLIED
        )
        students = list_students(session, assignment.course_id)
        for each in linked:
            outcomes = now[each.id], applied[each.id], gains[each.id]
            if each is assignment:
                changes = _changes(session, regrade, students, *outcomes)
            else:
                other_changes += _other_changes(each, students, outcomes)
    runs = _newest_runs(session, regrade)
    return Preview(
        id=regrade.id,
        assignment=assignment.slug,
        lab_version_id=regrade.lab_version_id,
        status=regrade.status,
        created_at=regrade.created_at,
        total=len(runs),
        finished=sum(run.status not in (RunStatus.QUEUED, RunStatus.RUNNING) for run in runs),
        failed=[FailedRun(r.id, r.submission_id, r.user_id, r.error) for r in runs if r.status is RunStatus.FAILED],
        max_score_before=rounded(now[assignment.id].policy.max_score),
        max_score_after=rounded(applied[assignment.id].policy.max_score),
        changes=changes,
        other_changes=other_changes,
    )


def _newest_runs(session: Session, regrade: Regrade) -> list[Row[*tuple[Any, ...]]]:
    query = select(Run.id, Evaluation.submission_id, Run.user_id, Run.error, Run.status).join_from(Evaluation, Run)
    runs = session.execute(query.where(Evaluation.regrade_id == regrade.id).order_by(Run.id))
    return list({run.submission_id: run for run in runs}.values())


def _changes(
    session: Session, regrade: Regrade, students: list[Student], now: Grades, applied: Grades, gains: Grades
) -> list[GradeChange]:
    scoring = CheckScoring(session, regrade.part)
    query = select(Evaluation.id, Evaluation.lab_version_id, Evaluation.shares).join(Submission)
    found = session.execute(query.where(Submission.assignment_id == regrade.assignment.id))
    evaluations = {id: (version_id, shares) for id, version_id, shares in found if shares}

    def failed_checks(grade: Grade) -> dict[str, str]:
        """Titles by key. A check that only one version has matters when it is failed."""
        shares = scoring.shares_by_check(*evaluations[grade.counted.evaluation_id]) if grade.counted else []
        return {key_of(check): check["title"] for check, share in shares if share < 1}

    changes = []
    for student in students:
        old, new, kinder = (grades[student.user_id] for grades in (now, applied, gains))
        if _share(old) == _share(new) and old.score == new.score == kinder.score:
            continue
        was, will = failed_checks(old), failed_checks(new)
        changes.append(
            GradeChange(
                **vars(student),
                before=_shown(_automatic(old)),
                after=_shown(_automatic(new)),
                gains=_share(new) > _share(old),
                grade_now=_shown(old.score),
                grade_if_applied=_shown(new.score),
                grade_if_gains_applied=_shown(kinder.score),
                overridden=old.overridden,
                submission_id=new.counted.id if new.counted else None,
                checks_gained=[title for key, title in was.items() if key not in will],
                checks_lost=[title for key, title in will.items() if key not in was],
            )
        )
    return changes


def _automatic(grade: Grade) -> Fraction | None:
    """Of the checks alone, so that a change shows before the work is marked too."""
    return grade.policy.score(grade.counted) if grade.counted else None


def _other_changes(
    assignment: Assignment, students: list[Student], outcomes: tuple[Grades, ...]
) -> list[OtherGradeChange]:
    changes = []
    for student in students:
        now, applied, gains = (_shown(grades[student.user_id].score) for grades in outcomes)
        if not now == applied == gains:
            changes.append(
                OtherGradeChange(
                    **vars(student),
                    assignment=assignment.slug,
                    title=assignment.title,
                    grade_now=now,
                    grade_if_applied=applied,
                    grade_if_gains_applied=gains,
                )
            )
    return changes


def _share(grade: Grade) -> Fraction:
    score = _automatic(grade)
    return Fraction(-1) if score is None else score / grade.policy.attempt_max_score


def _shown(score: Fraction | None) -> float | None:
    return None if score is None else rounded(score)
