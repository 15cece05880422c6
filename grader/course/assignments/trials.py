"""What staff hand in to try an assignment is not work: it stands in the way of no change, and goes with it."""

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from grader.db.models import (
    Assignment,
    Comment,
    Draft,
    Enrollment,
    Evaluation,
    Item,
    Regrade,
    Role,
    Run,
    SeenCommit,
    Submission,
    SubmittedFile,
)


def has_work(session: Session, assignment: Assignment) -> bool:
    """A student's work stays work if they join the staff, and a trial becomes work if its owner becomes a student."""
    students = select(Enrollment.user_id).filter_by(course_id=assignment.course_id, role=Role.STUDENT)
    handed_in = select(Submission.id).where(~Submission.trial | Submission.user_id.in_(students))
    drafts = select(Draft.user_id).where(Draft.user_id.in_(students))
    return any(session.scalar(query.filter_by(assignment_id=assignment.id).limit(1)) for query in (handed_in, drafts))


def delete_trials(session: Session, assignment: Assignment) -> None:
    """Everything that was handed in, and the regrades of it. The caller holds the course's lock, and found no work."""
    submissions = select(Submission.id).filter_by(assignment_id=assignment.id)
    evaluations = select(Evaluation.id).where(Evaluation.submission_id.in_(submissions))
    doomed: list[tuple[InstrumentedAttribute[int], Select[int] | list[int]]] = [
        (Run.id, evaluations),
        (Item.evaluation_id, evaluations),
        (Evaluation.submission_id, submissions),
        (Comment.submission_id, submissions),
        (SeenCommit.submission_id, submissions),
        (SubmittedFile.submission_id, submissions),
        (Submission.assignment_id, [assignment.id]),
        (Draft.assignment_id, [assignment.id]),
        (Regrade.part_id, [part.id for part in assignment.parts]),
    ]
    for column, ids in doomed:
        session.connection().execute(delete(column.class_).where(column.in_(ids)))
