"""One child as the supervisor sees it: its pipes, and what it has used."""

import contextlib
import fcntl
import os
import signal
import time
from pathlib import Path

from grader_sandbox import kernel, scratch
from grader_sandbox.config import MAX_THREADS, Config, Guard
from grader_sandbox.frames import FRAME, Ending, read_exactly
from grader_sandbox.template import Template, TemplateError

PIPE_BYTES = 2**20

# A child can send no signal, so one of these means that the host ended it.
_FROM_OUTSIDE = {-signal.SIGKILL, -signal.SIGTERM, -signal.SIGHUP}
_EXITING = 0x4


class Watched:
    def __init__(self, template: Template, config: Config, folder: Path) -> None:
        self._template, self._config, self._folder = template, config, folder
        self.reply_bytes = config.reply_bytes
        scratch.create(folder, config.filename)
        their_requests, self.requests = os.pipe()
        self.replies, their_replies = os.pipe()
        self.pid = template.fork(folder, their_requests, their_replies)
        os.close(their_requests)
        os.close(their_replies)
        os.set_blocking(self.requests, False)
        self.ending: tuple[Ending, int] | None = None
        self.slept = 0.0
        self.charged = 0.0

    def confirm_locked(self) -> None:
        """A child's first frame is empty, and comes once every guard is in place."""
        try:
            read_exactly(self.replies, FRAME.size)
        except EOFError:
            raise TemplateError("a child could not lock itself in") from None
        self.charged = self.used()

    def widen(self) -> None:
        with contextlib.suppress(OSError):  # A user's large pipes are rationed, and small ones only cost time.
            fcntl.fcntl(self.requests, fcntl.F_SETPIPE_SZ, PIPE_BYTES)

    def used(self) -> float:
        """Seconds of computing and of sleeping. Waiting for a busy processor is not the student's doing."""
        return time.clock_gettime(kernel.cpu_clock(self.pid)) + self.slept

    def inspect(self) -> bool:
        """End the child if it is over a limit, and say whether all its threads are asleep."""
        threads = self._living_threads()
        if threads and self._config.guards(Guard.SUPERVISION):
            if len(threads) > MAX_THREADS:
                self.end(Ending.THREADS)
            elif scratch.exceeds(self._folder, next(iter(threads)), self._config.scratch_bytes):
                self.end(Ending.DISK)
        return not self.ending and not any(state in b"RD" for state in threads.values())

    def end(self, why: Ending) -> None:
        if self.ending:
            return
        # A child that closed its pipe is either dead already or asking to be.
        ours = why is not Ending.EXITED or bool(self._living_threads())
        os.kill(self.pid, signal.SIGKILL)
        status = self._template.reap(self.pid)
        self.ending = (Ending.FAULT if not ours and status in _FROM_OUTSIDE else why, 0 if ours else status)
        os.close(self.requests)
        os.close(self.replies)
        scratch.remove(self._folder)

    def _living_threads(self) -> dict[str, bytes]:
        """Each one's folder in /proc, and its state. The first thread can end while the others run on."""
        tasks = f"/proc/{self.pid}/task"
        try:
            threads = os.listdir(tasks)
        except FileNotFoundError:  # gVisor hides a process once its first thread has ended.
            return {}
        states = {}
        for thread in threads:
            with contextlib.suppress(OSError, IndexError), open(f"{tasks}/{thread}/stat", "rb", buffering=0) as file:
                fields = file.read(1024).rpartition(b")")[2].split()
                if fields[0] != b"Z" and not int(fields[6]) & _EXITING:
                    states[f"{tasks}/{thread}"] = fields[0]
            if len(states) > MAX_THREADS:
                break
        return states
