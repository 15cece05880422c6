"""Written questions: the student's form, a sheet that was handed in, and the staff's marking."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Query, Response

from grader.course import access
from grader.course.assignments import assignments
from grader.course.errors import Conflict, Forbidden, NotFound
from grader.course.grading import gradebook
from grader.course.inputs import Id
from grader.course.questions import answering, marking, papers, views
from grader.course.questions.answering import Answers, HandIn
from grader.course.questions.views import PartView, QuestionView
from grader.course.submissions import results
from grader.course.submissions.upload_preview import preview_upload
from grader.db.models import Role
from grader.web.api.routing import RowId
from grader.web.errors import Error
from grader.web.pages.late_work import require_accepted_penalty
from grader.web.pages.request import PageRequest
from grader.web.pages.routing import Page, page_router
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
def paper_page(page: Page, assignment_id: str, user_id: Annotated[Id | None, Query()] = None) -> Response:
    if page.failure and page.failure.error.code == "unreadable_answer":
        said = f"{answering.DRAFT_KEPT} Correct what is marked below."
        page.failure = replace(page.failure, error=Error(said, "unreadable_answer"))
    with page.read() as session:
        assignment, paper = papers.assignment_for(session, page.actor, assignment_id), None
        grade = results.get_grade(session, page.actor, assignment_id, user_id)
        with suppress(Forbidden):  # Until it opens, the page has only its times.
            paper = views.get_paper(session, page.settings, page.actor, assignment_id, user_id)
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
            upload_preview=preview_upload(session, page.actor, assignment_id),
        )


@router.post("/assignments/{assignment_id}/questions")
def send_answers(page: Page, assignment_id: str) -> Response:
    page.if_refused(paper_page, assignment_id)
    draft = _save_draft(page, assignment_id)
    if "hand_in" not in page.typed:
        return page.redirect(f"/assignments/{assignment_id}/questions", "Your draft is saved. It is not handed in.")
    if any(page.typed.get(id, text).strip() != text.strip() for id, text in draft.items()):
        raise Conflict(_NEWER_DRAFT, "stale_form")
    given = page.input(HandIn, answers=draft)
    with page.write() as session:
        receipt = answering.hand_in(session, page.settings, page.actor, assignment_id, given, page.received_at)
        if receipt.new:
            require_accepted_penalty(session, page.actor, assignment_id, receipt.sheet_id, page.typed)
    said = "Your answers are handed in." if receipt.new else "These are the same as last time. No attempt was used."
    return page.redirect(f"/answers/{receipt.sheet_id}", said)


@router.post("/assignments/{assignment_id}/draft")
@repeatable
def save_while_typing(page: Page, assignment_id: str) -> Response:
    """Takes one field, and answers with the note beneath it."""
    draft = _save_draft(page, assignment_id)
    part_id = next((id for id in draft if id in page.typed), "")
    with page.read() as session:
        paper = views.get_paper(session, page.settings, page.actor, assignment_id)
    _, answer = _find(paper.questions, part_id)
    return page.render("questions/saved.html", answer=answer)


def _save_draft(page: PageRequest, assignment_id: str) -> dict[str, str]:
    """Saves each changed answer that has no conflict, and gives the whole draft.

    A class saves every few seconds, so this merges by itself: `sent_from` would render the page twice each time.
    """
    form = page.posted_form()
    with page.write() as session:
        saved = answering.lock_draft(session, page.settings, page.actor, assignment_id)
        draft = {id: form.value(id, text) for id, text in saved.items()}
        changes = Answers(
            answers={id: draft[id] for id in saved if draft[id] != saved[id] and id not in form.conflicts}
        )
        answering.save_draft(session, page.settings, page.actor, assignment_id, changes)
    if form.conflicts:
        raise Conflict(_TWO_VERSIONS, "stale_form")
    return draft


@router.get("/answers/{sheet_id}")
def sheet_page(page: Page, sheet_id: RowId) -> Response:
    with page.read() as session:
        sheet = views.get_sheet(session, page.actor, sheet_id)
        assignment = papers.assignment_for(session, page.actor, sheet.assignment)
        grade = results.get_grade(session, page.actor, assignment.id, sheet.user_id)
        return page.render_in(
            session, assignment.course, "questions/sheet.html", assignment=assignment, sheet=sheet, grade=grade
        )


@router.get("/assignments/{assignment_id}/marking")
def marking_page(page: Page, assignment_id: str) -> Response:
    with page.read() as session:
        waiting = marking.list_waiting(session, page.actor, assignment_id)
        assignment = papers.assignment_for(session, page.actor, assignment_id)
        others = []
        if access.role_in(session, page.actor, assignment.course_id) is Role.INSTRUCTOR:
            pinned, versions = assignment.lab_version, assignments.list_lab_versions(session, page.actor)
            others = [version for version in versions if version.lab_id == pinned.lab_id and version is not pinned]
        return page.render_in(
            session,
            assignment.course,
            "questions/queue.html",
            assignment=assignment,
            questions=views.get_paper(session, page.settings, page.actor, assignment_id).questions,
            waiting=waiting[:_LISTED],
            counts=Counter(entry.part for entry in waiting),
            oldest={entry.part: entry for entry in reversed(waiting)},
            students=gradebook.list_students(session, assignment.course_id),
            versions=others,
        )


@router.get("/answers/{sheet_id}/parts/{part_id}")
def answer_page(page: Page, sheet_id: RowId, part_id: str) -> Response:
    with page.read() as session:
        assignment, _ = papers.sheet_for(session, page.actor, sheet_id, Role.TA)
        sheet = views.get_sheet(session, page.actor, sheet_id)
        question, answer = _find(sheet.questions, part_id)
        return page.render_in(
            session,
            assignment.course,
            "questions/mark.html",
            assignment=assignment,
            sheet=sheet,
            question=question,
            answer=answer,
            left=len(marking.list_waiting(session, page.actor, assignment.id, part_id)),
        )


@router.post("/answers/{sheet_id}/parts/{part_id}")
def mark_and_go_on(page: Page, sheet_id: RowId, part_id: str) -> Response:
    page.sent_from(answer_page, sheet_id, part_id)
    met = [name.removeprefix("met_") for name, ticked in page.typed.items() if name[:4] == "met_" and ticked == "true"]
    wanted = page.input(marking.Marking, met=met)
    with page.write() as session:
        marking.mark_answer(session, page.actor, sheet_id, part_id, wanted)
    if "next" not in page.typed:
        return page.redirect(f"/answers/{sheet_id}", "The mark is saved.")
    with page.read() as session:
        assignment, _ = papers.sheet_for(session, page.actor, sheet_id, Role.TA)
        waiting = marking.list_waiting(session, page.actor, assignment.id, part_id)
        if not waiting:
            return page.redirect(f"/assignments/{assignment.id}/marking", "Saved. That was the last of this part.")
    # Going on from here, and not from the oldest, keeps apart two markers who began at different places.
    following = next((entry for entry in waiting if entry.sheet_id > sheet_id), waiting[0])
    return page.redirect(f"/answers/{following.sheet_id}/parts/{part_id}", "Saved. Here is the next.")


@router.post("/assignments/{assignment_id}/rescore")
def rescore_class(page: Page, assignment_id: str) -> Response:
    page.sent_from(marking_page, assignment_id)
    with page.write() as session:
        course_id = papers.assignment_for(session, page.actor, assignment_id, Role.INSTRUCTOR).course_id
        marking.rescore(session, page.settings, page.actor, assignment_id, page.input(marking.Rescoring))
    audit = f"/courses/{course_id}/audit?{urlencode({'assignment': assignment_id})}"
    return page.redirect(audit, "Every sheet is rescored. Each grade that changed is listed here.")


def _find(questions: list[QuestionView], part_id: str) -> tuple[QuestionView, PartView]:
    for question in questions:
        for part in question.parts:
            if part.id == part_id:
                return question, part
    raise NotFound("These questions have no such part.")
