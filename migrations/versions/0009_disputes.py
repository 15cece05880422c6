"""Regrade requests, their window, and the points that staff give for a check."""

import sqlalchemy as sa
from alembic import op

from grader.db.types import UtcDateTime

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("assignments", sa.Column("disputes_open_at", UtcDateTime(), nullable=True))
    op.add_column("assignments", sa.Column("disputes_close_at", UtcDateTime(), nullable=True))
    op.create_table(
        "disputes",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("submission_id", sa.Integer(), _goes_with("submissions.id"), nullable=False, index=True),
        sa.Column("user_id", sa.Integer(), sa.ForeignKey("users.id"), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("lab_version_id", sa.Integer(), sa.ForeignKey("lab_versions.id"), nullable=True),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("updated_at", UtcDateTime(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "dispute_messages",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("dispute_id", sa.Integer(), _goes_with("disputes.id"), nullable=False, index=True),
        sa.Column("author_id", sa.Integer(), sa.ForeignKey("users.id"), nullable=False),
        sa.Column("by_staff", sa.Boolean(), nullable=False),
        sa.Column("at", UtcDateTime(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=True),
    )
    op.create_table(
        "grants",
        sa.Column("submission_id", sa.Integer(), _goes_with("submissions.id"), primary_key=True),
        sa.Column("lab_version_id", sa.Integer(), sa.ForeignKey("lab_versions.id"), primary_key=True),
        sa.Column("check_id", sa.Text(), primary_key=True),
        sa.Column("share", sa.Text(), nullable=False),
    )


def _goes_with(column: str) -> sa.ForeignKey:
    return sa.ForeignKey(column, ondelete="CASCADE")
