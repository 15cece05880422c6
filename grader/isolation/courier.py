"""Keeps the connection to a sandbox whole when a check sets a time limit of its own.

Such a limit raises an exception from a signal or a thread, or kills a forked process, at any moment. Half an exchange
would spoil the connection. So while one may strike, a thread of ours does the talking, and the check only waits for it.
"""

import contextlib
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue
from typing import Any, ClassVar, TypeVar

T = TypeVar("T")

Job = tuple[Callable[..., Any], tuple[Any, ...]]  # A method of the owner's, and its arguments.
Outcome = tuple[Any, Exception | None]


class Courier:
    """Calls methods of `owner`, one at a time and each to its end. Their arguments and results must be picklable."""

    def __init__(self, owner: object) -> None:
        self._owner = owner
        self._usual_threads = 0
        self._worker: _Worker | None = None

    def begin_check(self) -> None:
        self._usual_threads = self._usual_threads or threading.active_count()
        self._worker = _Forks.worker = _Worker(self._perform)

    def end_check(self) -> bool:
        """Wait for whatever the check left unfinished. Say whether a forked process took replies with it."""
        worker, self._worker, _Forks.worker = self._worker, None, None
        assert worker is not None
        worker.finish()
        return worker.served_fork

    def is_needed(self) -> bool:
        return self._worker is not None and (
            self._worker.started
            or _Forks.parent is not None
            or threading.active_count() > self._usual_threads
            or signal.getitimer(signal.ITIMER_REAL)[0] > 0
        )

    def call(self, method: Callable[..., T], *args: Any) -> T:
        return self.submit(method, *args)() if self.is_needed() else method(self._owner, *args)

    def submit(self, method: Callable[..., T], *args: Any) -> Callable[[], T]:
        """Start the call in the worker, and give a function that waits for its result."""
        assert self._worker is not None
        outcomes = self._worker.submit((method, args))

        def wait() -> T:
            value: T
            value, error = outcomes.get()
            if error is not None:
                raise error
            return value

        return wait

    def _perform(self, job: Job) -> Outcome:
        try:
            if _Forks.parent is None:
                return job[0](self._owner, *job[1]), None
            _Forks.parent.send(job)
            outcome: Outcome = _Forks.parent.recv()
        except Exception as error:
            return None, error
        return outcome


class _Worker:
    """A thread, started on first use. The standard library's executors are not safe against interruptions."""

    def __init__(self, perform: Callable[[Job], Outcome]) -> None:
        self._perform = perform
        self.served_fork = False
        self.clear()

    def clear(self) -> None:
        self.started = self._finished = False
        self._jobs: SimpleQueue[tuple[Job | None, SimpleQueue[Outcome]]] = SimpleQueue()
        self._turn = threading.Lock()

    def start(self) -> None:
        if not self.started:
            # An interruption between these two lines leads to a second thread, which is why they take turns.
            threading.Thread(target=self._work, daemon=True).start()
            self.started = True

    def submit(self, job: Job | None) -> SimpleQueue[Outcome]:
        self.start()
        outcomes: SimpleQueue[Outcome] = SimpleQueue()
        self._jobs.put((job, outcomes))
        return outcomes

    def finish(self) -> None:
        if self.started:
            self.submit(None).get()
        self._finished = True

    def _work(self) -> None:
        while True:
            with self._turn:
                if self._finished:
                    return
                job, outcomes = self._jobs.get()
                self._finished |= job is None
                outcomes.put((None, None) if job is None else self._perform(job))

    def serve(self, fork: Connection) -> None:
        """Do a forked process's jobs, until it or the check ends."""
        with fork, contextlib.suppress(EOFError, OSError):
            while (job := fork.recv()) and not self._finished:
                self.served_fork = True
                fork.send(self.submit(job).get())


class _Forks:
    """A process that a check forks leaves the connection alone, and sends its jobs to the judge."""

    worker: ClassVar[_Worker | None] = None  # While a check runs.
    parent: ClassVar[Connection | None] = None  # In such a process.
    _ends: ClassVar[tuple[Connection, Connection] | None] = None

    @classmethod
    def before(cls) -> None:
        cls._ends = Pipe() if cls.worker else None

    @classmethod
    def in_parent(cls) -> None:
        if cls.worker and cls._ends:
            cls._ends[1].close()
            cls.worker.start()
            threading.Thread(target=cls.worker.serve, args=[cls._ends[0]], daemon=True).start()

    @classmethod
    def in_child(cls) -> None:
        if cls.worker and cls._ends:
            cls._ends[0].close()
            cls.parent = cls._ends[1]
            cls.worker.clear()  # Threads do not survive a fork.


os.register_at_fork(before=_Forks.before, after_in_parent=_Forks.in_parent, after_in_child=_Forks.in_child)
