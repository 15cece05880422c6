"""Gets people into their accounts: by mail where SMTP is set up, and otherwise by links that staff pass on."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from grader.course import access, audit, mail
from grader.course.access import Actor
from grader.course.accounts.links import issue_link
from grader.course.courses import courses
from grader.course.courses.lms import inert_cell
from grader.course.errors import Forbidden
from grader.db import Database
from grader.db.models import LinkPurpose, Role
from grader.settings import Settings

_NOT_IN_CARE = "This account has rights beyond your students', so only an administrator can get a link to it."


@dataclass
class Invitation:
    user_id: int
    name: str
    email: str | None
    login: str | None
    sent: bool = False
    url: str | None = None  # To pass on, where no mail was sent.
    problem: str | None = None


def invite(
    database: Database, settings: Settings, actor: Actor, course_id: str, user_ids: Sequence[int] | None = None
) -> list[Invitation]:
    """Invite the members who cannot get in yet: all, or those in `user_ids`. Earlier invitations stay good."""
    with database.write() as session:
        course = access.course_for(session, actor, course_id, Role.INSTRUCTOR)
        wanted = None if user_ids is None else set(user_ids)
        members = courses.list_members(session, actor, course_id)
        users = [m.user for m in members if m.needs_invitation and (wanted is None or m.user_id in wanted)]
        text = f"You have been added to {course.title}. Choose your password within {settings.invitation_days} days:"
        mails = [
            mail.Mail(
                user.email,
                f"Your account for {course.title}",
                f"{text}\n\n{issue_link(session, settings, LinkPurpose.INVITATION, user.id)}\n",
            )
            for user in users
            if user.email and settings.smtp_host
        ]
        audit.log(session, actor, course_id, "invite", f"Invitations made: {len(users)}")
    sent = mail.send(settings, mails)
    invitations = [Invitation(u.id, u.name, u.email, u.login, sent=u.email in sent) for u in users]
    # A mailed link proves its owner, so what is shown is never the same link.
    with database.write() as session:
        in_care = access.accounts_in_care(session, actor, users)
        for user, invitation in zip(users, invitations, strict=True):
            if invitation.sent:
                continue
            if user.id in in_care or (user.unproven and user.password_hash and not user.is_admin):
                invitation.url = _link_to_show(session, settings, actor, LinkPurpose.INVITATION, user.id, course_id)
                if not (user.email or user.login):
                    invitation.problem = "With no address or login, this person can sign in only by link."
            else:
                invitation.problem = _NOT_IN_CARE
    return invitations


def as_csv(invitations: Sequence[Invitation]) -> bytes:
    """Those that were not mailed, ready for a mail merge."""
    rows = [[i.name, i.email or "", i.login or "", i.url or "", i.problem or ""] for i in invitations if not i.sent]
    file = io.StringIO()
    csv.writer(file).writerows(map(inert_cell, row) for row in [["Name", "Email", "Login", "Link", "Note"], *rows])
    return file.getvalue().encode("utf-8-sig")


def reset_link(session: Session, settings: Settings, actor: Actor, user_id: int, course_id: str | None = None) -> str:
    """A link that sets someone's password, to hand over where mail cannot. Only an administrator needs no course."""
    if course_id:
        user = access.member_for(session, actor, course_id, user_id, Role.INSTRUCTOR).user
        audit.log(session, actor, course_id, "reset_link", "Made a password reset link", user_id)
    else:
        user = access.user_for(session, actor, user_id)
    if user.id not in access.accounts_in_care(session, actor, [user]):
        raise Forbidden(_NOT_IN_CARE)
    return _link_to_show(session, settings, actor, LinkPurpose.RESET, user.id, course_id)


def _link_to_show(
    session: Session, settings: Settings, actor: Actor, purpose: LinkPurpose, user_id: int, course_id: str | None
) -> str:
    return issue_link(session, settings, purpose, user_id, None if actor.is_admin else course_id)
