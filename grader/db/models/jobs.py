from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from grader.db.models.base import Base
from grader.db.types import Json, choice, utcnow


class JobKind(StrEnum):
    """They are served in this order."""

    RESET_MAIL = "reset_mail"
    RESCORE = "rescore"
    INVITATION_MAIL = "invitation_mail"
    NOTICE_MAIL = "notice_mail"
    DEMO = "demo"


class JobStatus(StrEnum):
    WAITING = "waiting"  # Also while a worker has it.
    DONE = "done"
    FAILED = "failed"


class Job(Base):
    """Slow work beside grading, which no request does itself."""

    __tablename__ = "jobs"
    __table_args__ = (Index(None, "status", "due_at"), Index(None, "kind", "subject"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[JobKind] = mapped_column(choice(JobKind))
    subject: Mapped[str]  # What it is about. One job of a kind waits for a subject at a time.
    course_id: Mapped[str | None] = mapped_column(ForeignKey("courses.id"), index=True)
    description: Mapped[str]  # For the staff of that course.
    arguments: Mapped[dict[str, Any]] = mapped_column(Json)  # Never a secret: backups hold them.
    status: Mapped[JobStatus] = mapped_column(choice(JobStatus), default=JobStatus.WAITING)
    tries: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[datetime] = mapped_column(default=utcnow)
    due_at: Mapped[datetime] = mapped_column(default=utcnow)  # No worker takes it earlier. Taking it moves this ahead.
    error: Mapped[str | None]  # Of the last try.
    error_code: Mapped[str | None]  # Set if the course's rules refused it.
