"""An assignment's code as a zip that Dolos and MOSS read as it is. Nothing here compares anything.

Dolos compares single files and takes one file as the starter, and MOSS takes each folder for a program of its own. So
each team's code is joined into one file. The paths name no student, since MOSS sends them to its server.
"""

import csv
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Mapping
from typing import IO

from sqlalchemy import select
from sqlalchemy.orm import Session

from grader.course import access, labs
from grader.course.access import Actor
from grader.course.courses.lms.export import inert_cell
from grader.course.errors import Conflict
from grader.course.grading.gradebook import Student, list_students
from grader.course.grading.grades import load_grades
from grader.course.submissions import handing_in
from grader.course.submissions.archive import add_to_zip
from grader.db.models import Assignment, PartKind, Role, Submission
from grader.db.types import utcnow
from grader.errors import Refused
from grader.judge.intake import MAX_CODE_BYTES, read_source
from grader.settings import Settings

_STARTER = "starter.py"
_HEADINGS = ["filename", "full_name", "label", "created_at", "ignored", "emails", "submission_id"]
# MOSS refuses the whole class if one file has so many of these that it does not look like text.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def write_code(session: Session, settings: Settings, actor: Actor, address: str, target: IO[bytes]) -> None:
    assignment = access.assignment_for(session, actor, address, Role.TA)
    if assignment.kind is not PartKind.CHECKS:
        raise Conflict("Written questions have no code to compare.", "wrong_kind")
    starter = _joined(labs.lab_of(settings, assignment.lab_version).starter_files) or "# This lab has no starter.\n"
    info = io.StringIO()
    rows = csv.DictWriter(info, _HEADINGS)
    rows.writeheader()
    with zipfile.ZipFile(target, "w") as archive:
        add_to_zip(archive, _STARTER, starter.encode(), assignment.lab_version.created_at)
        rows.writerow({"filename": _STARTER, "ignored": "true"})
        for submission, students in _one_for_each_team(session, assignment):
            if code := _joined(handing_in.read_files(session, submission.id, outputs=False)):
                path = f"submissions/{submission.id}/code.py"
                add_to_zip(archive, path, code.encode(), submission.received_at)
                rows.writerow({"filename": path, **_describe(submission, students)})
        # With a byte-order mark, Dolos would not find the first column.
        add_to_zip(archive, "info.csv", info.getvalue().encode(), utcnow())


def _one_for_each_team(session: Session, assignment: Assignment) -> list[tuple[Submission, list[Student]]]:
    """The upload that counts, else the last. Teammates' may differ, and then the later keeps them from matching."""
    grades = load_grades(session, [assignment])[assignment.id]
    chosen = [
        ((grade.counted or grade.attempts[-1]).id, student)
        for student in list_students(session, assignment.course_id)
        if (grade := grades[student.user_id]).attempts
    ]
    found = session.scalars(select(Submission).where(Submission.id.in_({id for id, _ in chosen})))
    submissions = {submission.id: submission for submission in found}
    teams: dict[int, list[tuple[Submission, Student]]] = defaultdict(list)
    for id, student in chosen:
        teams[submissions[id].team_id].append((submissions[id], student))
    return [
        (max((own for own, _ in team), key=lambda own: own.received_at), [student for _, student in team])
        for team in teams.values()
    ]


def _joined(files: Mapping[str, bytes]) -> str:
    """The Python files and the notebooks' code cells, each under a comment with its path."""
    texts = {path: _code(files[path]) for path in sorted(files) if path.endswith((".py", ".ipynb"))}
    joined = "".join(f"# ===== {path} =====\n{text}\n" for path, text in texts.items() if text.strip())
    return _CONTROLS.sub(" ", joined)


def _code(content: bytes) -> str:
    try:
        return read_source(content).text
    except Refused:  # One of several files may be empty, or only begin like a notebook, and still be graded.
        return content[:MAX_CODE_BYTES].decode(errors="replace")


def _describe(submission: Submission, students: list[Student]) -> dict[str, object]:
    return {
        "full_name": inert_cell(", ".join(student.name for student in students)),
        "label": inert_cell(", ".join(sorted({student.section for student in students} - {""}))),
        "created_at": submission.received_at.isoformat(timespec="seconds"),
        "emails": inert_cell(" ".join(student.email or student.login or "" for student in students)),
        "submission_id": submission.id,
    }
