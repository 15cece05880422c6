"""Disputes as the actor may see them, and the staff's queue."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Select, select
from sqlalchemy.orm import Session, contains_eager, joinedload, selectinload

from grader.course import access
from grader.course.access import Actor
from grader.course.courses.lms import Cell, write_table
from grader.course.disputes import disputes, resolving, targets
from grader.course.disputes.targets import Target
from grader.course.errors import CourseError
from grader.db.models import Assignment, Dispute, DisputeMessage, DisputeStatus, PartKind, Role, Submission

PAGE = 200
_HEADINGS = ["Request", "Assignment", "Student", "Email", "Submission", "About", "Status"]
_MESSAGE_HEADINGS = ["Time", "Author", "Message", "Outcome"]


@dataclass(frozen=True)
class DisputeLine:
    id: int
    course: str
    assignment: str
    work_path: str  # Of the page of the upload, or of the written answers.
    user_id: int
    student: str  # For staff, the number of the submission while names are hidden.
    title: str
    status: DisputeStatus
    updated_at: datetime


@dataclass(frozen=True)
class MessageView:
    author: str
    by_staff: bool
    at: datetime
    text: str
    outcome: str | None  # Set if it resolved the request.


@dataclass(frozen=True)
class DisputeView(DisputeLine):
    """While its target is held back from the student, it is `withheld`: it shows as open, with no word from staff."""

    withheld: bool
    target: Target | None  # As it is now. Null if it is gone.
    messages: list[MessageView]
    revision: int
    refusal: str | None  # Why you cannot reply.
    target_path: str  # Of the page that shows the work with its target.
    counted_path: str | None  # For staff: the page of the work that counts, if that is other work.


@dataclass(frozen=True)
class WorkDisputes:
    disputes: list[DisputeLine]
    targets: list[Target]  # What you can dispute now.
    refusal: str | None  # Why you can dispute nothing.


def work_path(submission: Submission) -> str:
    is_sheet = submission.assignment.kind is PartKind.QUESTIONS
    return f"/answers/{submission.sheet_id}" if is_sheet else f"/submissions/{submission.id}"


def list_on_work(session: Session, actor: Actor, submission: Submission) -> list[DisputeLine]:
    """`submission` comes from `access`."""
    return [
        _line(session, actor, each, withheld=disputes.is_withheld(session, actor, each))
        for each in disputes.disputes_on(session, [submission.id])
        if disputes.knows_of(session, actor, each)
    ]


def about_work(session: Session, actor: Actor, submission: Submission) -> WorkDisputes:
    refusal = _refusal(lambda: disputes.require_may_open(session, actor, submission))
    offered = [] if refusal else disputes.open_targets(session, actor, submission)
    return WorkDisputes(list_on_work(session, actor, submission), offered, refusal)


def get_dispute(session: Session, actor: Actor, dispute_id: int) -> DisputeView:
    dispute = disputes.dispute_for(session, actor, dispute_id)
    withheld = disputes.is_withheld(session, actor, dispute)
    messages = [
        MessageView(disputes.author_of(session, actor, dispute, each), each.by_staff, each.at, each.text, each.outcome)
        for each in dispute.messages
        if not (withheld and each.by_staff)
    ]
    is_staff = access.is_staff(session, actor, dispute.submission.assignment.course_id)
    counted = resolving.other_counted(session, dispute) if is_staff else None
    return DisputeView(
        **vars(_line(session, actor, dispute, withheld=withheld)),
        withheld=withheld,
        target=None if withheld else targets.find_target(session, actor, dispute, dispute.submission),
        messages=messages,
        revision=len(messages),
        refusal=_refusal(lambda: disputes.require_may_reply(session, actor, dispute)),
        target_path=_target_path(dispute, dispute.submission, for_staff=is_staff),
        counted_path=_target_path(dispute, counted, for_staff=True) if counted else None,
    )


def _target_path(dispute: Dispute, work: Submission, *, for_staff: bool) -> str:
    """Staff get the screen for marking where they can, since it has the PDF and hides names."""
    path, assignment = work_path(work), work.assignment
    if for_staff and assignment.kind is PartKind.QUESTIONS and assignment.hide_names:
        return f"{path}/parts/{targets.name_of(dispute.target)}"
    if rubric := targets.rubric_of(dispute):
        return f"{path}/marks/{rubric.id}" if for_staff else f"{path}/marks"
    if for_staff and assignment.hide_names and assignment.rubrics:
        return f"{path}/marks/{assignment.rubrics[0].id}"
    return path


def list_queue(
    session: Session,
    actor: Actor,
    course_id: str,
    *,
    assignment_slug: str | None = None,
    status: DisputeStatus | None = None,
    after_id: int | None = None,
) -> list[DisputeLine]:
    """A page of them, oldest first. For the next, pass the last one's id."""
    query = _in_course(session, actor, course_id, assignment_slug).where(Dispute.id > (after_id or 0))
    if status:
        query = query.where(Dispute.status == status)
    return [_line(session, actor, dispute) for dispute in session.scalars(query.limit(PAGE))]


def export_disputes(session: Session, actor: Actor, course_id: str, assignment_slug: str | None = None) -> bytes:
    """A CSV file with a row for each message."""
    query = _in_course(session, actor, course_id, assignment_slug)
    table: list[Sequence[Cell]] = [_HEADINGS + _MESSAGE_HEADINGS]
    for dispute in session.scalars(query.options(selectinload(Dispute.messages).joinedload(DisputeMessage.author))):
        work, user = dispute.submission, dispute.user
        about = (dispute.id, work.assignment.slug, user.label, user.email, work.sheet_id, dispute.title, dispute.status)
        for message in dispute.messages:
            said = [message.at.isoformat(timespec="seconds"), message.author.label, message.text, message.outcome]
            table.append([*about, *said])
    return write_table(table)


def _in_course(session: Session, actor: Actor, course_id: str, assignment_slug: str | None) -> Select[Dispute]:
    access.course_for(session, actor, course_id, Role.TA)
    query = select(Dispute).join(Dispute.submission).join(Submission.assignment)
    if assignment_slug:
        query = query.where(Assignment.slug == assignment_slug)
    work = contains_eager(Dispute.submission).contains_eager(Submission.assignment)
    return query.where(Assignment.course_id == course_id).options(work, joinedload(Dispute.user)).order_by(Dispute.id)


def _line(session: Session, actor: Actor, dispute: Dispute, *, withheld: bool = False) -> DisputeLine:
    assignment, anonymous = dispute.submission.assignment, disputes.is_anonymous(session, actor, dispute)
    return DisputeLine(
        id=dispute.id,
        course=assignment.course_id,
        assignment=assignment.slug,
        work_path=work_path(dispute.submission),
        user_id=dispute.user_id,
        student=f"Submission {dispute.submission_id}" if anonymous else dispute.user.label,
        title=dispute.title,
        status=DisputeStatus.OPEN if withheld else dispute.status,
        updated_at=dispute.updated_at,
    )


def _refusal(require: Callable[[], None]) -> str | None:
    try:
        require()
    except CourseError as error:
        return str(error)
    return None
