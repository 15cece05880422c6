from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from grader.db.models.base import Base
from grader.db.types import utcnow


class SentForm(Base):
    """A form that a browser has posted, kept so that any web process can tell when it is posted again."""

    __tablename__ = "sent_forms"

    key: Mapped[str] = mapped_column(primary_key=True)
    sent_at: Mapped[datetime] = mapped_column(default=utcnow)
    expires_at: Mapped[datetime] = mapped_column(index=True)
    reply: Mapped[bytes | None]  # Encrypted. None while the form is being carried out, and empty if that broke off.
