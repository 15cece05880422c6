"""Runs one file through a lab's checks, public ones first, and writes its report."""

import contextlib
import signal
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import pytest

from grader.errors import GraderFault
from grader.isolation.remote.module import Missing
from grader.isolation.remote.stops import Cause, Stopped
from grader.judge.checks.collecting import Collected, collect
from grader.judge.checks.outline import Check, assemble, by_id
from grader.judge.checks.trial import MAX_OUTPUT_CHARACTERS, Trial
from grader.judge.feedback.diagnosis import Cause as Explanation
from grader.judge.feedback.diagnosis import diagnose
from grader.judge.feedback.display import printable
from grader.judge.feedback.evidence import CheckFailed, describe_error, raised
from grader.judge.feedback.failures import failure_of, stopped
from grader.judge.feedback.matching import Variant
from grader.judge.report import CheckResult, Diagnosis, Outcome, Report

_SECRET = "This check's inputs are secret, so there are no details."
# The judge's own CPU time for one check. A reply can make a check's loop, or the diff in its message, very slow.
_CHECK_SECONDS = 20


class Overrun(BaseException):
    pass


@dataclass
class Examined:
    report: Report
    # Failures that may be the lab's own, each with what staff would need to know.
    doubts: dict[str, str] = field(default_factory=dict)


