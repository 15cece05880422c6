"""What staff write on an upload, for its student to read."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from grader.course import access
from grader.course.access import Actor
from grader.course.grading.changes import change_grades
from grader.course.grading.grades import grade_of
from grader.course.inputs import Input, Reason
from grader.db.models import Comment, Role


class NewComment(Input):
    text: Reason


def list_comments(session: Session, actor: Actor, submission_id: int) -> Sequence[Comment]:
    submission = access.submission_for(session, actor, submission_id)
    grade = grade_of(session, submission.assignment, access.viewed_as(session, actor, submission))
    if not access.visible_to(session, actor, submission.assignment, grade).comments:
        return []
    comments = select(Comment).filter_by(submission_id=submission_id).options(joinedload(Comment.author))
    return session.scalars(comments.order_by(Comment.id)).all()


def add_comment(session: Session, actor: Actor, submission_id: int, new: NewComment) -> Comment:
    submission = access.submission_for(session, actor, submission_id, Role.TA)
    assignment, student_id = submission.assignment, submission.user_id
    with change_grades(session, assignment, actor.user_id, "comment", student_id=student_id, reason=new.text) as change:
        comment = Comment(submission_id=submission_id, author_id=actor.user_id, text=new.text)
        session.add(comment)
        change.detail = f"Commented on submission {submission_id}"
    return comment
