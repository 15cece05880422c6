"""Staff set teams from a sheet. Students who are not in it stay as they are, less any teammates whom it moves."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from grader.course import access
from grader.course.access import Actor
from grader.course.courses.lms import Problem, RosterRefused
from grader.course.courses.lms.roster import MAX_CELL_CHARACTERS
from grader.course.errors import Conflict
from grader.course.grading import locks
from grader.course.grading.changes import Change, audited
from grader.course.grading.gradebook import Student
from grader.course.inputs import fingerprint, plural, searchable
from grader.course.teams.effects import GradeMove, list_moves
from grader.course.teams.membership import Group, Teams, regroup
from grader.course.teams.sheets import Entry, read_teams, team_key
from grader.db import Database
from grader.db.models import Assignment, Enrollment, Role, User

_KINDS = {
    "email": "address",
    "login": "login",
    "student_id": "student id",
    "name": "name",
    "any": "address, id or name",
}


@dataclass(frozen=True)
class ImportedTeam:
    name: str | None
    members: list[str]
    change: Literal["new", "unchanged"]


@dataclass(frozen=True)
class TeamImport:
    teams: list[ImportedTeam]
    moves: list[GradeMove]  # Everyone whose grade or attempts it changes.
    notes: list[str]
    revision: str  # Send it with the import, which is then refused if it would do anything else.


def import_teams(
    database: Database, actor: Actor, address: str, content: bytes, revision: str = "", *, dry_run: bool
) -> TeamImport:
    """`revision` is the dry run's. An import that moves no grade or attempt needs none."""
    with database.read() as session:
        assignment = access.assignment_for(session, actor, address, Role.INSTRUCTOR)
        access.require_unarchived(assignment.course)
        entries = read_teams(content)
        if dry_run:
            return _plan(session, Teams(session, assignment), entries)[0]
    with database.write() as session:
        return _apply(session, actor, address, entries, revision)


def _apply(session: Session, actor: Actor, address: str, entries: list[Entry], revision: str) -> TeamImport:
    assignment = access.assignment_for(session, actor, address, Role.INSTRUCTOR)
    locks.lock_for_change(session, assignment)
    teams = Teams(session, assignment)
    plan, groups = _plan(session, teams, entries)
    if revision and revision != plan.revision:
        raise Conflict("Nothing was imported: teams or grades have changed since the preview.", "stale_form")
    if plan.moves and not revision:
        message = f"Nothing was imported: it would change {plural(len(plan.moves), 'grade')} or their attempts."
        raise Conflict(f"{message} Preview it, and send the preview's revision.", "confirmation_required")
    new = sum(team.change == "new" for team in plan.teams)
    detail = f"Imported {plural(len(groups), 'team')}, {new} of them new"
    with audited(session, Change(assignment, actor.user_id, "team", detail=detail)):
        regroup(session, teams, groups, actor.user_id)
    return plan


def _plan(session: Session, teams: Teams, entries: list[Entry]) -> tuple[TeamImport, list[Group]]:
    if teams.assignment.team_size == 1 and not teams.assignment.had_teams:
        raise Conflict("This assignment has no teams. Raise its team size under Policy first.", "no_teams")
    groups, notes = _groups(session, teams, entries)
    listed = {id for group in groups for id in group.user_ids}
    for team in teams.members.values():
        if team & listed and (behind := teams.student_names(team - listed)):
            notes.append(f"{', '.join(behind)}: not in the file, and parted from a teammate who is.")
    if alone := teams.student_names([min(group.user_ids) for group in groups if len(group.user_ids) == 1]):
        notes.append(f"Each alone in their team: {', '.join(alone)}.")
    shown = [
        ImportedTeam(group.name, teams.student_names(group.user_ids), "unchanged" if _exists(teams, group) else "new")
        for group in groups
    ]
    moves = list_moves(session, teams, groups)
    return TeamImport(shown, moves, notes, fingerprint([shown, moves, notes])), groups


