"""The queue of searches for a faulty line. One that fails or has become pointless is deleted, and nobody is told."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import msgspec
from sqlalchemy import ColumnElement, case, delete, exists, or_, select, update
from sqlalchemy.orm import Session, aliased

from grader.course.grading.searches import MAX_AGE
from grader.course.submissions.handing_in import CODE
from grader.db import Database
from grader.db.models import (
    Assignment,
    Course,
    Evaluation,
    Feedback,
    File,
    Part,
    Run,
    RunStatus,
    Search,
    Submission,
    SubmittedFile,
)
from grader.db.types import utcnow
from grader.judge.report import FollowUp, Report
from grader.workers.leases import without_versions

LEASE = timedelta(minutes=1)  # Never renewed: a worker stops a search well within it.
MAX_TRIES = 2
RETRY_AFTER = timedelta(seconds=5)

_DROPPED_AT_ONCE = 500

_later = aliased(Submission)
_SEARCHES = (
    select(Search.id)
    .join_from(Search, Evaluation, Evaluation.id == Search.id)
    .join(Submission, Evaluation.submission)
    .join(Part, Evaluation.part)
    .join(Assignment, Submission.assignment)
    .join(Course, Assignment.course)
)
_POINTLESS = or_(
    exists().where(_later.team_id == Submission.team_id, _later.received_at > Submission.received_at),
    Evaluation.lab_version_id != Part.lab_version_id,
    ~Assignment.suspects,
    Course.archived_at.is_not(None),
    Search.tries >= MAX_TRIES,
)
_FEEDBACK_IS_SHOWN = (Assignment.feedback == Feedback.AT_ONCE) | Assignment.released
_IN_ORDER = (case((_FEEDBACK_IS_SHOWN, 0), else_=1), Search.id.desc())


@dataclass(frozen=True)
class SearchClaim:
    run_id: int
    tries: int  # With this one.
    submission_id: int
    lab_version_id: int
    report: Report = field(repr=False)
    files: dict[str, bytes] = field(repr=False)  # By path.


class SearchQueue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def claim(self, not_of: Collection[int] = ()) -> SearchClaim | None:
        """Take the newest of those whose feedback is shown, or else the newest. Take none while a run waits.

        Runs and searches of the lab versions `not_of` are passed over.
        """
        while True:
            now = utcnow()
            is_due = Search.due_at <= now
            # Uploads wait for a writer, so all that takes time is done in this reading.
            with self._database.read() as session:
                waiting = without_versions(select(Run.id).where(Run.status == RunStatus.QUEUED), not_of)
                if not session.scalar(select(exists().where(is_due) & ~waiting.exists())):
                    return None
                is_pointless = _POINTLESS | (Search.queued_at < now - MAX_AGE)
                pointless = session.scalars(_SEARCHES.where(is_due, is_pointless).limit(_DROPPED_AT_ONCE)).all()
                wanted = _SEARCHES.where(is_due, ~is_pointless, Evaluation.lab_version_id.not_in(not_of))
                run_id = session.scalar(wanted.order_by(*_IN_ORDER).limit(1))
                claim = _claim_of(session, run_id) if run_id else None
            if pointless:
                self._drop(Search.id.in_(pointless) & is_due)
            if claim is None or self._take(claim, now):
                return claim

    def _take(self, claim: SearchClaim, now: datetime) -> bool:
        """False if another worker was quicker."""
        is_free = (Search.id == claim.run_id) & (Search.tries == claim.tries - 1) & (Search.due_at <= now)
        return self._change(is_free, tries=claim.tries, due_at=now + LEASE)

    def finish(self, claim: SearchClaim, follow_up: FollowUp) -> None:
        ids = [diagnosis.id for diagnosis in claim.report.with_follow_up(follow_up).diagnoses]
        found = None if follow_up == FollowUp() else msgspec.to_builtins(follow_up)
        self._change(_held(claim), due_at=None, diagnosis_ids=ids, follow_up=found)

    def hand_back(self, claim: SearchClaim) -> None:
        """Queue it again, with its try returned."""
        self._change(_held(claim), due_at=utcnow(), tries=claim.tries - 1)

    def fail(self, claim: SearchClaim) -> None:
        if claim.tries < MAX_TRIES:
            self._change(_held(claim), due_at=utcnow() + RETRY_AFTER)
        else:
            self._drop(_held(claim))

    def _change(self, which: ColumnElement[bool], **values: object) -> bool:
        with self._database.write() as session:
            return bool(session.connection().execute(update(Search).where(which).values(**values)).rowcount)

    def _drop(self, which: ColumnElement[bool]) -> None:
        unlocked = select(Search.id).where(which).with_for_update(skip_locked=True).correlate(None)
        with self._database.write() as session:
            session.connection().execute(delete(Search).where(Search.id.in_(unlocked)))


def _held(claim: SearchClaim) -> ColumnElement[bool]:
    return (Search.id == claim.run_id) & (Search.tries == claim.tries) & Search.due_at.is_not(None)


def _claim_of(session: Session, run_id: int) -> SearchClaim:
    runs = select(Search.tries, Evaluation.submission_id, Evaluation.lab_version_id, Run.report)
    run = session.execute(runs.join_from(Search, Run).join(Evaluation).where(Run.id == run_id)).one()
    code = select(SubmittedFile.path, CODE).join_from(SubmittedFile, File)
    files = dict(session.execute(code.where(SubmittedFile.submission_id == run.submission_id)).all())
    report = Report.from_dict(run.report)
    return SearchClaim(run_id, run.tries + 1, run.submission_id, run.lab_version_id, report, files)
