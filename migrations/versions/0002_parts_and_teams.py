"""Assignments get parts and an id within their course, work gets teams, and written answers become submissions.

SQLite cannot change a column's type or a key, so each table that changes is copied aside, made anew and filled again.
"""

import hashlib
import itertools
import json
from fractions import Fraction
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import op
from alembic.util import load_python_file

from grader.course.questions.numbers import read_number
from grader.db.types import UtcDateTime

revision = "0002"
down_revision = "0001"

# Each comes before the tables that it refers to.
_REPLACED = [
    *("answers", "sheets", "marks", "drafts", "runs", "seen_commits", "comments", "submissions"),
    *("regrades", "audit_log", "adjustments", "assignments"),
]
_NUMBERED = ["assignments", "parts", "audit_log", "regrades", "teams", "submissions", "comments", "evaluations"]


def upgrade() -> None:
    for table in _REPLACED:
        number = ", row_number() OVER (ORDER BY created_at, id) AS number" if table == "assignments" else ""
        _run(f"CREATE TABLE old_{table} AS SELECT *{number} FROM {table}")
        op.drop_table(table)
    op.add_column("courses", sa.Column("archived_at", UtcDateTime(), nullable=True))
    op.add_column("lab_versions", sa.Column("python", sa.Text(), nullable=True))
    op.add_column("files", sa.Column("without_outputs", sa.LargeBinary(), nullable=True))
    load_python_file(Path(__file__).parents[1], "tables_0002.py").create_tables()
    _move_assignments()
    _make_teams()
    _move_uploads()
    _keep_what_stands()
    _move_written_answers()
    for table in _REPLACED:
        op.drop_table(f"old_{table}")
    if op.get_bind().dialect.name == "postgresql":
        for table in _NUMBERED:
            _run(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table}")


def _run(statement: str, values: Any = None) -> Any:
    return op.get_bind().execute(sa.text(statement), values)


def _copy(table: str, same: str, joins: str = "", **computed: str) -> None:
    """Fill `table` from its old rows, which are `o`: the columns in `same` as they were, the others as computed."""
    columns = {name: f'o."{name}"' for name in same.split()} | computed
    names = ", ".join(f'"{name}"' for name in columns)
    _run(f"INSERT INTO {table} ({names}) SELECT {', '.join(columns.values())} FROM old_{table} o {joins}")


def _move_assignments() -> None:
    policy = "opens_at due_at closes_at grace_minutes late_percent_per_day max_attempts max_per_hour counts feedback"
    _copy("assignments", f"course_id title points created_at released {policy}", id="o.number", slug="o.id")
    for old in _run("SELECT number, id, kind, lab_version_id, weights FROM old_assignments").mappings().all():
        weights = [{"id": id, "key": None, "points": points} for id, points in json.loads(old["weights"]).items()]
        # The old id seeded each student's questions, and must go on doing so.
        _run(
            """INSERT INTO parts (id, assignment_id, kind, lab_version_id, weights, seed)
            VALUES (:number, :number, :kind, :lab_version_id, :weights, :id)""",
            {**old, "weights": json.dumps(weights)},
        )
    join = "LEFT JOIN old_assignments a ON a.id = o.assignment_id"
    override = "override override_out_of override_reason override_by_id override_at"
    _copy("adjustments", f"user_id extended_to extra_attempts excused {override}", join, assignment_id="a.number")
    entry = "id course_id student_id actor_id at action detail reason before after"
    _copy("audit_log", entry, join, assignment_id="a.number")
    _copy("regrades", "id lab_version_id status created_by_id created_at decided_at", join, part_id="a.number")
    _copy("drafts", "user_id answers saved_at", join, assignment_id="a.number")


def _make_teams() -> None:
    _run(
        """CREATE TABLE old_teams AS
        SELECT row_number() OVER (ORDER BY a.number, w.user_id) AS id, a.number AS assignment_id, w.user_id
        FROM (SELECT assignment_id, user_id FROM old_submissions UNION SELECT assignment_id, user_id FROM old_marks) w
        JOIN old_assignments a ON a.id = w.assignment_id"""
    )
    _copy("teams", "id assignment_id")
    _run("INSERT INTO team_members (assignment_id, user_id, team_id) SELECT assignment_id, user_id, id FROM old_teams")
    op.drop_table("old_teams")


# From a row `o` of old work, its assignment `a`, its owner's team `m`, and `e` if the owner is a student.
_OWNER = """JOIN old_assignments a ON a.id = o.assignment_id
    JOIN team_members m ON m.assignment_id = a.number AND m.user_id = o.user_id
    LEFT JOIN enrollments e ON e.course_id = a.course_id AND e.user_id = o.user_id AND e.role = 'student'"""


def _move_uploads() -> None:
    _copy(
        "submissions",
        "id user_id uploaded_by_id received_at filename file_hash repeats_id repository commit pull_request",
        _OWNER,
        assignment_id="a.number",
        team_id="m.team_id",
        by_staff="o.uploaded_by_id <> o.user_id",
        trial="e.user_id IS NULL AND o.uploaded_by_id = o.user_id",
    )
    _run(
        """INSERT INTO submitted_files (submission_id, path, file_hash)
        SELECT s.id, v.filename, s.file_hash FROM submissions s
        JOIN parts p ON p.assignment_id = s.assignment_id JOIN lab_versions v ON v.id = p.lab_version_id"""
    )
    _copy("comments", "id submission_id author_id at text")
    _copy("seen_commits", "submission_id commit")
    _run(
        """INSERT INTO evaluations (id, submission_id, part_id, lab_version_id, regrade_id, shares, status)
        SELECT r.id, s.id, s.assignment_id, r.lab_version_id, r.regrade_id, r.passed, CASE
            WHEN r.passed IS NOT NULL THEN 'scored'
            WHEN r.status = 'graded' THEN 'unreadable'
            WHEN r.status IN ('queued', 'running') THEN 'queued'
            ELSE 'failed' END
        FROM old_runs r JOIN submissions s ON s.id = r.submission_id"""
    )
    queue = "priority status tries lease_token lease_expires_at queued_at turn_at slow started_at finished_at"
    _copy("runs", f"id user_id seed {queue} sandbox image error diagnosis_ids report")


