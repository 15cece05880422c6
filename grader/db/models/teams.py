from datetime import datetime

from sqlalchemy import ForeignKey, UniqueConstraint, select, union_all
from sqlalchemy.orm import Mapped, mapped_column, relationship

from grader.db.models.base import Base
from grader.db.types import Json, utcnow


class TeamMember(Base):
    __tablename__ = "team_members"
    __table_args__ = ({"sqlite_with_rowid": False},)  # The gradebook then reads the table in the order that it needs.

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignments.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"), index=True)


class FormerMember(Base):
    """A team ends when someone leaves it. Its uploads stay with all who were in it then, and reach nobody else."""

    __tablename__ = "former_members"

    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignments.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"), primary_key=True, index=True)


# Every team that a student is or was in. Their uploads are those of all these teams.
MEMBERSHIPS = union_all(
    *(select(table.assignment_id, table.user_id, table.team_id) for table in (TeamMember, FormerMember))
).subquery("memberships")


class Team(Base):
    """Who hands in together for one assignment. A lone student gets a team of one on first handing in."""

    __tablename__ = "teams"

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignments.id"), index=True)
    name: Mapped[str | None]  # From the file that staff imported.

    members: Mapped[list[TeamMember]] = relationship()
    former_members: Mapped[list[FormerMember]] = relationship()

    @property
    def holder_ids(self) -> list[int]:
        """The user ids of those whose work its uploads are."""
        return sorted({each.user_id for each in self.members} | {each.user_id for each in self.former_members})


class TeamInvitation(Base):
    """Stored whether or not its address is a classmate's, so that its sender cannot tell."""

    __tablename__ = "team_invitations"
    # An old page must never answer a later invitation.
    __table_args__ = (UniqueConstraint("assignment_id", "sender_id", "address"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignments.id"))
    sender_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    address: Mapped[str]  # An email address or a login, in lower case.
    invitee_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"), index=True)
    sent_at: Mapped[datetime] = mapped_column(default=utcnow)
    # By user id, the revision of the members and uploads that they agreed to.
    consents: Mapped[dict[str, str]] = mapped_column(Json, default=dict)
