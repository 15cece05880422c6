"""Gives each student the attempts of every team that they are or were in."""

from collections import defaultdict
from copy import copy

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from grader.course.grading.attempts import Attempts
from grader.db.models import MEMBERSHIPS, Assignment, Submission

TeamIds = dict[int, dict[int, set[int]]]  # By assignment id, then by user id.


def load_team_ids(session: Session, assignment_ids: list[int], user_id: int | None, gains: TeamIds) -> TeamIds:
    teams: TeamIds = {id: defaultdict(set) for id in assignment_ids}
    query = select(MEMBERSHIPS).where(MEMBERSHIPS.c.assignment_id.in_(assignment_ids))
    for id, user, team in session.execute(query.where(MEMBERSHIPS.c.user_id == user_id) if user_id else query):
        teams[id][user].add(team)
    for id in gains.keys() & teams.keys():
        for user, gained in gains[id].items():
            if user_id in (None, user):
                teams[id][user] |= gained
    return teams


def uploads_of(teams: TeamIds, user_id: int | None) -> ColumnElement[bool]:
    if user_id is None:
        return Submission.assignment_id.in_(teams)
    return Submission.team_id.in_([team for by_user in teams.values() for team in by_user[user_id]])


def share_attempts(session: Session, by_team: Attempts, teams: TeamIds, user_id: int | None) -> Attempts:
    """Each member gets copies, since their own deadline and limits settle an attempt's standing."""
    after_closing = select(Submission.id, Submission.user_id).join(Assignment)
    after_closing = after_closing.where(Submission.received_at > Assignment.closes_at, ~Submission.by_staff)
    senders = dict(session.execute(after_closing.where(uploads_of(teams, user_id))).all())
    attempts: Attempts = {id: {} for id in teams}
    for id, by_user in teams.items():
        for user, theirs in by_user.items():
            own = [copy(attempt) for team in theirs for attempt in by_team[id].get(team, ())]
            for attempt in own:
                attempt.by_teammate = senders.get(attempt.id, user) != user
            attempts[id][user] = sorted(own, key=lambda attempt: (attempt.received_at, attempt.id))
    return attempts
