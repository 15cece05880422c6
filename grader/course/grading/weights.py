"""What each check is worth in an assignment: voiding and reweighting."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Annotated

from pydantic import Field
from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.errors import Invalid, NotFound
from grader.course.grading.changes import change_grades
from grader.course.grading.scoring import CheckScoring, weight_of
from grader.course.inputs import Input, Note, Points, exact, rounded
from grader.db.models import (
    LabVersion,
    Part,
    PartKind,
    Role,
    Weight,
)
from grader.judge.report import CheckResult, Outcome, Report


class Weights(Input):
    points: Annotated[
        dict[str, Points | None],
        Field(description="By check id. 0 voids a check, and null gives it the lab's own worth back."),
    ]
    reason: Note = ""


@dataclass(frozen=True)
class Check:
    id: str
    title: str
    section: str
    visibility: str
    lab_points: float
    points: float
    inside: bool  # It runs whole in the sandbox, where the student's code can read it and tamper with it.


def list_checks(session: Session, actor: Actor, address: str) -> list[Check]:
    """Empty for a built-in lab until its first file has been graded."""
    return checks_of(access.assignment_for(session, actor, address, Role.TA).main_part)


def checks_of(part: Part) -> list[Check]:
    if part.kind is not PartKind.CHECKS:
        return []
    checks = []
    for spec in part.lab_version.checks or []:
        weight = weight_of(spec, part.weights)
        own, now = rounded(Fraction(spec["points"])), rounded(Fraction((weight or spec)["points"]))
        inside = spec.get("inside", False)
        checks.append(Check(spec["id"], spec["title"], spec["section"], spec["visibility"], own, now, inside))
    return checks


def set_weights(session: Session, actor: Actor, address: str, wanted: Weights) -> list[Check]:
    """Void or reweight checks. The maximum follows, unless the assignment's `points` fixes it."""
    assignment = access.assignment_for(session, actor, address, Role.INSTRUCTOR)
    with change_grades(session, assignment, actor.user_id, "weights", reason=wanted.reason) as change:
        part = assignment.main_part
        checks, details = {check.id: check for check in checks_of(part)}, []
        for check_id, typed in wanted.points.items():
            if check_id not in checks:
                raise NotFound(f"This assignment's lab has no check {check_id}.")
            check = checks[check_id]
            points = check.lab_points if typed is None else rounded(exact(typed))
            # A form sends 3.3333 back for 10/3, which must stay exact.
            if points != check.points:
                _set_weight(part, check_id, None if points == check.lab_points else exact(points))
                details.append(f"{check.title}: {check.points:g} → {points:g}")
        if details and all_are_void(part):
            raise Invalid("At least one check must be worth something.")
        change.detail = "; ".join(details)
    return checks_of(part)


def all_are_void(part: Part) -> bool:
    checks = checks_of(part)
    return any(check.lab_points for check in checks) and not any(check.points for check in checks)


def _set_weight(part: Part, check_id: str, points: Fraction | None) -> None:
    spec = next(spec for spec in part.lab_version.checks or [] if spec["id"] == check_id)
    others = [weight for weight in part.weights if not weight_of(spec, [weight])]
    own = [] if points is None else [Weight(id=check_id, key=spec.get("key"), points=str(points))]
    part.weights = others + own


def move_to_version(part: Part, version: LabVersion) -> None:
    """Weights that know only a check's id first get its key, since the id may name another check in that version."""
    keys = {spec["id"]: spec.get("key") for spec in part.lab_version.checks or []}
    part.weights = [{**weight, "key": weight["key"] or keys.get(weight["id"])} for weight in part.weights]
    part.lab_version = version


def reweighted(session: Session, part: Part, report: Report, version_id: int, shares: str | None) -> Report:
    """A stored report with the points that staff gave, in which a check held back only by void ones has its merit."""
    specs = {spec["id"]: spec for spec in session.get_one(LabVersion, version_id).checks or []}
    counted = CheckScoring(session, part).shares_by_check(version_id, shares) if shares else []
    earned = {spec["id"]: share for spec, share in counted}

    def on_its_merit(check: CheckResult) -> CheckResult:
        if check.merit is None or not (share := earned.get(check.id)):
            return check
        if share == 1:
            return replace(check, outcome=Outcome.PASSED, feedback="", follows=None, line=None)
        feedback = "This earns a share of the check's points."
        return replace(check, outcome=Outcome.WRONG, share=str(share), feedback=feedback, follows=None, line=None)

    sections = [replace(section, checks=list(map(on_its_merit, section.checks))) for section in report.sections]
    points = {id: Fraction(weight["points"]) for id, spec in specs.items() if (weight := weight_of(spec, part.weights))}
    return replace(report, sections=sections).scored(points)
