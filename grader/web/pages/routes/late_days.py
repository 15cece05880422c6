"""Late days as staff see and grant them. A student's own are on the course's page."""

from fastapi import Response

from grader.course import access
from grader.course.grading import late_days
from grader.db.models import Role
from grader.web.api import late_days as api
from grader.web.api.routing import RowId
from grader.web.pages.routing import Page, page_router

router = page_router()


@router.get("/courses/{course_id}/late-days")
def late_days_page(page: Page, course_id: str) -> Response:
    with page.read() as session:
        students = late_days.list_balances(session, page.actor, course_id)
        course = access.course_for(session, page.actor, course_id)
        return page.render_in(session, course, "late_days/class.html", students=students)


@router.get("/courses/{course_id}/late-days.csv")
def download_late_days(page: Page, course_id: str) -> Response:
    return api.export_late_days(page.service, page.actor, course_id)


@router.get("/courses/{course_id}/late-days/students/{user_id}")
def student_late_days_page(page: Page, course_id: str, user_id: RowId) -> Response:
    with page.read() as session:
        return page.render_in(
            session,
            access.course_for(session, page.actor, course_id),
            "late_days/student.html",
            member=access.member_for(session, page.actor, course_id, user_id, Role.TA),
            balance=late_days.get_balance(session, page.actor, course_id, user_id),
        )


@router.post("/courses/{course_id}/late-days/students/{user_id}")
def grant_late_days(page: Page, course_id: str, user_id: RowId) -> Response:
    page.sent_from(student_late_days_page, course_id, user_id)
    with page.write() as session:
        late_days.grant(session, page.actor, course_id, user_id, page.input(late_days.Grant))
    return page.redirect(page.path, "Saved. Grades follow at once.")
