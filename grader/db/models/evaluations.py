from enum import StrEnum
from fractions import Fraction
from typing import Any, TypedDict

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from grader.db.models.accounts import User
from grader.db.models.assignments import Part, Regrade
from grader.db.models.base import Base
from grader.db.models.labs import LabVersion
from grader.db.models.submissions import Submission
from grader.db.types import Json, choice


class EvaluationStatus(StrEnum):
    QUEUED = "queued"  # Waits for its run.
    UNMARKED = "unmarked"  # Waits for a person.
    SCORED = "scored"
    UNREADABLE = "unreadable"  # The file does not compile, or is not the lab's.
    FAILED = "failed"  # Its run failed or was cancelled, which is never the student's fault.


class Annotation(TypedDict):
    """A marker's comment on a line of a file, or on a page of the PDF. With neither, its place is gone."""

    path: str | None
    line: int | None
    page: int | None
    text: str


class Item(Base):
    """One thing that a person can mark. The items of a run never change, and are only kept in `Evaluation.shares`."""

    __tablename__ = "items"

    evaluation_id: Mapped[int] = mapped_column(ForeignKey("evaluations.id"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)  # The same in every version of the lab.
    share: Mapped[Fraction | None]  # Of its points, from 0 to 1. None while it waits to be marked.
    # The criteria that it meets: a rubric's by their keys, and a written question's by their text.
    met: Mapped[list[str]] = mapped_column(Json, default=list)
    given_share: Mapped[Fraction | None]  # In place of what the rubric or the answer key gives.
    comment: Mapped[str] = mapped_column(default="")
    annotations: Mapped[list[Annotation]] = mapped_column(Json, default=list)
    revision: Mapped[int] = mapped_column(default=0)  # Goes up whenever a form for marking it becomes out of date.
    marked_by_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))

    marked_by: Mapped[User | None] = relationship()


class Evaluation(Base):
    """What a run or a person made of one part of a submission. `grading.attempts` says which of several stands."""

    __tablename__ = "evaluations"
    __table_args__ = (
        # Holds all that a grade is derived from, so that the gradebook reads nothing else.
        Index(None, "submission_id", "part_id", "regrade_id", "id", "status", "lab_version_id", "shares"),
        Index(None, "regrade_id", "status"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"))
    part_id: Mapped[int] = mapped_column(ForeignKey("parts.id"))
    lab_version_id: Mapped[int] = mapped_column(ForeignKey("lab_versions.id"))
    regrade_id: Mapped[int | None] = mapped_column(ForeignKey("regrades.id"))
    status: Mapped[EvaluationStatus] = mapped_column(choice(EvaluationStatus), default=EvaluationStatus.QUEUED)
    # None unless it is scored. For checks, each one's share, as `grading.scoring.pack_shares` writes them. For written
    # questions and a rubric, the share of the whole part, as a fraction.
    shares: Mapped[str | None]
    metrics: Mapped[dict[str, float] | None] = mapped_column(Json)  # What its items measured, by name.
    private_metrics: Mapped[dict[str, float] | None] = mapped_column(Json)
    # For written questions, the questions as this student had them, with their answer key.
    paper: Mapped[dict[str, Any] | None] = mapped_column(Json, deferred=True)

    submission: Mapped[Submission] = relationship()
    part: Mapped[Part] = relationship()
    lab_version: Mapped[LabVersion] = relationship()
    regrade: Mapped[Regrade | None] = relationship()
    items: Mapped[list[Item]] = relationship()
