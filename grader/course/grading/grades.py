"""Reads what `derive_grades` needs, for one student or a whole course, in a number of queries that is fixed.

Nothing here checks access: the functions that take an actor do. Policies, adjustments and regrades are read as the
session's objects, so a change to them shows in the grades before it is flushed. Previews rely on that.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from itertools import chain
from typing import Any

from sqlalchemy import BindParameter, Select, bindparam, case, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from grader.course import access
from grader.course.grading.attempts import Attempts, fold_evaluations
from grader.course.grading.policy import Grade, Policy, derive_grades, takes_late_days
from grader.course.grading.scoring import Scoring
from grader.course.grading.team_attempts import TeamIds, load_team_ids, share_attempts, uploads_of
from grader.db.models import (
    Adjustment,
    Assignment,
    Course,
    Enrollment,
    Evaluation,
    Regrade,
    RegradeStatus,
    Submission,
    TeamMember,
)


class Grades(dict[int, Grade]):
    """One assignment's grades by user id. Whoever has done nothing has one too."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    def __missing__(self, user_id: int) -> Grade:
        return derive_grades([(self.policy, [], None)])[0]


class _RegradeStatuses(dict[int, RegradeStatus]):
    """Read when the first is asked for, which for most assignments is never."""

    def __init__(self, session: Session, assignments: Sequence[Assignment]) -> None:
        self._session, self._assignments = session, assignments

    def __missing__(self, regrade_id: int) -> RegradeStatus:
        parts = [part.id for assignment in self._assignments for part in assignment.parts]
        regrades = self._session.scalars(select(Regrade).where(Regrade.part_id.in_(parts)))
        self.update({regrade.id: regrade.status for regrade in regrades})
        return self.setdefault(regrade_id, RegradeStatus.DISCARDED)


def grade_of(session: Session, assignment: Assignment, user_id: int) -> Grade:
    return load_grades(session, [assignment], user_id)[assignment.id][user_id]


def load_grades(
    session: Session, assignments: Sequence[Assignment], user_id: int | None = None, gains: TeamIds | None = None
) -> dict[int, Grades]:
    """By assignment id, for assignments of one course.

    For a preview, `gains` gives the teams whose uploads a student would have besides their own.
    """
    if not assignments:
        return {}
    course, wanted, users = assignments[0].course, assignments, [user_id] if user_id else None
    if course.late_day_budget is not None:
        assignments = _with_earlier_spenders(session, wanted)
    scorings = {assignment.id: Scoring(session, assignment) for assignment in assignments}
    book = {a.id: Grades(Policy.of(a, scorings[a.id])) for a in assignments}
    adjustments: dict[int, dict[int, Adjustment]] = defaultdict(dict)
    scope, values = _scope(list(book), users)
    for adjustment in session.scalars(_adjustments(*scope), values):
        adjustments[adjustment.assignment_id][adjustment.user_id] = adjustment
    attempts = _load_attempts(session, wanted, scorings, users, gains or {})
    if earlier := [each for each in assignments if each not in wanted]:
        # What was spent before changes the grades only of those who are late.
        attempts |= _load_attempts(session, earlier, scorings, users or _late_users(wanted, attempts), gains or {})
    budgets = load_budgets(session, course, user_id)

    columns = [(book[id], attempts[id], adjustments[id]) for id in book]
    for user in users or set().union(*attempts.values(), *adjustments.values()):
        work = [(grades.policy, tried.get(user) or [], adjusted.get(user)) for grades, tried, adjusted in columns]
        for grades, grade in zip(book.values(), derive_grades(work, budgets.get(user, 0)), strict=True):
            grades[user] = grade
    return {each.id: book[each.id] for each in wanted}


def load_budgets(session: Session, course: Course, user_id: int | None = None) -> dict[int, int]:
    """Each member's late days for the whole course, by user id."""
    if course.late_day_budget is None:
        return {}
    query = select(Enrollment.user_id, Enrollment.extra_late_days).filter_by(course_id=course.id)
    extras = session.execute(query.filter_by(user_id=user_id) if user_id else query)
    return {id: course.late_day_budget + extra for id, extra in extras}


def linked_assignments(session: Session, assignment: Assignment) -> list[Assignment]:
    """It, and those whose grades a change to it can move: all that take late days, if the course has a budget."""
    if assignment.course.late_day_budget is None:
        return [assignment]
    every = access.list_assignments(session, assignment.course_id)
    return [each for each in every if each is assignment or takes_late_days(each)]


