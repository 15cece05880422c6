from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from grader.db.models.base import Base
from grader.db.models.evaluations import Evaluation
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
    """The running of checks that fills in the evaluation of the same id. Once finished it never changes."""

    __tablename__ = "runs"
    __table_args__ = (
        Index(None, "status", "priority", "turn_at", "id"),
        Index(None, "user_id", "status", "priority", "turn_at"),
        Index(None, "finished_at"),
    )

    id: Mapped[int] = mapped_column(ForeignKey("evaluations.id"), primary_key=True, autoincrement=False)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))  # Whose file it is, for a fair queue.
    priority: Mapped[Priority] = mapped_column(choice(Priority), default=Priority.LIVE)
    status: Mapped[RunStatus] = mapped_column(choice(RunStatus), default=RunStatus.QUEUED)
    seed: Mapped[int] = mapped_column(BigInteger)
    # Set if staff uploaded or requeued the file. The audit log then gets the result, under their name and that action.
    requested_by_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    requested_action: Mapped[str | None]

    tries: Mapped[int] = mapped_column(default=0)
    lease_token: Mapped[str | None]
    lease_expires_at: Mapped[datetime | None]
    queued_at: Mapped[datetime] = mapped_column(default=utcnow)
    turn_at: Mapped[datetime] = mapped_column(default=utcnow)  # The queue is served in this order.
    slow: Mapped[bool] = mapped_column(default=False)  # Preempted once already, so it runs to the end next time.
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    sandbox: Mapped[str | None]
    image: Mapped[str | None]
    error: Mapped[str | None]  # For staff only.
    diagnosis_ids: Mapped[list[str] | None] = mapped_column(Json)
    tampering: Mapped[list[str] | None] = mapped_column(Json)  # As in the report, or None if that has none.
    report: Mapped[dict[str, Any] | None] = mapped_column(Json, deferred=True)

    evaluation: Mapped[Evaluation] = relationship()


class Search(Base):
    """The search for the faulty line that follows the run of the same id. It never bears on a score."""

    __tablename__ = "searches"

    id: Mapped[int] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True, autoincrement=False)
    queued_at: Mapped[datetime]
    # No worker takes it earlier, and taking it moves this ahead. None once it is done.
    due_at: Mapped[datetime | None] = mapped_column(index=True)
    tries: Mapped[int] = mapped_column(default=0)
    diagnosis_ids: Mapped[list[str] | None] = mapped_column(Json)  # Of the report with its follow-up.
    follow_up: Mapped[dict[str, Any] | None] = mapped_column(Json)  # None unless it found something.


class WorkerStatus(Base):
    """What a pool of workers last said of itself, so that the web process can tell people why they wait."""

    __tablename__ = "worker_statuses"

    id: Mapped[str] = mapped_column(primary_key=True)
    trouble: Mapped[str | None]  # Why it cannot grade, for staff.
    builds: Mapped[list[dict[str, Any]]] = mapped_column(Json)  # Of the environments that it has not got ready.
    seen_at: Mapped[datetime]
