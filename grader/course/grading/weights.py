"""What each check is worth in an assignment: voiding and reweighting."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated

from pydantic import Field
from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.errors import Invalid, NotFound
from grader.course.grading import changes
from grader.course.inputs import Input, Note, Points, exact, rounded
from grader.db.models import (
    AssignmentKind,
    Role,
)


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


def list_checks(session: Session, actor: Actor, assignment_id: str) -> list[Check]:
    """Empty for a built-in lab until its first file has been graded."""
    assignment = access.assignment_for(session, actor, assignment_id, Role.TA)
    checks = []
    for spec in (assignment.lab_version.checks or []) if assignment.kind is AssignmentKind.LAB else []:
        own, now = (rounded(Fraction(p)) for p in (spec["points"], assignment.weights.get(spec["id"], spec["points"])))
        checks.append(Check(spec["id"], spec["title"], spec["section"], spec["visibility"], own, now))
    return checks


def set_weights(session: Session, actor: Actor, assignment_id: str, change: Weights) -> list[Check]:
    """Void or reweight checks. The maximum follows, unless the assignment's `points` fixes it."""
    assignment = changes.locked(session, access.assignment_for(session, actor, assignment_id, Role.INSTRUCTOR))
    checks = {check.id: check for check in list_checks(session, actor, assignment_id)}
    weights, details = dict(assignment.weights), []
    for check_id, points in change.points.items():
        if check_id not in checks:
            raise NotFound(f"This assignment's lab has no check {check_id}.")
        check = checks[check_id]
        wanted = check.lab_points if points is None else rounded(exact(points))
        # A form sends 3.3333 back for 10/3, which must stay exact.
        if wanted != check.points:
            weights.pop(check_id, None)
            if wanted != check.lab_points:
                weights[check_id] = str(exact(wanted))
            details.append(f"{check.title}: {check.points:g} → {wanted:g}")
    if details:
        if not any(Fraction(weights.get(c["id"], c["points"])) for c in assignment.lab_version.checks or []):
            raise Invalid("At least one check must be worth something.")
        with changes.changing_grades(
            session, actor.user_id, assignment, "weights", "; ".join(details), reason=change.reason
        ):
            assignment.weights = weights
    return list_checks(session, actor, assignment_id)
