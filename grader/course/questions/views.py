"""Papers and sheets as the actor may see them. What is held back is absent here, so no page can leak it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from fractions import Fraction
from typing import Literal

from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.grading.grades import grade_of
from grader.course.grading.policy import Standing
from grader.course.inputs import rounded
from grader.course.questions import papers
from grader.course.questions.numbers import read_number
from grader.course.submissions import results
from grader.course.submissions.results import AttemptView, GradeView
from grader.db.models import Draft, Sheet, User
from grader.db.types import utcnow
from grader.questions import Number, Paper, Part, as_meant
from grader.settings import Settings


@dataclass(frozen=True)
class Criterion:
    text: str
    points: float
    met: bool


@dataclass(frozen=True)
class PartView:
    """`expected` and `rubric` are for staff, and for a student who can no longer hand in, once it is released."""

    id: str
    kind: Literal["number", "explanation"]
    label: str
    max_score: float
    within: float | None
    answer: str
    read_as: float | None
    problem: str | None
    waiting: bool = False
    score: float | None = None
    comment: str = ""
    expected: float | None = None
    rubric: list[Criterion] | None = None
    # For staff.
    points_given: float | None = None
    marked_by: str | None = None
    revision: int | None = None


@dataclass(frozen=True)
class QuestionView:
    id: str
    title: str
    text: str
    parts: list[PartView]


@dataclass(frozen=True)
class PaperView:
    """The questions with the draft's answers. Each of `grade.attempts` has the id of a sheet."""

    questions: list[QuestionView]
    saved_at: datetime | None
    handed_in: bool  # Whether the latest sheet holds just what the draft does.
    grade: GradeView


@dataclass(frozen=True)
class SheetView:
    id: int
    assignment: str
    user_id: int
    student: str
    max_score: float
    attempt: AttemptView
    feedback_withheld: bool
    questions: list[QuestionView]


def get_paper(
    session: Session, settings: Settings, actor: Actor, assignment_id: str, user_id: int | None = None
) -> PaperView:
    """By default the actor's own. Staff may read a student's."""
    assignment = papers.assignment_for(session, actor, assignment_id)
    grade = results.get_grade(session, actor, assignment_id, user_id)
    access.require_open(session, actor, assignment, utcnow())
    paper = papers.paper_for(session, settings, assignment, grade.user_id)
    draft = session.get(Draft, (assignment_id, grade.user_id))
    typed = draft.answers if draft else {}
    scale = as_meant(grade.max_score) / papers.total_worth(paper)
    latest = session.get(Sheet, grade.attempts[-1].id) if grade.attempts else None
    return PaperView(
        _questions(paper, lambda id, part: _part(id, part, typed.get(id, ""), scale)),
        draft.saved_at if draft else None,
        latest is not None and all(answer.text == typed.get(answer.part, "") for answer in latest.answers),
        grade,
    )


def get_sheet(session: Session, actor: Actor, sheet_id: int) -> SheetView:
    assignment, sheet = papers.sheet_for(session, actor, sheet_id)
    user_id, paper = sheet.mark.user_id, papers.paper_of(sheet)
    staff = access.is_staff(session, actor, assignment.course_id)
    grade = grade_of(session, assignment, user_id)
    attempt = next(a for a in results.get_grade(session, actor, assignment.id, user_id).attempts if a.id == sheet_id)
    feedback = staff or (access.feedback_is_out(assignment) and attempt.standing is not Standing.OVER_LIMIT)
    finished = grade.policy.is_closed(utcnow()) or grade.attempts_left == 0
    key = staff or (feedback and assignment.released and finished)
    scale = grade.policy.max_score / papers.total_worth(paper)
    answers = {answer.part: answer for answer in sheet.answers}

    def marked(id: str, part: Part) -> PartView:
        answer = answers[id]
        view = _part(id, part, answer.text, scale)
        if feedback:
            points = papers.earned(part, answer)
            score = None if points is None else rounded(points * scale)
            view = replace(view, waiting=answer.waiting, score=score, comment=answer.comment)
        if key and isinstance(part, Number):
            view = replace(view, expected=float(as_meant(part.answer)))
        elif key and not isinstance(part, Number):
            rubric = enumerate(part.rubric.items())
            criteria = [Criterion(text, rounded(as_meant(p) * scale), n in answer.met) for n, (text, p) in rubric]
            view = replace(view, rubric=criteria)
        if staff:
            given = None if answer.given_share is None else view.score
            by = answer.marked_by.label if answer.marked_by else None
            view = replace(view, points_given=given, marked_by=by, revision=answer.revision)
        return view

    student, max_score = session.get_one(User, user_id).label, rounded(grade.policy.max_score)
    return SheetView(
        sheet_id, assignment.id, user_id, student, max_score, attempt, not feedback, _questions(paper, marked)
    )


def _questions(paper: Paper, view: Callable[[str, Part], PartView]) -> list[QuestionView]:
    return [
        QuestionView(name, question.title, question.text, [view(f"{name}.{part.id}", part) for part in question.parts])
        for name, question in paper.items()
    ]


def _part(id: str, part: Part, text: str, scale: Fraction) -> PartView:
    problem, max_score = papers.problem_with(part, text), rounded(part.worth * scale)
    if not isinstance(part, Number):
        return PartView(id, "explanation", part.label, max_score, None, text, None, problem)
    read_as = float(read_number(text)) if text and not problem else None
    return PartView(id, "number", part.label, max_score, part.within, text, read_as, problem)
