"""The locks on grades, which are always taken in this order: the course, its students by user id, then rows.

A change for the whole class holds the course alone. Any other shares the course, and holds the students of one team.
"""

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.errors import NotFound
from grader.db.database import advisory_lock, has_concurrent_writers
from grader.db.models import MEMBERSHIPS, Assignment, Course, Role

# Two lookups, since SQLite would read the whole of both tables for a join of them.
_MATES = select(MEMBERSHIPS.c.user_id).where(MEMBERSHIPS.c.team_id.in_(bindparam("teams", expanding=True)))
_AGAIN = select(Assignment).where(Assignment.id == bindparam("id")).options(*access.WHOLE_ASSIGNMENT)


def team_of(session: Session, assignment_id: int, user_id: int) -> list[int]:
    """The user ids of the student and of all who share an upload with them: their teammates, past and present."""
    teams = access.team_ids_of(session, assignment_id, user_id)
    return sorted(set(session.connection().scalars(_MATES, {"teams": teams}))) if teams else [user_id]


def lock_course(session: Session, course_id: str) -> None:
    """Wait for every change under way in the course, and hold new ones back. What was read before is read again."""
    if has_concurrent_writers(session):
        advisory_lock(session, f"course {course_id}")
        session.flush()
        session.expire_all()


def lock_as_instructor(session: Session, actor: Actor, course_id: str) -> Course:
    """`lock_course` for one who teaches it. Gives the course as it is after the wait, in which it may be deleted."""
    access.course_for(session, actor, course_id, Role.INSTRUCTOR)
    lock_course(session, course_id)
    return access.course_for(session, actor, course_id, Role.INSTRUCTOR)


def lock_team(session: Session, course_id: str, assignment_id: int, user_id: int) -> None:
    """For a session that has read nothing yet. Who is in a team changes only under `lock_course`."""
    if has_concurrent_writers(session):
        advisory_lock(session, f"course {course_id}", shared=True)
        for member in team_of(session, assignment_id, user_id):
            advisory_lock(session, f"student {course_id} {member}")


def lock_for_change(session: Session, assignment: Assignment, user_id: int | None = None) -> None:
    """Before changing one team's work or grades, or with no `user_id` everyone's. What was read is read again."""
    if has_concurrent_writers(session):
        id, address = assignment.id, assignment.address
        if user_id:
            lock_team(session, assignment.course_id, id, user_id)
            session.flush()
            session.expire_all()
        else:
            lock_course(session, assignment.course_id)
        if not session.scalars(_AGAIN, {"id": id}).unique().all():
            raise NotFound(f"The assignment {address} has just been deleted.")
    access.require_unarchived(assignment.course)
