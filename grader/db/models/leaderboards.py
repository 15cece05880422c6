from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from grader.db.models.base import Base


class Competitor(Base):
    """How a student appears on one leaderboard. Teams change, so a team's name stays with the member who chose it."""

    __tablename__ = "competitors"
    __table_args__ = (UniqueConstraint("assignment_id", "name_key"),)

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignments.id", ondelete="CASCADE"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    name: Mapped[str | None]
    name_key: Mapped[str | None]  # The name without case, accents, spaces or punctuation.
    hidden: Mapped[bool] = mapped_column(default=False)  # By staff. It hides the student's whole team.
