"""What staff do: work through the explanations that wait, and mend a wrong key. Each change is logged."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

import msgspec
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from grader.course import labs
from grader.course.access import Actor
from grader.course.errors import Conflict, Invalid, NotFound
from grader.course.grading import changes
from grader.course.grading.gradebook import list_students
from grader.course.grading.grades import grade_of
from grader.course.inputs import Id, Input, Note, Points, Reason, exact, rounded
from grader.course.questions import papers
from grader.course.questions.answering import copy_marking
from grader.db.models import Answer, Draft, Enrollment, Mark, Role
from grader.questions import Explanation, Paper, has_questions, parts_of
from grader.settings import Settings


class Marking(Input):
    met: list[int] = Field(default_factory=list, max_length=1000, description="The criteria met, by place from 0.")
    points: Annotated[Points | None, Field(description="In place of what the rubric or the key gives.")] = None
    comment: Annotated[Note, Field(description="The student can read it.")] = ""
    revision: Annotated[int, Field(description="As you read it, so that you replace no mark unseen.")] = 0


class Rescoring(Input):
    lab_version_id: Annotated[Id | None, Field(description="By default the lab's newest version.")] = None
    reason: Reason


@dataclass(frozen=True)
class Waiting:
    sheet_id: int
    part: str
    user_id: int
    student: str
    section: str
    received_at: datetime


def list_waiting(session: Session, actor: Actor, assignment_id: str, part: str | None = None) -> list[Waiting]:
    """Students' unmarked explanations, oldest first. Words that several attempts repeat are listed once."""
    assignment = papers.assignment_for(session, actor, assignment_id, Role.TA)
    students = {student.user_id: student for student in list_students(session, assignment.course_id)}
    query = (
        select(Mark.id, Mark.user_id, Mark.received_at, Answer.part, Answer.text)
        .join(Answer, Answer.sheet_id == Mark.id)
        .where(Mark.assignment_id == assignment_id, Answer.waiting)
        .order_by(Mark.received_at, Mark.id, Answer.part)
    )
    waiting: dict[tuple[int, str, str], Waiting] = {}
    for id, user_id, at, part_id, text in session.execute(query.where(Answer.part == part) if part else query):
        if student := students.get(user_id):
            entry = Waiting(id, part_id, user_id, student.name, student.section, at)
            waiting.setdefault((user_id, part_id, text), entry)
    return list(waiting.values())


def mark_answer(session: Session, actor: Actor, sheet_id: int, part_id: str, marking: Marking) -> None:
    """A number can be marked too, by giving `points`."""
    assignment, sheet = papers.sheet_for(session, actor, sheet_id, Role.TA)
    user_id = sheet.mark.user_id
    papers.lock_student(session, assignment.id, user_id)
    paper = papers.paper_of(sheet)
    part = parts_of(paper).get(part_id)
    if part is None:
        raise NotFound("These questions have no such part.")
    answer = next(answer for answer in sheet.answers if answer.part == part_id)
    if answer.revision != marking.revision:
        by = answer.marked_by.label if answer.marked_by else "Nobody"
        raise Conflict(f"{by} has marked this since you read it. Look at that mark before you replace it.", "marked")
    criteria = len(part.rubric) if isinstance(part, Explanation) else 0
    if not set(marking.met) <= set(range(criteria)):
        raise Invalid(f"This part's rubric has {criteria} criteria, counted from 0.")
    scale = grade_of(session, assignment, user_id).policy.max_score / papers.total_worth(paper)
    # Full marks are typed as they are shown, which may be rounded.
    most = rounded(part.worth * scale)
    if marking.points is not None and marking.points > most:
        raise Invalid(f"This part is worth {most:g} points.")

    answer.met, answer.comment, answer.marked_by_id = sorted(set(marking.met)), marking.comment, actor.user_id
    answer.given_share = None if marking.points is None else exact(marking.points) / (exact(most) or 1)
    answer.waiting, answer.revision = False, answer.revision + 1
    detail = f"{part_id} of sheet {sheet_id}: {rounded((papers.earned(part, answer) or 0) * scale):g} of {most:g}"
    with changes.changing_grades(session, actor.user_id, assignment, "marking", detail, student_id=user_id):
        for other in papers.sheets_of(session, assignment.id, user_id):
            for same in other.answers:
                if (same.part, same.text) == (part_id, answer.text):
                    copy_marking(answer, same)
                    papers.settle(other)


def rescore(session: Session, settings: Settings, actor: Actor, assignment_id: str, wanted: Rescoring) -> None:
    """Move to a version with another key, tolerance, points or wording. The marks of staff are kept."""
    assignment = changes.locked(session, papers.assignment_for(session, actor, assignment_id, Role.INSTRUCTOR))
    version = labs.find_version(session, wanted.lab_version_id, assignment.lab_version.lab_id)
    if version.id == assignment.lab_version_id:
        raise Conflict("The questions are already at that version. Install a new one with `grader lab add`.")
    if not has_questions(labs.lab_of(settings, version)):
        raise Invalid("That version has no written questions.", "wrong_kind")
    sheets = papers.sheets_of(session, assignment_id)
    drafting = session.scalars(select(Draft.user_id).filter_by(assignment_id=assignment_id))
    students = set(
        session.scalars(select(Enrollment.user_id).filter_by(course_id=assignment.course_id, role=Role.STUDENT))
    )
    redrawn = {}
    for user_id in {*drafting, *(sheet.mark.user_id for sheet in sheets)}:
        paper = papers.paper_for(session, settings, assignment, user_id, version)
        if _asked(paper) == _asked(papers.paper_for(session, settings, assignment, user_id)):
            redrawn[user_id] = paper
        elif user_id in students:  # A trial by staff stands in nobody's way.
            raise Conflict(
                "That version has other numbers, parts or criteria than students have answered, so nothing was "
                "changed. Make it a new assignment.",
                "other_questions",
            )
    detail = f"Rescored the questions on {version.lab_id} v{version.number}"
    with changes.changing_grades(session, actor.user_id, assignment, "regrade", detail, reason=wanted.reason):
        assignment.lab_version = version
        for sheet in sheets:
            own = redrawn.get(sheet.mark.user_id)
            if own and _asked(own) == _asked(papers.paper_of(sheet)):
                sheet.paper = msgspec.to_builtins(own)
                papers.settle(sheet)


def _asked(paper: Paper) -> dict[str, object]:
    """What must stay the same for an old answer, and a tick in a rubric, to keep their meaning."""
    return {
        name: (
            re.findall(r"-?\d+(?:\.\d+)?", " ".join([question.text, *(part.label for part in question.parts)])),
            [(part.id, len(part.rubric) if isinstance(part, Explanation) else 0) for part in question.parts],
        )
        for name, question in paper.items()
    }
