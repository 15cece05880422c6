"""Lets requests sleep until a submission's run changes, holding neither a thread nor a connection."""

import asyncio
import contextlib
import threading
from collections.abc import Iterator

# An announcement can be lost, or made by a process that we do not hear, so sleepers look again this often.
BACKSTOP_SECONDS = 5.0


class Watch:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._changed = asyncio.Event()

    async def wait(self, seconds: float) -> None:
        """Return when it is worth reading the database again: on a change, or after `seconds` at the latest."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(min(seconds, BACKSTOP_SECONDS)):
                await self._changed.wait()
        self._changed.clear()

    def rouse(self) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed, and the sleeper with it.
            self._loop.call_soon_threadsafe(self._changed.set)


class Changes:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._watches: dict[str, set[Watch]] = {}

    @contextlib.contextmanager
    def watch(self, submission_id: int | str) -> Iterator[Watch]:
        key, watch = str(submission_id), Watch()
        with self._lock:
            self._watches.setdefault(key, set()).add(watch)
        try:
            yield watch
        finally:
            with self._lock:
                self._watches[key].remove(watch)
                if not self._watches[key]:
                    del self._watches[key]

    def announce(self, submission_id: int | str) -> None:
        with self._lock:
            for watch in self._watches.get(str(submission_id), ()):
                watch.rouse()
