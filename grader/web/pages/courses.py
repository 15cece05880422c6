"""The list of courses, and a course's home, settings, audit log and queue."""

from fastapi import Response

from grader.course import access, audit
from grader.course.courses import courses
from grader.course.grading import queue
from grader.course.inputs import Id
from grader.course.submissions import results
from grader.course.times import zone_names
from grader.db.models import Role
from grader.web.api.routing import RowId
from grader.web.pages.routing import Visiting, page_router

router = page_router()


@router.get("/")
def home_page(visit: Visiting) -> Response:
    with visit.read() as session:
        own = courses.list_courses(session, visit.actor)
        unconfirmed = courses.count_unconfirmed(session, visit.actor)
        if len(own) == 1 and not unconfirmed:
            return visit.redirect(f"/courses/{own[0][0].id}")
        return visit.render("course/list.html", courses=own, unconfirmed=unconfirmed)


@router.get("/courses/{course_id}")
def course_page(visit: Visiting, course_id: str) -> Response:
    with visit.read() as session:
        course = access.course_for(session, visit.actor, course_id)
        grades = results.own_grades(session, visit.actor, course_id)
        return visit.render_in(session, course, "course/home.html", grades=grades)


@router.get("/courses/{course_id}/settings")
def course_settings_page(visit: Visiting, course_id: str) -> Response:
    with visit.read() as session:
        course = access.course_for(session, visit.actor, course_id, Role.INSTRUCTOR)
        return visit.render_in(session, course, "course/settings.html", zones=zone_names().values())


@router.post("/courses/{course_id}/settings")
def change_course(visit: Visiting, course_id: str) -> Response:
    visit.if_refused(course_settings_page, course_id)
    with visit.write() as session:
        courses.change_course(session, visit.actor, course_id, visit.input(courses.CourseChange))
    return visit.redirect(f"/courses/{course_id}/settings", "Saved.")


@router.get("/courses/{course_id}/audit")
def audit_page(
    visit: Visiting, course_id: str, assignment: str = "", user_id: Id | None = None, before: Id | None = None
) -> Response:
    with visit.read() as session:
        entries = audit.list_entries(
            session, visit.actor, course_id, assignment_id=assignment, student_id=user_id, before_id=before
        )
        return visit.render_in(
            session,
            access.course_for(session, visit.actor, course_id),
            "course/audit.html",
            entries=entries,
            more=len(entries) == audit.PAGE,
            assignments=access.assignments_for(session, visit.actor, course_id),
            chosen=assignment,
            member=user_id and access.member_for(session, visit.actor, course_id, user_id, Role.TA),
        )


@router.get("/courses/{course_id}/queue")
def queue_page(visit: Visiting, course_id: str) -> Response:
    with visit.read() as session:
        runs = queue.get_queue(session, visit.actor, course_id)
        course = access.course_for(session, visit.actor, course_id)
        return visit.render_in(session, course, "course/queue.html", queue=runs)


@router.post("/courses/{course_id}/queue/requeue")
def requeue_failed(visit: Visiting, course_id: str) -> Response:
    with visit.write() as session:
        count = queue.requeue_failed(session, visit.actor, course_id)
    visit.service.dispatcher.wake()
    return visit.redirect(f"/courses/{course_id}/queue", f"Runs requeued: {count}.")


@router.post("/runs/{run_id}/cancel")
def cancel_run(visit: Visiting, run_id: RowId) -> Response:
    with visit.write() as session:
        run = queue.cancel_run(session, visit.actor, run_id)
        course_id = access.assignment_for(session, visit.actor, run.assignment).course_id
    return visit.redirect(f"/courses/{course_id}/queue", "Cancelled. The upload is kept, and uses no attempt.")


@router.post("/runs/{run_id}/requeue")
def requeue_run(visit: Visiting, run_id: RowId) -> Response:
    with visit.write() as session:
        run = queue.requeue_run(session, visit.actor, run_id)
        course_id = access.assignment_for(session, visit.actor, run.assignment).course_id
    visit.service.dispatcher.wake()
    return visit.redirect(f"/courses/{course_id}/queue", "Requeued.")
