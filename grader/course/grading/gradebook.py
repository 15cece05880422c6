"""Students by assignments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.grading.grades import load_grades
from grader.course.grading.policy import Grade, GradeStatus
from grader.course.inputs import rounded
from grader.db.models import Assignment, Enrollment, Role, Submission, User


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
    listed = access.assignments_for(session, actor, course_id)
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
