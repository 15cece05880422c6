"""Regrading with a preview."""

from datetime import datetime
from typing import Annotated

from pydantic import AliasPath, Field

from grader.course.grading import regrade_preview, regrades
from grader.course.grading.regrade_preview import Preview
from grader.course.grading.regrades import Decision, NewRegrade
from grader.db.models import RegradeStatus
from grader.web.addresses import Address
from grader.web.api.assignments import LabVersion
from grader.web.api.routing import CurrentActor, CurrentService, Out, RowId, api_router

router = api_router("regrades")


class Regrade(Out):
    id: int
    course_id: Annotated[str, Field(validation_alias=AliasPath("assignment", "course_id"))]
    assignment_id: Annotated[str, Field(validation_alias=AliasPath("assignment", "slug"))]
    lab_version: LabVersion
    status: RegradeStatus
    created_at: datetime
    decided_at: datetime | None


@router.post("/assignments/{assignment_id}/regrades", status_code=202)
def start_regrade(service: CurrentService, actor: CurrentActor, address: Address, new: NewRegrade) -> Regrade:
    """Grade every stored file with a lab version, by default the newest. No grade changes until it is applied."""
    with service.database.write() as session:
        return Regrade.model_validate(regrades.start_regrade(session, actor, address, new))


@router.get("/assignments/{assignment_id}/regrades")
def list_regrades(service: CurrentService, actor: CurrentActor, address: Address) -> list[Regrade]:
    with service.database.read() as session:
        return [Regrade.model_validate(each) for each in regrades.list_regrades(session, actor, address)]


@router.get("/regrades/{regrade_id}")
def preview_regrade(service: CurrentService, actor: CurrentActor, regrade_id: RowId) -> Preview:
    """Its progress, and every grade that would change, under each way of applying it."""
    with service.database.read() as session:
        return regrade_preview.get_preview(session, actor, regrade_id)


@router.post("/regrades/{regrade_id}/decision")
def decide_regrade(service: CurrentService, actor: CurrentActor, regrade_id: RowId, decision: Decision) -> Regrade:
    with service.database.write() as session:
        return Regrade.model_validate(regrades.decide_regrade(session, actor, regrade_id, decision))
