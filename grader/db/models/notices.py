from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from grader.db.models.assignments import Assignment
from grader.db.models.base import Base
from grader.db.types import choice, utcnow


class NoticeKind(StrEnum):
    COMMENT = "comment"
    RELEASE = "release"
    FEEDBACK = "feedback"  # Held back until the policy changed, though not by a release.
    MARK = "mark"
    REPLY = "reply"
    INVITATION = "invitation"
    TEAM = "team"


class Notice(Base):
    """Tells one student that there is something new on a page. It holds nothing of what is there."""

    __tablename__ = "notices"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignments.id", ondelete="CASCADE"), index=True)
    rubric_id: Mapped[int | None] = mapped_column(ForeignKey("parts.id", ondelete="CASCADE"))  # Of its marks.
    kind: Mapped[NoticeKind] = mapped_column(choice(NoticeKind))
    path: Mapped[str]  # Of the page.
    at: Mapped[datetime] = mapped_column(default=utcnow)
    read: Mapped[bool] = mapped_column(default=False)
    mailed: Mapped[bool] = mapped_column(default=False)

    assignment: Mapped[Assignment] = relationship()
