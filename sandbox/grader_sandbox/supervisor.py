"""Passes frames between the judge and the children, and holds each child to its limits. It decodes none of them."""

import itertools
import os
import select
import signal
import time
from pathlib import Path

from grader_sandbox.config import Config, Guard
from grader_sandbox.frames import FRAME, MAX_REPLY_BYTES, Ending, command, read_exactly, read_head, write_all
from grader_sandbox.template import Template
from grader_sandbox.watched import PIPE_BYTES, Watched

FROM_JUDGE, TO_JUDGE = 0, 1

_TICK_SECONDS = 0.02
_LAST_WORDS_SECONDS = 0.1
_MAX_SPARES = 4
_TRANSFER_BYTES = 2**18  # A child that took in this much in a tick is waiting for the pipe, not sleeping.
# The wall-clock backstop, as a multiple of a call's limit. Only a starved machine reaches it, so it is our fault.
_STARVED = 40


class Supervisor:
    def __init__(self, config: Config, template: Template, scratch_root: Path) -> None:
        self.config, self._template = config, template
        self._folders = (scratch_root / str(number) for number in itertools.count())
        self._children: dict[int, Watched] = {}
        self._spares: list[Watched] = []
        self._taken = 0
        self._inspected = time.monotonic()

    def serve(self) -> None:
        try:
            self._prepare(1)
            while True:
                self._await_command()
                match read_head(lambda size: read_exactly(FROM_JUDGE, size)):
                    case ["call", number, replies, seconds], size:
                        self._call(number, size, replies, seconds)
                    case ["stop", number], _:
                        if child := self._children.pop(number, None):
                            child.end(Ending.DONE)
                    case ["finish"], _:
                        self._end_children()
                        self._prepare(min(max(self._taken, 1), _MAX_SPARES))
                    case head, _:
                        raise ValueError(f"unknown command {head!r}")
        finally:
            self._end_children()
            for spare in self._spares:
                spare.end(Ending.DONE)

    def _prepare(self, count: int) -> None:
        """Have as many children waiting as the last file needed."""
        self._taken = 0
        while len(self._spares) < count:
            self._spares.append(self._fork())

    def _fork(self) -> Watched:
        return Watched(self._template, self.config, next(self._folders))

    def _end_children(self) -> None:
        while self._children:
            self._children.popitem()[1].end(Ending.DONE)

    def _await_command(self) -> None:
        # A child's threads can run on between calls.
        while self._children and not select.select([FROM_JUDGE], [], [], _TICK_SECONDS)[0]:
            self.tick()

    def tick(self, active: Watched | None = None) -> float | None:
        """Inspect the children if it is time. Give the time that `active` is taken to have slept since the last."""
        elapsed = time.monotonic() - self._inspected
        if elapsed < _TICK_SECONDS:
            return None
        self._inspected += elapsed
        asleep = [child for child in self._children.values() if not child.ending and child.inspect()]
        return min(elapsed, 2 * _TICK_SECONDS) if active in asleep else 0

    def _call(self, number: int, size: int, replies: int, seconds: float) -> None:
        if number not in self._children:
            self._taken += 1
            self._children[number] = self._spares.pop(0) if self._spares else self._fork()
            self._children[number].confirm_locked()
        child = self._children[number]
        exchange = _Exchange(self, child, size, seconds)
        exchange.run(replies)
        ending, status = child.ending or (Ending.DONE, 0)
        head = [ending.value, status, exchange.answered, exchange.used]
        write_all(TO_JUDGE, command(head, [memoryview(exchange.received)[: exchange.whole]]))


class _Exchange:
    """Feeds a run of requests to a child and gathers a reply to each. The limit starts afresh with each reply."""

    def __init__(self, supervisor: Supervisor, child: Watched, size: int, seconds: float) -> None:
        self.supervisor, self.child, self.seconds = supervisor, child, seconds
        self.unread = size
        self.unsent = memoryview(b"")
        self.received = bytearray()
        self.whole = 0  # How much of `received` is complete frames.
        self.answered = 0
        self.used = 0.0
        self.moved = 0
        self.slept_before = child.slept
        self.deadline = time.monotonic() + _STARVED * max(seconds, 1)

    def run(self, replies: int) -> None:
        child = self.child
        if self.unread > PIPE_BYTES and not child.ending:
            child.widen()
        while not child.ending and self.answered < replies:
            self._send()
            self._wait(replies)
            if not child.ending and self.answered < replies:
                self._enforce()
        if self.unread or self.unsent or self.whole < len(self.received):
            child.end(Ending.GARBLED)
        while self.unread:
            self._read_request()

    def _read_request(self) -> memoryview:
        chunk = os.read(FROM_JUDGE, min(self.unread, PIPE_BYTES))
        if not chunk:
            raise EOFError
        self.unread -= len(chunk)
        return memoryview(chunk)

    def _send(self) -> None:
        if self.unread and not self.unsent:
            self.unsent = self._read_request()
        if self.unsent:
            try:
                count = os.write(self.child.requests, self.unsent)
            except (BlockingIOError, BrokenPipeError):
                return
            self.moved += count
            self.unsent = self.unsent[count:]

    def _wait(self, replies: int) -> None:
        sending = self.unread or self.unsent
        # The judge is silent until it has its answer, so input from it now can only be its hanging up.
        readers = [self.child.replies] if self.unread else [self.child.replies, FROM_JUDGE]
        readable, _, _ = select.select(readers, [self.child.requests] if sending else [], [], _TICK_SECONDS)
        if FROM_JUDGE in readable:
            raise EOFError
        if readable:
            self._receive()
            while self.answered < replies and self._take_frame():
                self.answered += 1
                self._charge()

    def _receive(self) -> None:
        chunk = os.read(self.child.replies, 2**16)
        self.received += chunk
        if not chunk:
            self.child.end(Ending.EXITED)
        elif len(self.received) > MAX_REPLY_BYTES:
            self.child.end(Ending.OVERSIZED)

    def _take_frame(self) -> bool:
        start = self.whole + FRAME.size
        if len(self.received) < start:
            return False
        end = start + FRAME.unpack_from(self.received, self.whole)[0]
        if end > MAX_REPLY_BYTES:
            self.child.end(Ending.OVERSIZED)
        if end > len(self.received):
            return False
        self.whole = end
        return True

    def _charge(self) -> None:
        if not self.child.ending:
            now = self.child.used()
            self.used += now - self.child.charged
            self.child.charged, self.slept_before = now, self.child.slept
            self.deadline = time.monotonic() + _STARVED * max(self.seconds, 1)

    def _enforce(self) -> None:
        child = self.child
        slept = self.supervisor.tick(child)
        if slept is None or child.ending:
            return
        awaits_judge = self.unread and not self.unsent
        if self.moved < _TRANSFER_BYTES and not awaits_judge:
            child.slept += slept
        self.moved = 0
        if child.used() - child.charged > self.seconds and self.supervisor.config.guards(Guard.TIME):
            waiting = child.slept - self.slept_before > self.seconds / 2
            self._charge()
            self._ask_where()
            child.end(Ending.WAITING if waiting else Ending.COMPUTING)
        elif time.monotonic() > self.deadline:
            child.end(Ending.FAULT)

    def _ask_where(self) -> None:
        """Give the child a moment to say which line it had reached. That frame answers no request."""
        os.kill(self.child.pid, signal.SIGXCPU)
        if select.select([self.child.replies], [], [], _LAST_WORDS_SECONDS)[0]:
            self.received += os.read(self.child.replies, 2**16)
            self._take_frame()
