"""An assignment's files as one zip."""

import re
import zipfile
from typing import IO

from sqlalchemy import select
from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.grading.gradebook import list_students
from grader.course.grading.grades import load_grades
from grader.db.models import Assignment, File, Role, Submission


def write_files(session: Session, actor: Actor, assignment_id: str, target: IO[bytes], *, every_attempt: bool) -> None:
    """A zip with a folder for each student: the file that counts, else their last; or with every attempt."""
    assignment = access.assignment_for(session, actor, assignment_id, Role.TA)
    grades = load_grades(session, [assignment])[assignment_id]
    folders = {}
    for student in list_students(session, assignment.course_id):
        grade = grades[student.user_id]
        label = re.sub(r"[^\w.@-]+", "_", student.email or student.login or student.name).strip(".")[:100]
        for number, attempt in enumerate(grade.attempts, 1):
            if every_attempt or attempt is (grade.counted or grade.attempts[-1]):
                folders[attempt.id] = f"{label}-{student.user_id}" + (f"/{number}" if every_attempt else "")
    files = (
        select(Submission.id, Submission.received_at, File.content)
        .join(File)
        .where(Submission.assignment_id == assignment_id)
    )
    with zipfile.ZipFile(target, "w") as archive:
        for id, received_at, content in session.execute(files.execution_options(yield_per=50)):
            if id in folders:
                entry = zipfile.ZipInfo(
                    f"{folders[id]}/{_name_in_zip(assignment, content)}", received_at.timetuple()[:6]
                )
                entry.external_attr = 0o644 << 16
                archive.writestr(entry, content, zipfile.ZIP_DEFLATED)


def _name_in_zip(assignment: Assignment, content: bytes) -> str:
    """Never the student's own file name, which is only display text."""
    name = assignment.lab_version.filename
    return f"{name.removesuffix('.py')}.ipynb" if content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") else name
