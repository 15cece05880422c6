"""The queue, for staff."""

from dataclasses import dataclass

from grader.course.grading import queue
from grader.course.grading.queue import Queue, RunView
from grader.web.api.routing import CurrentActor, CurrentService, RowId, api_router

router = api_router("queue")


@dataclass(frozen=True)
class Requeued:
    count: int


@router.get("/courses/{course_id}/queue")
def get_queue(service: CurrentService, actor: CurrentActor, course_id: str) -> Queue:
    """The runs that are being graded, that wait, and that ended with no score: the first 200 of each."""
    with service.database.read() as session:
        return queue.get_queue(session, actor, course_id)


@router.post("/courses/{course_id}/queue/requeue")
def requeue_failed(service: CurrentService, actor: CurrentActor, course_id: str) -> Requeued:
    """Grade again every file of the course whose run failed. Cancelled runs are left alone."""
    with service.database.write() as session:
        count = queue.requeue_failed(session, actor, course_id)
    return Requeued(count)


@router.post("/runs/{run_id}/cancel")
def cancel_run(service: CurrentService, actor: CurrentActor, run_id: RowId) -> RunView:
    """The upload is kept and uses no attempt."""
    with service.database.write() as session:
        return queue.cancel_run(session, actor, run_id)


@router.post("/runs/{run_id}/requeue", status_code=202)
def requeue_run(service: CurrentService, actor: CurrentActor, run_id: RowId) -> RunView:
    """Grade the file of a failed or cancelled run again. The reply is the new run."""
    with service.database.write() as session:
        return queue.requeue_run(session, actor, run_id)
