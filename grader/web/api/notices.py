"""What is new for the caller in a course."""

from grader.course import notices
from grader.web.api.routing import CurrentActor, CurrentService, api_router

router = api_router("notices")


@router.get("/courses/{course_id}/notices")
def list_notices(service: CurrentService, actor: CurrentActor, course_id: str) -> list[notices.NoticeView]:
    """Your comments, marks and replies from staff, newest first."""
    with service.database.read() as session:
        return notices.list_notices(session, actor, course_id)


@router.post("/courses/{course_id}/notices/read", status_code=204)
def mark_notices_read(service: CurrentService, actor: CurrentActor, course_id: str, wanted: notices.Read) -> None:
    with service.database.write() as session:
        notices.mark_read(session, actor, course_id, wanted)
