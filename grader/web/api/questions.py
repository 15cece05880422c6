"""Written questions: a student's paper, draft and sheets, and the staff's marking."""

from typing import Annotated

from fastapi import Query, Response
from starlette.concurrency import run_in_threadpool

from grader.course.inputs import Id
from grader.course.questions import answering, marking, rescoring, views
from grader.course.questions.answering import Answers, HandIn
from grader.course.questions.marking import Marking, Waiting
from grader.course.questions.rescoring import Rescoring
from grader.course.questions.views import PaperView, SheetView
from grader.web.addresses import Address
from grader.web.api.routing import CurrentActor, CurrentAdmission, CurrentService, RowId, api_router, refusals

router = api_router("questions")


@router.get("/assignments/{assignment_id}/questions")
def get_paper(
    service: CurrentService, actor: CurrentActor, address: Address, user_id: Annotated[Id | None, Query()] = None
) -> PaperView:
    """Your questions, with your own numbers and your draft. Staff may name a student."""
    with service.database.read() as session:
        return views.get_paper(session, service.settings, actor, address, user_id)


@router.patch("/assignments/{assignment_id}/questions")
def save_draft(service: CurrentService, actor: CurrentActor, address: Address, given: Answers) -> PaperView:
    """Uses no attempt. Each part of the reply says how its answer was read, or why it cannot be."""
    _save(service, actor, address, given)
    return get_paper(service, actor, address)


@router.post(
    "/assignments/{assignment_id}/answers",
    status_code=201,
    responses={200: {"model": SheetView, "description": "Your latest sheet already has these answers"}} | refusals(429),
)
def hand_in_answers(
    service: CurrentService,
    actor: CurrentActor,
    admission: CurrentAdmission,
    address: Address,
    given: HandIn,
    reply: Response,
) -> SheetView:
    """Hand in your draft, with these changes. They are saved in the draft even if the rest is refused."""
    _save(service, actor, address, given)
    with service.database.write() as session:
        receipt = answering.hand_in(session, service.settings, actor, address, given, admission.received_at)
    reply.status_code = 201 if receipt.new else 200
    return get_sheet(service, actor, receipt.sheet_id)


@router.get("/answers/{sheet_id}")
def get_sheet(service: CurrentService, actor: CurrentActor, sheet_id: RowId) -> SheetView:
    with service.database.read() as session:
        return views.get_sheet(session, actor, sheet_id)


@router.get("/assignments/{assignment_id}/marking")
def list_unmarked(
    service: CurrentService, actor: CurrentActor, address: Address, part: str | None = None
) -> list[Waiting]:
    """The explanations that wait for staff, oldest first."""
    with service.database.read() as session:
        return marking.list_waiting(session, actor, address, part)


@router.put("/answers/{sheet_id}/parts/{part_id}")
def mark_answer(
    service: CurrentService, actor: CurrentActor, sheet_id: RowId, part_id: str, wanted: Marking
) -> SheetView:
    """The mark holds for every attempt in which the student gave this same answer."""
    with service.database.write() as session:
        marking.mark_answer(session, actor, sheet_id, part_id, wanted)
    return get_sheet(service, actor, sheet_id)


@router.post(
    "/assignments/{assignment_id}/rescore",
    status_code=204,
    response_class=Response,
    responses={202: {"description": "It has not ended yet. The course's queue shows how it goes on"}},
)
async def rescore_answers(
    service: CurrentService, actor: CurrentActor, admission: CurrentAdmission, address: Address, wanted: Rescoring
) -> Response:
    """Score every sheet by another version's key. The audit log lists each grade that changed."""

    def start() -> int:
        with service.database.write() as session:
            return rescoring.start_rescoring(session, service.settings, actor, address, wanted).id

    job_id = await run_in_threadpool(start)
    await admission.release()
    return Response(status_code=204 if await service.wait_for_job(job_id) else 202)


def _save(service: CurrentService, actor: CurrentActor, address: str, given: Answers) -> None:
    with service.database.write() as session:
        unknown = answering.save_draft(session, service.settings, actor, address, given)
    answering.refuse_unknown(unknown)
