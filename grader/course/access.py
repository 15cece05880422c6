"""The one place that decides who may see and do what.

Students see their own work. TAs also see everyone's, and adjust one student's grade. Instructors also run the roster,
assignments and regrades. An administrator is an instructor of every course. A CI token has a student's rights at
most, and only where a caller allows it. To an outsider, nothing in a course exists.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session, joinedload

from grader.course.errors import Forbidden, NotFound
from grader.db.models import (
    Assignment,
    AssignmentKind,
    Course,
    Enrollment,
    Feedback,
    Regrade,
    Role,
    Submission,
    TokenKind,
    User,
)
from grader.judge.report import Report

_RANK = {Role.STUDENT: 0, Role.TA: 1, Role.INSTRUCTOR: 2}

ADMITTED = ~Enrollment.dropped & ~Enrollment.unconfirmed

# Every upload runs these, so they are built once.
_ROLE = select(Enrollment.role).where(
    Enrollment.course_id == bindparam("course"), Enrollment.user_id == bindparam("user"), ADMITTED
)
_ASSIGNMENT = (
    select(Assignment)
    .where(Assignment.id == bindparam("id"))
    .options(joinedload(Assignment.course, innerjoin=True), joinedload(Assignment.lab_version, innerjoin=True))
)
_SUBMISSION = (
    select(Submission)
    .where(Submission.id == bindparam("id"))
    .options(
        joinedload(Submission.assignment, innerjoin=True).options(
            joinedload(Assignment.course, innerjoin=True), joinedload(Assignment.lab_version, innerjoin=True)
        )
    )
)


@dataclass(frozen=True)
class Actor:
    user_id: int
    is_admin: bool = False
    via: TokenKind = TokenKind.SESSION
    token_id: int | None = None


def role_in(session: Session, actor: Actor, course_id: str) -> Role | None:
    """The role that the actor may act in. It is read once in a transaction."""
    known: dict[tuple[Actor, str], Role | None] = session.info.setdefault("roles", {})
    if (actor, course_id) not in known:
        role = (
            Role.INSTRUCTOR if actor.is_admin else session.scalar(_ROLE, {"course": course_id, "user": actor.user_id})
        )
        known[actor, course_id] = Role.STUDENT if role and actor.via is TokenKind.CI else role
    return known[actor, course_id]


def is_staff(session: Session, actor: Actor, course_id: str) -> bool:
    return role_in(session, actor, course_id) in (Role.TA, Role.INSTRUCTOR)


def require_person(actor: Actor) -> None:
    if actor.via is TokenKind.CI:
        raise Forbidden("A CI token can only submit a file and read its result.")


def require_admin(actor: Actor) -> None:
    require_person(actor)
    if not actor.is_admin:
        raise Forbidden("Only an administrator can do this.")


def require_any_instructor(session: Session, actor: Actor) -> None:
    require_person(actor)
    if not (actor.is_admin or _taught_by(session, actor)):
        raise Forbidden("Only an instructor can do this.")


def course_for(session: Session, actor: Actor, course_id: str, need: Role = Role.STUDENT) -> Course:
    require_person(actor)
    course = session.get(Course, course_id)
    _require(session, actor, course.id if course else None, need, f"course {course_id}")
    assert course
    return course


def assignment_for(
    session: Session, actor: Actor, assignment_id: str, need: Role = Role.STUDENT, *, ci: bool = False
) -> Assignment:
    if not ci:
        require_person(actor)
    assignment = session.scalar(_ASSIGNMENT, {"id": assignment_id})
    _require(session, actor, assignment.course_id if assignment else None, need, f"assignment {assignment_id}")
    assert assignment
    return assignment


def assignments_for(session: Session, actor: Actor, course_id: str) -> Sequence[Assignment]:
    course_for(session, actor, course_id)
    query = select(Assignment).filter_by(course_id=course_id).options(joinedload(Assignment.lab_version))
    return session.scalars(query.order_by(Assignment.due_at.nulls_last(), Assignment.created_at, Assignment.id)).all()


def submission_for(
    session: Session, actor: Actor, submission_id: int, need: Role = Role.STUDENT, *, ci: bool = False
) -> Submission:
    if not ci:
        require_person(actor)
    submission = session.scalar(_SUBMISSION, {"id": submission_id})
    course_id = submission.assignment.course_id if submission else None
    if submission and course_id and submission.user_id != actor.user_id and not is_staff(session, actor, course_id):
        course_id = None
    _require(session, actor, course_id, need, f"submission {submission_id}")
    assert submission
    return submission


def regrade_for(session: Session, actor: Actor, regrade_id: int, need: Role) -> Regrade:
    require_person(actor)
    regrade = session.get(Regrade, regrade_id)
    _require(session, actor, regrade.assignment.course_id if regrade else None, need, f"regrade {regrade_id}")
    assert regrade
    return regrade


def member_for(session: Session, actor: Actor, course_id: str, user_id: int, need: Role) -> Enrollment:
    """Someone's place in a course, dropped or not."""
    course_for(session, actor, course_id, need)
    if member := session.get(Enrollment, (course_id, user_id)):
        return member
    raise NotFound(f"There is no user {user_id} in this course.")


