"""From one term to the next: copying, archiving and deleting a course."""

from fastapi import Response

from grader.course.courses import archiving, copying
from grader.course.courses.copying import AssignmentCopy, Copied, CourseCopy
from grader.web.addresses import Address
from grader.web.api.courses import Course
from grader.web.api.routing import CurrentActor, CurrentService, api_router

router = api_router("terms")


@router.post("/courses/{course_id}/copy")
def copy_course(
    service: CurrentService, actor: CurrentActor, course_id: str, wanted: CourseCopy, dry_run: bool = False
) -> Copied:
    """Copy its assignments, unreleased and with their dates moved. No student, work or token is copied."""
    with (service.database.read if dry_run else service.database.write)() as session:
        return copying.copy_course(session, actor, course_id, wanted, dry_run=dry_run)


@router.post("/assignments/{assignment_id}/copy")
def copy_assignment(
    service: CurrentService, actor: CurrentActor, address: Address, wanted: AssignmentCopy, dry_run: bool = False
) -> Copied:
    with (service.database.read if dry_run else service.database.write)() as session:
        return copying.copy_assignment(session, actor, address, wanted, dry_run=dry_run)


@router.post("/courses/{course_id}/archive")
def archive_course(
    service: CurrentService, actor: CurrentActor, course_id: str, wanted: archiving.Archiving | None = None
) -> Course:
    """Make it read-only. Refused while work is being graded. With anything unfinished, it needs `confirm`."""
    with service.database.write() as session:
        course = archiving.archive_course(session, actor, course_id, wanted or archiving.Archiving())
        return Course.model_validate(course)


@router.post("/courses/{course_id}/unarchive")
def unarchive_course(service: CurrentService, actor: CurrentActor, course_id: str) -> Course:
    with service.database.write() as session:
        return Course.model_validate(archiving.unarchive_course(session, actor, course_id))


@router.delete("/courses/{course_id}", status_code=204, response_class=Response)
def delete_course(service: CurrentService, actor: CurrentActor, course_id: str) -> None:
    """For an administrator, and only while it has no assignments, and no students but dropped ones."""
    with service.database.write() as session:
        archiving.delete_course(session, actor, course_id)