def _keep_what_stands() -> None:
    """0.1.0 took a file's runs in the order of their ids, and counted its first score in full even as a gain.

    Where the order of regrades would let another score stand, the earlier runs leave their regrades.
    """
    rows = _run(
        """SELECT e.submission_id, e.id, coalesce(e.regrade_id, 0) AS regrade, r.status AS decision
        FROM evaluations e LEFT JOIN regrades r ON r.id = e.regrade_id
        WHERE e.status = 'scored' AND (r.id IS NULL OR r.status IN ('applied', 'gains_applied'))
        ORDER BY e.submission_id, e.id"""
    ).all()
    for _, group in itertools.groupby(rows, lambda row: row.submission_id):
        runs = list(group)
        # The last to count in full. Only gains come after it.
        last = next((run for run in reversed(runs) if run.decision != "gains_applied"), runs[0])
        same_order = all((run.id <= last.id) == (run.regrade <= last.regrade) for run in runs)
        if last.decision == "gains_applied" or not same_order:
            _run(
                """UPDATE evaluations SET regrade_id = NULL
                WHERE submission_id = :submission_id AND regrade_id = :regrade""",
                [run._asdict() for run in runs if run.id <= last.id],
            )


def _move_written_answers() -> None:
    after_uploads = _run("SELECT coalesce(max(id), 0) FROM submissions").scalar_one()
    after_runs = _run("SELECT coalesce(max(id), 0) FROM evaluations").scalar_one()
    _run(
        f"""INSERT INTO submissions (id, old_sheet_id, assignment_id, team_id, user_id, uploaded_by_id, by_staff, trial,
            received_at, filename, file_hash)
        SELECT {after_uploads} + o.id, o.id, a.number, m.team_id, o.user_id, o.user_id, false, e.user_id IS NULL,
            o.received_at, '', '' FROM old_marks o {_OWNER}"""
    )
    _run(
        f"""INSERT INTO evaluations (id, submission_id, part_id, lab_version_id, status, shares, paper)
        SELECT {after_runs} + o.id, {after_uploads} + o.id, a.number, a.lab_version_id,
            CASE WHEN o.share IS NULL THEN 'unmarked' ELSE 'scored' END, o.share, s.paper
        FROM old_marks o JOIN old_assignments a ON a.id = o.assignment_id LEFT JOIN old_sheets s ON s.id = o.id"""
    )
    _run("CREATE INDEX ix_old_answers ON old_answers (sheet_id)")
    for sheet_id, paper in _run("SELECT id, paper FROM old_sheets").all():
        _move_sheet(sheet_id, json.loads(paper), after_uploads + sheet_id, after_runs + sheet_id)


def _move_sheet(sheet_id: int, paper: dict[str, Any], submission_id: int, evaluation_id: int) -> None:
    parts = {f"{name}.{part['id']}": part for name, question in paper.items() for part in question["parts"]}
    rows = []
    for answer in _run("SELECT * FROM old_answers WHERE sheet_id = :id", {"id": sheet_id}).all():
        part, content = parts[answer.part], answer.text.encode()
        met = [text for place, text in enumerate(part.get("rubric", [])) if place in json.loads(answer.met)]
        share = None if answer.waiting else answer.given_share or str(_share(part, answer.text, met))
        file = {"submission": submission_id, "content": content, "hash": hashlib.sha256(content).hexdigest()}
        rows.append({**answer._mapping, **file, "evaluation": evaluation_id, "share": share, "met": json.dumps(met)})
    _run("INSERT INTO files (hash, content) VALUES (:hash, :content) ON CONFLICT DO NOTHING", rows)
    _run("INSERT INTO submitted_files (submission_id, path, file_hash) VALUES (:submission, :part, :hash)", rows)
    _run(
        """INSERT INTO items (evaluation_id, "key", share, met, given_share, comment, revision, marked_by_id)
        VALUES (:evaluation, :part, :share, :met, :given_share, :comment, :revision, :marked_by_id)""",
        rows,
    )
    listing = json.dumps(sorted((row["part"], row["hash"]) for row in rows))
    digest = rows[0]["hash"] if len(rows) == 1 else hashlib.sha256(listing.encode()).hexdigest()
    _run("UPDATE submissions SET file_hash = :digest WHERE id = :id", {"digest": digest, "id": submission_id})


def _share(part: dict[str, Any], text: str, met: list[str]) -> Fraction:
    def exact(number: float) -> Fraction:
        return Fraction(f"{number:.14g}")

    if part["type"] == "number":
        return Fraction(bool(text) and abs(read_number(text) - exact(part["answer"])) <= exact(part["within"]))
    points = {criterion: exact(worth) for criterion, worth in part["rubric"].items()}
    return sum((points[criterion] for criterion in met), Fraction()) / sum(points.values())
