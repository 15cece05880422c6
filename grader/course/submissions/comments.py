"""What staff write on an upload, for its student to read."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from grader.course import access, jobs, mail
from grader.course.access import Actor
from grader.course.errors import Forbidden, NotFound
from grader.course.grading.changes import change_grades
from grader.course.grading.grades import grade_of
from grader.course.inputs import Input, Reason
from grader.db import Database
from grader.db.models import Assignment, Comment, JobKind, Role, Submission, TeamMember, User
from grader.db.types import utcnow
from grader.settings import Settings


class NewComment(Input):
    text: Reason


def list_comments(session: Session, actor: Actor, submission_id: int) -> Sequence[Comment]:
    submission = access.submission_for(session, actor, submission_id)
    grade = grade_of(session, submission.assignment, access.viewed_as(session, actor, submission))
    if not access.visible_to(session, actor, submission.assignment, grade).comments:
        return []
    comments = select(Comment).filter_by(submission_id=submission_id).options(joinedload(Comment.author))
    return session.scalars(comments.order_by(Comment.id)).all()


def list_own_comments(session: Session, actor: Actor, course_id: str) -> dict[int, Comment]:
    """The newest comment that the actor may read on their own work, by the assignment's row id."""
    access.course_for(session, actor, course_id)
    commented = (
        select(Submission.id, Submission.assignment_id)
        .join(Assignment, Submission.assignment)
        .join(TeamMember, TeamMember.team_id == Submission.team_id)
        .where(Assignment.course_id == course_id, TeamMember.user_id == actor.user_id)
        .where(select(Comment.id).where(Comment.submission_id == Submission.id).exists())
    )
    found = [
        (of, comment) for id, of in session.execute(commented).all() for comment in list_comments(session, actor, id)
    ]
    return dict(sorted(found, key=lambda pair: pair[1].edited_at or pair[1].at))


def add_comment(session: Session, settings: Settings, actor: Actor, submission_id: int, new: NewComment) -> Comment:
    submission = access.submission_for(session, actor, submission_id, Role.TA)
    assignment, student_id = submission.assignment, submission.user_id
    with change_grades(session, assignment, actor.user_id, "comment", student_id=student_id, reason=new.text) as change:
        comment = Comment(submission_id=submission_id, author_id=actor.user_id, text=new.text)
        session.add(comment)
        change.detail = f"Commented on submission {submission_id}"
    _queue_mails(session, settings, actor, submission)
    return comment


def edit_comment(
    session: Session, settings: Settings, actor: Actor, submission_id: int, comment_id: int, new: NewComment
) -> Comment:
    """The audit log keeps the earlier text."""
    submission = access.submission_for(session, actor, submission_id, Role.TA)
    assignment, student_id = submission.assignment, submission.user_id
    with change_grades(session, assignment, actor.user_id, "comment", student_id=student_id, reason=new.text) as change:
        comment = session.scalar(select(Comment).filter_by(id=comment_id, submission_id=submission_id))
        if comment is None:
            raise NotFound(f"This submission has no comment {comment_id}.")
        if not access.may_edit_comment(session, actor, assignment.course_id, comment):
            raise Forbidden("Only its author or an instructor can edit a comment.")
        if comment.text != new.text:
            change.detail = f"Edited a comment on submission {submission_id}, which said: {comment.text}"
            comment.text, comment.edited_at = new.text, utcnow()
            _queue_mails(session, settings, actor, submission)
    return comment


def mail_about_comment(
    database: Database, settings: Settings, *, submission_id: int, user_id: int, public_url: str
) -> None:
    """The job. The mail holds only a link, and none is sent while comments are held back from the student."""
    with database.read() as session:
        try:
            if not list_comments(session, Actor(user_id), submission_id):
                return
        except NotFound:  # The student has been dropped, or the upload deleted.
            return
        address = session.get_one(User, user_id).email
        title = session.get_one(Submission, submission_id).assignment.title
    if address:
        text = f"There is a new or changed comment on your upload:\n\n{public_url}/submissions/{submission_id}\n"
        mail.send(settings, mail.Mail(address, f"A comment on {title}", text))


def _queue_mails(session: Session, settings: Settings, actor: Actor, submission: Submission) -> None:
    if not settings.smtp_host:
        return
    for user_id in sorted({member.user_id for member in submission.team.members} - {actor.user_id}):
        jobs.add_job(
            session,
            JobKind.COMMENT_MAIL,
            f"submission {submission.id} for {user_id}",
            submission.assignment.course_id,
            f"A mail about a comment on submission {submission.id}",
            submission_id=submission.id,
            user_id=user_id,
            public_url=settings.public_url,
        )
