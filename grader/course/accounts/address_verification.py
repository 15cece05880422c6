"""Whether an account is known to be in its owner's hands.

Any instructor can put any address on a roster and use the link themselves. So an account that was entered by a link
shown to an instructor is unproven: it opens their course, and another only with that one's invitation. A link from the
mail or from an administrator, or a campus sign-in, proves the owner and shuts out whoever came before.

Callers hold the `accounts` advisory lock.
"""

from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from grader.db.models import Enrollment, Link, Token, User


def prove(session: Session, user: User) -> None:
    shut_out_earlier_holders(session, user)
    user.unproven = False
    session.execute(delete(Link).where(Link.user_id == user.id, Link.course_id.is_not(None)))
    session.execute(update(Enrollment).filter_by(user_id=user.id, unconfirmed=True).values(unconfirmed=False))


def confine(session: Session, user: User, course_id: str) -> None:
    user.unproven = True
    elsewhere = Enrollment.course_id != course_id
    session.execute(update(Enrollment).filter_by(user_id=user.id).values(unconfirmed=elsewhere))


def shut_out_earlier_holders(session: Session, user: User) -> None:
    if user.unproven:
        user.password_hash = None
        session.execute(delete(Token).where(Token.user_id == user.id))


def cancel_links(session: Session, user: User) -> None:
    """Before an account gains rights or changes hands: a link to it may be in somebody else's list."""
    session.execute(delete(Link).where(Link.user_id == user.id))
