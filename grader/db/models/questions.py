from datetime import datetime
from fractions import Fraction
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from grader.db.models.accounts import User
from grader.db.models.base import Base
from grader.db.models.submissions import Mark
from grader.db.types import Json, utcnow


class Draft(Base):
    """What a student has typed so far, by part, whether or not it can be read."""

    __tablename__ = "drafts"

    assignment_id: Mapped[str] = mapped_column(ForeignKey("assignments.id", ondelete="CASCADE"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    answers: Mapped[dict[str, str]] = mapped_column(Json)
    saved_at: Mapped[datetime] = mapped_column(default=utcnow)


class Answer(Base):
    """One part of a sheet, as typed, with what staff made of it."""

    __tablename__ = "answers"

    sheet_id: Mapped[int] = mapped_column(ForeignKey("sheets.id"), primary_key=True)
    part: Mapped[str] = mapped_column(primary_key=True)
    text: Mapped[str]
    waiting: Mapped[bool] = mapped_column(default=False)
    met: Mapped[list[int]] = mapped_column(Json, default=list)  # Places in the rubric, from 0.
    given_share: Mapped[Fraction | None]  # Of the part's points, in place of what the rubric or the key gives.
    comment: Mapped[str] = mapped_column(default="")
    revision: Mapped[int] = mapped_column(default=0)  # How often it has been marked.
    marked_by_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))

    marked_by: Mapped[User | None] = relationship()


class Sheet(Base):
    """Answers that were handed in. Its mark is the attempt that the grade is derived from."""

    __tablename__ = "sheets"

    id: Mapped[int] = mapped_column(ForeignKey("marks.id"), primary_key=True, autoincrement=False)
    paper: Mapped[dict[str, Any]] = mapped_column(Json)  # The questions as this student had them, with their key.

    mark: Mapped[Mark] = relationship(lazy="joined", innerjoin=True)
    answers: Mapped[list[Answer]] = relationship(lazy="selectin")
