"""Students choose names for a leaderboard, and evaluations keep the private metrics that decide its final ranking."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("evaluations", sa.Column("private_metrics", sa.Text(), nullable=True))
    op.create_table(
        "competitors",
        sa.Column("assignment_id", sa.Integer(), sa.ForeignKey("assignments.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("user_id", sa.Integer(), sa.ForeignKey("users.id"), primary_key=True),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("name_key", sa.Text(), nullable=True),
        sa.Column("hidden", sa.Boolean(), nullable=False),
        sa.UniqueConstraint("assignment_id", "name_key"),
    )
