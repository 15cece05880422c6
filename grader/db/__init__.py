"""SQLAlchemy models and sessions."""

from grader.db.database import Database

__all__ = ["Database"]
