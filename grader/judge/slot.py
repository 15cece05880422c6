"""The way into the judge: grades one file at a time, in warm processes of its own."""

import contextlib
import os
import signal
import socket
import subprocess
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Self

import msgspec

from grader.errors import BuildFailed, GraderFault
from grader.judge import lab_environment
from grader.judge.intake import Source
from grader.judge.labs import Lab
from grader.judge.messages import Close, Grade, Interrupt, Request, Response, Search, Start, Warm
from grader.judge.report import FollowUp, Outcome, Report
from grader_sandbox.config import ENVIRONMENT

MAX_WARM_LABS = 4

_CLOSE_SECONDS = 15
_POLL_SECONDS = 0.005
# The sandbox ends every call long before this, so only a stuck judge reaches it.
_STUCK_FACTOR = 20


def _never() -> bool:
    return False


def stuck_seconds(lab: Lab) -> float:
    return _STUCK_FACTOR * max(lab.manifest.limits.total_seconds, 30)


def judge_python(lab: Lab) -> lab_environment.Python:
    executable, variables = lab_environment.python_for(lab)
    kept = {name: value for name, value in variables.items() if not name.startswith("PYTEST_")}
    return lab_environment.Python(executable, kept | ENVIRONMENT)


def broken_report(lab: Lab, reason: Exception | str) -> Report:
    return Report(lab.id, max_score=float(lab.manifest.points or 0), fault=str(reason)[:10_000])


def _worth_repeating(report: Report) -> dict[str, bool]:
    """The checks up to the last section with a root cause. One that ran into a limit would only do so again."""
    roots = [n for n, one in enumerate(report.sections) if any(not (c.passed or c.follows) for c in one.checks)]
    checks = (check for section in report.sections[: max(roots, default=-1) + 1] for check in section.checks)
    return {one.id: one.passed for one in checks if one.outcome in (Outcome.PASSED, Outcome.WRONG, Outcome.RAISED)}


class Slot:
    def __init__(self, sandbox: str = "auto", instance: str = "", *, guards_off: Sequence[str] = ()) -> None:
        """`instance` labels containers, so that a deployment sweeps only its own. `guards_off` is for tests."""
        self._kind, self._instance, self._guards_off = sandbox, instance, list(guards_off)
        self._launcher: str | None = None
        self._judges: dict[tuple[Path, str], _Judge] = {}  # By folder and digest, least recently used first.
        self._busy: _Judge | None = None
        self.cancelled = False  # Whether `cancel` was ever called.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def self_test(self) -> str:
        """Try the guards, and give the launcher's name. Raises GraderFault unless all of them hold."""
        from grader.isolation.selftest import require_isolation

        require_isolation(self.launcher_name(), self._instance)
        return self.launcher_name()

    def warm(self, lab: Lab) -> Report:
        """Start the lab's judge and sandbox ahead of need. The report has every check, not yet run."""
        return self._report(lab, Warm())

    def grade(self, lab: Lab, source: Source, seed: int, *, reveal: bool = False) -> Report:
        """A GraderFault is worth a retry; a report with `fault` is not. `reveal` explains secret checks too."""
        return self._report(lab, Grade(source, str(seed), reveal))

    def follow_up(
        self, lab: Lab, source: Source, report: Report, interrupted: Callable[[], bool] = _never
    ) -> FollowUp | None:
        """Search for the lines behind a report's failures. None if `interrupted` said so before it was done."""
        if not report.merits_follow_up or report.student_seconds > lab.manifest.limits.search_seconds:
            return FollowUp()
        answer = self._ask(lab, Search(source, str(report.seed), _worth_repeating(report)), interrupted)
        return None if answer.interrupted else answer.follow_up or FollowUp()

    def cancel(self) -> None:
        """From another thread: make the running `grade` raise GraderFault."""
        self.cancelled = True
        if judge := self._busy:
            judge.kill()

    def close(self) -> None:
        while self._judges:
            self._judges.popitem()[1].close()

    def launcher_name(self) -> str:
        from grader.isolation.launchers import choose

        self._launcher = self._launcher or choose(self._kind)
        return self._launcher

    def _report(self, lab: Lab, request: Warm | Grade) -> Report:
        report = self._ask(lab, request).report
        assert report
        return report

    def _ask(self, lab: Lab, request: Request, interrupted: Callable[[], bool] = _never) -> Response:
        judge = self._judges.pop((lab.path, lab.digest), None)
        if judge and judge.process.poll() is not None:
            judge.close()
            judge = None
        if judge is None:
            try:
                lab_environment.prepare(lab, self.launcher_name())
            except BuildFailed as error:
                return Response(broken_report(lab, error))
            if len(self._judges) >= MAX_WARM_LABS:
                self._judges.pop(next(iter(self._judges))).close()
            judge = _Judge(
                Start(str(lab.path), self.launcher_name(), self._instance, self._guards_off), judge_python(lab)
            )
        self._busy = judge
        try:
            answer = judge.ask(request, stuck_seconds(lab), interrupted)
        except BaseException:
            # Whatever went wrong, the next file gets a new judge and a new sandbox.
            judge.kill()
            judge.close()
            raise
        finally:
            self._busy = None
        self._judges[lab.path, lab.digest] = judge
        return answer


class _Judge:
    def __init__(self, start: Start, python: lab_environment.Python) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [python.executable, "-P", "-m", "grader.judge.server"],
                stdin=theirs.fileno(),
                env=python.variables,
                process_group=0,
            )
        self._connection = Connection(ours.detach())
        self._connection.send_bytes(msgspec.msgpack.encode(start))

    def ask(self, request: Request, seconds: float, interrupted: Callable[[], bool]) -> Response:
        try:
            self._connection.send_bytes(msgspec.msgpack.encode(request))
            cut_short = interrupted is not _never and self._interrupt_if(interrupted, seconds)
            if not self._connection.poll(seconds):
                raise GraderFault(f"The judge gave no answer within {seconds:g} s.")
            answer = msgspec.json.decode(self._connection.recv_bytes(), type=Response)
        except (OSError, EOFError):
            raise GraderFault("The judge was stopped before it had finished.") from None
        if answer.report is None and answer.follow_up is None:
            raise GraderFault(answer.fault)
        answer.interrupted = cut_short
        return answer

    def _interrupt_if(self, interrupted: Callable[[], bool], seconds: float) -> bool:
        for _ in range(round(seconds / _POLL_SECONDS)):
            if self._connection.poll(_POLL_SECONDS):
                break
            if interrupted():
                self._connection.send_bytes(msgspec.msgpack.encode(Interrupt()))
                return True
        return False

    def kill(self) -> None:
        if self.process.returncode is None:
            # macOS answers EPERM for a group whose members have all exited.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._connection.send_bytes(msgspec.msgpack.encode(Close()))
            self._connection.poll(_CLOSE_SECONDS)  # The judge closes the socket once it has cleaned up.
        self.kill()
        self.process.wait()
        self._connection.close()
