"""Students by assignments, and the files made from it."""

import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any

from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from grader.course import access, assignments, lms
from grader.course.access import Actor
from grader.course.errors import NotFound
from grader.course.grades import load_grades
from grader.course.inputs import rounded
from grader.course.policy import Grade, GradeStatus
from grader.db.models import Assignment, Enrollment, File, Role, Submission, User


@dataclass(frozen=True)
class Student:
    user_id: int
    name: str
    email: str | None
    login: str | None
    student_id: str
    section: str


@dataclass(frozen=True)
class Column:
    id: str
    title: str
    max_score: float


@dataclass(slots=True)
class Cell:
    status: GradeStatus
    score: float | None
    submission_id: int | None  # The upload that counts.
    late_days: int
    overridden: bool
    provisional: bool


@dataclass(frozen=True)
class Line(Student):
    total: float
    grades: dict[str, Cell]  # By assignment id.


@dataclass(frozen=True)
class Gradebook:
    course: str
    assignments: list[Column]
    sections: list[str]
    students: list[Line]


def list_students(session: Session, course_id: str) -> list[Student]:
    """Those who have not been dropped, by name. The caller has checked access."""
    query = select(User.id, User.name, User.email, User.login, Enrollment.student_id, Enrollment.section).join(
        Enrollment
    )
    rows = session.execute(
        query.where(Enrollment.course_id == course_id, Enrollment.role == Role.STUDENT, ~Enrollment.dropped)
    )
    students = [
        Student(id, name or email or login or "", email, login, *rest) for id, name, email, login, *rest in rows
    ]
    return sorted(students, key=lambda student: (student.name.casefold(), student.user_id))


def get_gradebook(
    session: Session,
    actor: Actor,
    course_id: str,
    *,
    search: str = "",
    section: str | None = None,
    sort: str = "name",
    descending: bool = False,
) -> Gradebook:
    """`sort` is `name`, `email`, `student_id`, `section`, `total`, or `grade:` and an assignment's id."""
    access.course_for(session, actor, course_id, Role.TA)
    listed = assignments.list_assignments(session, actor, course_id)
    everyone = list_students(session, course_id)
    book = load_grades(session, listed)
    words = search.casefold().split()
    lines = []
    for student in everyone:
        text = f"{student.name} {student.email or ''} {student.login or ''} {student.student_id}".casefold()
        if (not section or student.section == section) and all(word in text for word in words):
            cells = {id: _cell(grades[student.user_id]) for id, grades in book.items()}
            total = round(sum(cell.score or 0.0 for cell in cells.values()), 4)
            lines.append(Line(**vars(student), total=total, grades=cells))
    if (by := sort.removeprefix("grade:")) != sort and by in book:
        lines.sort(key=lambda line: -1 if (score := line.grades[by].score) is None else score)
    elif sort == "total":
        lines.sort(key=lambda line: line.total)
    elif sort in ("email", "student_id", "section"):
        lines.sort(key=lambda line: (getattr(line, sort) or "").casefold())
    return Gradebook(
        course_id,
        [Column(a.id, a.title, rounded(book[a.id].policy.max_score)) for a in listed],
        sorted({student.section for student in everyone if student.section}),
        lines[::-1] if descending else lines,
    )


def list_origins(
    session: Session, actor: Actor, course_id: str, user_ids: Sequence[int]
) -> dict[int, Row[*tuple[Any, ...]]]:
    """The repository, commit and pull request of these students' uploads from CI, by submission id."""
    access.course_for(session, actor, course_id, Role.TA)
    query = select(Submission.id, Submission.repository, Submission.commit, Submission.pull_request).join(Assignment)
    theirs = (Assignment.course_id == course_id, Submission.user_id.in_(user_ids), Submission.repository.is_not(None))
    return {row.id: row for row in session.execute(query.where(*theirs))}


def export_grades(
    session: Session,
    actor: Actor,
    course_id: str,
    layout: lms.Layout = lms.Layout.PLAIN,
    *,
    assignment_ids: Sequence[str] = (),
    section: str | None = None,
) -> bytes:
    """The gradebook as a CSV file for an LMS or a spreadsheet: every assignment, or those named."""
    book = get_gradebook(session, actor, course_id, section=section)
    for assignment_id in set(assignment_ids) - {column.id for column in book.assignments}:
        raise NotFound(f"This course has no assignment {assignment_id}.")
    columns = [column for column in book.assignments if not assignment_ids or column.id in assignment_ids]
    titles = [column.title.casefold() for column in columns]
    # Two columns of one title would land in the same column of the LMS.
    headings = [f"{c.title} [{c.id}]" if titles.count(c.title.casefold()) > 1 else c.title for c in columns]
    found = session.execute(select(Enrollment.user_id, Enrollment.identity).filter_by(course_id=course_id))
    identities = {user_id: identity for user_id, identity in found}  # noqa: C416
    rows = []
    for line in book.students:
        cells = (line.grades[column.id] for column in columns)
        grades = [lms.NoScore(cell.status) if cell.score is None else cell.score for cell in cells]
        rows.append(
            lms.GradeRow(
                line.name, line.email, grades, line.login, line.student_id, line.section, identities[line.user_id]
            )
        )
    return lms.write_grades(
        layout,
        [lms.GradeColumn(heading, column.max_score) for heading, column in zip(headings, columns, strict=True)],
        rows,
        access.course_for(session, actor, course_id, Role.TA).grade_headings,
    )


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


def _cell(grade: Grade) -> Cell:
    counted, score = grade.counted, grade.score
    return Cell(
        grade.status,
        None if score is None else rounded(score),
        counted.id if counted and counted.run_id else None,
        counted.late_days if counted else 0,
        grade.overridden,
        grade.provisional,
    )
