"""Students get notices. Each upload that has a comment gets one, already read, so that its assignment links to it."""

import sqlalchemy as sa
from alembic import op

from grader.db.types import UtcDateTime

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "notices",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("user_id", sa.Integer(), sa.ForeignKey("users.id"), nullable=False, index=True),
        sa.Column(
            "assignment_id",
            sa.Integer(),
            sa.ForeignKey("assignments.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("rubric_id", sa.Integer(), sa.ForeignKey("parts.id", ondelete="CASCADE"), nullable=True),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("at", UtcDateTime(), nullable=False),
        sa.Column("read", sa.Boolean(), nullable=False),
        sa.Column("mailed", sa.Boolean(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.execute(
        """INSERT INTO notices (user_id, assignment_id, kind, path, at, read, mailed)
        SELECT s.user_id, s.assignment_id, 'comment', '/submissions/' || s.id, max(c.at), true, true
        FROM comments c JOIN submissions s ON s.id = c.submission_id WHERE NOT s.trial
        GROUP BY s.id, s.user_id, s.assignment_id ORDER BY max(c.at)"""
    )