class Examination:
    def __init__(self, trial: Trial, checks: Sequence[Check], collected: Collected | None, reveal: bool) -> None:
        """Without `collected`, the checks are collected against this file. `reveal` explains secret checks too."""
        self.trial, self.checks, self.collected, self.reveal = trial, checks, collected, reveal
        self.passed: set[str] = set()
        self.failures: dict[str, CheckFailed] = {}
        self.doubts: dict[str, str] = {}
        self.harmless: set[str] = set()  # Secret checks whose failure came before any secret was sent.
        self.secrets_sent = False
        self.unreadable = False

    def run(self, variants: Callable[[], Sequence[Variant]]) -> Examined:
        for secret in (False, True):
            # A pass ends early when a stopped child takes objects with it that fixtures or imports still hold.
            while pending := [c for c in self.checks if c.secret is secret and not self._decided(c)]:
                with self.trial.phase(secret=secret):
                    self._run_pass(pending)
        return Examined(self._report(variants), self.doubts)

    def _decided(self, check: Check) -> bool:
        return check.id in self.passed or check.id in self.failures

    def _run_pass(self, pending: list[Check]) -> None:
        trial = self.trial
        trial.begin_check("")
        try:
            trial.process.names()
        except Stopped as stop:
            self.unreadable = stop.cause is Cause.SYNTAX and not trial.upload.compiled
            self.failures |= dict.fromkeys((check.id for check in pending), stopped(trial, stop))
            # The file's first import has seen no secret, unless the lab put data files beside it.
            if self.unreadable or not (trial.process.files or self.secrets_sent):
                self.harmless.update(check.id for check in pending)
            return
        self.secrets_sent = trial.secret
        if self.collected is not None:
            self._run_items(self.collected, pending)
            return
        trial.student.__collecting__ = True
        with contextlib.suppress(Stopped):  # From a conftest.py. It is kept in the upload.
            if collect(trial.lab, lambda collected: self._run_items(collected, pending)).started:
                return
        self._not_collected(pending, "conftest.py failed")

    def _run_items(self, collected: Collected, pending: list[Check]) -> None:
        self.trial.student.__collecting__ = False
        items = by_id(collected.items)
        self._not_collected([check for check in pending if check.id not in items], "\n".join(collected.errors))
        queue = [check for check in pending if check.id in items]
        upcoming: list[pytest.Item | None] = [*(items[check.id] for check in queue[1:]), None]
        try:
            for check, following in zip(queue, upcoming, strict=False):
                if blocker := next((id for id in check.requires if id not in self.passed), None):
                    title = next(other.title for other in self.checks if other.id == blocker)
                    needs = [f"This needs “{title}” to pass first."]
                    self.failures[check.id] = CheckFailed(needs, outcome=Outcome.NOT_RUN, follows=blocker)
                    collected.tear_down(items[check.id], following)
                elif not self._run_item(collected, check, items[check.id], following):
                    return
        finally:
            collected.reset()

    def _not_collected(self, checks: list[Check], reason: str) -> None:
        upload = self.trial.upload
        self._require_sandbox()
        for check in checks:
            if upload.stop:
                self.failures[check.id] = stopped(self.trial, upload.stop)
            elif upload.last and upload.last.error:
                self.failures[check.id] = raised(upload.last)
            else:
                self.failures[check.id] = CheckFailed(["The check could not be set up from your file's values."])
                self.doubts[check.id] = reason

    def _run_item(
        self, collected: Collected, check: Check, item: pytest.Function, following: pytest.Item | None
    ) -> bool:
        """Say whether the fixtures are still fit for the next check."""
        trial = self.trial
        trial.begin_check(check.id)
        with _watchdog():
            errors = collected.run(item, following)
        self._require_sandbox()
        if stop := trial.upload.stop or missing_name(item):
            self._fail(check, "call", stop)
        elif errors:
            self._fail(check, *errors[0])
        else:
            self.passed.add(check.id)
        return not trial.process.lost_objects and all(stage != "teardown" for stage, _ in errors)

    def _fail(self, check: Check, stage: str, error: BaseException) -> None:
        trial = self.trial
        if isinstance(error, Overrun):
            trial.upload.used_seconds += _CHECK_SECONDS
        self.failures[check.id], doubtful = failure_of(trial, stage, error)
        if isinstance(error, Stopped) and error.cause is Cause.MISSING and not trial.process.files:
            self.harmless.add(check.id)
        if doubtful:
            self.doubts[check.id] = f"{error.what}." if isinstance(error, Stopped) else _where(error)

    def _require_sandbox(self) -> None:
        # A check may have swallowed the fault itself.
        if fault := self.trial.upload.sandbox.fault:
            raise GraderFault(fault)

    def _report(self, variants: Callable[[], Sequence[Variant]]) -> Report:
        trial = self.trial
        shown = {c.id for c in self.checks if not c.secret or self.reveal or c.id in self.harmless}
        failures = {c.id: self.failures[c.id] for c in self.checks if c.id in self.failures and c.id in shown}
        needs_variants = any(observation.failed for observation in trial.observations)
        causes = diagnose(trial, failures, variants() if needs_variants else []) if failures else {}
        results: dict[str, CheckResult] = {}
        for check in self.checks:
            curve = trial.curves.get(check.id) if check.id in shown else None
            if check.id in self.passed:
                results[check.id] = check.result(Outcome.PASSED, curve=curve)
            elif check.id in shown:
                failure, cause = failures[check.id], causes[check.id]
                feedback = self._feedback(check, failure, cause)
                line = self._line(failure)
                results[check.id] = check.result(
                    failure.outcome, feedback, line=line, follows=cause.follows, curve=curve
                )
            else:
                results[check.id] = check.result(self.failures[check.id].outcome, check.hint or _SECRET)
        diagnoses: dict[str, Diagnosis] = {}
        for id, cause in causes.items():
            for found in cause.findings:
                first = Diagnosis(found.id, found.kind, found.message, [], results[id].line)
                diagnoses.setdefault(found.id, first).checks.append(id)
        return assemble(
            trial.lab,
            self.checks,
            results,
            diagnoses=list(diagnoses.values()),
            output=printable(trial.output, MAX_OUTPUT_CHARACTERS),
            unreadable=self.unreadable,
            student_seconds=trial.upload.student_seconds,
        )

    def _line(self, failure: CheckFailed) -> int | None:
        line = failure.line or self.trial.upload.lines.get(failure.function)
        return line if line and 0 < line <= self.trial.source.text.count("\n") + 1 else None

    def _feedback(self, check: Check, failure: CheckFailed, cause: Explanation) -> str:
        lines = [*(finding.message for finding in cause.findings), *failure.details]
        if failure.line and (code := self.trial.source.line(failure.line).strip()):
            lines.append(f"{self.trial.source.place(failure.line)}: {printable(code, 200)}")
        if check.hint and not cause.findings and not failure.follows:
            lines.append(check.hint)
        return printable("\n".join(lines), 4000)


def missing_name(item: pytest.Function) -> Stopped | None:
    """A check that names what the student lacks fails even if it never calls it, as in `assert callable(fit)`."""
    function = item.function
    names = getattr(getattr(function, "__code__", None), "co_names", ())
    used = (function.__globals__.get(name) for name in names)
    return next((value.__fail__() for value in used if type(value) is Missing), None)


def _where(error: BaseException) -> str:
    frames = [
        f
        for f in traceback.extract_tb(error.__traceback__)
        if "pytest" not in f.filename and "pluggy" not in f.filename
    ]
    return "".join([*traceback.format_list(frames[-4:]), describe_error(error)])


@contextlib.contextmanager
def _watchdog() -> Iterator[None]:
    def overrun(*_: object) -> None:
        raise Overrun("the check took too long over it")

    signal.signal(signal.SIGVTALRM, overrun)
    signal.setitimer(signal.ITIMER_VIRTUAL, _CHECK_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
