from datetime import datetime
from enum import StrEnum
from fractions import Fraction

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from grader.db.models.accounts import User
from grader.db.models.base import Base
from grader.db.models.courses import Course
from grader.db.models.labs import LabVersion
from grader.db.types import Json, choice, utcnow


class AssignmentKind(StrEnum):
    LAB = "lab"
    QUESTIONS = "questions"


class Counts(StrEnum):
    BEST = "best"
    LATEST = "latest"


class Feedback(StrEnum):
    AT_ONCE = "at_once"
    AFTER_RELEASE = "after_release"


class Assignment(Base):
    __tablename__ = "assignments"

    id: Mapped[str] = mapped_column(primary_key=True)
    course_id: Mapped[str] = mapped_column(ForeignKey("courses.id"), index=True)
    title: Mapped[str]
    kind: Mapped[AssignmentKind] = mapped_column(choice(AssignmentKind), default=AssignmentKind.LAB)
    lab_version_id: Mapped[int] = mapped_column(ForeignKey("lab_versions.id"))
    points: Mapped[Fraction | None]  # Grades are scaled to this. None keeps the lab's own total.
    weights: Mapped[dict[str, str]] = mapped_column(Json, default=dict)  # Exact points by check id; "0" voids.
    created_at: Mapped[datetime] = mapped_column(default=utcnow)

    opens_at: Mapped[datetime | None]
    due_at: Mapped[datetime | None]
    closes_at: Mapped[datetime | None]
    grace_minutes: Mapped[int] = mapped_column(default=0)
    late_percent_per_day: Mapped[Fraction] = mapped_column(default=Fraction())
    max_attempts: Mapped[int | None]
    max_per_hour: Mapped[int | None]
    counts: Mapped[Counts] = mapped_column(choice(Counts), default=Counts.BEST)
    feedback: Mapped[Feedback] = mapped_column(choice(Feedback), default=Feedback.AT_ONCE)
    released: Mapped[bool] = mapped_column(default=False)

    course: Mapped[Course] = relationship()
    lab_version: Mapped[LabVersion] = relationship()


class Adjustment(Base):
    """What staff decided for one student on one assignment."""

    __tablename__ = "adjustments"

    assignment_id: Mapped[str] = mapped_column(ForeignKey("assignments.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    extended_to: Mapped[datetime | None]
    extra_attempts: Mapped[int] = mapped_column(default=0)
    excused: Mapped[bool] = mapped_column(default=False)
    override: Mapped[Fraction | None]
    override_out_of: Mapped[Fraction | None]  # The maximum when it was set.
    override_reason: Mapped[str] = mapped_column(default="")
    override_by_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    override_at: Mapped[datetime | None]

    override_by: Mapped[User | None] = relationship(foreign_keys=[override_by_id])


class RegradeStatus(StrEnum):
    PREVIEW = "preview"
    APPLIED = "applied"
    GAINS_APPLIED = "gains_applied"
    DISCARDED = "discarded"


class Regrade(Base):
    """Its status alone decides whether its runs count, so applying one rewrites no run."""

    __tablename__ = "regrades"

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[str] = mapped_column(ForeignKey("assignments.id"), index=True)
    lab_version_id: Mapped[int] = mapped_column(ForeignKey("lab_versions.id"))
    status: Mapped[RegradeStatus] = mapped_column(choice(RegradeStatus), default=RegradeStatus.PREVIEW)
    created_by_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    created_at: Mapped[datetime] = mapped_column(default=utcnow)
    decided_at: Mapped[datetime | None]

    assignment: Mapped[Assignment] = relationship()
    lab_version: Mapped[LabVersion] = relationship()
