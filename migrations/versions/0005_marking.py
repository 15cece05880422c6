"""Rubrics, comments on lines, markers' leases and PDF reports."""

import sqlalchemy as sa
from alembic import op

from grader.db.types import UtcDateTime

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("assignments", sa.Column("pdf", sa.String(32), nullable=False, server_default="none"))
    op.add_column("assignments", sa.Column("hide_names", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("parts", sa.Column("title", sa.Text(), nullable=False, server_default=""))
    op.add_column("parts", sa.Column("points", sa.Text(), nullable=False, server_default="0"))
    op.add_column("parts", sa.Column("starts_full", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("parts", sa.Column("released", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("items", sa.Column("annotations", sa.Text(), nullable=False, server_default="[]"))
    op.create_table(
        "criteria",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("part_id", sa.Integer(), sa.ForeignKey("parts.id"), nullable=False, index=True),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("points", sa.Text(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "marking_leases",
        sa.Column("assignment_id", sa.Integer(), sa.ForeignKey("assignments.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("submission_id", sa.Integer(), sa.ForeignKey("submissions.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("user_id", sa.Integer(), sa.ForeignKey("users.id"), primary_key=True),
        sa.Column("expires_at", UtcDateTime(), nullable=False),
        sa.Column("skipped", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "pdfs",
        sa.Column("submission_id", sa.Integer(), sa.ForeignKey("submissions.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("file_hash", sa.Text(), sa.ForeignKey("files.hash"), nullable=False),
        sa.Column("pages", sa.Integer(), nullable=False),
    )
