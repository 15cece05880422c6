"""A thread that searches graded files for their faulty lines, on a worker that no upload needs."""

import logging
import threading
import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager

from sqlalchemy.exc import OperationalError

from grader.db import Database
from grader.errors import GraderFault
from grader.workers.search_queue import SearchClaim, SearchQueue
from grader.workers.worker import Worker

log = logging.getLogger(__name__)

Interrupted = Callable[[], bool]
Lend = Callable[[], AbstractContextManager[tuple[Worker, Interrupted] | None]]

_POLL_SECONDS = 0.5
_SCORE_FIRST_SECONDS = 0.05  # After a run, its score is sent before a search competes for the interpreter.
_AFTER_GIVING_WAY_SECONDS = 0.5  # Or a stream of uploads would start and stop a search in every gap.


class Searcher:
    def __init__(
        self,
        database: Database,
        lend: Lend,
        unbuilt: Callable[[], Collection[int]],
        announce: Callable[[int], None],
        closing: threading.Event,
    ) -> None:
        """`lend` gives a worker, if one can be spared. `unbuilt` gives the lab versions that cannot run yet."""
        self._queue, self._lend, self._unbuilt = SearchQueue(database), lend, unbuilt
        self._announce, self._closing = announce, closing
        self._woken = threading.Event()
        self._thread = threading.Thread(target=self._loop, daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def close(self) -> None:
        """Once `closing` is set."""
        self._woken.set()
        self._thread.join()

    def _loop(self) -> None:
        while not self._closing.is_set():
            self._woken.wait(_POLL_SECONDS)
            self._closing.wait(_SCORE_FIRST_SECONDS)
            self._woken.clear()
            try:
                while self._search_next():
                    pass
            except OperationalError:
                pass  # The pool reports a database that is down. A search left behind loses its lease.
            except Exception:
                log.exception("A worker's task failed")

    def _search_next(self) -> bool:
        """Whether it is worth looking for another now."""
        with self._lend() as lent:
            if not (lent and (claim := self._queue.claim(self._unbuilt()))):
                return False
            has_ended = self._search(claim, *lent)
        if has_ended:
            self._announce(claim.submission_id)
        else:
            self._closing.wait(_AFTER_GIVING_WAY_SECONDS)
        return True

    def _search(self, claim: SearchClaim, worker: Worker, interrupted: Interrupted) -> bool:
        """False if it gave way."""
        names, started = {"run": claim.run_id, "submission": claim.submission_id}, time.monotonic()
        try:
            follow_up = worker.search(claim, interrupted)
        except Exception as error:
            unforeseen = not isinstance(error, GraderFault)
            log.warning("A search broke", extra={**names, "error": str(error)}, exc_info=unforeseen)
            self._queue.fail(claim)
            return True
        if follow_up is None:
            self._queue.hand_back(claim)
            return False
        self._queue.finish(claim, follow_up)
        took = round(time.monotonic() - started, 3)
        log.info("Search ended", extra={**names, "suspects": len(follow_up.suspects), "took": took})
        return True
