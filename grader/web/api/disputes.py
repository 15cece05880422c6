"""Regrade requests."""

from fastapi import Response

from grader.course import access
from grader.course.disputes import disputes, resolving, views
from grader.course.disputes.views import DisputeLine, DisputeView, WorkDisputes
from grader.course.inputs import Id
from grader.db.models import DisputeStatus
from grader.web.api.routing import CurrentActor, CurrentService, RowId, api_router, file_of
from grader.web.replies import download

router = api_router("disputes")


@router.get("/submissions/{submission_id}/disputes")
def list_disputes_of_upload(service: CurrentService, actor: CurrentActor, submission_id: RowId) -> WorkDisputes:
    """Its regrade requests, and the checks, marks and criteria that you can still dispute."""
    with service.database.read() as session:
        return views.about_work(session, actor, access.submission_for(session, actor, submission_id))


@router.post("/submissions/{submission_id}/disputes", status_code=201)
def dispute_upload(
    service: CurrentService, actor: CurrentActor, submission_id: RowId, new: disputes.NewDispute
) -> DisputeView:
    with service.database.write() as session:
        dispute = disputes.open_dispute(session, actor, access.submission_for(session, actor, submission_id), new)
        return views.get_dispute(session, actor, dispute.id)


@router.get("/answers/{sheet_id}/disputes")
def list_disputes_of_answers(service: CurrentService, actor: CurrentActor, sheet_id: RowId) -> WorkDisputes:
    with service.database.read() as session:
        return views.about_work(session, actor, access.sheet_for(session, actor, sheet_id))


@router.post("/answers/{sheet_id}/disputes", status_code=201)
def dispute_answer(
    service: CurrentService, actor: CurrentActor, sheet_id: RowId, new: disputes.NewDispute
) -> DisputeView:
    with service.database.write() as session:
        dispute = disputes.open_dispute(session, actor, access.sheet_for(session, actor, sheet_id), new)
        return views.get_dispute(session, actor, dispute.id)


@router.get("/courses/{course_id}/disputes")
def list_disputes(
    service: CurrentService,
    actor: CurrentActor,
    course_id: str,
    assignment: str | None = None,
    status: DisputeStatus | None = None,
    after: Id | None = None,
) -> list[DisputeLine]:
    """The staff's queue: up to 200, oldest first. For the next page, pass the last one's id as `after`."""
    with service.database.read() as session:
        return views.list_queue(session, actor, course_id, assignment_slug=assignment, status=status, after_id=after)


@router.get("/courses/{course_id}/disputes.csv", **file_of("text/csv"))
def export_disputes(
    service: CurrentService, actor: CurrentActor, course_id: str, assignment: str | None = None
) -> Response:
    """A row for each message."""
    with service.database.read() as session:
        content = views.export_disputes(session, actor, course_id, assignment)
    return download(content, f"{course_id}-regrade-requests.csv", "text/csv")


@router.get("/disputes/{dispute_id}")
def get_dispute(service: CurrentService, actor: CurrentActor, dispute_id: RowId) -> DisputeView:
    with service.database.read() as session:
        return views.get_dispute(session, actor, dispute_id)


@router.post("/disputes/{dispute_id}/messages")
def reply_to_dispute(
    service: CurrentService, actor: CurrentActor, dispute_id: RowId, new: disputes.Message
) -> DisputeView:
    """While the window is open, a student's reply opens a resolved request again."""
    with service.database.write() as session:
        disputes.reply(session, actor, dispute_id, new)
        return views.get_dispute(session, actor, dispute_id)


@router.post("/disputes/{dispute_id}/resolution")
def resolve_dispute(
    service: CurrentService, actor: CurrentActor, dispute_id: RowId, wanted: resolving.Resolution
) -> DisputeView:
    with service.database.write() as session:
        resolving.resolve(session, actor, dispute_id, wanted)
        return views.get_dispute(session, actor, dispute_id)
