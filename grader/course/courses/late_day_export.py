"""Every student's late days as a file for a spreadsheet."""

from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.courses import lms
from grader.course.grading.late_days import list_balances


def export_late_days(session: Session, actor: Actor, course_id: str) -> bytes:
    """After the totals comes a column for each assignment, headed by its id."""
    students = list_balances(session, actor, course_id)
    slugs = [each.slug for each in access.list_assignments(session, course_id)]
    table = [["Name", "Email", "Student ID", "Section", "Late days", "Of them granted", "Left", *slugs]]
    for student in students:
        balance = student.balance
        spent = {use.assignment: use.days for use in balance.uses}
        days = [balance.budget, balance.extra_days, balance.left, *(spent.get(slug, 0) for slug in slugs)]
        who = [student.name, student.email or student.login or "", student.student_id, student.section]
        table.append([*who, *map(str, days)])
    return lms.write_table(table)
