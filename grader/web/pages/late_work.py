"""Where the latest attempt counts, a late one can lower a grade. A student confirms that cost before it is taken."""

from collections.abc import Iterable, Mapping

from sqlalchemy.orm import Session

from grader.course import access
from grader.course.errors import Conflict
from grader.course.grading.policy import MAY_COUNT
from grader.course.submissions import results
from grader.db.models import Counts


def may_lower_grade(counts: Counts, earlier: Iterable[results.AttemptView], penalty_percent: float) -> bool:
    """Whether an attempt with this penalty would replace one that has a smaller penalty."""
    replaced = [attempt for attempt in earlier if attempt.standing in MAY_COUNT]
    return counts is Counts.LATEST and bool(replaced) and replaced[-1].penalty_percent < penalty_percent


def require_accepted_penalty(
    session: Session, actor: access.Actor, address: str, attempt_id: int, typed: Mapping[str, str]
) -> None:
    """Call it in the transaction that has stored the new attempt, which a refusal undoes."""
    accepted = typed.get("accepted_penalty")
    assignment = access.assignment_for(session, actor, address)
    if assignment.counts is not Counts.LATEST or access.is_staff(session, actor, assignment.course_id):
        return
    attempts = results.get_grade(session, actor, address).attempts
    place = [attempt.id for attempt in attempts].index(attempt_id)
    penalty = attempts[place].penalty_percent
    if may_lower_grade(assignment.counts, attempts[:place], penalty) and accepted != f"{penalty:g}":
        raise Conflict(
            f"Nothing was handed in. It is late now, so this attempt would lose {penalty:g}% of its score and would"
            " replace your earlier one. To go ahead, tick the box below and hand in again.",
            "confirmation_required",
        )
