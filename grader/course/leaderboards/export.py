"""A leaderboard as a file for a spreadsheet."""

from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.courses.lms import Cell, write_table
from grader.course.leaderboards.board import get_leaderboard
from grader.db.models import Role


def export_leaderboard(session: Session, actor: Actor, address: str, by: str | None = None) -> bytes:
    """A row for each student, so teammates repeat their team's."""
    access.assignment_for(session, actor, address, Role.TA)
    board = get_leaderboard(session, actor, address, by)
    ranking, metric = "Final rank" if board.final else "Rank so far", board.column.name
    people = ["Leaderboard name", "Name", "Email", "Student ID", "Section"]
    table: list[list[Cell]] = [[ranking, *people, f"Public {metric}", f"Private {metric}", "Hidden", "Submission"]]
    for entry in board.entries:
        results = (entry.value, entry.private_value, "yes" if entry.hidden else "", entry.submission_id)
        for member in entry.members:
            who = [member.name, member.email, member.student_id, member.section]
            table.append([entry.rank, entry.name, *who, *results])
    return write_table(table)
