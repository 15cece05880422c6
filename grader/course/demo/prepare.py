"""Makes the demo course from its features, and the ways into it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from grader.course import jobs
from grader.course.accounts import links, tokens
from grader.course.demo import (
    code_labs,
    leaderboards,
    marking,
    regrade_requests,
    teams,
    written_questions,
)
from grader.course.demo.classroom import ADMIN, COURSE, INSTRUCTOR, STUDENTS, Demo, make_course
from grader.db.database import Database, advisory_lock
from grader.db.models import Course, Instance, JobKind, Link, LinkPurpose, Priority, Run, Token, TokenKind, User
from grader.errors import Refused
from grader.judge.labs import builtin_labs
from grader.settings import Settings

FEATURES: list[Callable[[Demo], None]] = [
    code_labs.add,
    written_questions.add,
    teams.add,
    leaderboards.add,
    marking.add,
]
# These need the results of the sample uploads, so a job adds them once the last one is graded.
ONCE_GRADED: list[Callable[[Demo], None]] = [
    regrade_requests.add,
    leaderboards.add_names,
    marking.add_marks,
]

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
    demo = Demo(session, settings)
    if not instance.demo:
        instance.demo = True
        _make(demo)

    student = demo.user(STUDENTS[0])
    printed = select(Token.id).filter_by(user_id=student.id, name=_TOKEN_NAME).order_by(Token.id.desc())
    session.execute(delete(Token).where(Token.id.in_(printed.offset(_TOKENS_KEPT))))
    samples = {}
    for lab in builtin_labs().values():
        samples[lab.id] = settings.data_folder() / lab.filename
        samples[lab.id].write_text(lab.solution, encoding="utf-8")
    shown = [student.email or "", INSTRUCTOR, ADMIN]
    return Welcome(
        {email: links.issue_link(session, settings, LinkPurpose.SIGN_IN, demo.user(email).id) for email in shown},
        tokens.issue_token(session, student.id, TokenKind.API, _TOKEN_NAME)[1],
        samples,
    )


def finish_demo(database: Database, settings: Settings) -> None:
    """The job that adds what needs grades. One transaction holds it all, with the end of the job."""
    with database.read() as session:
        if session.scalar(select(Run.id).where(Run.priority == Priority.REGRADE, Run.finished_at.is_(None)).limit(1)):
            raise jobs.NotYet
    with database.write() as session:
        if jobs.finish_job(session, JobKind.DEMO, COURSE):
            for add in ONCE_GRADED:
                add(Demo(session, settings))


def _make(demo: Demo) -> None:
    make_course(demo)
    for add in FEATURES:
        add(demo)
    # The visitor's own first upload should not have to wait for these.
    demo.session.execute(update(Run).values(priority=Priority.REGRADE))
    jobs.add_job(demo.session, JobKind.DEMO, COURSE, None, "Finish the demo course")
