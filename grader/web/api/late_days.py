"""Late days: balances, grants, and what handing in would cost."""

from fastapi import Response

from grader.course.courses import late_day_export
from grader.course.grading import late_days
from grader.course.grading.late_days import Balance, StudentBalance
from grader.course.submissions.upload_preview import UploadPreview, preview_upload
from grader.web.addresses import Address
from grader.web.api.routing import CurrentActor, CurrentService, RowId, api_router, file_of
from grader.web.replies import download

router = api_router("late days")


@router.get("/assignments/{assignment_id}/upload-preview")
def get_upload_preview(service: CurrentService, actor: CurrentActor, address: Address) -> UploadPreview:
    """Whether you can hand in now, and what that would cost in late days and penalty."""
    with service.database.read() as session:
        return preview_upload(session, actor, address)


@router.get("/courses/{course_id}/late-days")
def get_own_late_days(service: CurrentService, actor: CurrentActor, course_id: str) -> Balance | None:
    """Null if the course has no budget."""
    with service.database.read() as session:
        return late_days.get_balance(session, actor, course_id)


@router.get("/courses/{course_id}/late-days/students")
def list_late_days(service: CurrentService, actor: CurrentActor, course_id: str) -> list[StudentBalance]:
    with service.database.read() as session:
        return late_days.list_balances(session, actor, course_id)


@router.get("/courses/{course_id}/late-days.csv", **file_of("text/csv"))
def export_late_days(service: CurrentService, actor: CurrentActor, course_id: str) -> Response:
    with service.database.read() as session:
        content = late_day_export.export_late_days(session, actor, course_id)
    return download(content, f"{course_id}-late-days.csv", "text/csv")


@router.put("/courses/{course_id}/late-days/students/{user_id}")
def grant_late_days(
    service: CurrentService, actor: CurrentActor, course_id: str, user_id: RowId, wanted: late_days.Grant
) -> Balance | None:
    with service.database.write() as session:
        late_days.grant(session, actor, course_id, user_id, wanted)
        return late_days.get_balance(session, actor, course_id, user_id)
