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
from grader.web.bodies import MAX_UPLOAD_BODY
from grader.web.pages.late_work import require_accepted_penalty
from grader.web.pages.request import PageRequest
from grader.web.pages.routing import Page, page_router

router = page_router()


@router.get("/assignments/{assignment_id}")
def assignment_page(page: Page, assignment_id: str) -> Response:
    with page.read() as session:
        assignment = access.assignment_for(session, page.actor, assignment_id)
        if assignment.kind is AssignmentKind.QUESTIONS:
            return page.redirect(f"/assignments/{assignment_id}/questions")
        lab = None
        with suppress(Forbidden):  # Until it opens, the page has only its times.
            lab = assignments.open_lab(session, page.settings, page.actor, assignment_id)
        return page.render_in(
            session,
            assignment.course,
            "assignment/handout.html",
            assignment=assignment,
            lab=lab,
            grade=results.get_grade(session, page.actor, assignment_id),
            upload_preview=preview_upload(session, page.actor, assignment_id),
        )


@router.get("/assignments/{assignment_id}/starter")
def download_starter(page: Page, assignment_id: str) -> Response:
    return api.get_starter(page.service, page.actor, assignment_id)


@router.post("/assignments/{assignment_id}/submissions", max_body_size=MAX_UPLOAD_BODY)
def hand_in(page: Page, assignment_id: str) -> Response:
    page.sent_from(assignment_page, assignment_id)
    upload = posted_upload(page)
    with page.write() as session:
        receipt = uploads.submit(session, page.actor, assignment_id, upload)
        if receipt.new:
            require_accepted_penalty(session, page.actor, assignment_id, receipt.submission.id, page.typed)
    return to_receipt(page, receipt)


def posted_upload(page: PageRequest) -> uploads.Upload:
    return uploads.Upload(*page.file(), received_at=page.received_at)


def to_receipt(page: PageRequest, receipt: uploads.Receipt) -> Response:
    page.service.dispatcher.wake()
    repeat = "" if receipt.new else "That is the same file as last time, so here is its result. No attempt was used."
    return page.redirect(f"/submissions/{receipt.submission.id}", repeat)


@router.get("/assignments/{assignment_id}/ci")
def ci_page(page: Page, assignment_id: str) -> Response:
    return _ci(page, assignment_id)


def _ci(page: PageRequest, assignment_id: str, secret: str | None = None) -> Response:
    with page.read() as session:
        assignment, settings = access.assignment_for(session, page.actor, assignment_id), page.settings
        filename = assignment.lab_version.filename
        workflows = render_workflows(settings.public_url, assignment_id, filename, settings.ci_action)
        return page.render_in(
            session, assignment.course, "assignment/ci.html", assignment=assignment, workflows=workflows, secret=secret
        )


@router.post("/assignments/{assignment_id}/ci")
def create_ci_token(page: Page, assignment_id: str) -> Response:
    page.sent_from(ci_page, assignment_id)
    with page.write() as session:
        access.assignment_for(session, page.actor, assignment_id)
        _, secret = tokens.create_token(session, page.actor, tokens.NewToken(name=assignment_id, kind="ci"))
    return _ci(page, assignment_id, secret)
