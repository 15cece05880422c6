"""Reads what `derive_grade` needs, for one student or a whole course, in a number of queries that is fixed.

Nothing here checks access: the functions that take an actor do.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import BindParameter, Select, bindparam, select
from sqlalchemy.orm import Session

from grader.course.grading.policy import Attempt, Grade, Policy, Standing, derive_grade
from grader.course.grading.scoring import Scoring
from grader.db.models import Adjustment, Assignment, AssignmentKind, Mark, Regrade, RegradeStatus, Run, Submission

_STANDING = {
    "queued": Standing.PENDING,
    "running": Standing.PENDING,
    "graded": Standing.UNREADABLE,  # When it has no outcomes.
    "failed": Standing.FAILED,
    "cancelled": Standing.FAILED,
}


class Grades(dict[int, Grade]):
    """One assignment's grades by user id. Whoever has done nothing has one too."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    def __missing__(self, user_id: int) -> Grade:
        return derive_grade(self.policy, [])


def grade_of(session: Session, assignment: Assignment, user_id: int) -> Grade:
    return load_grades(session, [assignment], user_id)[assignment.id][user_id]


def load_grades(
    session: Session,
    assignments: Sequence[Assignment],
    user_id: int | None = None,
    *,
    supposing: Regrade | None = None,
) -> dict[str, Grades]:
    """By assignment id. `supposing` gives the grades as they would be with that regrade applied."""
    if not assignments:
        return {}
    scope = (len(assignments) == 1, user_id is not None)
    ids = [assignment.id for assignment in assignments]
    values = {"assignment": ids[0] if scope[0] else ids, "user": user_id}
    scorings = {a.id: Scoring(session, a, (supposing or a).lab_version) for a in assignments}
    attempts: dict[str, dict[int, list[Attempt]]] = {id: defaultdict(list) for id in ids}

    adjustments: dict[str, dict[int, Adjustment]] = defaultdict(dict)
    for adjustment in session.scalars(_adjustments(*scope), values):
        adjustments[adjustment.assignment_id][adjustment.user_id] = adjustment
    rows = session.connection().execute(_runs(*scope), values)
    _fold_runs(_plain(rows), scorings, attempts, supposing.id if supposing else None)
    if any(assignment.kind is AssignmentKind.QUESTIONS for assignment in assignments):
        for mark in session.execute(_marks(*scope), values):
            standing = Standing.PENDING if mark.share is None else Standing.SCORED
            units = (mark.share or 0) * scorings[mark.assignment_id].total_units
            attempt = Attempt(mark.id, mark.received_at, standing, units, unmarked=mark.share is None)
            attempts[mark.assignment_id][mark.user_id].append(attempt)

    book = {}
    for assignment in assignments:
        scoring, tried, adjusted = scorings[assignment.id], attempts[assignment.id], adjustments[assignment.id]
        book[assignment.id] = grades = Grades(Policy.of(assignment, scoring.max_score, scoring.unit))
        for user in tried.keys() | adjusted.keys():
            grades[user] = derive_grade(grades.policy, tried[user], adjusted.get(user))
    return book


def _fold_runs(
    rows: Iterable[Sequence[Any]],
    scorings: dict[str, Scoring],
    attempts: dict[str, dict[int, list[Attempt]]],
    supposed: int | None,
) -> None:
    """Make one attempt of each submission's runs. The newest graded run stands, unless only gains were applied."""
    scored, failed = Standing.SCORED, Standing.FAILED
    attempt = Attempt(0, datetime.now().astimezone(), failed)
    graded = False
    for assignment, user, id, received_at, by_staff, repeats, run, regrade, verdict, status, version, passed in rows:
        if regrade and regrade != supposed and verdict not in (RegradeStatus.APPLIED, RegradeStatus.GAINS_APPLIED):
            continue
        standing, units = (scored, scorings[assignment].units(version, passed)) if passed else (_STANDING[status], 0)
        if id != attempt.id:
            if type(received_at) is str:
                received_at = datetime.fromisoformat(received_at)  # noqa: PLW2901
            attempt = Attempt(id, received_at, standing, units, run, bool(by_staff), standing is failed, repeats)
            attempts[assignment][user].append(attempt)
            graded = status == "graded"
        elif not graded or (passed and (verdict != RegradeStatus.GAINS_APPLIED or units >= attempt.units)):
            attempt.standing, attempt.units, attempt.run_id = standing, units, run
            graded = status == "graded"


def _plain(result: Any) -> Iterator[Sequence[Any]]:
    """The driver's own tuples: making a `Row` of each would take as long as deriving the grades."""
    with result:
        while rows := result.cursor.fetchmany(500):
            yield from rows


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
def _marks(one_assignment: bool, one_user: bool) -> Select[*tuple[Any, ...]]:
    query = select(Mark.id, Mark.assignment_id, Mark.user_id, Mark.received_at, Mark.share)
    return _within(query.order_by(Mark.received_at, Mark.id), Mark, one_assignment, one_user)


@cache
def _runs(one_assignment: bool, one_user: bool) -> Select[*tuple[Any, ...]]:
    query = (
        select(
            Submission.assignment_id,
            Submission.user_id,
            Submission.id,
            Submission.received_at,
            Submission.uploaded_by_id != Submission.user_id,
            Submission.repeats_id,
            Run.id,
            Run.regrade_id,
            Regrade.status,
            Run.status,
            Run.lab_version_id,
            Run.passed,
        )
        .join_from(Submission, Run)
        .outerjoin(Regrade, Regrade.id == Run.regrade_id)
        .order_by(Submission.assignment_id, Submission.user_id, Submission.received_at, Submission.id, Run.id)
    )
    return _within(query, Submission, one_assignment, one_user)
