"""Gives each student the attempts of every team that they are or were in."""

from collections import defaultdict
from copy import copy

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from grader.course.grading.attempts import Attempts
from grader.db.models import MEMBERSHIPS, Assignment, Submission

TeamIds = dict[int, dict[int, set[int]]]  # By assignment id, then by user id.


def load_team_ids(session: Session, assignment_ids: list[int], users: list[int] | None, gains: TeamIds) -> TeamIds:
    teams: TeamIds = {id: defaultdict(set) for id in assignment_ids}
    query = select(MEMBERSHIPS).where(MEMBERSHIPS.c.assignment_id.in_(assignment_ids))
    if users is not None:
        query = query.where(MEMBERSHIPS.c.user_id.in_(users))
    for id, user, team in session.execute(query):
        teams[id][user].add(team)
    for id in gains.keys() & teams.keys():
        for user, gained in gains[id].items():
            if users is None or user in users:
                teams[id][user] |= gained
    return teams


def uploads_of(teams: TeamIds, users: list[int] | None) -> ColumnElement[bool]:
    if users is None:
        return Submission.assignment_id.in_(teams)
    return Submission.team_id.in_(set().union(*(theirs for by_user in teams.values() for theirs in by_user.values())))


def share_attempts(session: Session, by_team: Attempts, teams: TeamIds, users: list[int] | None) -> Attempts:
    """Each member gets copies, since their own deadline and limits settle an attempt's standing."""
    after_closing = select(Submission.id, Submission.user_id).join(Assignment)
    after_closing = after_closing.where(Submission.received_at > Assignment.closes_at, ~Submission.by_staff)
    senders = dict(session.execute(after_closing.where(uploads_of(teams, users))).all())
    attempts: Attempts = {id: {} for id in teams}
    for id, by_user in teams.items():
        for user, theirs in by_user.items():
            own = [copy(attempt) for team in theirs for attempt in by_team[id].get(team, ())]
            for attempt in own:
                attempt.by_teammate = senders.get(attempt.id, user) != user
            attempts[id][user] = sorted(own, key=lambda attempt: (attempt.received_at, attempt.id))
    return attempts
