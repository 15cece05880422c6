"""What handing in would mean right now, so that a student knows before doing it."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.errors import Conflict
from grader.course.grading.grades import grade_of
from grader.course.inputs import rounded
from grader.course.submissions.handing_in import check_window
from grader.db.types import utcnow


@dataclass(frozen=True)
class UploadPreview:
    refusal: str | None = None
    late_days: int = 0
    penalty_percent: float = 0


def preview_upload(session: Session, actor: Actor, address: str) -> UploadPreview:
    assignment, now = access.assignment_for(session, actor, address), utcnow()
    try:
        access.require_unarchived(assignment.course)
        if access.is_staff(session, actor, assignment.course_id):
            return UploadPreview()
        grade = grade_of(session, assignment, actor.user_id)
        check_window(assignment, grade, now)
    except Conflict as refusal:
        return UploadPreview(str(refusal))
    late_days = grade.policy.late_days(now)
    return UploadPreview(None, late_days, rounded(grade.policy.penalty_percent(late_days)))
