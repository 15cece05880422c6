"""A run keeps its signs of tampering apart from its report, so that staff can list the flagged uploads."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("runs", sa.Column("tampering", sa.Text(), nullable=True))
