"""An assignment's teams as staff see, export and split them."""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.courses import lms
from grader.course.errors import Conflict
from grader.course.grading import locks
from grader.course.grading.gradebook import Student
from grader.course.teams.forming import take_out
from grader.course.teams.membership import Teams
from grader.course.teams.sheets import team_key
from grader.db.models import Role


@dataclass(frozen=True)
class TeamView:
    name: str  # Unique within the assignment.
    members: list[Student]  # Without those who are dropped.


@dataclass(frozen=True)
class Overview:
    team_size: int
    teams: list[TeamView]
    alone: list[Student]


def list_teams(session: Session, actor: Actor, address: str) -> Overview:
    assignment = access.assignment_for(session, actor, address, Role.TA)
    teams = Teams(session, assignment)
    members: dict[int, list[Student]] = {}
    alone = []
    for id, student in teams.students.items():
        if len(teams.team_of(id)) > 1:
            members.setdefault(teams.team_ids[id], []).append(student)
        else:
            alone.append(student)
    names = {id: teams.names[id] or f"Team {id}" for id in members}
    # An import of the export would merge two teams of one name.
    counts = Counter(team_key(name) for name in names.values())
    names = {id: f"{name} ({id})" if counts[team_key(name)] > 1 else name for id, name in names.items()}
    return Overview(assignment.team_size, [TeamView(names[id], own) for id, own in members.items()], alone)


def export_teams(session: Session, actor: Actor, address: str) -> bytes:
    """A CSV file that can be edited and imported again."""
    found = list_teams(session, actor, address)
    rows = [(team.name, student) for team in found.teams for student in team.members]
    rows += [("", student) for student in found.alone]
    table = [[name, s.name, s.email or "", s.login or "", s.student_id, s.section] for name, s in rows]
    return lms.write_table([["Team", "Name", "Email", "Login", "Student ID", "Section"], *table])


def remove_member(session: Session, actor: Actor, address: str, user_id: int) -> None:
    assignment = access.assignment_for(session, actor, address, Role.INSTRUCTOR)
    access.member_for(session, actor, assignment.course_id, user_id, Role.INSTRUCTOR)
    locks.lock_for_change(session, assignment)
    teams = Teams(session, assignment)
    if len(teams.team_of(user_id)) == 1:
        raise Conflict("This student is in no team.", "no_team")
    take_out(session, teams, user_id, actor.user_id)