def user_for(session: Session, actor: Actor, user_id: int) -> User:
    require_admin(actor)
    if user := session.get(User, user_id):
        return user
    raise NotFound(f"There is no user {user_id}.")


def require_open(session: Session, actor: Actor, assignment: Assignment, now: datetime) -> None:
    """The handout and the starter are for staff until the assignment opens."""
    if assignment.opens_at and now < assignment.opens_at and not is_staff(session, actor, assignment.course_id):
        raise Forbidden("This assignment has not opened yet.", "not_open")


def accounts_in_care(session: Session, actor: Actor, users: Collection[User]) -> set[int]:
    """Whose sign-in link the actor may hold, or address change: those whose account opens nothing new to the actor."""
    require_person(actor)
    if actor.is_admin:
        return {user.id for user in users}
    taught = _taught_by(session, actor)
    ours = select(Enrollment.user_id).where(Enrollment.course_id.in_(taught))
    elsewhere = session.scalars(
        select(Enrollment.user_id).where(Enrollment.user_id.in_(ours), Enrollment.course_id.not_in(taught))
    )
    # The audit log must be able to tell one member of staff from another.
    colleagues = session.scalars(
        ours.join(Enrollment.user).where(Enrollment.role != Role.STUDENT, User.activated_at.is_not(None))
    )
    allowed = set(session.scalars(ours)) - set(elsewhere) - set(colleagues)
    return {user.id for user in users if user.id in allowed and not user.is_admin}


def feedback_is_out(assignment: Assignment) -> bool:
    return assignment.released or assignment.feedback is Feedback.AT_ONCE


def report_for_student(report: Report, assignment: Assignment, *, over_limit: bool, past_due: bool) -> Report | None:
    """A syntax error is always shown. Otherwise an upload past the limit would be a free attempt."""
    if not report.unreadable and not (feedback_is_out(assignment) and not over_limit):
        return None
    return report.for_student(due=past_due, published=assignment.released)


def student_sees_grade(assignment: Assignment, *, past_due: bool) -> bool:
    """Until release, a total that includes hidden checks would give them away."""
    shown = {"visible", "after_due_date"} if past_due else {"visible"}
    checks = (assignment.lab_version.checks or []) if assignment.kind is AssignmentKind.LAB else []
    return assignment.released or (feedback_is_out(assignment) and all(c["visibility"] in shown for c in checks))


def _taught_by(session: Session, actor: Actor) -> list[str]:
    teaches = (Enrollment.user_id == actor.user_id, Enrollment.role == Role.INSTRUCTOR, ADMITTED)
    return list(session.scalars(select(Enrollment.course_id).where(*teaches)))


def _require(session: Session, actor: Actor, course_id: str | None, need: Role, what: str) -> None:
    role = role_in(session, actor, course_id) if course_id else None
    if role is None:
        raise NotFound(f"There is no {what}, or it is not yours to see.")
    if _RANK[role] < _RANK[need]:
        raise Forbidden(f"Only {'the staff' if need is Role.TA else 'an instructor'} of this course can do this.")
