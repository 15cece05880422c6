"""`Database.migrate` runs this inside a transaction of its own."""

from alembic import context

from grader.db.models import Base

context.configure(
    connection=context.config.attributes["connection"], target_metadata=Base.metadata, render_as_batch=True
)
context.run_migrations()
