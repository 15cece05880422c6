"""A sheet is a submission of written answers. Each answer is one file of it, and one item of its evaluation."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

import msgspec
from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload, selectinload, undefer

from grader.course.grading.policy import Attempt
from grader.course.questions import papers
from grader.course.questions.numbers import read_number
from grader.db.models import Evaluation, EvaluationStatus, File, Item, Regrade, Submission, SubmittedFile
from grader.questions import Number, Paper, QuestionPart, as_meant, parts_of

_MARKING = ("met", "given_share", "comment", "revision", "marked_by_id")


@dataclass(frozen=True)
class Sheet:
    evaluation: Evaluation  # The one that stands.
    answers: dict[str, str]  # By the id of the question's part.

    @property
    def paper(self) -> Paper:
        return msgspec.convert(self.evaluation.paper, Paper)

    @property
    def items(self) -> dict[str, Item]:
        return {item.key: item for item in self.evaluation.items}


def load_sheets(session: Session, attempts: Iterable[Attempt]) -> list[Sheet]:
    """In the order of the attempts."""
    evaluation_ids = {attempt.id: attempt.evaluation_id for attempt in attempts}
    query = select(Evaluation).where(Evaluation.id.in_(evaluation_ids.values()))
    whole = query.options(undefer(Evaluation.paper), selectinload(Evaluation.items), joinedload(Evaluation.submission))
    sheets = {evaluation.submission_id: Sheet(evaluation, {}) for evaluation in session.scalars(whole)}
    files = select(SubmittedFile.submission_id, SubmittedFile.path, File.content).join_from(SubmittedFile, File)
    for submission_id, path, content in session.execute(files.where(SubmittedFile.submission_id.in_(evaluation_ids))):
        sheets[submission_id].answers[path] = content.decode()
    return [sheets[id] for id in evaluation_ids]


def add_evaluation(
    session: Session,
    submission: Submission,
    paper: Paper,
    answers: dict[str, str],
    marks: dict[str, Item],
    regrade: Regrade | None = None,
) -> Sheet:
    """Score the answers by this paper. `marks` are what staff have made of the same answers before."""
    part = submission.assignment.main_part
    items = [Item(key=key, met=[]) for key in parts_of(paper)]
    for item in items:
        if item.key in marks:
            copy_marking(marks[item.key], item)
    evaluation = Evaluation(
        submission=submission,
        part=part,
        lab_version=(regrade or part).lab_version,
        regrade=regrade,
        paper=msgspec.to_builtins(paper),
        items=items,
    )
    session.add(evaluation)
    sheet = Sheet(evaluation, answers)
    score(sheet)
    return sheet


def copy_marking(source: Item, target: Item) -> None:
    """The same words from the same student are marked once, however many attempts hold them."""
    for name in _MARKING:
        setattr(target, name, getattr(source, name))


def score(sheet: Sheet) -> None:
    """Bring each item's share, and the evaluation's, up to date with the answers and their marks."""
    paper, evaluation = sheet.paper, sheet.evaluation
    parts = parts_of(paper)
    for item in evaluation.items:
        item.share = _share(parts[item.key], sheet.answers[item.key], item)
    if any(item.share is None for item in evaluation.items):
        evaluation.status, evaluation.shares = EvaluationStatus.UNMARKED, None
    else:
        earned = sum((parts[item.key].worth * (item.share or 0) for item in evaluation.items), Fraction())
        evaluation.status, evaluation.shares = EvaluationStatus.SCORED, str(earned / papers.total_worth(paper))


def _share(part: QuestionPart, answer: str, item: Item) -> Fraction | None:
    if item.given_share is not None:
        return item.given_share
    if isinstance(part, Number):
        return Fraction(bool(answer and part.accepts(read_number(answer))))
    if answer and not item.marked_by_id:
        return None
    return sum((as_meant(points) for text, points in part.rubric.items() if text in item.met), Fraction()) / part.worth
