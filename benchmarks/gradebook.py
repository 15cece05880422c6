"""How the gradebook and its export grow with the class: 200 students beside 2,000, on 20 assignments, 5 attempts each.

    python -m benchmarks.gradebook [--database postgresql]

The rows are written straight into the database, since grading 220,000 files would take hours. Each run has its own
random outcomes on the first built-in lab's real checks, so that no cache can answer. A fifth of the attempts are late.
"""

import argparse
import contextlib
import random
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from pathlib import Path

from fastapi.testclient import TestClient
from sqlalchemy import event, insert, text

from grader.course import labs
from grader.course.accounts import tokens
from grader.db import Database
from grader.db.models import (
    Assignment,
    Course,
    Enrollment,
    Evaluation,
    EvaluationStatus,
    File,
    Part,
    PartKind,
    Role,
    Run,
    RunStatus,
    Submission,
    SubmittedFile,
    Team,
    TeamMember,
    TokenKind,
    User,
)
from grader.judge.labs import builtin_labs
from grader.judge.slot import Slot
from grader.settings import Settings
from grader.web.app import create_app
from tests.support.services import Postgres

SIZES, ASSIGNMENTS, ATTEMPTS, ROUNDS = (200, 2000), 20, 5, 5
MAX_RATIO = 12
DUE = datetime(2026, 3, 2, tzinfo=UTC)
PATHS = {
    "API gradebook": "/api/v1/courses/c/gradebook",
    "CSV export": "/api/v1/courses/c/gradebook.csv",
    "gradebook page": "/courses/c/gradebook",
    "one assignment's statistics": "/api/v1/assignments/a0/statistics",
}


def fill(database, students, lab, blank):
    """Returns an administrator's session."""
    rng, checks, ids = random.Random(students), len(list(blank.checks())), range(1, students + 1)
    with database.write() as session:
        version, _ = labs.add_lab_version(session, lab, blank)
        admin = User(id=students + 1, email="admin@example.edu", is_admin=True)
        session.add_all(
            [Course(id="c", title="Course", timezone="America/New_York"), File(hash="f", content=b""), admin]
        )
        session.flush()
        add = session.connection().execute
        add(insert(User), [{"id": n, "email": f"s{n}@example.edu", "name": f"Student {rng.random()}"} for n in ids])
        add(insert(Enrollment), [{"course_id": "c", "user_id": n, "role": Role.STUDENT} for n in ids])
        for number in range(ASSIGNMENTS):
            part = Part(kind=PartKind.CHECKS, lab_version=version)
            policy = {"due_at": DUE, "late_percent_per_day": Fraction(10)}
            session.add(Assignment(slug=f"a{number}", title=f"Lab {number}", course_id="c", parts=[part], **policy))
            session.flush()
            hand_in_for_everyone(add, part, ids, checks, rng)
        secret = tokens.issue_token(session, admin.id, TokenKind.SESSION)[1]
    if not database.is_sqlite:
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.execute(text("VACUUM ANALYZE"))  # As autovacuum would have, over a term.
    return secret


def hand_in_for_everyone(add, part, user_ids, checks, rng):
    """Parts are numbered from 1, and each has as many rows as the others."""
    first_team, ours = (part.id - 1) * len(user_ids), {"assignment_id": part.assignment_id}
    add(insert(Team), [ours | {"id": first_team + n} for n in user_ids])
    add(insert(TeamMember), [ours | {"user_id": n, "team_id": first_team + n} for n in user_ids])
    times = sorted((DUE + timedelta(hours=rng.uniform(-200, 50)), n) for n in user_ids for _ in range(ATTEMPTS))
    rows, name = {Submission: [], SubmittedFile: [], Evaluation: [], Run: []}, part.lab_version.filename
    for id, (at, user) in enumerate(times, 1 + first_team * ATTEMPTS):
        who = {"id": id, "user_id": user, "uploaded_by_id": user, "team_id": first_team + user}
        rows[Submission].append(ours | who | {"received_at": at, "filename": name, "file_hash": "f"})
        rows[SubmittedFile].append({"submission_id": id, "path": name, "file_hash": "f"})
        of = {"id": id, "submission_id": id, "part_id": part.id, "lab_version_id": part.lab_version_id}
        shares = f"{rng.getrandbits(checks) | rng.getrandbits(checks):x}"
        rows[Evaluation].append(of | {"status": EvaluationStatus.SCORED, "shares": shares})
        rows[Run].append({"id": id, "user_id": user, "status": RunStatus.GRADED, "seed": 0})
    for table, values in rows.items():
        add(insert(table), values)


def measure(client, database, path):
    """Seconds, and the number of queries."""
    queries = []

    def note(*arguments):
        if "FROM jobs" not in arguments[2]:  # Asked in the background, by no request.
            queries.append(arguments[2])

    event.listen(database.engine, "before_cursor_execute", note)
    started = time.perf_counter()
    client.get(path, follow_redirects=False).raise_for_status()
    seconds = time.perf_counter() - started
    event.remove(database.engine, "before_cursor_execute", note)
    return seconds, len(queries)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    on_postgres = parser.parse_args().database == "postgresql"
    lab = next(iter(builtin_labs().values()))
    with Slot() as slot:
        blank = slot.warm(lab)
    holds = True
    with contextlib.ExitStack() as stack:
        postgres = stack.enter_context(Postgres()) if on_postgres else None
        sites = []
        for students in SIZES:
            url = stack.enter_context(postgres.database()) if postgres else None
            settings = Settings(
                data_dir=Path(stack.enter_context(tempfile.TemporaryDirectory())),
                database_url=url,
                broker_url=None,
                workers=0,
            )
            database = stack.enter_context(contextlib.closing(Database.open(settings)))
            secret = fill(database, students, lab, blank)
            credentials = {"headers": {"Authorization": f"Bearer {secret}"}, "cookies": {"grader_session": secret}}
            sites.append((stack.enter_context(TestClient(create_app(settings, database), **credentials)), database))
        print(f"{f'median of {ROUNDS}':30}{SIZES[0]:>9}{SIZES[1]:>9}   ratio   queries")
        for name, path in PATHS.items():
            rounds = [[measure(*site, path) for site in sites] for _ in range(ROUNDS + 1)][1:]
            small, large = (statistics.median(each[size][0] for each in rounds) for size in (0, 1))
            few, many = (queries for _, queries in rounds[-1])
            print(f"{name:30}{small:8.3f}s{large:8.3f}s{large / small:8.1f}{few:6}, {many}")
            holds &= few == many and large / small <= MAX_RATIO
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
