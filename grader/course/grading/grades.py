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
from sqlalchemy.orm import Session

from grader.course.grading.attempts import fold_evaluations
from grader.course.grading.policy import Grade, Policy, derive_grades
from grader.course.grading.scoring import Scoring
from grader.db.models import Adjustment, Assignment, Evaluation, Regrade, RegradeStatus, Submission, TeamMember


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


def load_grades(session: Session, assignments: Sequence[Assignment], user_id: int | None = None) -> dict[int, Grades]:
    """By assignment id. The assignments are of one course, in the order in which they are due."""
    if not assignments:
        return {}
    scope = (len(assignments) == 1, user_id is not None)
    ids = [assignment.id for assignment in assignments]
    values = {"assignment": ids[0] if scope[0] else ids, "user": user_id}
    scorings = {assignment.id: Scoring(session, assignment) for assignment in assignments}
    book = {a.id: Grades(Policy.of(a, scorings[a.id])) for a in assignments}

    adjustments: dict[int, dict[int, Adjustment]] = defaultdict(dict)
    for adjustment in session.scalars(_adjustments(*scope), values):
        adjustments[adjustment.assignment_id][adjustment.user_id] = adjustment
    with session.connection().execute(_evaluations(*scope), values) as result:
        # The driver's own tuples: making a `Row` of each would take as long as deriving the grades.
        rows = chain.from_iterable(iter(partial(result.cursor.fetchmany, 500), []))
        attempts = fold_evaluations(rows, scorings, _RegradeStatuses(session, assignments).__getitem__)

    columns = [(book[id], attempts[id], adjustments[id]) for id in ids]
    for user in set().union(*attempts.values(), *adjustments.values()):
        work = [(grades.policy, tried.get(user) or [], adjusted.get(user)) for grades, tried, adjusted in columns]
        for grades, grade in zip(book.values(), derive_grades(work), strict=True):
            grades[user] = grade
    return book


def _within(
    query: Select[*tuple[Any, ...]], table: Any, one_assignment: bool, one_user: bool
) -> Select[*tuple[Any, ...]]:
    assignment: BindParameter[Any] = bindparam("assignment", expanding=not one_assignment)
    query = query.where(table.assignment_id == assignment if one_assignment else table.assignment_id.in_(assignment))
    return query.where(table.user_id == bindparam("user")) if one_user else query


@cache
def _adjustments(one_assignment: bool, one_user: bool) -> Select[*tuple[Any, ...]]:
    return _within(select(Adjustment), Adjustment, one_assignment, one_user)


@cache
def _evaluations(one_assignment: bool, one_user: bool) -> Select[*tuple[Any, ...]]:
    """A team's rows come once for each member, since each has their own deadline and limits."""
    query = (
        select(
            TeamMember.assignment_id,
            TeamMember.user_id,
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
        .join_from(TeamMember, Submission, Submission.team_id == TeamMember.team_id)
        .join(Evaluation, Evaluation.submission_id == Submission.id)
        .order_by(TeamMember.assignment_id, TeamMember.user_id, Submission.received_at, Submission.id)
        .order_by(Evaluation.part_id, Evaluation.regrade_id.nulls_first(), Evaluation.id)
    )
    return _within(query, TeamMember, one_assignment, one_user)
