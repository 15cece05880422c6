"""Making, changing and releasing an assignment's rubrics. Every mark follows a change at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from pydantic import Field
from sqlalchemy import delete
from sqlalchemy.orm import Session

from grader.course import access, notices
from grader.course.access import Actor
from grader.course.errors import Conflict, Invalid, NotFound
from grader.course.grading.changes import Change, change_grades
from grader.course.inputs import Input, Points, SignedPoints, Title, exact, rounded
from grader.course.marking import marks
from grader.db.models import Assignment, Criterion, Evaluation, MarkingLease, Part, PartKind, Role

MAX_RUBRICS = 20

Worth = Annotated[Points, Field(ge=0.01)]


class NewCriterion(Input):
    text: Title
    points: Annotated[SignedPoints, Field(description="Below 0, it takes points off.")]


class CriterionChange(Input):
    """Only the fields that are sent change."""

    text: Title | None = None
    points: SignedPoints | None = None
    position: Annotated[int | None, Field(ge=1, le=marks.MAX_CRITERIA, description="Counted from 1.")] = None


class NewRubric(Input):
    title: Title
    points: Annotated[Worth, Field(description="Beside the points of the checks. A mark stays between 0 and this.")]
    starts_full: Annotated[bool, Field(description="A mark starts at full points, and not at 0.")] = False
    criteria: list[NewCriterion] = Field(default_factory=list, max_length=marks.MAX_CRITERIA)


class RubricChange(Input):
    """Only the fields that are sent change."""

    title: Title | None = None
    points: Worth | None = None
    starts_full: bool | None = None
    released: Annotated[bool | None, Field(description="Students see their marks, and the reasons.")] = None


def add_rubric(session: Session, actor: Actor, address: str, new: NewRubric) -> Part:
    assignment = access.assignment_for(session, actor, address, Role.INSTRUCTOR)
    if assignment.kind is not PartKind.CHECKS:
        raise Conflict("Written questions have their rubrics in the lab's questions.py.", "wrong_kind")
    with change_grades(session, assignment, actor.user_id, "rubric") as change:
        if len(assignment.rubrics) >= MAX_RUBRICS:
            raise Invalid(f"An assignment can have {MAX_RUBRICS} rubrics at most.")
        _require_new_title(assignment, new.title)
        rubric = Part(
            kind=PartKind.RUBRIC,
            lab_version=assignment.lab_version,
            title=new.title,
            points=exact(new.points),
            starts_full=new.starts_full,
        )
        assignment.parts.append(rubric)
        added = [_append(rubric, criterion) for criterion in new.criteria]
        change.detail = "; ".join([f"Added {new.title}, of {new.points:g} points", *map(_shown, added)])
    return rubric


def change_rubric(session: Session, actor: Actor, address: str, rubric_id: int, wanted: RubricChange) -> Part:
    with _changing(session, actor, address, rubric_id) as (change, rubric):
        details = []
        if wanted.title and wanted.title != rubric.title:
            _require_new_title(rubric.assignment, wanted.title, rubric)
            details.append(f"renamed from {rubric.title}")
            rubric.title = wanted.title
        if wanted.points and exact(wanted.points) != rubric.points:
            details.append(f"points: {rounded(rubric.points):g} → {wanted.points:g}")
            rubric.points = exact(wanted.points)
        if wanted.starts_full is not None and wanted.starts_full != rubric.starts_full:
            details.append(f"marks start at {'full points' if wanted.starts_full else 0}")
            rubric.starts_full = wanted.starts_full
        if wanted.released is not None and wanted.released != rubric.released:
            details.append("marks released" if wanted.released else "marks hidden again")
            rubric.released = wanted.released
        change.detail = f"{rubric.title}: {'; '.join(details)}" if details else ""
    return rubric


def delete_rubric(session: Session, actor: Actor, address: str, rubric_id: int, *, confirm: bool) -> None:
    assignment = access.assignment_for(session, actor, address, Role.INSTRUCTOR)
    with change_grades(session, assignment, actor.user_id, "rubric") as change:
        rubric = marks.rubric_of(assignment, rubric_id)
        made = _marks(session, rubric)
        if made and not confirm:
            _ask(f"Deleting “{rubric.title}” deletes its marks ({len(made)}), and takes its points out of every grade.")
        for mark in made:
            session.delete(mark.items[0])
            session.delete(mark)
        session.execute(delete(MarkingLease).filter_by(assignment_id=assignment.id, key=str(rubric.id)))
        session.flush()
        assignment.parts.remove(rubric)
        change.detail = f"Deleted {rubric.title}, with its marks ({len(made)})"


def add_criterion(session: Session, actor: Actor, address: str, rubric_id: int, new: NewCriterion) -> Criterion:
    """A TA may, since it changes no grade."""
    with _changing(session, actor, address, rubric_id, Role.TA) as (change, rubric):
        criterion = _append(rubric, new)
        change.detail = f"{rubric.title}: added {_shown(criterion)}"
    return criterion


def change_criterion(
    session: Session, actor: Actor, address: str, rubric_id: int, criterion_id: int, wanted: CriterionChange
) -> Criterion:
    with _changing(session, actor, address, rubric_id) as (change, rubric):
        criterion, details = criterion_of(rubric, criterion_id), []
        before = _shown(criterion)
        if wanted.text:
            _require_new_text(rubric, wanted.text, criterion)
            criterion.text = wanted.text
        if wanted.points is not None:
            criterion.points = exact(wanted.points)
        if before != _shown(criterion):
            details.append(f"{before} → {_shown(criterion)}")
        if wanted.position and wanted.position != criterion.position:
            others = [each for each in rubric.criteria if each is not criterion]
            _renumber(rubric, [*others[: wanted.position - 1], criterion, *others[wanted.position - 1 :]])
            details.append(f"moved {criterion.text} to place {criterion.position}")
        change.detail = f"{rubric.title}: {'; '.join(details)}" if details else ""
    return criterion


def delete_criterion(
    session: Session, actor: Actor, address: str, rubric_id: int, criterion_id: int, *, confirm: bool
) -> None:
    with _changing(session, actor, address, rubric_id) as (change, rubric):
        criterion = criterion_of(rubric, criterion_id)
        using = [mark for mark in _marks(session, rubric) if criterion.key in mark.items[0].met]
        if using and not confirm:
            points = rounded(criterion.points)
            effect = f"each {'loses' if points > 0 else 'gains'} up to {abs(points):g}" if points else "no points move"
            _ask(f"Deleting “{criterion.text}” takes it out of the marks that use it ({len(using)}), and {effect}.")
        for mark in using:
            (item,) = mark.items
            item.met = [key for key in item.met if key != criterion.key]
        _renumber(rubric, [each for each in rubric.criteria if each is not criterion])
        used = ", ".join(str(mark.submission_id) for mark in using)
        change.detail = f"{rubric.title}: deleted {_shown(criterion)}" + (f", met by submissions {used}" * bool(used))


def criterion_of(rubric: Part, criterion_id: int) -> Criterion:
    for criterion in rubric.criteria:
        if criterion.id == criterion_id:
            return criterion
    raise NotFound(f"This rubric has no criterion {criterion_id}. It may have been deleted.")


@contextmanager
def _changing(
    session: Session, actor: Actor, address: str, rubric_id: int, need: Role = Role.INSTRUCTOR
) -> Iterator[tuple[Change, Part]]:
    assignment = access.assignment_for(session, actor, address, need)
    with change_grades(session, assignment, actor.user_id, "rubric") as change:
        rubric = marks.rubric_of(assignment, rubric_id)
        was_released, made = rubric.released, _marks(session, rubric)
        before = [mark.shares for mark in made]
        yield change, rubric
        for mark in made:
            marks.score(rubric, mark)
        if was_released:
            changed = [mark.submission_id for mark, was in zip(made, before, strict=True) if mark.shares != was]
            notices.tell_of_marks(session, rubric, changed)
        elif rubric.released:
            notices.tell_of_rubric_release(session, rubric)


def _marks(session: Session, rubric: Part) -> list[Evaluation]:
    return list(session.scalars(marks.marks_of(rubric)).unique())


def _append(rubric: Part, new: NewCriterion) -> Criterion:
    if len(rubric.criteria) >= marks.MAX_CRITERIA:
        raise Invalid(f"A rubric can have {marks.MAX_CRITERIA} criteria at most.")
    _require_new_text(rubric, new.text)
    rubric.criteria.append(Criterion(text=new.text, points=exact(new.points), position=len(rubric.criteria) + 1))
    return rubric.criteria[-1]


def _renumber(rubric: Part, criteria: list[Criterion]) -> None:
    rubric.criteria = criteria
    for position, criterion in enumerate(criteria, 1):
        criterion.position = position


def _require_new_title(assignment: Assignment, title: str, own: Part | None = None) -> None:
    if any(each is not own and each.title.casefold() == title.casefold() for each in assignment.rubrics):
        raise Conflict(f"This assignment already has a rubric “{title}”.", "exists", field="title")


def _require_new_text(rubric: Part, text: str, own: Criterion | None = None) -> None:
    if any(each is not own and each.text.casefold() == text.casefold() for each in rubric.criteria):
        raise Conflict(f"This rubric already has a criterion “{text}”.", "exists", field="text")


def _shown(criterion: Criterion) -> str:
    return f"{criterion.text} ({rounded(criterion.points):+.10g})"


def _ask(effect: str) -> None:
    raise Conflict(f"Nothing was deleted. {effect} Confirm to go ahead.", "confirmation_required")
