"""Feeds a run of requests to one child and gathers a reply to each. The time limit starts afresh with each reply."""

import fcntl
import os
import select
import signal
import sys
import termios
import time

from grader_sandbox.frames import FRAME, Ending, command, read_exactly
from grader_sandbox.watched import PIPE_BYTES, Watched
from grader_sandbox.wire import Buffer

FROM_JUDGE = 0
TICK_SECONDS = 0.02

_LAST_WORDS_SECONDS = 0.1
_TRANSFER_BYTES = 2**18  # A child that took in this much in a tick is waiting for the pipe, not sleeping.
# The wall-clock limit, as a multiple of a call's limit. Only an overloaded host reaches it, so that is our fault.
_STARVED = 40


class Exchange:
    def __init__(self, child: Watched, size: int, replies: int, seconds: float, timed: bool) -> None:
        self._child, self._replies, self._seconds, self._timed = child, replies, seconds, timed
        self._unread = size  # Of the requests, which are taken from the judge as the child takes them.
        self._unsent = memoryview(b"")
        self._received = bytearray()
        self._whole = 0  # How much of what was received is complete frames.
        self._answered = 0
        self._used = 0.0
        self._moved = 0
        self._slept_before = child.slept
        self._deadline = time.monotonic() + _STARVED * max(seconds, 1)
        if size > PIPE_BYTES and not child.ending:
            child.widen()

    @property
    def running(self) -> bool:
        return not self._child.ending and self._answered < self._replies

    def detach(self) -> None:
        """Take in all the requests, so that the judge can go on to other children."""
        self._unsent, self._unread = memoryview(read_exactly(FROM_JUDGE, self._unread)), 0
        self.catch_up()

    def catch_up(self) -> None:
        """Move what can be moved with no waiting, for one tick at most."""
        until = time.monotonic() + TICK_SECONDS
        while self.running and time.monotonic() < until and self._move([], 0):
            pass

    def advance(self) -> None:
        # The judge sends nothing after its requests until it has the answer, so further input means that it hung up.
        if self._unread and not self._unsent:
            self._unsent = self._read_request()
        self._move([] if self._unread else [FROM_JUDGE], TICK_SECONDS)

    def enforce(self, slept: float) -> None:
        child = self._child
        if not self.running:
            return
        awaits_judge = self._unread and not self._unsent
        if slept and self._moved < _TRANSFER_BYTES and not awaits_judge and not _is_backed_up(child.replies):
            child.slept += slept
        self._moved = 0
        if self._timed and child.used() - child.charged > self._seconds:
            waiting = child.slept - self._slept_before > self._seconds / 2
            self._charge()
            self._ask_where()
            child.end(Ending.WAITING if waiting else Ending.COMPUTING)
        elif time.monotonic() > self._deadline:
            child.end(Ending.FAULT)

    def answer(self) -> list[Buffer]:
        if self._unread or self._unsent or self._whole < len(self._received):
            self._child.end(Ending.GARBLED)
        while self._unread:
            self._read_request()
        ending, status = self._child.ending or (Ending.DONE, 0)
        return command([ending.value, status, self._answered, self._used], [memoryview(self._received)[: self._whole]])

    def _read_request(self) -> memoryview:
        chunk = os.read(FROM_JUDGE, min(self._unread, PIPE_BYTES))
        if not chunk:
            raise EOFError
        self._unread -= len(chunk)
        return memoryview(chunk)

    def _move(self, hang_up: list[int], seconds: float) -> bool:
        """Send, wait and receive once. Say whether a reply was there."""
        self._send()
        writers = [self._child.requests] if self._unread or self._unsent else []
        readable, _, _ = select.select([self._child.replies, *hang_up], writers, [], seconds)
        if FROM_JUDGE in readable:
            raise EOFError
        if readable:
            self._receive()
            while self._answered < self._replies and self._take_frame():
                self._answered += 1
                self._charge()
        return bool(readable)

    def _send(self) -> None:
        if self._unsent:
            try:
                count = os.write(self._child.requests, self._unsent)
            except (BlockingIOError, BrokenPipeError):
                return
            self._moved += count
            self._unsent = self._unsent[count:]

    def _receive(self) -> None:
        chunk = os.read(self._child.replies, 2**16)
        self._received += chunk
        if not chunk:
            self._child.end(Ending.EXITED)
        elif len(self._received) > self._child.reply_bytes:
            self._child.end(Ending.OVERSIZED)

    def _take_frame(self) -> bool:
        start = self._whole + FRAME.size
        if len(self._received) < start:
            return False
        end = start + FRAME.unpack_from(self._received, self._whole)[0]
        if end > self._child.reply_bytes:
            self._child.end(Ending.OVERSIZED)
        if end > len(self._received):
            return False
        self._whole = end
        return True

    def _charge(self) -> None:
        child = self._child
        if not child.ending:
            now = child.used()
            self._used += now - child.charged
            child.charged, self._slept_before = now, child.slept
            self._deadline = time.monotonic() + _STARVED * max(self._seconds, 1)

    def _ask_where(self) -> None:
        """Give the child a moment to say which line it had reached. That frame answers no request."""
        os.kill(self._child.pid, signal.SIGXCPU)
        if select.select([self._child.replies], [], [], _LAST_WORDS_SECONDS)[0]:
            self._received += os.read(self._child.replies, 2**16)
            self._take_frame()


def _is_backed_up(pipe: int) -> bool:
    """Whether its writer may be asleep only because a busy host has not yet let us read."""
    unread = int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)
    return 2 * unread >= fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ)
