"""Lets a check's threads call the student's code one at a time, and notices calls that are cut short."""

import threading

from grader.errors import GraderFault
from grader.isolation.remote.termination import Stopped

# Enough for a thread that is between two calls to reach the next.
_PAUSE_SECONDS = 0.02


class CallLock:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._own_thread = threading.get_ident()
        self._other_threads: set[threading.Thread] = set()
        self._closed = False
        self._interrupted = False

    def __enter__(self) -> bool:
        if threading.get_ident() != self._own_thread:
            self._other_threads.add(threading.current_thread())
        self._lock.acquire()
        if self._closed:
            self._lock.release()
            raise SystemExit  # Ends a thread without a traceback.
        return True

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None and not issubclass(kind, Stopped | GraderFault):
            self._interrupted = True
        self._lock.release()

    def end_check(self) -> bool:
        """End the threads that the check left calling. Say whether a call was interrupted, and its reply lost."""
        if self._other_threads:
            self._end_threads()
        interrupted, self._interrupted = self._interrupted, False
        return interrupted

    def _end_threads(self) -> None:
        threads, self._other_threads = list(self._other_threads), set()
        self._closed = True
        while any(thread.is_alive() for thread in threads):
            if self._lock.acquire(timeout=_PAUSE_SECONDS):
                self._lock.release()
                break
        else:
            self._lock = threading.RLock()  # A thread may have been ended while it held the old one.
        for thread in threads:
            thread.join(_PAUSE_SECONDS)
        self._closed = False
