"""The demo course: made once, in a database of its own, and graded for real."""

from dataclasses import dataclass
from datetime import timedelta
from itertools import cycle
from pathlib import Path

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from grader.course import labs
from grader.course.access import Actor
from grader.course.accounts import accounts, links, tokens
from grader.course.assignments import assignments
from grader.course.courses import courses
from grader.course.questions import answering, papers
from grader.course.submissions import uploads
from grader.db.database import advisory_lock
from grader.db.models import (
    Assignment,
    Course,
    Instance,
    Link,
    LinkPurpose,
    PartKind,
    Priority,
    Role,
    Run,
    Token,
    TokenKind,
    User,
)
from grader.db.types import utcnow
from grader.errors import Refused
from grader.judge.labs import Lab, builtin_labs
from grader.questions import Number, has_questions, parts_of
from grader.settings import Settings

COURSE = "demo"
ADMIN, INSTRUCTOR = "admin@example.edu", "instructor@example.edu"
STUDENTS = [f"student{number}@example.edu" for number in range(1, 21)]

_WITH_SAMPLES = STUDENTS[10:]  # The first ten start with nothing handed in.
_TOKEN_NAME = "Printed by the demo"
_TOKENS_KEPT = 10


@dataclass(frozen=True)
class Welcome:
    links: dict[str, str]  # One-time sign-in links, by address.
    token: str  # The first student's.
    samples: dict[str, Path]  # A file to upload, by assignment id.


def prepare_demo(session: Session, settings: Settings) -> Welcome:
    """Make the course if it is not there yet, and fresh ways in either way."""
    advisory_lock(session, "demo")
    instance = session.get_one(Instance, 1)
    if not instance.demo and any(session.scalar(select(table).limit(1)) for table in (User, Course, Link)):
        raise Refused("--demo did not make this database, so it will not touch it. Give it an empty GRADER_DATA_DIR.")
    users = {email: accounts.find_or_add_user(session, email, _name(email)) for email in [ADMIN, INSTRUCTOR, *STUDENTS]}
    if not instance.demo:
        instance.demo = users[ADMIN].is_admin = True
        _make_course(session, settings, users)

    student = users[STUDENTS[0]]
    printed = select(Token.id).filter_by(user_id=student.id, name=_TOKEN_NAME).order_by(Token.id.desc())
    session.execute(delete(Token).where(Token.id.in_(printed.offset(_TOKENS_KEPT))))
    samples = {}
    for lab in builtin_labs().values():
        samples[lab.id] = settings.data_folder() / lab.filename
        samples[lab.id].write_text(lab.solution, encoding="utf-8")
    shown = [student.email or "", INSTRUCTOR, ADMIN]
    return Welcome(
        {email: links.issue_link(session, settings, LinkPurpose.SIGN_IN, users[email].id) for email in shown},
        tokens.issue_token(session, student.id, TokenKind.API, _TOKEN_NAME)[1],
        samples,
    )


def _make_course(session: Session, settings: Settings, users: dict[str, User]) -> None:
    admin = Actor(users[ADMIN].id, is_admin=True)
    courses.create_course(session, admin, courses.NewCourse(id=COURSE, title="Machine Learning (demo)", timezone="UTC"))
    courses.add_member(session, admin, COURSE, courses.NewMember(email=INSTRUCTOR, role=Role.INSTRUCTOR))
    for number, (email, section) in enumerate(zip(STUDENTS, cycle("AB"), strict=False), 1):
        member = courses.NewMember(email=email, student_id=f"{number:05}", section=section)
        courses.add_member(session, admin, COURSE, member)
    due = f"{utcnow() + timedelta(days=120):%Y-%m-%d}"
    for lab in builtin_labs().values():
        version, _ = labs.add_lab_version(session, lab)
        new = assignments.NewAssignment(id=lab.id, lab_version_id=version.id, due_at=due, max_per_hour=None)
        assignments.create_assignment(session, admin, COURSE, new)
        for email, history in zip(_WITH_SAMPLES, _histories(lab), strict=True):
            for text in history:
                uploads.submit(
                    session, Actor(users[email].id), f"{COURSE}/{lab.id}", uploads.Upload(lab.filename, text.encode())
                )
        if has_questions(lab):
            written = new.model_copy(update={"id": f"{lab.id}-questions", "kind": PartKind.QUESTIONS})
            assignment = assignments.create_assignment(session, admin, COURSE, written)
            for email in _WITH_SAMPLES[:3]:
                _answer(session, settings, assignment, users[email])
    # The visitor's own first upload should not have to wait for these.
    session.execute(update(Run).values(priority=Priority.REGRADE))


def _histories(lab: Lab) -> list[list[str]]:
    """What each of ten students hands in. As in a real class, some mistakes are commoner than others."""
    from grader.judge.mistakes import load_mistakes  # Brings in numpy, which the service has no other use for.

    mistakes = list(load_mistakes(lab))
    spread = [mistakes[part * len(mistakes) // 4].source(lab) if mistakes else lab.solution for part in range(4)]
    common, second, third, fourth = spread
    right = lab.solution
    return [
        [right],
        [common],
        [second, right],
        [common],
        [third],
        [lab.starter or right],
        [common],
        [fourth],
        [second],
        [right],
    ]


def _answer(session: Session, settings: Settings, assignment: Assignment, student: User) -> None:
    """Right numbers, and explanations that make only their first point, so that staff have some to mark."""
    parts = parts_of(papers.paper_for(session, settings, assignment, student.id))
    answers = {
        id: f"{p.answer:.6g}" if isinstance(p, Number) else f"{next(iter(p.rubric))}." for id, p in parts.items()
    }
    actor, given = Actor(student.id), answering.HandIn(answers=dict(answers))
    answering.save_draft(session, settings, actor, assignment.address, given)
    answering.hand_in(session, settings, actor, assignment.address, given, utcnow())


def _name(email: str) -> str:
    return email.partition("@")[0].replace("student", "student ").capitalize()
