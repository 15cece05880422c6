"""Written questions: a student's paper, draft and sheets, and the staff's marking."""

from typing import Annotated

from fastapi import Query, Response

from grader.course.inputs import Id
from grader.course.questions import answering, marking, views
from grader.course.questions.answering import Answers, HandIn
from grader.course.questions.marking import Marking, Rescoring, Waiting
from grader.course.questions.views import PaperView, SheetView
from grader.web.api.routing import CurrentActor, CurrentAdmission, CurrentService, RowId, api_router, refusals

router = api_router("questions")


@router.get("/assignments/{assignment_id}/questions")
def get_paper(
    service: CurrentService, actor: CurrentActor, assignment_id: str, user_id: Annotated[Id | None, Query()] = None
) -> PaperView:
    """Your questions, with your own numbers and your draft. Staff may name a student."""
    with service.database.read() as session:
        return views.get_paper(session, service.settings, actor, assignment_id, user_id)


@router.patch("/assignments/{assignment_id}/questions")
def save_draft(service: CurrentService, actor: CurrentActor, assignment_id: str, given: Answers) -> PaperView:
    """Uses no attempt. Each part of the reply says how its answer was read, or why it cannot be."""
    _save(service, actor, assignment_id, given)
    return get_paper(service, actor, assignment_id)


@router.post(
    "/assignments/{assignment_id}/answers",
    status_code=201,
    responses={200: {"model": SheetView, "description": "Your latest sheet already has these answers"}} | refusals(429),
)
def hand_in_answers(
    service: CurrentService,
    actor: CurrentActor,
    admission: CurrentAdmission,
    assignment_id: str,
    given: HandIn,
    reply: Response,
) -> SheetView:
    """Hand in your draft, with these changes. They are saved in the draft even if the rest is refused."""
    _save(service, actor, assignment_id, given)
    with service.database.write() as session:
        receipt = answering.hand_in(session, service.settings, actor, assignment_id, given, admission.received_at)
    reply.status_code = 201 if receipt.new else 200
    return get_sheet(service, actor, receipt.sheet_id)


@router.get("/answers/{sheet_id}")
def get_sheet(service: CurrentService, actor: CurrentActor, sheet_id: RowId) -> SheetView:
    with service.database.read() as session:
        return views.get_sheet(session, actor, sheet_id)


@router.get("/assignments/{assignment_id}/marking")
def list_unmarked(
    service: CurrentService, actor: CurrentActor, assignment_id: str, part: str | None = None
) -> list[Waiting]:
    """The explanations that wait for staff, oldest first."""
    with service.database.read() as session:
        return marking.list_waiting(session, actor, assignment_id, part)


@router.put("/answers/{sheet_id}/parts/{part_id}")
def mark_answer(
    service: CurrentService, actor: CurrentActor, sheet_id: RowId, part_id: str, wanted: Marking
) -> SheetView:
    """The mark holds for every attempt in which the student gave this same answer."""
    with service.database.write() as session:
        marking.mark_answer(session, actor, sheet_id, part_id, wanted)
    return get_sheet(service, actor, sheet_id)


@router.post("/assignments/{assignment_id}/rescore", status_code=204, response_class=Response)
def rescore_answers(service: CurrentService, actor: CurrentActor, assignment_id: str, wanted: Rescoring) -> None:
    """Score every sheet by another version's key. The audit log lists each grade that changed."""
    with service.database.write() as session:
        marking.rescore(session, service.settings, actor, assignment_id, wanted)


def _save(service: CurrentService, actor: CurrentActor, assignment_id: str, given: Answers) -> None:
    with service.database.write() as session:
        unknown = answering.save_draft(session, service.settings, actor, assignment_id, given)
    answering.refuse_unknown(unknown)
