"""One upload: its receipt, its place in the queue, its feedback, and how it differs from the one before."""

from typing import Annotated, Any

from fastapi import Query, Response
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from grader.course.errors import NotFound
from grader.course.grading import queue
from grader.course.submissions import results
from grader.course.submissions.results import Result
from grader.judge.intake import Source, read_source
from grader.web.api import submissions as api
from grader.web.api.routing import RowId
from grader.web.pages import feedback
from grader.web.pages.listing import listing_of
from grader.web.pages.routing import Visiting, page_router
from grader.web.pages.visit import Visit

router = page_router()


@router.get("/submissions/{submission_id}")
async def submission_page(
    visit: Visiting, submission_id: RowId, wait: Annotated[int, Query(ge=0, le=api.MAX_WAIT)] = 0
) -> Response:
    """While a file waits, its page asks for itself again with `wait`, and gets the result the moment that is there."""
    if wait:
        await visit.service.wait_for_result(visit.actor, submission_id, wait)
    return await run_in_threadpool(_submission, visit, submission_id)


def _submission(visit: Visit, submission_id: int) -> Response:
    with visit.read() as session:
        result = results.get_result(session, visit.actor, submission_id)
        course, about = result.submission.assignment.course, _about(visit, session, result)
        if result.waits_on:
            place = result.run_id and queue.place_in_queue(session, result.run_id)
            return visit.render_in(session, course, "submission/waiting.html", place=place, **about)
        source, report = _source(visit, session, submission_id), result.report
        causes = feedback.causes_of(report) if report else []
        before = about["previous"] and results.get_result(session, visit.actor, about["previous"].id).report
        return visit.render_in(
            session,
            course,
            "submission/feedback.html",
            report=report,
            source=source,
            causes=causes,
            listing=listing_of(source, feedback.remarks_of(causes)),
            progress=feedback.progress_between(before, report) if before and report else None,
            comments=results.list_comments(session, visit.actor, submission_id),
            **about,
        )


@router.get("/submissions/{submission_id}/changes")
def changes_page(visit: Visiting, submission_id: RowId) -> Response:
    with visit.read() as session:
        result = results.get_result(session, visit.actor, submission_id)
        about = _about(visit, session, result)
        if about["previous"] is None:
            raise NotFound("This is the first upload, so there is nothing to compare it with.")
        before, after = (_source(visit, session, id) for id in (about["previous"].id, submission_id))
        hunks, shortened = feedback.hunks_between(before, after)
        course = result.submission.assignment.course
        return visit.render_in(session, course, "submission/changes.html", hunks=hunks, shortened=shortened, **about)


@router.get("/submissions/{submission_id}/file")
def download_file(visit: Visiting, submission_id: RowId) -> Response:
    return api.get_file(visit.service, visit.actor, submission_id)


@router.post("/submissions/{submission_id}/comments")
def add_comment(visit: Visiting, submission_id: RowId) -> Response:
    visit.if_refused(_submission, submission_id)
    with visit.write() as session:
        results.add_comment(session, visit.actor, submission_id, visit.input(results.NewComment))
    return visit.redirect(f"/submissions/{submission_id}", "Your comment is added.")


def _about(visit: Visit, session: Session, result: Result) -> dict[str, Any]:
    submission = result.submission
    grade = results.get_grade(session, visit.actor, submission.assignment_id, submission.user_id)
    earlier = [attempt.id for attempt in grade.attempts].index(submission.id)
    return {
        "result": result,
        "submission": submission,
        "assignment": submission.assignment,
        "grade": grade,
        "number": earlier + 1,
        "previous": grade.attempts[earlier - 1] if earlier else None,
        "own": submission.user_id == visit.actor.user_id,
    }


def _source(visit: Visit, session: Session, submission_id: int) -> Source:
    return read_source(results.get_file(session, visit.actor, submission_id)[1])
