"""An assignment as its instructor sets it up: its lab and policy, the worth of its checks, and regrades."""

from fastapi import Response
from pydantic import TypeAdapter

from grader.course import access
from grader.course.assignments import assignments
from grader.course.grading import regrades, weights
from grader.course.inputs import Points
from grader.db.models import Role
from grader.web.api.routing import RowId
from grader.web.pages.routing import Page, page_router

router = page_router()

_CHECK = "check:"  # Starts the name of each field that holds a check's points.
_POINTS = TypeAdapter(dict[str, Points | None])


@router.get("/courses/{course_id}/assignments/new")
def new_assignment_page(page: Page, course_id: str) -> Response:
    with page.read() as session:
        return page.render_in(
            session,
            access.course_for(session, page.actor, course_id, Role.INSTRUCTOR),
            "assignment/new.html",
            versions=assignments.list_lab_versions(session, page.actor),
            defaults=assignments.AssignmentChange(),
        )


@router.post("/courses/{course_id}/assignments/new")
def create_assignment(page: Page, course_id: str) -> Response:
    page.sent_from(new_assignment_page, course_id)
    with page.write() as session:
        made = assignments.create_assignment(session, page.actor, course_id, page.input(assignments.NewAssignment))
    return page.redirect(f"/assignments/{made.id}", "The assignment is made.")


@router.get("/assignments/{assignment_id}/settings")
def assignment_settings_page(page: Page, assignment_id: str) -> Response:
    with page.read() as session:
        assignment = access.assignment_for(session, page.actor, assignment_id, Role.INSTRUCTOR)
        versions = assignments.list_lab_versions(session, page.actor)
        return page.render_in(
            session, assignment.course, "assignment/settings.html", assignment=assignment, versions=versions
        )


@router.post("/assignments/{assignment_id}/settings")
def change_assignment(page: Page, assignment_id: str) -> Response:
    page.sent_from(assignment_settings_page, assignment_id)
    with page.write() as session:
        assignments.change_assignment(session, page.actor, assignment_id, page.input(assignments.AssignmentChange))
    return page.redirect(f"/assignments/{assignment_id}/settings", "Saved. Grades follow at once.")


@router.post("/assignments/{assignment_id}/delete")
def delete_assignment(page: Page, assignment_id: str) -> Response:
    page.sent_from(assignment_settings_page, assignment_id)
    with page.write() as session:
        course_id = access.assignment_for(session, page.actor, assignment_id).course_id
        assignments.delete_assignment(session, page.actor, assignment_id)
    return page.redirect(f"/courses/{course_id}", f"{assignment_id} is deleted.")


@router.get("/assignments/{assignment_id}/checks")
def checks_page(page: Page, assignment_id: str) -> Response:
    with page.read() as session:
        checks = weights.list_checks(session, page.actor, assignment_id)
        assignment = access.assignment_for(session, page.actor, assignment_id)
        return page.render_in(
            session, assignment.course, "assignment/checks.html", assignment=assignment, checks=checks, prefix=_CHECK
        )


@router.post("/assignments/{assignment_id}/checks")
def set_weights(page: Page, assignment_id: str) -> Response:
    page.sent_from(checks_page, assignment_id)
    typed = _POINTS.validate_python({k: v.strip() or None for k, v in page.typed.items() if k.startswith(_CHECK)})
    wanted = page.input(weights.Weights, points={k.removeprefix(_CHECK): v for k, v in typed.items()})
    with page.write() as session:
        weights.set_weights(session, page.actor, assignment_id, wanted)
    return page.redirect(f"/assignments/{assignment_id}/checks", "Saved. Grades follow at once.")


@router.get("/assignments/{assignment_id}/regrades")
def regrades_page(page: Page, assignment_id: str) -> Response:
    with page.read() as session:
        listed = regrades.list_regrades(session, page.actor, assignment_id)
        assignment = access.assignment_for(session, page.actor, assignment_id)
        teaches = access.role_in(session, page.actor, assignment.course_id) is Role.INSTRUCTOR
        return page.render_in(
            session,
            assignment.course,
            "assignment/regrades.html",
            assignment=assignment,
            regrades=listed,
            versions=assignments.list_lab_versions(session, page.actor) if teaches else [],
        )


@router.post("/assignments/{assignment_id}/regrades")
def start_regrade(page: Page, assignment_id: str) -> Response:
    page.sent_from(regrades_page, assignment_id)
    with page.write() as session:
        regrade = regrades.start_regrade(session, page.actor, assignment_id, page.input(regrades.NewRegrade))
    page.service.dispatcher.wake()
    return page.redirect(f"/regrades/{regrade.id}")


@router.get("/regrades/{regrade_id}")
def regrade_page(page: Page, regrade_id: RowId) -> Response:
    with page.read() as session:
        preview = regrades.get_preview(session, page.actor, regrade_id)
        regrade = access.regrade_for(session, page.actor, regrade_id, Role.TA)
        assignment = regrade.assignment
        return page.render_in(
            session,
            assignment.course,
            "assignment/regrade.html",
            assignment=assignment,
            version=regrade.lab_version,
            preview=preview,
        )


@router.post("/regrades/{regrade_id}/decision")
def decide_regrade(page: Page, regrade_id: RowId) -> Response:
    page.sent_from(regrade_page, regrade_id)
    with page.write() as session:
        regrades.decide_regrade(session, page.actor, regrade_id, page.input(regrades.Decision))
    return page.redirect(f"/regrades/{regrade_id}")
