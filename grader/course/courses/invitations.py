"""Gets people into their accounts: by mail where SMTP is set up, and otherwise by links that staff pass on."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from grader.course import access, audit, jobs
from grader.course.access import Actor
from grader.course.accounts.links import issue_link, mail_link
from grader.course.courses import courses
from grader.course.courses.lms import write_table
from grader.course.errors import Forbidden
from grader.db import Database
from grader.db.models import Course, Enrollment, JobKind, LinkPurpose, Role, User
from grader.settings import Settings

_NOT_IN_CARE = "This account has rights beyond your students', so only an administrator can get a link to it."


@dataclass
class Invitation:
    user_id: int
    name: str
    email: str | None
    login: str | None
    sent: bool = False  # Queued for mailing. The course's queue shows a mail that then fails.
    url: str | None = None  # To pass on, where no mail was sent.
    problem: str | None = None


def invite(
    session: Session, settings: Settings, actor: Actor, course_id: str, user_ids: Sequence[int] | None = None
) -> list[Invitation]:
    """Invite the members who cannot get in yet: all, or those in `user_ids`. Earlier invitations stay good."""
    courses.lock_members(session, actor, course_id)
    wanted = None if user_ids is None else set(user_ids)
    members = courses.list_members(session, actor, course_id)
    users = [m.user for m in members if m.needs_invitation and (wanted is None or m.user_id in wanted)]
    in_care = access.accounts_in_care(session, actor, users)
    audit.log(session, actor, course_id, "invite", f"Invitations made: {len(users)}")
    invitations = []
    for user in users:
        invitation = Invitation(user.id, user.name, user.email, user.login)
        invitations.append(invitation)
        if user.email and settings.smtp_host and _queue_mail(session, settings, course_id, user):
            invitation.sent = True
        elif access.may_show_invitation(user, in_care):
            # A mailed link proves its owner, so what is shown is never the same link.
            invitation.url = _link_to_show(session, settings, actor, LinkPurpose.INVITATION, user.id, course_id)
            if not (user.email or user.login):
                invitation.problem = "With no address or login, this person can sign in only by link."
        else:
            invitation.problem = _NOT_IN_CARE
    return invitations


def _queue_mail(session: Session, settings: Settings, course_id: str, user: User) -> bool:
    """Whether it is likely to arrive, which it is not if the last try at this address failed."""
    subject, description = f"user {user.id} in {course_id}", f"An invitation to {user.email}"
    earlier = jobs.latest_job(session, JobKind.INVITATION_MAIL, subject)
    failed_before = earlier and earlier.error and earlier.description == description
    arguments = {"user_id": user.id, "to_course": course_id, "public_url": settings.public_url}
    jobs.add_job(session, JobKind.INVITATION_MAIL, subject, course_id, description, **arguments)
    return not failed_before


def mail_invitation(database: Database, settings: Settings, *, user_id: int, to_course: str, public_url: str) -> None:
    """The job."""
    with database.read() as session:
        member = session.get(Enrollment, (to_course, user_id))
        if not (member and member.needs_invitation):
            return
        title = session.get_one(Course, to_course).title
    text = f"You have been added to {title}. Choose your password within {settings.invitation_days} days:"
    subject = f"Your account for {title}"
    mail_link(
        database, settings, public_url, LinkPurpose.INVITATION, user_id, subject, lambda url: f"{text}\n\n{url}\n"
    )


def as_csv(invitations: Sequence[Invitation]) -> bytes:
    """Those that were not mailed, ready for a mail merge."""
    rows = [[i.name, i.email or "", i.login or "", i.url or "", i.problem or ""] for i in invitations if not i.sent]
    return write_table([["Name", "Email", "Login", "Link", "Note"], *rows])


def reset_link(session: Session, settings: Settings, actor: Actor, user_id: int, course_id: str | None = None) -> str:
    """A link that sets someone's password, to hand over where mail cannot. Only an administrator needs no course."""
    if course_id:
        courses.lock_members(session, actor, course_id)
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
    return issue_link(session, settings, purpose, user_id, None if access.vouches_for_identity(actor) else course_id)
