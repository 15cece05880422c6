from datetime import datetime
from fractions import Fraction

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from grader.db.models.accounts import User
from grader.db.models.assignments import Assignment
from grader.db.models.base import Base
from grader.db.types import utcnow


class File(Base):
    """The bytes exactly as uploaded, stored once under their SHA-256."""

    __tablename__ = "files"

    hash: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class Submission(Base):
    __tablename__ = "submissions"
    __table_args__ = (Index(None, "assignment_id", "user_id", "received_at", "id", "uploaded_by_id", "repeats_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[str] = mapped_column(ForeignKey("assignments.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    uploaded_by_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    received_at: Mapped[datetime] = mapped_column(default=utcnow)
    filename: Mapped[str]  # Display text only.
    file_hash: Mapped[str] = mapped_column(ForeignKey("files.hash"))
    # An earlier upload of the same file, where only grading those in between can tell whether this is a duplicate.
    repeats_id: Mapped[int | None]
    repository: Mapped[str | None]
    commit: Mapped[str | None]
    pull_request: Mapped[int | None]

    assignment: Mapped[Assignment] = relationship()
    user: Mapped[User] = relationship(foreign_keys=[user_id])
    uploaded_by: Mapped[User] = relationship(foreign_keys=[uploaded_by_id])
    file: Mapped[File] = relationship()


class SeenCommit(Base):
    """Each commit that sent a submission's file, so that running its job again changes nothing."""

    __tablename__ = "seen_commits"

    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"), primary_key=True)
    commit: Mapped[str] = mapped_column(primary_key=True)


class Comment(Base):
    __tablename__ = "comments"

    id: Mapped[int] = mapped_column(primary_key=True)
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"), index=True)
    author_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    at: Mapped[datetime] = mapped_column(default=utcnow)
    text: Mapped[str]

    author: Mapped[User] = relationship()


class Mark(Base):
    """An attempt that no run scores, such as written answers. The grade takes it under the same policy as an upload."""

    __tablename__ = "marks"
    __table_args__ = (Index(None, "assignment_id", "user_id", "received_at", "id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[str] = mapped_column(ForeignKey("assignments.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    received_at: Mapped[datetime] = mapped_column(default=utcnow)
    share: Mapped[Fraction | None]  # Of the assignment's points, from 0 to 1. None while it waits to be marked.
