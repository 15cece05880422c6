"""An assignment as a student meets it: the handout, handing in, and handing in from CI."""

from contextlib import suppress

from fastapi import Response

from grader.course import access
from grader.course.accounts import tokens
from grader.course.assignments import assignments
from grader.course.errors import Forbidden
from grader.course.submissions import results, uploads
from grader.course.submissions.upload_preview import preview_upload
from grader.db.models import AssignmentKind
from grader.reports.workflows import render_workflows
from grader.web.api import assignments as api
from grader.web.pages.routing import Visiting, page_router
from grader.web.pages.visit import Visit

router = page_router()


@router.get("/assignments/{assignment_id}")
def assignment_page(visit: Visiting, assignment_id: str) -> Response:
    with visit.read() as session:
        assignment = access.assignment_for(session, visit.actor, assignment_id)
        if assignment.kind is AssignmentKind.QUESTIONS:
            return visit.redirect(f"/assignments/{assignment_id}/questions")
        lab = None
        with suppress(Forbidden):  # Until it opens, the page has only its times.
            lab = assignments.open_lab(session, visit.settings, visit.actor, assignment_id)
        return visit.render_in(
            session,
            assignment.course,
            "assignment/handout.html",
            assignment=assignment,
            lab=lab,
            grade=results.get_grade(session, visit.actor, assignment_id),
            upload_preview=preview_upload(session, visit.actor, assignment_id),
        )


@router.get("/assignments/{assignment_id}/starter")
def download_starter(visit: Visiting, assignment_id: str) -> Response:
    return api.get_starter(visit.service, visit.actor, assignment_id)


@router.post("/assignments/{assignment_id}/submissions")
def hand_in(visit: Visiting, assignment_id: str) -> Response:
    visit.if_refused(assignment_page, assignment_id)
    upload = posted_upload(visit)
    with visit.write() as session:
        receipt = uploads.submit(session, visit.actor, assignment_id, upload)
    return to_receipt(visit, receipt)


def posted_upload(visit: Visit) -> uploads.Upload:
    return uploads.Upload(*visit.file(), received_at=visit.received_at)


def to_receipt(visit: Visit, receipt: uploads.Receipt) -> Response:
    visit.service.dispatcher.wake()
    repeat = "" if receipt.new else "That is the same file as last time, so here is its result. No attempt was used."
    return visit.redirect(f"/submissions/{receipt.submission.id}", repeat)


@router.get("/assignments/{assignment_id}/ci")
def ci_page(visit: Visiting, assignment_id: str) -> Response:
    return _ci(visit, assignment_id)


def _ci(visit: Visit, assignment_id: str, secret: str | None = None) -> Response:
    with visit.read() as session:
        assignment, settings = access.assignment_for(session, visit.actor, assignment_id), visit.settings
        filename = assignment.lab_version.filename
        workflows = render_workflows(settings.public_url, assignment_id, filename, settings.ci_action)
        return visit.render_in(
            session, assignment.course, "assignment/ci.html", assignment=assignment, workflows=workflows, secret=secret
        )


@router.post("/assignments/{assignment_id}/ci")
def create_ci_token(visit: Visiting, assignment_id: str) -> Response:
    visit.if_refused(ci_page, assignment_id)
    with visit.write() as session:
        access.assignment_for(session, visit.actor, assignment_id)
        _, secret = tokens.create_token(session, visit.actor, tokens.NewToken(name=assignment_id, kind="ci"))
    return _ci(visit, assignment_id, secret)
