"""Teams of several students, and a budget of late days."""

import sqlalchemy as sa
from alembic import op

from grader.db.types import Json, UtcDateTime

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("courses", sa.Column("late_day_budget", sa.Integer(), nullable=True))
    op.add_column("enrollments", sa.Column("extra_late_days", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("teams", sa.Column("name", sa.Text(), nullable=True))
    for column in [
        sa.Column("late_day_cap", sa.Integer(), nullable=True),
        sa.Column("team_size", sa.Integer(), nullable=False, server_default="1"),
        sa.Column("students_form_teams", sa.Boolean(), nullable=False, server_default=sa.true()),
        sa.Column("had_teams", sa.Boolean(), nullable=False, server_default=sa.false()),
    ]:
        op.add_column("assignments", column)
    op.create_table(
        "former_members",
        sa.Column("assignment_id", sa.Integer(), sa.ForeignKey("assignments.id"), primary_key=True),
        sa.Column("user_id", sa.Integer(), sa.ForeignKey("users.id"), primary_key=True),
        sa.Column("team_id", sa.Integer(), sa.ForeignKey("teams.id"), primary_key=True, index=True),
    )
    op.create_table(
        "team_invitations",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("assignment_id", sa.Integer(), sa.ForeignKey("assignments.id"), nullable=False),
        sa.Column("sender_id", sa.Integer(), sa.ForeignKey("users.id"), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("invitee_id", sa.Integer(), sa.ForeignKey("users.id"), nullable=True, index=True),
        sa.Column("sent_at", UtcDateTime(), nullable=False),
        sa.Column("consents", Json, nullable=False),
        sa.UniqueConstraint("assignment_id", "sender_id", "address", name="uq_team_invitations_assignment_id"),
        sqlite_autoincrement=True,
    )
