"""An assignment as its instructor sets it up: its lab and policy, the worth of its checks, and regrades."""

from fastapi import Response
from pydantic import TypeAdapter

from grader.course import access
from grader.course.assignments import assignments
from grader.course.grading import regrades, weights
from grader.course.inputs import Points
from grader.db.models import Role
from grader.web.api.routing import RowId
from grader.web.pages.routing import Visiting, page_router

router = page_router()

_CHECK = "check:"  # Starts the name of each field that holds a check's points.
_POINTS = TypeAdapter(dict[str, Points | None])


@router.get("/courses/{course_id}/assignments/new")
def new_assignment_page(visit: Visiting, course_id: str) -> Response:
    with visit.read() as session:
        return visit.render_in(
            session,
            access.course_for(session, visit.actor, course_id, Role.INSTRUCTOR),
            "assignment/new.html",
            versions=assignments.list_lab_versions(session, visit.actor),
            defaults=assignments.AssignmentChange(),
        )


@router.post("/courses/{course_id}/assignments/new")
def create_assignment(visit: Visiting, course_id: str) -> Response:
    visit.if_refused(new_assignment_page, course_id)
    with visit.write() as session:
        made = assignments.create_assignment(session, visit.actor, course_id, visit.input(assignments.NewAssignment))
    return visit.redirect(f"/assignments/{made.id}", "The assignment is made.")


@router.get("/assignments/{assignment_id}/settings")
def assignment_settings_page(visit: Visiting, assignment_id: str) -> Response:
    with visit.read() as session:
        assignment = access.assignment_for(session, visit.actor, assignment_id, Role.INSTRUCTOR)
        versions = assignments.list_lab_versions(session, visit.actor)
        return visit.render_in(
            session, assignment.course, "assignment/settings.html", assignment=assignment, versions=versions
        )


@router.post("/assignments/{assignment_id}/settings")
def change_assignment(visit: Visiting, assignment_id: str) -> Response:
    visit.if_refused(assignment_settings_page, assignment_id)
    with visit.write() as session:
        assignments.change_assignment(session, visit.actor, assignment_id, visit.input(assignments.AssignmentChange))
    return visit.redirect(f"/assignments/{assignment_id}/settings", "Saved. Grades follow at once.")


@router.post("/assignments/{assignment_id}/delete")
def delete_assignment(visit: Visiting, assignment_id: str) -> Response:
    visit.if_refused(assignment_settings_page, assignment_id)
    with visit.write() as session:
        course_id = access.assignment_for(session, visit.actor, assignment_id).course_id
        assignments.delete_assignment(session, visit.actor, assignment_id)
    return visit.redirect(f"/courses/{course_id}", f"{assignment_id} is deleted.")


@router.get("/assignments/{assignment_id}/checks")
def checks_page(visit: Visiting, assignment_id: str) -> Response:
    with visit.read() as session:
        checks = weights.list_checks(session, visit.actor, assignment_id)
        assignment = access.assignment_for(session, visit.actor, assignment_id)
        return visit.render_in(
            session, assignment.course, "assignment/checks.html", assignment=assignment, checks=checks, prefix=_CHECK
        )


@router.post("/assignments/{assignment_id}/checks")
def set_weights(visit: Visiting, assignment_id: str) -> Response:
    visit.if_refused(checks_page, assignment_id)
    typed = _POINTS.validate_python({k: v.strip() or None for k, v in visit.typed.items() if k.startswith(_CHECK)})
    wanted = visit.input(weights.Weights, points={k.removeprefix(_CHECK): v for k, v in typed.items()})
    with visit.write() as session:
        weights.set_weights(session, visit.actor, assignment_id, wanted)
    return visit.redirect(f"/assignments/{assignment_id}/checks", "Saved. Grades follow at once.")


@router.get("/assignments/{assignment_id}/regrades")
def regrades_page(visit: Visiting, assignment_id: str) -> Response:
    with visit.read() as session:
        listed = regrades.list_regrades(session, visit.actor, assignment_id)
        assignment = access.assignment_for(session, visit.actor, assignment_id)
        teaches = access.role_in(session, visit.actor, assignment.course_id) is Role.INSTRUCTOR
        return visit.render_in(
            session,
            assignment.course,
            "assignment/regrades.html",
            assignment=assignment,
            regrades=listed,
            versions=assignments.list_lab_versions(session, visit.actor) if teaches else [],
        )


@router.post("/assignments/{assignment_id}/regrades")
def start_regrade(visit: Visiting, assignment_id: str) -> Response:
    visit.if_refused(regrades_page, assignment_id)
    with visit.write() as session:
        regrade = regrades.start_regrade(session, visit.actor, assignment_id, visit.input(regrades.NewRegrade))
    visit.service.dispatcher.wake()
    return visit.redirect(f"/regrades/{regrade.id}")


@router.get("/regrades/{regrade_id}")
def regrade_page(visit: Visiting, regrade_id: RowId) -> Response:
    with visit.read() as session:
        preview = regrades.get_preview(session, visit.actor, regrade_id)
        regrade = access.regrade_for(session, visit.actor, regrade_id, Role.TA)
        assignment = regrade.assignment
        return visit.render_in(
            session,
            assignment.course,
            "assignment/regrade.html",
            assignment=assignment,
            version=regrade.lab_version,
            preview=preview,
        )


@router.post("/regrades/{regrade_id}/decision")
def decide_regrade(visit: Visiting, regrade_id: RowId) -> Response:
    visit.if_refused(regrade_page, regrade_id)
    with visit.write() as session:
        regrades.decide_regrade(session, visit.actor, regrade_id, visit.input(regrades.Decision))
    return visit.redirect(f"/regrades/{regrade_id}")
