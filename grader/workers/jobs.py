"""Does the stored jobs, one at a time in a thread of its own, and tries again those that fail."""

import logging
import threading
from collections.abc import Callable, Collection
from datetime import timedelta

from sqlalchemy import case, func, select, update
from sqlalchemy.exc import SQLAlchemyError

from grader.course.accounts.links import mail_reset_link
from grader.course.courses.invitations import mail_invitation
from grader.course.demo.prepare import finish_demo
from grader.course.errors import CourseError
from grader.course.jobs import NotYet
from grader.course.notices import mail_notice
from grader.course.questions.rescoring import rescore
from grader.db import Database
from grader.db.models import Job, JobKind, JobStatus
from grader.db.types import utcnow
from grader.errors import Refused
from grader.settings import Settings

log = logging.getLogger(__name__)

# A handler takes the database, the settings and the job's arguments. It must be safe to call twice. If it raises
# `Refused` the job has failed, and after any other exception it is tried again.
HANDLERS: dict[JobKind, Callable[..., None]] = {
    JobKind.RESET_MAIL: mail_reset_link,
    JobKind.RESCORE: rescore,
    JobKind.INVITATION_MAIL: mail_invitation,
    JobKind.NOTICE_MAIL: mail_notice,
    JobKind.DEMO: finish_demo,
}
MAIL = frozenset({JobKind.RESET_MAIL, JobKind.INVITATION_MAIL, JobKind.NOTICE_MAIL})
RETRY_AFTER = [timedelta(seconds=seconds) for seconds in (5, 30, 120, 600, 3600, 4 * 3600)]

_LEASE = timedelta(minutes=5)  # After this, a job whose worker died is taken again.
_NOT_YET = timedelta(seconds=1)
_LONGEST_SLEEP = timedelta(minutes=1)  # A wake-up call can be lost, or go to another process.
_IN_ORDER = (case({kind.value: place for place, kind in enumerate(JobKind)}, value=Job.kind), Job.due_at, Job.id)


class JobRunner:
    def __init__(self, settings: Settings, database: Database, kinds: Collection[JobKind] = tuple(JobKind)) -> None:
        """Mail is left to the processes that have an SMTP server set."""
        self._settings, self._database, self._kinds = settings, database, kinds
        self._woken, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._loop, daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def close(self) -> None:
        self._closing.set()
        self._woken.set()
        self._thread.join(timeout=2)

    def _loop(self) -> None:
        while not self._closing.is_set():
            self._woken.clear()
            try:
                pause = self._do_next()
            except SQLAlchemyError:
                pause = RETRY_AFTER[0]
            self._woken.wait(pause.total_seconds())

    def _do_next(self) -> timedelta:
        """Gives how long there is nothing to do."""
        kinds = [kind for kind in self._kinds if self._settings.smtp_host or kind not in MAIL]
        waiting = (Job.status == JobStatus.WAITING, Job.kind.in_(kinds))
        with self._database.read() as session:
            due_at = session.scalar(select(func.min(Job.due_at)).where(*waiting))
        if due_at is None or due_at > utcnow():
            return min(due_at - utcnow(), _LONGEST_SLEEP) if due_at else _LONGEST_SLEEP
        with self._database.write() as session:
            due = select(Job).where(*waiting, Job.due_at <= utcnow()).order_by(*_IN_ORDER).limit(1)
            if job := session.scalar(due.with_for_update(skip_locked=True)):
                job.tries, job.due_at = job.tries + 1, utcnow() + _LEASE
        if job:
            outcome = self._try(job)
            with self._database.write() as session:
                session.execute(update(Job).filter_by(id=job.id, tries=job.tries).values(**outcome))
        return timedelta() if job else timedelta(seconds=0.1)

    def _try(self, job: Job) -> dict[str, object]:
        if job.tries > len(RETRY_AFTER) + 1:
            return {"status": JobStatus.FAILED, "error": "The worker stopped while it was doing this."}
        try:
            HANDLERS[job.kind](self._database, self._settings, **job.arguments)
        except NotYet:
            return {"due_at": utcnow() + _NOT_YET, "tries": job.tries - 1}
        except Refused as error:
            code = error.code if isinstance(error, CourseError) else "refused"
            log.warning("A job was refused", extra={"job": job.id, "kind": job.kind, "error": str(error)})
            return {"status": JobStatus.FAILED, "error": str(error), "error_code": code}
        except Exception as error:
            reason, unforeseen = f"{type(error).__name__}: {error}", not isinstance(error, OSError)
            log.error("A job failed", extra={"job": job.id, "kind": job.kind, "error": reason}, exc_info=unforeseen)
            if job.tries > len(RETRY_AFTER):
                return {"status": JobStatus.FAILED, "error": reason}
            return {"due_at": utcnow() + RETRY_AFTER[job.tries - 1], "error": reason}
        return {"status": JobStatus.DONE, "error": None}
