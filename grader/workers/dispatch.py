"""What the web process knows of the workers, whether they are its own threads or Celery's."""

from contextlib import AbstractContextManager
from typing import Any

from grader.workers.changes import Changes, Watch


class Dispatcher:
    def __init__(self) -> None:
        self._changes = Changes()

    def wake(self) -> None:
        """Call after committing queued runs. It never blocks and never fails."""

    def watch(self, submission_id: int | str) -> AbstractContextManager[Watch]:
        """Enter this, in the event loop, before the first read, so that no change can slip in between:

        with dispatcher.watch(submission_id) as change:
            while is_pending(await read()) and (left := deadline - time.monotonic()) > 0:
                await change.wait(left)
        """
        return self._changes.watch(submission_id)

    def announce(self, submission_id: int | str) -> None:
        """Call after committing any other change to a submission's run. It never blocks and never fails."""
        self._changes.announce(submission_id)

    def close(self) -> None:
        """Stop grading, and hand unfinished runs back to the queue."""


def start_dispatcher(settings: Any, database: Any) -> Dispatcher:
    return Dispatcher()
