"""Rubrics and marks."""

from typing import Annotated

from fastapi import Query, Response

from grader.course import access
from grader.course.marking import marks, rubrics, views
from grader.course.marking.marks import NewMark
from grader.course.marking.rubrics import CriterionChange, NewCriterion, NewRubric, RubricChange
from grader.course.marking.views import MarkView
from grader.db.models import Role
from grader.web.addresses import Address
from grader.web.api.routing import CurrentActor, CurrentService, Out, RowId, api_router

router = api_router("marking")

_RUBRIC = "/assignments/{assignment_id}/rubrics/{rubric_id}"
Confirm = Annotated[bool, Query(description="Without it, a refusal says what would happen to the marks.")]


class Criterion(Out):
    id: int
    text: str
    points: float


class Rubric(Out):
    id: int
    title: str
    points: float
    starts_full: bool
    released: bool
    criteria: list[Criterion]


@router.get("/assignments/{assignment_id}/rubrics")
def list_rubrics(service: CurrentService, actor: CurrentActor, address: Address) -> list[Rubric]:
    with service.database.read() as session:
        return list(map(Rubric.model_validate, access.assignment_for(session, actor, address, Role.TA).rubrics))


@router.post("/assignments/{assignment_id}/rubrics", status_code=201)
def add_rubric(service: CurrentService, actor: CurrentActor, address: Address, new: NewRubric) -> Rubric:
    """Each grade is then pending until its upload is marked."""
    with service.database.write() as session:
        return Rubric.model_validate(rubrics.add_rubric(session, actor, address, new))


@router.patch(_RUBRIC)
def change_rubric(
    service: CurrentService, actor: CurrentActor, address: Address, rubric_id: RowId, wanted: RubricChange
) -> Rubric:
    with service.database.write() as session:
        return Rubric.model_validate(rubrics.change_rubric(session, actor, address, rubric_id, wanted))


@router.delete(_RUBRIC, status_code=204, response_class=Response)
def delete_rubric(
    service: CurrentService, actor: CurrentActor, address: Address, rubric_id: RowId, confirm: Confirm = False
) -> None:
    with service.database.write() as session:
        rubrics.delete_rubric(session, actor, address, rubric_id, confirm=confirm)


@router.post(_RUBRIC + "/criteria", status_code=201)
def add_criterion(
    service: CurrentService, actor: CurrentActor, address: Address, rubric_id: RowId, new: NewCriterion
) -> Criterion:
    with service.database.write() as session:
        return Criterion.model_validate(rubrics.add_criterion(session, actor, address, rubric_id, new))


@router.patch(_RUBRIC + "/criteria/{criterion_id}")
def change_criterion(
    service: CurrentService,
    actor: CurrentActor,
    address: Address,
    rubric_id: RowId,
    criterion_id: RowId,
    wanted: CriterionChange,
) -> Criterion:
    """Every mark that uses it follows."""
    with service.database.write() as session:
        criterion = rubrics.change_criterion(session, actor, address, rubric_id, criterion_id, wanted)
        return Criterion.model_validate(criterion)


@router.delete(_RUBRIC + "/criteria/{criterion_id}", status_code=204, response_class=Response)
def delete_criterion(
    service: CurrentService,
    actor: CurrentActor,
    address: Address,
    rubric_id: RowId,
    criterion_id: RowId,
    confirm: Confirm = False,
) -> None:
    with service.database.write() as session:
        rubrics.delete_criterion(session, actor, address, rubric_id, criterion_id, confirm=confirm)


@router.get("/submissions/{submission_id}/marks")
def list_marks(service: CurrentService, actor: CurrentActor, submission_id: RowId) -> list[MarkView]:
    """For staff, one for each rubric. For a student, those that are made and released."""
    with service.database.read() as session:
        return views.list_marks(session, actor, submission_id)


@router.put("/submissions/{submission_id}/marks/{rubric_id}")
def save_mark(
    service: CurrentService, actor: CurrentActor, submission_id: RowId, rubric_id: RowId, new: NewMark
) -> MarkView:
    """This also confirms a mark that has `carried_from`."""
    with service.database.write() as session:
        marks.save_mark(session, actor, submission_id, rubric_id, new)
    with service.database.read() as session:
        return views.get_mark(session, actor, submission_id, rubric_id)
