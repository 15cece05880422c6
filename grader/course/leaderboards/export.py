"""A leaderboard as a file for a spreadsheet."""

import csv
import io

from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.courses.lms import inert_cell
from grader.course.leaderboards.board import get_leaderboard
from grader.db.models import Role


def export_leaderboard(session: Session, actor: Actor, address: str, by: str | None = None) -> bytes:
    """A row for each student, so teammates repeat their team's."""
    access.assignment_for(session, actor, address, Role.TA)
    board, file = get_leaderboard(session, actor, address, by), io.StringIO()
    writer, metric = csv.writer(file), board.column.name
    ranking = "Final rank" if board.final else "Rank so far"
    people = ["Leaderboard name", "Name", "Email", "Student ID", "Section"]
    writer.writerow(
        [ranking, *people, f"Public {inert_cell(metric)}", f"Private {inert_cell(metric)}", "Hidden", "Submission"]
    )
    for entry in board.entries:
        results = [entry.value, entry.private_value, "yes" if entry.hidden else "", entry.submission_id]
        for member in entry.members:
            texts = [entry.name, member.name, member.email, member.student_id, member.section]
            writer.writerow([entry.rank, *(inert_cell(text or "") for text in texts), *results])
    return file.getvalue().encode("utf-8-sig")  # Excel reads accents rightly only after a byte-order mark.
