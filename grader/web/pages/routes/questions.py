"""Written questions: the student's form, a sheet that was handed in, and what waits to be marked."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Query, Response
from starlette.concurrency import run_in_threadpool

from grader.course import access
from grader.course.assignments import assignments
from grader.course.disputes.views import list_on_work
from grader.course.errors import Conflict, Forbidden
from grader.course.grading import gradebook
from grader.course.inputs import Id
from grader.course.questions import answering, marking, papers, rescoring, views
from grader.course.questions.answering import Answers, HandIn
from grader.course.submissions import results
from grader.course.submissions.upload_preview import preview_upload
from grader.db.models import Role
from grader.web.addresses import page_path
from grader.web.api.routing import RowId
from grader.web.errors import Error
from grader.web.pages.late_work import late_cost, require_accepted_cost
from grader.web.pages.request import PageRequest
from grader.web.pages.routing import Address, Page, page_router
from grader.web.pages.send_once import repeatable

_LISTED = 50
_NEWER_DRAFT = (
    "Nothing was handed in, and no attempt was used. Your draft has newer answers from another tab or device,"
    " which are now shown below. Check them, and hand in again."
)
_TWO_VERSIONS = (
    "Nothing was handed in. Each answer that is marked below was also changed in another tab or on another device,"
    " and is not saved from here. Keep what you want of both versions, and save again."
)

router = page_router()


@router.get("/assignments/{assignment_id}/questions")
def paper_page(page: Page, address: Address, user_id: Annotated[Id | None, Query()] = None) -> Response:
    if page.failure and page.failure.error.code == "unreadable_answer":
        said = f"{answering.DRAFT_KEPT} Correct what is marked below."
        page.failure = replace(page.failure, error=Error(said, "unreadable_answer"))
    with page.read() as session:
        assignment, paper = papers.assignment_for(session, page.actor, address), None
        grade = results.get_grade(session, page.actor, address, user_id)
        with suppress(Forbidden):  # Until it opens, the page has only its times.
            paper = views.get_paper(session, page.settings, page.actor, address, user_id)
        is_own = grade.user_id == page.actor.user_id
        owner = None if is_own else access.member_for(session, page.actor, assignment.course_id, grade.user_id, Role.TA)
        return page.render_in(
            session,
            assignment.course,
            "questions/paper.html",
            assignment=assignment,
            paper=paper,
            grade=grade,
            owner=owner,
            upload_preview=preview_upload(session, page.actor, address),
        )


@router.post("/assignments/{assignment_id}/questions")
def send_answers(page: Page, address: Address) -> Response:
    page.if_refused(paper_page, address)
    draft = _save_draft(page, address)
    if "hand_in" not in page.typed:
        return page.redirect(f"{page_path(address)}/questions", "Your draft is saved. It is not handed in.")
    if any(page.typed.get(id, text).strip() != text.strip() for id, text in draft.items()):
        raise Conflict(_NEWER_DRAFT, "stale_form")
    given = page.input(HandIn, answers=draft)
    with page.write() as session:
        cost = late_cost(session, page.actor, address, page.received_at)
        receipt = answering.hand_in(session, page.settings, page.actor, address, given, page.received_at)
        if receipt.new:
            require_accepted_cost(cost, page.typed)
    said = "Your answers are handed in." if receipt.new else "These are the same as last time. No attempt was used."
    return page.redirect(f"/answers/{receipt.sheet_id}", said)


@router.post("/assignments/{assignment_id}/draft")
@repeatable
def save_while_typing(page: Page, address: Address) -> Response:
    """Takes one field, and answers with the note beneath it."""
    draft = _save_draft(page, address)
    part_id = next((id for id in draft if id in page.typed), "")
    with page.read() as session:
        paper = views.get_paper(session, page.settings, page.actor, address)
    _, answer = views.find_part(paper.questions, part_id)
    return page.render("questions/saved.html", answer=answer)


def _save_draft(page: PageRequest, address: str) -> dict[str, str]:
    """Saves each changed answer that has no conflict, and gives the whole draft.

    A class saves every few seconds, so this merges by itself: `sent_from` would render the page twice each time.
    """
    form = page.posted_form()
    with page.write() as session:
        saved = answering.lock_draft(session, page.settings, page.actor, address)
        draft = {id: form.value(id, text) for id, text in saved.items()}
        changes = Answers(
            answers={id: draft[id] for id in saved if draft[id] != saved[id] and id not in form.conflicts}
        )
        answering.save_draft(session, page.settings, page.actor, address, changes)
    if form.conflicts:
        raise Conflict(_TWO_VERSIONS, "stale_form")
    return draft


@router.get("/answers/{sheet_id}")
def sheet_page(page: Page, sheet_id: RowId) -> Response:
    with page.read() as session:
        submission = access.sheet_for(session, page.actor, sheet_id)
        sheet = views.get_sheet(session, page.actor, sheet_id)
        assignment = submission.assignment
        grade = results.get_grade(
            session, page.actor, assignment.address, access.viewed_as(session, page.actor, submission)
        )
        return page.render_in(
            session,
            assignment.course,
            "questions/sheet.html",
            assignment=assignment,
            sheet=sheet,
            grade=grade,
            disputes=list_on_work(session, page.actor, submission),
        )


def marking_page(page: Page, address: Address) -> Response:
    with page.read() as session:
        waiting = marking.list_waiting(session, page.actor, address)
        assignment = papers.assignment_for(session, page.actor, address)
        others = []
        if access.is_instructor(session, page.actor, assignment.course_id):
            pinned, versions = assignment.lab_version, assignments.list_lab_versions(session, page.actor)
            others = [version for version in versions if version.lab_id == pinned.lab_id and version is not pinned]
        return page.render_in(
            session,
            assignment.course,
            "questions/queue.html",
            assignment=assignment,
            questions=views.get_paper(session, page.settings, page.actor, address).questions,
            waiting=waiting[:_LISTED],
            counts=Counter(entry.part for entry in waiting),
            students=gradebook.list_students(session, assignment.course_id),
            versions=others,
        )


@router.post("/assignments/{assignment_id}/rescore")
async def rescore_class(page: Page, address: Address) -> Response:
    def start() -> int:
        page.sent_from(marking_page, address)
        with page.write() as session:
            wanted = page.input(rescoring.Rescoring)
            return rescoring.start_rescoring(session, page.settings, page.actor, address, wanted).id

    job_id = await run_in_threadpool(start)
    await page.admission.release()
    course_id, _, slug = address.partition("/")
    if not await page.service.wait_for_job(job_id):
        return page.redirect(f"/courses/{course_id}/queue", "The rescoring has not ended yet. It is listed below.")
    audit = f"/courses/{course_id}/audit?{urlencode({'assignment': slug})}"
    return page.redirect(audit, "Every sheet is rescored. Each grade that changed is listed here.")
