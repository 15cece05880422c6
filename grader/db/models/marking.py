from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from grader.db.models.accounts import User
from grader.db.models.base import Base


class MarkingLease(Base):
    """Work that one marker has been handed, or has skipped. It keeps markers apart, and forbids nothing."""

    __tablename__ = "marking_leases"

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignments.id", ondelete="CASCADE"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)  # A rubric's id, or that of a written question's part.
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id", ondelete="CASCADE"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    expires_at: Mapped[datetime]
    skipped: Mapped[bool] = mapped_column(default=False)

    user: Mapped[User] = relationship()
