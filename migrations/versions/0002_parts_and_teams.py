"""Assignments get parts and an id within their course, work gets teams, and written answers become submissions.

SQLite cannot change a column's type or a key, so each table that changes is copied aside, made anew and filled again.
"""

import hashlib
import itertools
import json
from fractions import Fraction
from typing import Any

import sqlalchemy as sa
from alembic import op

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
    _create_tables()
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


def _create_tables() -> None:
    op.create_table(
        "worker_statuses",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("trouble", sa.Text(), nullable=True),
        sa.Column("builds", sa.Text(), nullable=False),
        sa.Column("seen_at", UtcDateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_worker_statuses")),
    )
    op.create_table(
        "assignments",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("course_id", sa.Text(), nullable=False),
        sa.Column("slug", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("points", sa.Text(), nullable=True),
        sa.Column("created_at", UtcDateTime(), nullable=False),
        sa.Column("opens_at", UtcDateTime(), nullable=True),
        sa.Column("due_at", UtcDateTime(), nullable=True),
        sa.Column("closes_at", UtcDateTime(), nullable=True),
        sa.Column("grace_minutes", sa.Integer(), nullable=False),
        sa.Column("late_percent_per_day", sa.Text(), nullable=False),
        sa.Column("max_attempts", sa.Integer(), nullable=True),
        sa.Column("max_per_hour", sa.Integer(), nullable=True),
        sa.Column("counts", sa.String(32), nullable=False),
        sa.Column("feedback", sa.String(32), nullable=False),
        sa.Column("released", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["course_id"], ["courses.id"], name=op.f("fk_assignments_course_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_assignments")),
        sa.UniqueConstraint("course_id", "slug", name=op.f("uq_assignments_course_id")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("course_id", sa.Text(), nullable=True),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("arguments", sa.Text(), nullable=False),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("created_at", UtcDateTime(), nullable=False),
        sa.Column("due_at", UtcDateTime(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("error_code", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["course_id"], ["courses.id"], name=op.f("fk_jobs_course_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_jobs")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_jobs_course_id"), "jobs", ["course_id"], unique=False)
    op.create_index(op.f("ix_jobs_kind"), "jobs", ["kind", "subject"], unique=False)
    op.create_index(op.f("ix_jobs_status"), "jobs", ["status", "due_at"], unique=False)
    op.create_table(
        "adjustments",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("extended_to", UtcDateTime(), nullable=True),
        sa.Column("extra_attempts", sa.Integer(), nullable=False),
        sa.Column("excused", sa.Boolean(), nullable=False),
        sa.Column("override", sa.Text(), nullable=True),
        sa.Column("override_out_of", sa.Text(), nullable=True),
        sa.Column("override_reason", sa.Text(), nullable=False),
        sa.Column("override_by_id", sa.Integer(), nullable=True),
        sa.Column("override_at", UtcDateTime(), nullable=True),
        sa.ForeignKeyConstraint(["assignment_id"], ["assignments.id"], name=op.f("fk_adjustments_assignment_id")),
        sa.ForeignKeyConstraint(["override_by_id"], ["users.id"], name=op.f("fk_adjustments_override_by_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_adjustments_user_id")),
        sa.PrimaryKeyConstraint("assignment_id", "user_id", name=op.f("pk_adjustments")),
    )
    op.create_table(
        "audit_log",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("course_id", sa.Text(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), nullable=True),
        sa.Column("student_id", sa.Integer(), nullable=True),
        sa.Column("actor_id", sa.Integer(), nullable=False),
        sa.Column("at", UtcDateTime(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("before", sa.Text(), nullable=True),
        sa.Column("after", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["actor_id"], ["users.id"], name=op.f("fk_audit_log_actor_id")),
        sa.ForeignKeyConstraint(["assignment_id"], ["assignments.id"], name=op.f("fk_audit_log_assignment_id")),
        sa.ForeignKeyConstraint(["course_id"], ["courses.id"], name=op.f("fk_audit_log_course_id")),
        sa.ForeignKeyConstraint(["student_id"], ["users.id"], name=op.f("fk_audit_log_student_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit_log")),
    )
    op.create_index(op.f("ix_audit_log_course_id"), "audit_log", ["course_id"], unique=False)
    op.create_table(
        "drafts",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("answers", sa.Text(), nullable=False),
        sa.Column("saved_at", UtcDateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignments.id"], name=op.f("fk_drafts_assignment_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_drafts_user_id")),
        sa.PrimaryKeyConstraint("assignment_id", "user_id", name=op.f("pk_drafts")),
    )
    op.create_table(
        "parts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("lab_version_id", sa.Integer(), nullable=False),
        sa.Column("weights", sa.Text(), nullable=False),
        sa.Column("seed", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["assignment_id"], ["assignments.id"], name=op.f("fk_parts_assignment_id")),
        sa.ForeignKeyConstraint(["lab_version_id"], ["lab_versions.id"], name=op.f("fk_parts_lab_version_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_parts")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_parts_assignment_id"), "parts", ["assignment_id"], unique=False)
    op.create_table(
        "teams",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["assignment_id"], ["assignments.id"], name=op.f("fk_teams_assignment_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_teams")),
    )
    op.create_index(op.f("ix_teams_assignment_id"), "teams", ["assignment_id"], unique=False)
    op.create_table(
        "regrades",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("part_id", sa.Integer(), nullable=False),
        sa.Column("lab_version_id", sa.Integer(), nullable=False),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("created_by_id", sa.Integer(), nullable=False),
        sa.Column("created_at", UtcDateTime(), nullable=False),
        sa.Column("decided_at", UtcDateTime(), nullable=True),
        sa.ForeignKeyConstraint(["created_by_id"], ["users.id"], name=op.f("fk_regrades_created_by_id")),
        sa.ForeignKeyConstraint(["lab_version_id"], ["lab_versions.id"], name=op.f("fk_regrades_lab_version_id")),
        sa.ForeignKeyConstraint(["part_id"], ["parts.id"], name=op.f("fk_regrades_part_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_regrades")),
    )
    op.create_index(op.f("ix_regrades_part_id"), "regrades", ["part_id"], unique=False)
    op.create_table(
        "submissions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("team_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("uploaded_by_id", sa.Integer(), nullable=False),
        sa.Column("by_staff", sa.Boolean(), nullable=False),
        sa.Column("trial", sa.Boolean(), nullable=False),
        sa.Column("received_at", UtcDateTime(), nullable=False),
        sa.Column("filename", sa.Text(), nullable=False),
        sa.Column("file_hash", sa.Text(), nullable=False),
        sa.Column("repeats_id", sa.Integer(), nullable=True),
        sa.Column("replaced_by_id", sa.Integer(), nullable=True),
        sa.Column("old_sheet_id", sa.Integer(), nullable=True),
        sa.Column("repository", sa.Text(), nullable=True),
        sa.Column("commit", sa.Text(), nullable=True),
        sa.Column("pull_request", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["assignment_id"], ["assignments.id"], name=op.f("fk_submissions_assignment_id")),
        sa.ForeignKeyConstraint(["team_id"], ["teams.id"], name=op.f("fk_submissions_team_id")),
        sa.ForeignKeyConstraint(["uploaded_by_id"], ["users.id"], name=op.f("fk_submissions_uploaded_by_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_submissions_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_submissions")),
        sa.UniqueConstraint("old_sheet_id", name=op.f("uq_submissions_old_sheet_id")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_submissions_assignment_id"), "submissions", ["assignment_id"], unique=False)
    op.create_index(
        op.f("ix_submissions_team_id"),
        "submissions",
        ["team_id", "received_at", "id", "by_staff", "repeats_id", "replaced_by_id"],
        unique=False,
    )
    op.create_table(
        "team_members",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("team_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["assignment_id"], ["assignments.id"], name=op.f("fk_team_members_assignment_id")),
        sa.ForeignKeyConstraint(["team_id"], ["teams.id"], name=op.f("fk_team_members_team_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_team_members_user_id")),
        sa.PrimaryKeyConstraint("assignment_id", "user_id", name=op.f("pk_team_members")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_team_members_team_id"), "team_members", ["team_id"], unique=False)
    op.create_table(
        "comments",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("submission_id", sa.Integer(), nullable=False),
        sa.Column("author_id", sa.Integer(), nullable=False),
        sa.Column("at", UtcDateTime(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("edited_at", UtcDateTime(), nullable=True),
        sa.ForeignKeyConstraint(["author_id"], ["users.id"], name=op.f("fk_comments_author_id")),
        sa.ForeignKeyConstraint(["submission_id"], ["submissions.id"], name=op.f("fk_comments_submission_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_comments")),
    )
    op.create_index(op.f("ix_comments_submission_id"), "comments", ["submission_id"], unique=False)
    op.create_table(
        "evaluations",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("submission_id", sa.Integer(), nullable=False),
        sa.Column("part_id", sa.Integer(), nullable=False),
        sa.Column("lab_version_id", sa.Integer(), nullable=False),
        sa.Column("regrade_id", sa.Integer(), nullable=True),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("shares", sa.Text(), nullable=True),
        sa.Column("metrics", sa.Text(), nullable=True),
        sa.Column("paper", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["lab_version_id"], ["lab_versions.id"], name=op.f("fk_evaluations_lab_version_id")),
        sa.ForeignKeyConstraint(["part_id"], ["parts.id"], name=op.f("fk_evaluations_part_id")),
        sa.ForeignKeyConstraint(["regrade_id"], ["regrades.id"], name=op.f("fk_evaluations_regrade_id")),
        sa.ForeignKeyConstraint(["submission_id"], ["submissions.id"], name=op.f("fk_evaluations_submission_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_evaluations")),
    )
    op.create_index(op.f("ix_evaluations_regrade_id"), "evaluations", ["regrade_id", "status"], unique=False)
    op.create_index(
        op.f("ix_evaluations_submission_id"),
        "evaluations",
        ["submission_id", "part_id", "regrade_id", "id", "status", "lab_version_id", "shares"],
        unique=False,
    )
    op.create_table(
        "seen_commits",
        sa.Column("submission_id", sa.Integer(), nullable=False),
        sa.Column("commit", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["submission_id"], ["submissions.id"], name=op.f("fk_seen_commits_submission_id")),
        sa.PrimaryKeyConstraint("submission_id", "commit", name=op.f("pk_seen_commits")),
    )
    op.create_table(
        "submitted_files",
        sa.Column("submission_id", sa.Integer(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("file_hash", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["file_hash"], ["files.hash"], name=op.f("fk_submitted_files_file_hash")),
        sa.ForeignKeyConstraint(["submission_id"], ["submissions.id"], name=op.f("fk_submitted_files_submission_id")),
        sa.PrimaryKeyConstraint("submission_id", "path", name=op.f("pk_submitted_files")),
    )
    op.create_table(
        "items",
        sa.Column("evaluation_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("share", sa.Text(), nullable=True),
        sa.Column("met", sa.Text(), nullable=False),
        sa.Column("given_share", sa.Text(), nullable=True),
        sa.Column("comment", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("marked_by_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["evaluation_id"], ["evaluations.id"], name=op.f("fk_items_evaluation_id")),
        sa.ForeignKeyConstraint(["marked_by_id"], ["users.id"], name=op.f("fk_items_marked_by_id")),
        sa.PrimaryKeyConstraint("evaluation_id", "key", name=op.f("pk_items")),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("priority", sa.String(32), nullable=False),
        sa.Column("status", sa.String(32), nullable=False),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column("requested_by_id", sa.Integer(), nullable=True),
        sa.Column("requested_action", sa.Text(), nullable=True),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("lease_token", sa.Text(), nullable=True),
        sa.Column("lease_expires_at", UtcDateTime(), nullable=True),
        sa.Column("queued_at", UtcDateTime(), nullable=False),
        sa.Column("turn_at", UtcDateTime(), nullable=False),
        sa.Column("slow", sa.Boolean(), nullable=False),
        sa.Column("started_at", UtcDateTime(), nullable=True),
        sa.Column("finished_at", UtcDateTime(), nullable=True),
        sa.Column("sandbox", sa.Text(), nullable=True),
        sa.Column("image", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("diagnosis_ids", sa.Text(), nullable=True),
        sa.Column("report", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["id"], ["evaluations.id"], name=op.f("fk_runs_id")),
        sa.ForeignKeyConstraint(["requested_by_id"], ["users.id"], name=op.f("fk_runs_requested_by_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_runs_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_runs")),
    )
    op.create_index(op.f("ix_runs_finished_at"), "runs", ["finished_at"], unique=False)
    op.create_index(op.f("ix_runs_status"), "runs", ["status", "priority", "turn_at", "id"], unique=False)
    op.create_index(op.f("ix_runs_user_id"), "runs", ["user_id", "status", "priority", "turn_at"], unique=False)
    op.create_table(
        "sent_forms",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("sent_at", UtcDateTime(), nullable=False),
        sa.Column("expires_at", UtcDateTime(), nullable=False),
        sa.Column("reply", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_sent_forms")),
    )
    op.create_index(op.f("ix_sent_forms_expires_at"), "sent_forms", ["expires_at"])
