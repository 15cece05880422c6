"""Written questions: the student's form, a sheet that was handed in, and the staff's marking."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Query, Response

from grader.course import access
from grader.course.assignments import assignments
from grader.course.errors import Forbidden, NotFound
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
from grader.web.pages.request import PageRequest
from grader.web.pages.routing import Page, page_router

_LISTED = 50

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
    typed = _typed_answers(page)
    # A field that this page has never had text in must not erase what was typed on another device since.
    had_text = page.typed.get("had_text", "").split()
    changes = Answers(answers={id: text for id, text in typed.items() if text.strip() or id in had_text})
    with page.write() as session:
        answering.save_draft(session, page.settings, page.actor, assignment_id, changes)
    if "hand_in" not in page.typed:
        return page.redirect(f"/assignments/{assignment_id}/questions", "Your draft is saved. It is not handed in.")
    given = page.input(HandIn, answers=typed)
    with page.write() as session:
        receipt = answering.hand_in(session, page.settings, page.actor, assignment_id, given, page.received_at)
    said = "Your answers are handed in." if receipt.new else "These are the same as last time. No attempt was used."
    return page.redirect(f"/answers/{receipt.sheet_id}", said)


@router.post("/assignments/{assignment_id}/draft")
def save_while_typing(page: Page, assignment_id: str) -> Response:
    """Takes one field, and answers with the note beneath it."""
    typed = _typed_answers(page)
    with page.write() as session:
        answering.save_draft(session, page.settings, page.actor, assignment_id, Answers(answers=dict(typed)))
    with page.read() as session:
        paper = views.get_paper(session, page.settings, page.actor, assignment_id)
    return page.render("questions/saved.html", answer=_find(paper.questions, next(iter(typed), ""))[1])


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
    page.if_refused(answer_page, sheet_id, part_id)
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
    page.if_refused(marking_page, assignment_id)
    with page.write() as session:
        course_id = papers.assignment_for(session, page.actor, assignment_id, Role.INSTRUCTOR).course_id
        marking.rescore(session, page.settings, page.actor, assignment_id, page.input(marking.Rescoring))
    audit = f"/courses/{course_id}/audit?{urlencode({'assignment': assignment_id})}"
    return page.redirect(audit, "Every sheet is rescored. Each grade that changed is listed here.")


def _typed_answers(page: PageRequest) -> dict[str, str]:
    """Only a part's id has a dot in it."""
    return {name: text for name, text in page.typed.items() if "." in name}


def _find(questions: list[QuestionView], part_id: str) -> tuple[QuestionView, PartView]:
    for question in questions:
        for part in question.parts:
            if part.id == part_id:
                return question, part
    raise NotFound("These questions have no such part.")
