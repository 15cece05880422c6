"""A student's paper and sheets, and what an answer earns. Every other module of this package starts here."""

import logging
from collections.abc import Sequence
from fractions import Fraction

import msgspec
from sqlalchemy import select
from sqlalchemy.orm import Session, contains_eager

from grader.course import access, labs
from grader.course.access import Actor
from grader.course.errors import Conflict, Invalid, NotFound
from grader.course.questions.numbers import read_number
from grader.db.database import advisory_lock, instance_secret
from grader.db.models import Answer, Assignment, AssignmentKind, LabVersion, Mark, Role, Sheet
from grader.errors import Refused
from grader.judge.seeds import file_seed
from grader.questions import Number, Paper, Part, as_meant, draw_paper, parts_of
from grader.settings import Settings

MAX_EXPLANATION_CHARACTERS = 10_000

_log = logging.getLogger(__name__)


def assignment_for(session: Session, actor: Actor, assignment_id: str, need: Role = Role.STUDENT) -> Assignment:
    assignment = access.assignment_for(session, actor, assignment_id, need)
    if assignment.kind is not AssignmentKind.QUESTIONS:
        raise Conflict("This assignment takes a file, and has no written questions.", "wrong_kind")
    return assignment


def sheet_for(session: Session, actor: Actor, sheet_id: int, need: Role = Role.STUDENT) -> tuple[Assignment, Sheet]:
    access.require_person(actor)
    if sheet := session.get(Sheet, sheet_id):
        course_id = session.get_one(Assignment, sheet.mark.assignment_id).course_id
        is_own = sheet.mark.user_id == actor.user_id and access.role_in(session, actor, course_id)
        if is_own or access.is_staff(session, actor, course_id):
            return assignment_for(session, actor, sheet.mark.assignment_id, need), sheet
    raise NotFound(f"There is no sheet of answers {sheet_id}, or it is not yours to see.")


def lock_student(session: Session, assignment_id: str, user_id: int) -> None:
    """The locks that an upload takes. What was read before them is read again."""
    advisory_lock(session, f"assignment {assignment_id}", shared=True)
    advisory_lock(session, f"student {assignment_id} {user_id}")
    session.flush()
    session.expire_all()


def sheets_of(session: Session, assignment_id: str, user_id: int | None = None) -> Sequence[Sheet]:
    """Oldest first."""
    query = select(Sheet).join(Mark).options(contains_eager(Sheet.mark)).where(Mark.assignment_id == assignment_id)
    if user_id:
        query = query.where(Mark.user_id == user_id)
    return session.scalars(query.order_by(Mark.received_at, Mark.id)).all()


def paper_for(
    session: Session, settings: Settings, assignment: Assignment, user_id: int, version: LabVersion | None = None
) -> Paper:
    """The same for as long as the questions are: the lab's version is no part of the seed."""
    seed = file_seed(instance_secret(session), assignment.id, f"questions of {user_id}")
    try:
        return draw_paper(labs.lab_of(settings, version or assignment.lab_version), seed)
    except Refused as error:
        # The reason may quote the key.
        _log.error("Cannot draw a paper", extra={"assignment": assignment.id, "error": str(error)})
        raise Conflict("The lab's questions are broken. The server's log shows the staff why.", "lab_fault") from None


def paper_of(sheet: Sheet) -> Paper:
    return msgspec.convert(sheet.paper, Paper)


def total_worth(paper: Paper) -> Fraction:
    return sum((part.worth for part in parts_of(paper).values()), Fraction())


def problem_with(part: Part, text: str) -> str | None:
    """Why this cannot be handed in. A blank can."""
    if not isinstance(part, Number):
        too_long = len(text) > MAX_EXPLANATION_CHARACTERS
        return f"Shorten this from {len(text):,} to {MAX_EXPLANATION_CHARACTERS:,} characters." if too_long else None
    try:
        if text:
            read_number(text)
    except Invalid as error:
        return str(error)
    return None


def earned(part: Part, answer: Answer) -> Fraction | None:
    """In the paper's own points. None while it waits to be marked."""
    if answer.waiting:
        return None
    if answer.given_share is not None:
        return answer.given_share * part.worth
    if isinstance(part, Number):
        return part.worth * bool(answer.text and part.accepts(read_number(answer.text)))
    return sum((as_meant(points) for n, points in enumerate(part.rubric.values()) if n in answer.met), Fraction())


def settle(sheet: Sheet) -> None:
    """Bring the sheet's mark up to date with its answers."""
    paper = paper_of(sheet)
    parts = parts_of(paper)
    points = [earned(parts[answer.part], answer) for answer in sheet.answers]
    sheet.mark.share = None if None in points else sum(filter(None, points), Fraction()) / total_worth(paper)
