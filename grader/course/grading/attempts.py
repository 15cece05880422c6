"""Makes one attempt of each submission: decides which of its evaluations stands for each part, and adds the parts up.

Evaluations are taken in the order of the regrades that they belong to, with those of no regrade first. A later one
replaces what stands unless it tells less: a failure never replaces a score. When a row was written plays no part.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from itertools import groupby
from typing import Any

from grader.course.grading.policy import Attempt, Standing
from grader.course.grading.scoring import Scoring
from grader.db.models import APPLIED, EvaluationStatus, RegradeStatus

_SCORED, _FAILED = Standing.SCORED, Standing.FAILED
_GAINS = RegradeStatus.GAINS_APPLIED
_UNMARKED = EvaluationStatus.UNMARKED.value
_STANDING: dict[str, Standing] = {
    EvaluationStatus.QUEUED: Standing.PENDING,
    EvaluationStatus.UNMARKED: Standing.PENDING,
    EvaluationStatus.UNREADABLE: Standing.UNREADABLE,
    EvaluationStatus.FAILED: Standing.FAILED,
}
_TELLS = {Standing.FAILED: 0, Standing.PENDING: 1, Standing.UNREADABLE: 2, Standing.SCORED: 3}

Attempts = dict[int, dict[int, list[Attempt]]]  # By assignment id, then by user id.


def fold_evaluations(
    rows: Iterable[Sequence[Any]], scorings: dict[int, Scoring], status_of: Callable[[int], RegradeStatus]
) -> Attempts:
    """`rows` come by assignment, student, receipt, part, regrade and id. `status_of` takes a regrade's id."""
    attempts: Attempts = {id: defaultdict(list) for id in scorings}
    units_of = {id: part.units for scoring in scorings.values() for id, part in scoring.parts.items()}
    last_id = last_user = last_part = attempt = None
    for (
        assignment,
        user,
        id,
        at,
        by_staff,
        repeats,
        replaced,
        part,
        regrade,
        evaluation,
        status,
        version,
        shares,
    ) in rows:
        if regrade and status_of(regrade) not in APPLIED:
            continue
        standing, units = (_SCORED, units_of[part](version, shares)) if shares else (_STANDING[status], 0)
        if attempt is None or id != last_id or user != last_user or part != last_part:
            last_id, last_user, last_part = id, user, part
            received_at = datetime.fromisoformat(at) if type(at) is str else at
            free = standing is _FAILED
            attempt = Attempt(id, received_at, standing, units, evaluation, bool(by_staff), free, repeats, replaced)
            if status:
                attempt.unmarked = status == _UNMARKED
            attempts[assignment][user].append(attempt)
        elif _replaces(attempt, standing, units, gains := bool(regrade) and status_of(regrade) is _GAINS):
            attempt.only_if_better = gains and (attempt.only_if_better or attempt.standing is not _SCORED)
            attempt.standing, attempt.units, attempt.evaluation_id = standing, units, evaluation
            attempt.unmarked = status == _UNMARKED
    for id, scoring in scorings.items():
        if len(scoring.parts) > 1:
            attempts[id] = {user: _add_up(scoring, of_parts) for user, of_parts in attempts[id].items()}
    return attempts


def _replaces(current: Attempt, standing: Standing, units: Any, only_gains: bool) -> bool:
    if standing is not current.standing:
        return _TELLS[standing] > _TELLS[current.standing]
    if standing is _SCORED and only_gains:
        return bool(units >= current.units)
    return standing is not Standing.UNREADABLE


def _add_up(scoring: Scoring, of_parts: list[Attempt]) -> list[Attempt]:
    """Every submission has an evaluation of every part. It is scored once all of those are."""
    attempts = []
    for _, group in groupby(of_parts, lambda attempt: attempt.id):
        parts = list(group)
        whole, unscored = parts[0], [part for part in parts if part.standing is not _SCORED]
        whole.units = sum(scoring.points(id, part.units) for id, part in zip(scoring.parts, parts, strict=True))
        if unscored:
            whole.unmarked = all(part.unmarked for part in unscored)
            whole.standing = unscored[0].standing
        attempts.append(whole)
    return attempts