def _with_earlier_spenders(session: Session, wanted: Sequence[Assignment]) -> list[Assignment]:
    """In the order in which they spend."""
    if not any(map(takes_late_days, wanted)):
        return list(wanted)
    every = access.list_assignments(session, wanted[0].course_id)
    last = max(every.index(each) for each in wanted if takes_late_days(each))
    return [each for place, each in enumerate(every) if each in wanted or (place < last and takes_late_days(each))]


def _late_users(assignments: Sequence[Assignment], attempts: Attempts) -> list[int]:
    late: set[int] = set()
    for each in assignments:
        if due_at := each.due_at:
            late |= {user for user, tried in attempts[each.id].items() if tried and tried[-1].received_at > due_at}
    return sorted(late)


def _load_attempts(
    session: Session,
    assignments: Sequence[Assignment],
    scorings: dict[int, Scoring],
    users: list[int] | None,
    gains: TeamIds,
) -> Attempts:
    status_of = _RegradeStatuses(session, assignments).__getitem__

    def fold(ids: list[int], query: Select[*tuple[Any, ...]], values: dict[str, Any]) -> Attempts:
        with session.connection().execute(query, values) as result:
            # The driver's own tuples: making a `Row` of each would take as long as deriving the grades.
            rows = chain.from_iterable(iter(partial(result.cursor.fetchmany, 500), []))
            return fold_evaluations(rows, {id: scorings[id] for id in ids}, status_of)

    shared = [each.id for each in assignments if each.had_teams or each.id in gains]
    attempts: Attempts = {}
    if alone := [each.id for each in assignments if each.id not in shared]:
        scope, values = _scope(alone, users)
        attempts |= fold(alone, _evaluations_by_student(*scope), values)
    if shared:
        teams = load_team_ids(session, shared, users, gains)
        query = _evaluations(Submission.assignment_id, Submission.team_id).where(uploads_of(teams, users))
        attempts |= share_attempts(session, fold(shared, query.join_from(Submission, Evaluation), {}), teams, users)
    return attempts


def _scope(ids: list[int], users: list[int] | None) -> tuple[tuple[bool, bool], dict[str, Any]]:
    """Which form of a cached query to run, and its values."""
    return (len(ids) == 1, users is not None), {"assignment": ids[0] if len(ids) == 1 else ids, "users": users}


def _within(
    query: Select[*tuple[Any, ...]], table: Any, one_assignment: bool, some_users: bool
) -> Select[*tuple[Any, ...]]:
    assignment: BindParameter[Any] = bindparam("assignment", expanding=not one_assignment)
    query = query.where(table.assignment_id == assignment if one_assignment else table.assignment_id.in_(assignment))
    return query.where(table.user_id.in_(bindparam("users", expanding=True))) if some_users else query


@cache
def _adjustments(one_assignment: bool, some_users: bool) -> Select[*tuple[Any, ...]]:
    return _within(select(Adjustment), Adjustment, one_assignment, some_users)


@cache
def _evaluations_by_student(one_assignment: bool, some_users: bool) -> Select[*tuple[Any, ...]]:
    """Where every team is of one, this reads indexes alone, in their own order."""
    query = _evaluations(TeamMember.assignment_id, TeamMember.user_id)
    query = query.join_from(TeamMember, Submission, Submission.team_id == TeamMember.team_id)
    return _within(query.join_from(Submission, Evaluation), TeamMember, one_assignment, some_users)


def _evaluations(assignment: InstrumentedAttribute[int], owner: InstrumentedAttribute[int]) -> Select[*tuple[Any, ...]]:
    """The columns and the order that `fold_evaluations` takes."""
    return (
        select(
            assignment,
            owner,
            Submission.id,
            Submission.received_at,
            Submission.by_staff,
            Submission.repeats_id,
            Submission.replaced_by_id,
            Evaluation.part_id,
            Evaluation.regrade_id,
            Evaluation.id,
            case((Evaluation.shares.is_(None), Evaluation.status)),  # Most are scored, and null is quicker to read.
            Evaluation.lab_version_id,
            Evaluation.shares,
        )
        .order_by(assignment, owner, Submission.received_at, Submission.id)
        .order_by(Evaluation.part_id, Evaluation.regrade_id.nulls_first(), Evaluation.id)
    )
