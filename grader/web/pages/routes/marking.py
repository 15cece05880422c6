"""How far an assignment's marking is, its rubrics, and marking a mistake once for the class."""

from collections import Counter

from fastapi import Response

from grader.course import access
from grader.course.marking import marks, mistakes, queue, rubrics
from grader.db.models import PartKind, Role
from grader.web.addresses import page_path
from grader.web.api import marking as api
from grader.web.api.routing import RowId
from grader.web.pages.routes import questions
from grader.web.pages.routing import Address, Page, page_router

router = page_router()

_RUBRIC = "/assignments/{assignment_id}/rubrics/{rubric_id}"


@router.get("/assignments/{assignment_id}/marking")
def marking_page(page: Page, address: Address) -> Response:
    with page.read() as session:
        assignment = access.assignment_for(session, page.actor, address, Role.TA)
        if assignment.kind is PartKind.CHECKS:
            work = queue.list_work(session, page.actor, address) if assignment.rubrics else []
            return page.render_in(session, assignment.course, "marking/overview.html", assignment=assignment, work=work)
    return questions.marking_page(page, address)


@router.get("/assignments/{assignment_id}/marks.csv")
def export_marks(page: Page, address: Address) -> Response:
    return api.export_marks(page.service, page.actor, address)


@router.post("/assignments/{assignment_id}/rubrics")
def add_rubric(page: Page, address: Address) -> Response:
    page.sent_from(marking_page, address)
    with page.write() as session:
        rubric = rubrics.add_rubric(session, page.actor, address, page.input(rubrics.NewRubric))
    return _to_rubric(page, address, rubric.id, "The rubric is added. Now give it criteria.")


@router.get(_RUBRIC)
def rubric_page(page: Page, address: Address, rubric_id: RowId) -> Response:
    with page.read() as session:
        assignment = access.assignment_for(session, page.actor, address, Role.TA)
        rubric = marks.rubric_of(assignment, rubric_id)
        made = session.scalars(marks.marks_of(rubric)).unique()
        used = Counter(key for mark in made for key in mark.items[0].met)
        return page.render_in(
            session, assignment.course, "marking/rubric.html", assignment=assignment, rubric=rubric, used=used
        )


@router.post(_RUBRIC + "/settings")
def change_rubric(page: Page, address: Address, rubric_id: RowId) -> Response:
    page.sent_from(rubric_page, address, rubric_id)
    with page.write() as session:
        rubrics.change_rubric(session, page.actor, address, rubric_id, page.input(rubrics.RubricChange))
    return _to_rubric(page, address, rubric_id, "Saved. Marks follow at once.")


@router.post(_RUBRIC + "/release")
def release_marks(page: Page, address: Address, rubric_id: RowId) -> Response:
    page.sent_from(marking_page, address)
    with page.write() as session:
        rubric = rubrics.change_rubric(session, page.actor, address, rubric_id, page.input(rubrics.RubricChange))
    said = "Students now see these marks." if rubric.released else "Students no longer see these marks."
    return page.redirect(f"{page_path(address)}/marking", said)


@router.post(_RUBRIC + "/delete")
def delete_rubric(page: Page, address: Address, rubric_id: RowId) -> Response:
    page.sent_from(rubric_page, address, rubric_id)
    with page.write() as session:
        rubrics.delete_rubric(session, page.actor, address, rubric_id, confirm="confirm" in page.typed)
    return page.redirect(f"{page_path(address)}/marking", "The rubric is deleted.")


@router.post(_RUBRIC + "/criteria")
def add_criterion(page: Page, address: Address, rubric_id: RowId) -> Response:
    page.sent_from(rubric_page, address, rubric_id)
    with page.write() as session:
        rubrics.add_criterion(session, page.actor, address, rubric_id, page.input(rubrics.NewCriterion))
    return _to_rubric(page, address, rubric_id, "The criterion is added.")


@router.post(_RUBRIC + "/criteria/{criterion_id}")
def change_criterion(page: Page, address: Address, rubric_id: RowId, criterion_id: RowId) -> Response:
    page.sent_from(rubric_page, address, rubric_id)
    wanted = page.input(rubrics.CriterionChange)
    with page.write() as session:
        rubrics.change_criterion(session, page.actor, address, rubric_id, criterion_id, wanted)
    return _to_rubric(page, address, rubric_id, "Saved. Every mark that uses it follows.")


@router.post(_RUBRIC + "/criteria/{criterion_id}/delete")
def delete_criterion(page: Page, address: Address, rubric_id: RowId, criterion_id: RowId) -> Response:
    page.sent_from(rubric_page, address, rubric_id)
    with page.write() as session:
        rubrics.delete_criterion(session, page.actor, address, rubric_id, criterion_id, confirm="confirm" in page.typed)
    return _to_rubric(page, address, rubric_id, "The criterion is deleted.")


@router.get("/assignments/{assignment_id}/mistakes")
def mistakes_page(page: Page, address: Address) -> Response:
    with page.read() as session:
        groups = mistakes.list_groups(session, page.actor, address)
        assignment = access.assignment_for(session, page.actor, address)
        return page.render_in(session, assignment.course, "marking/mistakes.html", assignment=assignment, groups=groups)


@router.post("/assignments/{assignment_id}/mistakes")
def mark_mistake(page: Page, address: Address) -> Response:
    page.sent_from(mistakes_page, address)
    rubric_id, _, criterion_id = page.typed.get("give", "").removeprefix("none").partition(":")
    wanted = page.input(mistakes.MistakeMark, rubric_id=rubric_id or None, criterion_id=criterion_id or None)
    with page.write() as session:
        reached = mistakes.mark_mistake(session, page.actor, address, wanted)
    said = f"That changed {reached.changed} of the {reached.uploads} uploads with this mistake."
    return page.redirect(f"{page_path(address)}/mistakes", said)


def _to_rubric(page: Page, address: str, rubric_id: int, said: str) -> Response:
    return page.redirect(f"{page_path(address)}/rubrics/{rubric_id}", said)
