"""Regrade requests: asking for one, its messages, and the staff's queue."""

from collections.abc import Callable
from typing import Literal

from fastapi import Response
from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.disputes import disputes, resolving, targets, views
from grader.course.inputs import Id
from grader.course.submissions import results
from grader.db.models import DisputeStatus, Submission
from grader.web.api import disputes as api
from grader.web.api.routing import RowId
from grader.web.pages.request import PageRequest
from grader.web.pages.routing import Page, page_router

router = page_router()

_FindWork = Callable[[Session, Actor, int], Submission]


@router.get("/submissions/{submission_id}/disputes")
def dispute_upload_page(page: Page, submission_id: RowId) -> Response:
    return _new_page(page, access.submission_for, submission_id)


@router.post("/submissions/{submission_id}/disputes")
def dispute_upload(page: Page, submission_id: RowId) -> Response:
    return _open(page, access.submission_for, submission_id)


@router.get("/answers/{sheet_id}/disputes")
def dispute_answer_page(page: Page, sheet_id: RowId) -> Response:
    return _new_page(page, access.sheet_for, sheet_id)


@router.post("/answers/{sheet_id}/disputes")
def dispute_answer(page: Page, sheet_id: RowId) -> Response:
    return _open(page, access.sheet_for, sheet_id)


def _new_page(page: PageRequest, find_work: _FindWork, id: int) -> Response:
    with page.read() as session:
        work = find_work(session, page.actor, id)
        version = targets.version_of(session, page.actor, work)
        return page.render_in(
            session,
            work.assignment.course,
            "disputes/new.html",
            assignment=work.assignment,
            work_path=views.work_path(work),
            about=views.about_work(session, page.actor, work),
            version_id=version and version.id,
        )


def _open(page: PageRequest, find_work: _FindWork, id: int) -> Response:
    page.sent_from(_new_page, find_work, id)
    with page.write() as session:
        work = find_work(session, page.actor, id)
        dispute = disputes.open_dispute(session, page.actor, work, page.input(disputes.NewDispute))
    return page.redirect(f"/disputes/{dispute.id}", "Your request is sent. You will get a notice when staff reply.")


@router.get("/disputes/{dispute_id}")
def dispute_page(page: Page, dispute_id: RowId) -> Response:
    with page.read() as session:
        dispute = views.get_dispute(session, page.actor, dispute_id)
        assignment = access.assignment_for(session, page.actor, f"{dispute.course}/{dispute.assignment}")
        whose = dispute.user_id if access.is_staff(session, page.actor, dispute.course) else None
        grade = results.get_grade(session, page.actor, assignment.address, whose)
        return page.render_in(
            session, assignment.course, "disputes/dispute.html", assignment=assignment, dispute=dispute, grade=grade
        )


@router.post("/disputes/{dispute_id}/messages")
def reply_to_dispute(page: Page, dispute_id: RowId) -> Response:
    page.sent_from(dispute_page, dispute_id)
    with page.write() as session:
        disputes.reply(session, page.actor, dispute_id, page.input(disputes.Message))
    return page.redirect(f"/disputes/{dispute_id}", "Your reply is sent.")


@router.post("/disputes/{dispute_id}/resolution")
def resolve_dispute(page: Page, dispute_id: RowId) -> Response:
    page.sent_from(dispute_page, dispute_id)
    with page.write() as session:
        resolving.resolve(session, page.actor, dispute_id, page.input(resolving.Resolution))
    return page.redirect(f"/disputes/{dispute_id}", "Resolved.")


@router.get("/courses/{course_id}/disputes")
def disputes_page(
    page: Page,
    course_id: str,
    assignment: str = "",
    status: DisputeStatus | Literal["all"] = DisputeStatus.OPEN,
    after: Id | None = None,
) -> Response:
    with page.read() as session:
        lines = views.list_queue(
            session,
            page.actor,
            course_id,
            assignment_slug=assignment,
            status=None if status == "all" else status,
            after_id=after,
        )
        return page.render_in(
            session,
            access.course_for(session, page.actor, course_id),
            "disputes/queue.html",
            lines=lines,
            more=len(lines) == views.PAGE,
            assignments=access.assignments_for(session, page.actor, course_id),
            chosen=assignment,
            status=status,
        )


@router.get("/courses/{course_id}/disputes.csv")
def download_disputes(page: Page, course_id: str, assignment: str = "") -> Response:
    return api.export_disputes(page.service, page.actor, course_id, assignment)
