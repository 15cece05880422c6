"""What the web process knows of the workers, whether they are its own threads or Celery's."""

from contextlib import AbstractContextManager
from typing import Protocol

from grader.db import Database
from grader.settings import Settings
from grader.workers.changes import Changes, Watch


class Workers(Protocol):
    def wake(self) -> None: ...

    def close(self) -> None: ...


class Dispatcher:
    def __init__(self, changes: Changes, workers: Workers | None) -> None:
        self._changes, self._workers = changes, workers

    def wake(self) -> None:
        """Call after committing queued runs. It never blocks and never fails."""
        if self._workers:
            self._workers.wake()

    def watch(self, submission_id: int) -> AbstractContextManager[Watch]:
        """Wait for a submission's run to end. Enter this before the first read, so that the end cannot slip between:

        with dispatcher.watch(submission_id) as change:
            while is_pending(await read()) and (left := deadline - time.monotonic()) > 0:
                await change.wait(left)
        """
        return self._changes.watch(submission_id)

    def close(self) -> None:
        """Stop grading, and hand unfinished runs back to the queue."""
        if self._workers:
            self._workers.close()
        self._changes.close()


def start_dispatcher(settings: Settings, database: Database) -> Dispatcher:
    changes = Changes(database)
    # Each way of working imports a good deal that the other never needs.
    if settings.broker_url:
        from grader.workers.broker import RemoteWorkers

        return Dispatcher(changes, RemoteWorkers(settings.broker_url, changes.announce))
    if settings.workers == 0:
        return Dispatcher(changes, None)
    from grader.workers.pool import Pool

    return Dispatcher(changes, Pool(settings, database, changes.announce))
