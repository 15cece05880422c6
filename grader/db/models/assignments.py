import secrets
from datetime import datetime
from enum import StrEnum
from fractions import Fraction
from typing import TypedDict

from sqlalchemy import ForeignKey, UniqueConstraint, false, true
from sqlalchemy.orm import Mapped, mapped_column, relationship

from grader.db.models.accounts import User
from grader.db.models.base import Base
from grader.db.models.courses import Course
from grader.db.models.labs import LabVersion
from grader.db.types import Json, choice, utcnow


class PartKind(StrEnum):
    CHECKS = "lab"
    QUESTIONS = "questions"
    RUBRIC = "rubric"  # Staff mark it, beside a part of checks.


class PdfRule(StrEnum):
    """Whether a PDF report is handed in with the code."""

    NONE = "none"
    OPTIONAL = "optional"
    REQUIRED = "required"


class Counts(StrEnum):
    BEST = "best"
    LATEST = "latest"


class Feedback(StrEnum):
    AT_ONCE = "at_once"
    AFTER_RELEASE = "after_release"


class Weight(TypedDict):
    """The points that staff gave a check in place of the lab's."""

    id: str
    key: str | None  # None if the lab version's keys were not known. The id then has to find the check.
    points: str  # An exact fraction. "0" voids the check.


class Criterion(Base):
    """Marks name it by its id, which is never used again."""

    __tablename__ = "criteria"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    part_id: Mapped[int] = mapped_column(ForeignKey("parts.id"), index=True)
    position: Mapped[int]  # From 1.
    text: Mapped[str]
    points: Mapped[Fraction]  # Below 0, it takes points off.

    @property
    def key(self) -> str:
        """As `Item.met` holds it."""
        return str(self.id)


class Part(Base):
    """A piece of an assignment that is evaluated on its own. The assignment's score is the sum of its parts'."""

    __tablename__ = "parts"
    # An old page or a regrade request may name a deleted rubric, and must never reach a later one.
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignments.id"), index=True)
    kind: Mapped[PartKind] = mapped_column(choice(PartKind))
    lab_version_id: Mapped[int] = mapped_column(ForeignKey("lab_versions.id"))  # Of no use to a rubric.
    weights: Mapped[list[Weight]] = mapped_column(Json, default=list)
    # Each student's written questions are drawn from this, so a copy for another term needs its own.
    seed: Mapped[str] = mapped_column(default=lambda: secrets.token_hex(8))

    # Of a rubric.
    title: Mapped[str] = mapped_column(default="")
    points: Mapped[Fraction] = mapped_column(default=Fraction())
    starts_full: Mapped[bool] = mapped_column(default=False)  # Its criteria count from full points, and not from 0.
    released: Mapped[bool] = mapped_column(default=False)  # Students see their marks.

    criteria: Mapped[list[Criterion]] = relationship(order_by=Criterion.position, cascade="all, delete-orphan")
    assignment: Mapped["Assignment"] = relationship(back_populates="parts")
    lab_version: Mapped[LabVersion] = relationship()


class Assignment(Base):
    __tablename__ = "assignments"
    __table_args__ = (UniqueConstraint("course_id", "slug"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    course_id: Mapped[str] = mapped_column(ForeignKey("courses.id"))
    slug: Mapped[str]  # The id that people choose and see, unique within the course.
    title: Mapped[str]
    points: Mapped[Fraction | None]  # Grades are scaled to this. None keeps the total of the parts.
    created_at: Mapped[datetime] = mapped_column(default=utcnow)

    opens_at: Mapped[datetime | None]
    due_at: Mapped[datetime | None]
    closes_at: Mapped[datetime | None]
    # The window for regrade requests. With neither time, there is none.
    disputes_open_at: Mapped[datetime | None]
    disputes_close_at: Mapped[datetime | None]
    grace_minutes: Mapped[int] = mapped_column(default=0)
    late_percent_per_day: Mapped[Fraction] = mapped_column(default=Fraction())
    max_attempts: Mapped[int | None]
    max_per_hour: Mapped[int | None]
    counts: Mapped[Counts] = mapped_column(choice(Counts), default=Counts.BEST)
    feedback: Mapped[Feedback] = mapped_column(choice(Feedback), default=Feedback.AT_ONCE)
    released: Mapped[bool] = mapped_column(default=False)
    suspects: Mapped[bool] = mapped_column(default=True, server_default=true())  # Feedback points at faulty lines.
    pdf: Mapped[PdfRule] = mapped_column(choice(PdfRule), default=PdfRule.NONE)
    hide_names: Mapped[bool] = mapped_column(default=False)  # On the pages for marking.
    late_day_cap: Mapped[int | None]  # The most of the course's budget that a student can spend here.
    team_size: Mapped[int] = mapped_column(default=1, server_default="1")  # The most that a team can grow to.
    students_form_teams: Mapped[bool] = mapped_column(default=True, server_default=true())
    had_teams: Mapped[bool] = mapped_column(default=False, server_default=false())  # Until then, grades load quicker.

    course: Mapped[Course] = relationship()
    parts: Mapped[list[Part]] = relationship(
        back_populates="assignment", order_by=Part.id, cascade="all, delete-orphan"
    )

    @property
    def address(self) -> str:
        """Names it on the whole server, as `access.assignment_for` and `grader submit` take it."""
        return f"{self.course_id}/{self.slug}"

    @property
    def main_part(self) -> Part:
        """The part that decides what students hand in: files or written answers."""
        return self.parts[0]

    @property
    def rubrics(self) -> list[Part]:
        return self.parts[1:]

    @property
    def kind(self) -> PartKind:
        return self.main_part.kind

    @property
    def lab_version(self) -> LabVersion:
        return self.main_part.lab_version


class Adjustment(Base):
    """What staff decided for one student on one assignment."""

    __tablename__ = "adjustments"

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignments.id"), primary_key=True)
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


APPLIED = (RegradeStatus.APPLIED, RegradeStatus.GAINS_APPLIED)


class Regrade(Base):
    """Its status alone decides whether its evaluations count, so applying one rewrites none of them."""

    __tablename__ = "regrades"

    id: Mapped[int] = mapped_column(primary_key=True)
    part_id: Mapped[int] = mapped_column(ForeignKey("parts.id"), index=True)
    lab_version_id: Mapped[int] = mapped_column(ForeignKey("lab_versions.id"))
    status: Mapped[RegradeStatus] = mapped_column(choice(RegradeStatus), default=RegradeStatus.PREVIEW)
    created_by_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    created_at: Mapped[datetime] = mapped_column(default=utcnow)
    decided_at: Mapped[datetime | None]

    part: Mapped[Part] = relationship()
    lab_version: Mapped[LabVersion] = relationship()

    @property
    def assignment(self) -> Assignment:
        return self.part.assignment
