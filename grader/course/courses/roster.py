"""Matches a roster file's rows to accounts. An import only adds and updates: dropping someone is a separate act."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session
from sqlalchemy.orm.attributes import instance_state

from grader.course import access, audit
from grader.course.access import Actor
from grader.course.courses import courses
from grader.course.courses.lms import Layout, Problem, RosterRefused, RosterRow, read_roster
from grader.course.courses.lms.layouts import identity_key
from grader.db import Database
from grader.db.models import Enrollment, Role, User
from grader.db.types import utcnow

_CANVAS_ID = identity_key(Layout.CANVAS, "ID")
_BATCH = 5000

Change = Literal["added", "updated", "unchanged"]


@dataclass(frozen=True)
class ImportedRow:
    row: int
    name: str
    email: str | None
    login: str | None
    student_id: str | None
    section: str | None
    change: Change


@dataclass
class RosterImport:
    layout: Layout
    dry_run: bool
    notes: list[str]
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    rows: list[ImportedRow] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)  # Students of the course who are not in the file. They stay.


def import_roster(database: Database, actor: Actor, course_id: str, content: bytes, *, dry_run: bool) -> RosterImport:
    """Raises `RosterRefused` with row numbers, having changed nothing."""
    with database.read() as session:
        access.require_unarchived(access.course_for(session, actor, course_id, Role.INSTRUCTOR))
    roster = read_roster(content)
    result = RosterImport(roster.layout, dry_run, list(roster.notes))
    # The work is done on a snapshot, so that uploads wait only while its outcome is saved.
    with database.read() as session:
        members = {member.user_id: member for member in courses.list_members(session, actor, course_id)}
        in_care = access.accounts_in_care(session, actor, [member.user for member in members.values()])
        added, updated = [], []
        for row, user in zip(roster.rows, _match(session, actor, roster.rows, members), strict=True):
            member = members.pop(user.id, None) if user else None
            change: Change = "added"
            if member is None:
                added.append((row, user.id if user else None))
            else:
                changed = _update(actor, member, row, own_account=member.user_id in in_care)
                change = "updated" if changed else "unchanged"
                if change == "updated":
                    updated.append(member)
                if member.dropped or member.role is not Role.STUDENT:
                    state = "dropped" if member.dropped else "on the staff"
                    result.notes.append(f"Row {row.row}: {member.user.label} is {state}, and stays so.")
            setattr(result, change, getattr(result, change) + 1)
            result.rows.append(
                ImportedRow(row.row, row.name, row.email, row.login, row.student_id, row.section, change)
            )
        result.absent = [m.user.label for m in members.values() if m.role is Role.STUDENT and not m.dropped]
        places = [{"course_id": course_id, "user_id": m.user_id, **_changes(m)} for m in updated if _changes(m)]
        people = [{"id": m.user_id, **_changes(m.user)} for m in updated if _changes(m.user)]
    if not dry_run:
        with database.write() as session:
            course = courses.lock_members(session, actor, course_id)
            session.execute(update(Enrollment), places)
            session.execute(update(User), people)
            _enrol(session, actor, course_id, added)
            kept = [heading for heading in course.grade_headings if heading not in roster.grade_headings]
            course.grade_headings = kept + roster.grade_headings
            audit.log(session, actor, course_id, "roster", f"Added {result.added}, updated {result.updated}")
    return result


def _changes(record: Enrollment | User) -> dict[str, Any]:
    return {field.key: field.value for field in instance_state(record).attrs if field.history.added}


def _enrol(session: Session, actor: Actor, course_id: str, added: list[tuple[RosterRow, int | None]]) -> None:
    """Each row comes with its account's id, or None if it needs an account."""
    connection, now = session.connection(), utcnow()
    new_ids = defaultdict(list)
    if new := [{"email": r.email, "login": _login(r), "name": r.name, "created_at": now} for r, id in added if not id]:
        # The rows come back in any order, and asking for ours would insert them one by one.
        add = insert(User).values(paired_by_id=actor.user_id).returning(User.id, User.email, User.login, User.name)
        for id, *person in connection.execute(add, new):
            new_ids[tuple(person)].append(id)
    unproven = set(session.scalars(select(User.id).where(User.unproven)))
    places = [
        {
            "user_id": id or new_ids[row.email, _login(row), row.name].pop(),
            "student_id": row.student_id or "",
            "section": row.section or "",
            "identity": row.identity,
            "unconfirmed": id in unproven,
        }
        for row, id in added
    ]
    if places:
        connection.execute(insert(Enrollment).values(course_id=course_id, role=Role.STUDENT), places)


def _login(row: RosterRow) -> str | None:
    """A login that looks like an address is not kept as one: it could shadow somebody's email at sign-in."""
    return row.login.lower() if row.login and "@" not in row.login else None


def _match(session: Session, actor: Actor, rows: list[RosterRow], members: dict[int, Enrollment]) -> list[User | None]:
    """Each row's account, by address or login and, within the course, by student id or Canvas's id."""
    known: dict[tuple[str, str | None], User] = {}
    for kind, column, values in [
        ("address", User.email, [row.email for row in rows if row.email]),
        ("login", User.login, [login for row in rows if (login := _login(row))]),
    ]:
        for start in range(0, len(values), _BATCH):
            found = session.execute(select(column, User).where(column.in_(values[start : start + _BATCH])))
            known |= {(kind, value): user for value, user in found}
    for member in members.values():
        known["student id", member.student_id] = known["Canvas ID", member.identity.get(_CANVAS_ID)] = member.user

    # Any instructor can put any login beside an address of their own, so only this course's are believed.
    believed = {actor.user_id, *(id for id, member in members.items() if member.role is Role.INSTRUCTOR)}
    users: list[User | None] = []
    problems = []
    first_rows: dict[int, int] = {}
    for row in rows:
        keys = [("address", row.email), ("login", _login(row)), ("student id", row.student_id)]
        hits = [
            (key, known[key]) for key in [*keys, ("Canvas ID", row.identity.get(_CANVAS_ID))] if key[1] and key in known
        ]
        user = hits[0][1] if hits else None
        for (kind, value), other in hits:
            if other is not user or (row.email and other.email and other.email != row.email):
                message = (
                    f"the {kind} {value} belongs to {other.email or other.label}. Correct the row, or that member."
                )
                problems.append(Problem(row.row, message))
                break
        else:
            if user and first_rows.setdefault(user.id, row.row) != row.row:
                problems.append(Problem(row.row, f"this is the same person as in row {first_rows[user.id]}."))
            elif user and user.email and user.paired_by_id not in believed and [k for (k, _), _ in hits] == ["login"]:
                message = (
                    f"another course tied the login {row.login} to {user.email}. If that is this person, put it in "
                    "an Email column, or add them under People with their student id. If not, clear the login."
                )
                problems.append(Problem(row.row, message))
        users.append(user)
    if problems:
        raise RosterRefused(*problems)
    return users


def _update(actor: Actor, member: Enrollment, row: RosterRow, *, own_account: bool) -> bool:
    """Whether anything changed. An empty cell erases nothing."""
    user = member.user
    before = (member.student_id, member.section, member.identity, user.email, user.login, user.name)
    member.student_id = row.student_id or member.student_id
    member.section = row.section or member.section
    member.identity = member.identity | row.identity
    if own_account:
        if user.name in ("", user.email, user.login):
            user.name = row.name
        if (row.email and not user.email) or (_login(row) and not user.login):
            user.paired_by_id = actor.user_id
        user.email, user.login = user.email or row.email, user.login or _login(row)
    return before != (member.student_id, member.section, member.identity, user.email, user.login, user.name)