def _exists(teams: Teams, group: Group) -> bool:
    return teams.present(teams.team_of(min(group.user_ids))) == group.user_ids


def _groups(session: Session, teams: Teams, entries: list[Entry]) -> tuple[list[Group], list[str]]:
    directory, others = _Directory(teams.students.values()), _non_students(session, teams.assignment)
    members: dict[str | int, dict[int, Entry]] = defaultdict(dict)  # By team, then by user id.
    first_seen: dict[int, Entry] = {}
    notes, problems = [], []
    for entry in entries:
        if entry.team is None:
            notes.append(f"Row {entry.row} was left out: it names no team.")
        elif isinstance(found := directory.find(entry.identifiers), str):
            if isinstance(others.find(entry.identifiers), int):
                notes.append(f"Row {entry.row}: someone who is dropped or on the staff was left out.")
            else:
                problems.append(Problem(entry.row, found))
        elif _key(first := first_seen.setdefault(found, entry)) != _key(entry):
            problems.append(Problem(entry.row, f"{teams.students[found].name} is in another team in row {first.row}."))
        else:
            members[_key(entry)][found] = entry
    groups = []
    for team in members.values():
        first = next(iter(team.values()))
        groups.append(Group(frozenset(team), first.team[:MAX_CELL_CHARACTERS] if isinstance(first.team, str) else None))
        if len(team) > (size := teams.assignment.team_size) and not _exists(teams, groups[-1]):
            problems.append(Problem(first.row, f"this team has {len(team)} members, and the team size is {size}."))
    if problems:
        raise RosterRefused(*sorted(problems, key=lambda problem: problem.row or 0))
    return groups, notes


def _key(entry: Entry) -> str | int:
    return team_key(entry.team) if isinstance(entry.team, str) else entry.row


def _non_students(session: Session, assignment: Assignment) -> "_Directory":
    query = select(User, Enrollment.student_id).join(Enrollment).where(Enrollment.course_id == assignment.course_id)
    rows = session.execute(query.where(Enrollment.dropped | (Enrollment.role != Role.STUDENT)))
    return _Directory(Student(user.id, user.label, user.email, user.login, id, "") for user, id in rows)


class _Directory:
    def __init__(self, students: Iterable[Student]) -> None:
        self._ids: dict[tuple[str, str], set[int]] = defaultdict(set)
        for student in students:
            for kind in ("email", "login", "student_id", "name"):
                if value := getattr(student, kind):
                    self._ids[kind, _plain(kind, value)].add(student.user_id)

    def find(self, identifiers: dict[str, str]) -> int | str:
        """The user id, or else what is wrong. A name counts only where there is nothing surer."""
        sure = {kind: value for kind, value in identifiers.items() if kind != "name"} or identifiers
        hits = [found for kind, value in sure.items() if (found := self._matching(kind, value))]
        if not sure:
            return "there is a team and no student."
        if not hits:
            kind, value = next(iter(sure.items()))
            return f"no student of this course has the {_KINDS[kind]} {value[:MAX_CELL_CHARACTERS]}."
        agreed = set.intersection(*hits)
        return agreed.pop() if len(agreed) == 1 else "this fits more than one student. Give just their address."

    def _matching(self, kind: str, value: str) -> set[int]:
        """Systems differ in which of these they call a login or an id."""
        kinds = {"any": ("email", "login", "student_id", "name"), "login": ("login", "email")}.get(kind, (kind,))
        return next((found for each in kinds if (found := self._ids.get((each, _plain(each, value))))), set())


def _plain(kind: str, value: str) -> str:
    if kind == "name":  # "Lovelace, Ada" is "Ada Lovelace".
        return " ".join(sorted(searchable(value).replace(",", " ").split()))
    if kind == "student_id":  # A spreadsheet drops leading zeros, and pandas adds a decimal.
        return re.sub(r"^#?0*(?=.)|\.0$", "", value).casefold()
    return value.removeprefix("#").lower()
