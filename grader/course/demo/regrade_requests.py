"""A regrade request that waits, one that staff have resolved, and the notices that follow."""

from datetime import timedelta

from grader.course import access
from grader.course.assignments import assignments
from grader.course.demo.classroom import COURSE, INSTRUCTOR, WITH_SAMPLES, Demo
from grader.course.disputes import disputes, resolving, views
from grader.course.submissions import comments, results
from grader.db.types import utcnow

_ADDRESS = f"{COURSE}/ml_lab"
_REQUESTS = {
    WITH_SAMPLES[1]: "My formula is the one from the lecture. Could you look at it again?",
    WITH_SAMPLES[3]: "I think one slip costs me this check and several others. Is the rest of the function right?",
}


def add(demo: Demo) -> None:
    session, instructor = demo.session, demo.actor(INSTRUCTOR)
    window = assignments.AssignmentChange(disputes_close_at=f"{utcnow() + timedelta(days=130):%Y-%m-%d}")
    assignments.change_assignment(session, instructor, _ADDRESS, window)
    opened = []
    for email, text in _REQUESTS.items():
        student = demo.actor(email)
        upload = access.submission_for(session, student, results.list_submissions(session, student, _ADDRESS)[0].id)
        for target in views.about_work(session, student, upload).targets[:1]:  # None if it could not be graded.
            new = disputes.NewDispute(target=target.id, text=text)
            opened.append((disputes.open_dispute(session, student, upload, new), target))
    for dispute, target in opened[1:]:
        half = round(target.max_score / 2, 2)
        answer = resolving.Resolution(text="It is, so you get half of this check.", points=half, revision=1)
        resolving.resolve(session, instructor, dispute.id, answer)
        comment = comments.NewComment(text="Start with the first thing to fix: the others follow from it.")
        comments.add_comment(session, instructor, dispute.submission_id, comment)
