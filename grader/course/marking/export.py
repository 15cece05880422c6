"""An assignment's marks as a spreadsheet, with the criteria and comments behind each."""

from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.courses.lms import write_table
from grader.course.grading.gradebook import list_students
from grader.course.grading.grades import load_grades
from grader.course.grading.policy import Grade, GradeStatus, marked_attempt
from grader.course.inputs import rounded
from grader.course.marking import annotations, marks
from grader.db.models import Item, Part, Role

_HEADINGS = ["Name", "Email", "Student id", "Section", "Submission", "Rubric", "Status", "Points", "Out of"]
_HEADINGS += ["Criteria met", "Comments", "Marked by", "Released"]


def export_marks(session: Session, actor: Actor, address: str) -> bytes:
    """A row for each student and rubric. Points are blank where there is no mark."""
    assignment = access.assignment_for(session, actor, address, Role.TA)
    grades = load_grades(session, [assignment])[assignment.id]
    items = {
        rubric.id: {mark.submission_id: mark.items[0] for mark in session.scalars(marks.marks_of(rubric)).unique()}
        for rubric in assignment.rubrics
    }
    table = [_HEADINGS]
    for student in list_students(session, assignment.course_id):
        grade = grades[student.user_id]
        who = [student.name, student.email or "", student.student_id, student.section]
        for rubric in assignment.rubrics:
            upload = str(grade.counted.id) if grade.counted else ""
            cells = [*who, upload, rubric.title, *_mark_cells(rubric, grade, items[rubric.id])]
            table.append([*cells, "yes" if rubric.released else "no"])
    return write_table(table)


def _mark_cells(rubric: Part, grade: Grade, items: dict[int, Item]) -> list[str]:
    most = f"{rounded(rubric.points):.10g}"
    marked = marked_attempt(grade.attempts, grade.counted, rubric.id) if grade.counted else None
    if marked is None or grade.status is GradeStatus.EXCUSED:
        status = "excused" if grade.status is GradeStatus.EXCUSED else "unmarked" if grade.attempts else "missing"
        return [status, "", most, "", "", ""]
    item = items[marked.id]
    return [
        "marked" if marked is grade.counted else "to confirm",
        f"{rounded(marks.share_of(rubric, item) * rubric.points):.10g}",
        most,
        "\n".join(criterion.text for criterion in rubric.criteria if criterion.key in item.met),
        "\n".join(filter(None, [item.comment, *map(annotations.describe, item.annotations)])),
        item.marked_by.label if item.marked_by else "",
    ]
