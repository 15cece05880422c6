"""What every request needs, and waiting for a result without holding a thread."""

import asyncio
import contextlib
import time
from dataclasses import dataclass, field

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection

from grader.course.access import Actor
from grader.course.errors import Conflict
from grader.course.submissions import results
from grader.course.submissions.results import Result
from grader.db import Database
from grader.db.models import Job, JobStatus
from grader.settings import Settings
from grader.web.limits import Limits
from grader.workers.dispatch import Dispatcher

_JOB_SECONDS, _JOB_POLL_SECONDS = 30, 0.1


@dataclass(frozen=True)
class Service:
    settings: Settings
    database: Database
    dispatcher: Dispatcher
    limits: Limits = field(default_factory=Limits)

    def read_result(self, actor: Actor, submission_id: int) -> Result:
        with self.database.read() as session:
            return results.get_result(session, actor, submission_id)

    async def wait_for_result(self, actor: Actor, submission_id: int, seconds: float) -> Result:
        """The result once it is final, or as it stands after `seconds`."""
        deadline, watched = time.monotonic() + seconds, submission_id
        while True:
            with self.dispatcher.watch(watched) as change:
                result = await run_in_threadpool(self.read_result, actor, submission_id)
                left = deadline - time.monotonic()
                if result.waits_on is None or left <= 0:
                    return result
                if result.waits_on == watched:
                    try:
                        await change.wait(left)
                    except asyncio.CancelledError:
                        return result  # The server is stopping, and the client should still get its receipt.
                watched = result.waits_on

    async def wait_for_suspects(self, actor: Actor, submission_id: int, seconds: float) -> Result:
        """As `wait_for_result`, and then for the search for the faulty line."""
        deadline = time.monotonic() + seconds
        with self.dispatcher.watch(submission_id, for_search=True) as change:
            result = await self.wait_for_result(actor, submission_id, seconds)
            with contextlib.suppress(TimeoutError, asyncio.CancelledError):
                while result.suspects_pending:
                    await asyncio.wait_for(change.wait(seconds), deadline - time.monotonic())
                    result = await run_in_threadpool(self.read_result, actor, submission_id)
        return result

    def read_job(self, job_id: int) -> Job | None:
        with self.database.read() as session:
            return session.get(Job, job_id)

    async def wait_for_job(self, job_id: int) -> bool:
        """Whether it was done in time. If the course's rules refused it, that refusal is raised."""
        deadline = time.monotonic() + _JOB_SECONDS
        while (job := await run_in_threadpool(self.read_job, job_id)) and job.status is not JobStatus.DONE:
            if job.error and job.error_code:
                raise Conflict(job.error, job.error_code)
            if job.error or time.monotonic() > deadline:
                return False
            await asyncio.sleep(_JOB_POLL_SECONDS)
        return job is not None


def service_of(request: HTTPConnection) -> Service:
    service: Service = request.app.state.service
    return service


def client_address(request: HTTPConnection) -> str:
    return request.client.host if request.client else ""
