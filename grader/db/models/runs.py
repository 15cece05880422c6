from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from grader.db.models.base import Base
from grader.db.models.labs import LabVersion
from grader.db.models.submissions import Submission
from grader.db.types import Json, choice, utcnow


class RunStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    GRADED = "graded"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Priority(StrEnum):
    """The values sort in the order in which they are served."""

    LIVE = "live"
    REGRADE = "regrade"


class Run(Base):
    """One grading of one submission. Once finished it never changes: grading again is a new row."""

    __tablename__ = "runs"
    __table_args__ = (
        # Holds all that a grade is derived from, so that the gradebook never touches the rows with their reports.
        Index(None, "submission_id", "id", "regrade_id", "status", "lab_version_id", "passed"),
        Index(None, "status", "priority", "turn_at", "id"),
        Index(None, "user_id", "status", "priority", "turn_at"),
        Index(None, "finished_at"),
        Index(None, "regrade_id", "status"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"))
    lab_version_id: Mapped[int] = mapped_column(ForeignKey("lab_versions.id"))
    regrade_id: Mapped[int | None] = mapped_column(ForeignKey("regrades.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))  # Whose file it is, for a fair queue.
    priority: Mapped[Priority] = mapped_column(choice(Priority), default=Priority.LIVE)
    status: Mapped[RunStatus] = mapped_column(choice(RunStatus), default=RunStatus.QUEUED)
    seed: Mapped[int] = mapped_column(BigInteger)

    tries: Mapped[int] = mapped_column(default=0)
    lease_token: Mapped[str | None]
    lease_expires_at: Mapped[datetime | None]
    queued_at: Mapped[datetime] = mapped_column(default=utcnow)
    turn_at: Mapped[datetime] = mapped_column(default=utcnow)  # Its place in the queue: earlier turns go first.
    slow: Mapped[bool] = mapped_column(default=False)  # Preempted once already, so it runs to the end next time.
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    sandbox: Mapped[str | None]
    image: Mapped[str | None]
    error: Mapped[str | None]  # For staff only.
    # A hexadecimal bit for each of the lab version's checks. None unless graded, and for a file that does not compile.
    passed: Mapped[str | None]
    diagnosis_ids: Mapped[list[str] | None] = mapped_column(Json)
    report: Mapped[dict[str, Any] | None] = mapped_column(Json, deferred=True)

    submission: Mapped[Submission] = relationship()
    lab_version: Mapped[LabVersion] = relationship()
