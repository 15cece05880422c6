"""The search for the faulty line that follows a run, and an assignment's switch for it."""

import sqlalchemy as sa
from alembic import op

from grader.db.types import UtcDateTime

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("assignments", sa.Column("suspects", sa.Boolean(), nullable=False, server_default=sa.true()))
    op.create_table(
        "searches",
        sa.Column(
            "id", sa.Integer(), sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True, autoincrement=False
        ),
        sa.Column("queued_at", UtcDateTime(), nullable=False),
        sa.Column("due_at", UtcDateTime(), nullable=True, index=True),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("diagnosis_ids", sa.Text(), nullable=True),
        sa.Column("follow_up", sa.Text(), nullable=True),
    )
