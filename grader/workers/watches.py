"""Lets requests sleep until a submission's run changes, holding neither a thread nor a connection."""

import asyncio
import contextlib
import threading
from collections.abc import Iterator
from datetime import UTC, datetime

from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from grader.db import Database
from grader.db.models import Evaluation, Priority, Run, RunStatus, Search

_POLL_SECONDS = 1.0


class Watch:
    def __init__(self, for_search: bool) -> None:
        self.for_search = for_search  # It waits for the search for the faulty line too.
        self._loop = asyncio.get_running_loop()
        self._changed = asyncio.Event()

    async def wait(self, seconds: float) -> None:
        """Return when it is worth reading the database again: on a change, or after `seconds` at the latest."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()
        self._changed.clear()

    def rouse(self) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed, and the sleeper with it.
            self._loop.call_soon_threadsafe(self._changed.set)


class Watches:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._watches: dict[int, set[Watch]] = {}
        self._closing = threading.Event()
        self._poller = threading.Thread(target=self._poll, daemon=True)
        self._poller.start()

    @contextlib.contextmanager
    def watch(self, submission_id: int, for_search: bool = False) -> Iterator[Watch]:
        watch = Watch(for_search)
        with self._lock:
            self._watches.setdefault(submission_id, set()).add(watch)
        try:
            yield watch
        finally:
            with self._lock:
                self._watches[submission_id].remove(watch)
                if not self._watches[submission_id]:
                    del self._watches[submission_id]

    def announce(self, submission_id: int) -> None:
        with self._lock:
            for watch in self._watches.get(submission_id, ()):
                watch.rouse()

    def close(self) -> None:
        self._closing.set()
        self._poller.join()

    def _poll(self) -> None:
        """An announcement can be lost, or made where we do not hear it. Polling makes up for that, for everybody."""
        unfinished = (
            select(Evaluation.submission_id)
            .join_from(Run, Evaluation)
            .where(Run.status.in_([RunStatus.QUEUED, RunStatus.RUNNING]), Run.priority == Priority.LIVE)
        )
        searches = select(Evaluation.submission_id).join(Search, Search.id == Evaluation.id)
        unsearched = searches.where(Search.due_at > datetime.min.replace(tzinfo=UTC))  # A range, to use the index.
        while not self._closing.wait(_POLL_SECONDS):
            with self._lock:
                watched = [(id, watch) for id, watches in self._watches.items() for watch in watches]
            if watched:
                with contextlib.suppress(SQLAlchemyError), self._database.read() as session:
                    grading, searching = set(session.scalars(unfinished)), set(session.scalars(unsearched))
                    for id, watch in watched:
                        if id not in grading and not (watch.for_search and id in searching):
                            watch.rouse()
