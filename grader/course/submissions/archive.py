"""An assignment's files as one zip."""

import re
import zipfile
from collections import defaultdict
from datetime import datetime
from typing import IO

from sqlalchemy import select
from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.grading.gradebook import list_students
from grader.course.grading.grades import load_grades
from grader.db.models import File, Pdf, Role, Submission, SubmittedFile


def write_files(session: Session, actor: Actor, address: str, target: IO[bytes], *, every_attempt: bool) -> None:
    """A zip with a folder for each student: the files that count, else their last; or with every attempt."""
    assignment = access.assignment_for(session, actor, address, Role.TA)
    grades = load_grades(session, [assignment])[assignment.id]
    folders = defaultdict(list)
    for student in list_students(session, assignment.course_id):
        grade = grades[student.user_id]
        label = re.sub(r"[^\w.@-]+", "_", student.email or student.login or student.name).strip(".")[:100]
        for number, attempt in enumerate(grade.attempts, 1):
            if every_attempt or attempt is (grade.counted or grade.attempts[-1]):
                folders[attempt.id].append(f"{label}-{student.user_id}" + (f"/{number}" if every_attempt else ""))
    files = (
        select(Submission.id, Submission.received_at, SubmittedFile.path, File.content)
        .join_from(Submission, SubmittedFile)
        .join(File)
        .where(Submission.assignment_id == assignment.id)
    )
    with zipfile.ZipFile(target, "w") as archive:
        for id, received_at, path, content in session.execute(files.execution_options(yield_per=2)):
            for folder in folders[id]:
                add_to_zip(archive, f"{folder}/{_name_in_zip(path, content)}", content, received_at)
        reports = select(Submission.id, Submission.received_at, File.content).join_from(Submission, Pdf).join(File)
        reports = reports.where(Submission.assignment_id == assignment.id)
        for id, received_at, content in session.execute(reports.execution_options(yield_per=2)):
            for folder in folders[id]:
                add_to_zip(archive, f"{folder}/report-{id}.pdf", content, received_at)


def add_to_zip(archive: zipfile.ZipFile, path: str, content: bytes, at: datetime) -> None:
    entry = zipfile.ZipInfo(path, at.timetuple()[:6])
    entry.external_attr = 0o644 << 16
    archive.writestr(entry, content, zipfile.ZIP_DEFLATED)


def _name_in_zip(path: str, content: bytes) -> str:
    """A notebook may be handed in for a Python file."""
    is_notebook = path.endswith(".py") and content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
    return f"{path.removesuffix('.py')}.ipynb" if is_notebook else path
