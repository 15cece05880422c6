"""Points that staff give one upload for one check.

A grant is a floor under the check's share, in every run of that upload. So it outlasts a regrade, a regrade that gives
more still counts, and the rest of the grade moves as before. It is copied into each evaluation's packed shares, so that
deriving a grade reads nothing more.
"""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

from sqlalchemy import select
from sqlalchemy.orm import Session

from grader.course.grading.scoring import CheckScoring, Share, floors_of, with_floors
from grader.db.models import CheckSpec, Evaluation, Grant, LabVersion
from grader.judge.report import CheckResult, Outcome, Report

_GIVEN = "Staff gave this check points, after a regrade request."


def same_check(check_id: str, version: LabVersion, other: LabVersion) -> CheckSpec | None:
    """That check of `version`, as `other` has it. Only where a version's keys are not known does the id find it."""
    key = next((check.get("key") for check in version.checks or [] if check["id"] == check_id), None)
    for check in other.checks or []:
        if check["key"] == key if key and check.get("key") else check["id"] == check_id:
            return check
    return None


def without_grant(session: Session, evaluation: Evaluation, check_id: str) -> tuple[CheckSpec, Share]:
    """A check of a scored evaluation, and the share that it would earn with no grant of its own."""
    assert evaluation.shares
    place = [check["id"] for check in evaluation.lab_version.checks or []].index(check_id)
    others = {each: floor for each, floor in floors_of(evaluation.shares).items() if each != place}
    packed = with_floors(evaluation.shares, others)
    return CheckScoring(session, evaluation.part).shares_by_check(evaluation.lab_version_id, packed)[place]


def set_grant(session: Session, evaluation: Evaluation, check_id: str, share: Fraction | None) -> None:
    """For a check of this evaluation, and so of its submission's others. None takes the grant away.

    Call it inside `change_grades`.
    """
    submission, version = evaluation.submission, evaluation.lab_version
    for grant in _grants(session, submission.id):
        check = same_check(grant.check_id, grant.lab_version, version)
        if check and check["id"] == check_id:
            session.delete(grant)
    session.flush()
    if share is not None:
        session.add(Grant(submission_id=submission.id, lab_version=version, check_id=check_id, share=share))
    for each in session.scalars(select(Evaluation).filter_by(submission=submission, part_id=evaluation.part_id)).all():
        apply_grants(session, each)


def copy_grants(session: Session, source_id: int, submission_id: int) -> None:
    """To a new upload of the same code, which would otherwise lose them for bringing a new PDF."""
    for grant in _grants(session, source_id):
        check = {"lab_version_id": grant.lab_version_id, "check_id": grant.check_id}
        session.add(Grant(submission_id=submission_id, share=grant.share, **check))


def apply_grants(session: Session, evaluation: Evaluation) -> None:
    """The caller holds the team's lock."""
    if not evaluation.shares:
        return
    checks, floors = evaluation.lab_version.checks or [], {}
    for grant in _grants(session, evaluation.submission_id):
        if check := same_check(grant.check_id, grant.lab_version, evaluation.lab_version):
            floors[checks.index(check)] = grant.share
    evaluation.shares = with_floors(evaluation.shares, floors)


def granted(report: Report, version: LabVersion, by_place: Mapping[int, Fraction]) -> Report:
    """A stored report, with the shares that staff gave."""
    checks = version.checks or []
    floors = {checks[place]["id"]: share for place, share in by_place.items()}

    def raised(check: CheckResult) -> CheckResult:
        share = floors.get(check.id, 0)
        if not share or share < check.earned:
            return check
        if share == 1:
            return replace(check, outcome=Outcome.PASSED, share=None, feedback=_GIVEN, follows=None, line=None)
        return replace(check, share=str(share), feedback=f"{_GIVEN}\n{check.feedback}")

    sections = [replace(section, checks=list(map(raised, section.checks))) for section in report.sections]
    return replace(report, sections=sections).scored()


def _grants(session: Session, submission_id: int) -> list[Grant]:
    return list(session.scalars(select(Grant).filter_by(submission_id=submission_id)))
