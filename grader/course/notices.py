"""How students hear of a comment, a mark or a reply: on the course's page and, where there is mail, by mail.

A notice says only that a page has something new. It is neither listed nor mailed while that is held back.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import Field
from sqlalchemy import delete, insert, select, update
from sqlalchemy.orm import Session

from grader.course import access, jobs, mail
from grader.course.access import Actor
from grader.course.inputs import Id, Input
from grader.db import Database
from grader.db.database import settings_of
from grader.db.models import (
    MEMBERSHIPS,
    Assignment,
    Enrollment,
    JobKind,
    Notice,
    NoticeKind,
    Role,
    Submission,
    User,
)
from grader.settings import Settings

HEADLINES = {
    NoticeKind.COMMENT: "Comment from staff",
    NoticeKind.RELEASE: "Marks released",
    NoticeKind.FEEDBACK: "Feedback released",
    NoticeKind.MARK: "New or changed mark",
    NoticeKind.REPLY: "Reply to your regrade request",
}
# Staff save marks one after another, and each replaces the notice before it. So one mail follows the last of them.
MAIL_AFTER = {NoticeKind.MARK: timedelta(minutes=10)}


class Read(Input):
    up_to: Annotated[Id, Field(description="The newest notice that you saw. Any that came since stay unread.")]


@dataclass(frozen=True)
class NoticeView:
    id: int
    kind: NoticeKind
    headline: str
    assignment: str
    title: str  # The assignment's.
    path: str  # Of the page that has the news.
    at: datetime
    read: bool


def tell_team(session: Session, submission: Submission, kind: NoticeKind, path: str, *, by: int) -> None:
    """Call it inside the change that it tells of, which holds the team's lock. `by` is not told."""
    members = session.scalars(select(MEMBERSHIPS.c.user_id).filter_by(team_id=submission.team_id))
    tell(session, submission.assignment, kind, path, set(members) - {by})


def tell_of_release(session: Session, assignment: Assignment, kind: NoticeKind) -> None:
    """To every student with work. Withdrawing a release and making it again tells nobody twice."""
    students = select(Enrollment.user_id).filter_by(course_id=assignment.course_id, role=Role.STUDENT)
    told = select(Notice.user_id).filter_by(assignment_id=assignment.id, kind=kind, mailed=True)
    with_work = select(MEMBERSHIPS.c.user_id).where(
        MEMBERSHIPS.c.team_id.in_(select(Submission.team_id).filter_by(assignment_id=assignment.id)),
        MEMBERSHIPS.c.user_id.in_(students.where(access.ADMITTED)),
        MEMBERSHIPS.c.user_id.not_in(told),
    )
    path = f"/courses/{assignment.course_id}/assignments/{assignment.slug}"
    tell(session, assignment, kind, path, set(session.scalars(with_work)))


def tell(session: Session, assignment: Assignment, kind: NoticeKind, path: str, user_ids: Collection[int]) -> None:
    """Replaces an earlier notice about the same page, and its mail if that still waits. The queries are a fixed few."""
    if not user_ids:
        return
    about = {"assignment_id": assignment.id, "kind": kind, "path": path}
    replaced = delete(Notice).filter_by(**about).where(Notice.user_id.in_(user_ids)).returning(Notice.id)
    jobs.delete_jobs(session, JobKind.NOTICE_MAIL, [f"notice {id}" for id in session.scalars(replaced)])
    rows = [about | {"user_id": user_id} for user_id in sorted(user_ids)]
    added = session.scalars(insert(Notice).returning(Notice.id), rows).all()
    settings = settings_of(session)
    if settings.smtp_host and _is_shown(kind, assignment):
        jobs.add_jobs(
            session,
            JobKind.NOTICE_MAIL,
            {f"notice {id}": {"notice_id": id, "public_url": settings.public_url} for id in added},
            assignment.course_id,
            f"A mail to a student about {assignment.slug}: {HEADLINES[kind]}",
            MAIL_AFTER.get(kind, timedelta()),
        )


def list_notices(session: Session, actor: Actor, course_id: str) -> list[NoticeView]:
    """The actor's own, newest first."""
    assignments = {each.id: each for each in access.assignments_for(session, actor, course_id)}
    own = select(Notice).where(Notice.user_id == actor.user_id, Notice.assignment_id.in_(assignments))
    return [
        NoticeView(each.id, each.kind, HEADLINES[each.kind], about.slug, about.title, each.path, each.at, each.read)
        for each in session.scalars(own.order_by(Notice.id.desc()))
        if _is_shown(each.kind, about := assignments[each.assignment_id])
    ]


def mark_read(session: Session, actor: Actor, course_id: str, wanted: Read) -> None:
    access.require_unarchived(access.course_for(session, actor, course_id))
    seen = [each.id for each in list_notices(session, actor, course_id) if each.id <= wanted.up_to]
    session.execute(update(Notice).where(Notice.id.in_(seen)).values(read=True))


def mail_notice(database: Database, settings: Settings, *, notice_id: int, public_url: str) -> None:
    """The job. Since it was added, the news may have been withdrawn or read, or the student dropped."""
    with database.read() as session:
        notice = session.get(Notice, notice_id)
        if notice is None or notice.read or notice.mailed or not _is_shown(notice.kind, notice.assignment):
            return
        assignment, address = notice.assignment, session.get_one(User, notice.user_id).email
        if not (address and access.role_in(session, Actor(notice.user_id), assignment.course_id)):
            return
        subject = f"{HEADLINES[notice.kind]}: {assignment.title}"
        text = f"There is something new for you in {assignment.course.title}:\n\n{public_url}{notice.path}\n"
    mail.send(settings, mail.Mail(address, subject, text))
    with database.write() as session:
        session.execute(update(Notice).filter_by(id=notice_id).values(mailed=True))


def _is_shown(kind: NoticeKind, assignment: Assignment) -> bool:
    if kind is NoticeKind.RELEASE:
        return assignment.released
    return kind is NoticeKind.REPLY or shows_feedback(assignment)


def shows_feedback(assignment: Assignment) -> bool:
    """To every student, whatever their own deadline."""
    return access.Visible(assignment, staff_notes=False, past_due=False, finished=False).comments
