from datetime import datetime
from enum import StrEnum
from fractions import Fraction

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from grader.db.models.accounts import User
from grader.db.models.base import Base
from grader.db.models.labs import LabVersion
from grader.db.models.submissions import Submission
from grader.db.types import choice, utcnow


class DisputeStatus(StrEnum):
    OPEN = "open"  # Waits for staff.
    ANSWERED = "answered"  # Staff have replied, and not resolved it.
    CHANGED = "changed"
    UNCHANGED = "unchanged"


UNRESOLVED = (DisputeStatus.OPEN, DisputeStatus.ANSWERED)


class DisputeMessage(Base):
    __tablename__ = "dispute_messages"

    id: Mapped[int] = mapped_column(primary_key=True)
    dispute_id: Mapped[int] = mapped_column(ForeignKey("disputes.id", ondelete="CASCADE"), index=True)
    author_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    by_staff: Mapped[bool]
    at: Mapped[datetime] = mapped_column(default=utcnow)
    text: Mapped[str]
    outcome: Mapped[str | None]  # If it resolved the dispute, what was changed.

    author: Mapped[User] = relationship()


class Dispute(Base):
    """What the pages call a regrade request. A `Regrade` is another thing: running the whole class again."""

    __tablename__ = "disputes"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id", ondelete="CASCADE"), index=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))  # Who opened it. It is their whole team's.
    target: Mapped[str]  # As `disputes.targets.Target.id` was then.
    lab_version_id: Mapped[int | None] = mapped_column(ForeignKey("lab_versions.id"))  # In which a check has that id.
    title: Mapped[str]  # Of the target, which may be deleted later.
    status: Mapped[DisputeStatus] = mapped_column(choice(DisputeStatus), default=DisputeStatus.OPEN)
    updated_at: Mapped[datetime] = mapped_column(default=utcnow)

    submission: Mapped[Submission] = relationship()
    user: Mapped[User] = relationship()
    lab_version: Mapped[LabVersion | None] = relationship()
    messages: Mapped[list[DisputeMessage]] = relationship(order_by=DisputeMessage.id)


class Grant(Base):
    """The share of one check's points that staff gave one submission. `grading.grants` applies it."""

    __tablename__ = "grants"

    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id", ondelete="CASCADE"), primary_key=True)
    lab_version_id: Mapped[int] = mapped_column(ForeignKey("lab_versions.id"), primary_key=True)
    check_id: Mapped[str] = mapped_column(primary_key=True)  # In that version. Its key finds it in the others.
    share: Mapped[Fraction]

    lab_version: Mapped[LabVersion] = relationship()
