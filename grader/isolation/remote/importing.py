"""Imports the student's file a top-level statement at a time, leaving out those that cannot finish.

A statement that raises is passed over inside the child. One that runs too long or crashes costs the child, so the
import starts again in a new one, without it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeVar

import msgspec

from grader.isolation.remote.termination import Stopped, StopReason
from grader_sandbox.messages import Request
from grader_sandbox.program import Failure, Namespace, Program, Statement

# Shares of the lab's `import_seconds`. Code that nothing graded depends on is not worth waiting for.
_UNNEEDED_SHARE = 1 / 5
_SHORT_SHARE = 1 / 50
_FULL_TRIES = 2  # Needed statements that may use up the full time, before the rest get a tenth of it.
_MAX_RESTARTS = 20
_COMPILE_SECONDS = 10

T = TypeVar("T")


@dataclass(frozen=True)
class Skipped:
    statement: Statement
    line: int
    kind: Literal["raised", "input", "package", "exit", "memory", "time", "crash", "no time left"]
    detail: str = ""


@dataclass(frozen=True)
class Imported:
    namespace: Namespace
    skipped: list[Skipped]


class Send(Protocol):
    def __call__(self, requests: list[Request], seconds: float) -> tuple[list[Any], float]:
        """Give each request's result and the time that they took, or raise Stopped."""


@dataclass
class ImportPlan:
    """What is known of one file, so that later children skip what the first had to wait for."""

    program: Program | None = None
    skips_broken_cells: bool = False
    took: float = 0.0  # What the next import will cost.
    _left_out: dict[int, Skipped | None] = field(default_factory=dict)  # None where it did run, once.
    _finished: set[int] = field(default_factory=set)  # Those that have ended within their limit.
    _seconds: float = 0.0
    _restarts: int = 0
    _repeated_seconds: float = 0.0  # Spent on statements that a restart had to run again.
    _needed_overruns: int = 0
    _unneeded_seconds: float = 0.0

    def compile(self, send: Send, filename: str, text: str, cell_starts: list[int], graded: Sequence[str]) -> None:
        """Raises Stopped if graded code does not compile. The child must not have run any student's code yet."""
        if self.program is None:
            try:
                (result,), _ = send([Request("compile", [filename, text, cell_starts, list(graded)])], _COMPILE_SECONDS)
                self.program = checked(result, Program)
            except Stopped:
                raise Stopped(StopReason.SYNTAX, "Your file is too large or too deeply nested to compile") from None
        for cell in self.program.broken:
            if self.skips_broken_cells and self.program.statements:
                cell.graded = False
            elif cell.graded or not graded:
                what = f"This lab runs Python {self.program.python}, which cannot compile your file ({cell.error})"
                raise Stopped(StopReason.SYNTAX, what, line=cell.line)

    def run(self, send: Send, setup: list[Request], seconds: float) -> Imported | None:
        """Import the file in a new child. None means that the child was lost, and that a new one will get further."""
        assert self.program is not None
        skipped: list[Skipped] = []
        self._seconds, self.took, before = seconds, 0.0, setup
        for numbers, limit in self._steps():
            statements = [self.program.statements[number] for number in numbers]
            timed = numbers[-1] if statements and not statements[-1].instant else None
            execute = Request("execute", [[statement.code for statement in statements]])
            after = [Request("namespace", [])] if timed is None else []
            try:
                results, used = send([*before, execute, *after], limit)
            except Stopped as stop:
                if timed is None or stop.cause is StopReason.CANNOT_CROSS:
                    raise
                self._leave_out(timed, stop, limit)
                return None
            skipped += _failures(results[len(before)], statements)
            self._account(timed, used)
            before = []
        skipped += filter(None, self._left_out.values())
        return Imported(checked(results[-1], Namespace), sorted(skipped, key=lambda one: one.line))

    def _steps(self) -> Iterator[tuple[list[int], float]]:
        """Each step but the last ends in the one statement that its time limit is for."""
        assert self.program is not None
        numbers: list[int] = []
        for number, statement in enumerate(self.program.statements):
            if number in self._left_out:
                continue
            if statement.instant:
                numbers.append(number)
            elif limit := self._limit(number, statement):
                yield [*numbers, number], limit
                numbers = []
            else:
                self._left_out[number] = Skipped(statement, statement.line, "no time left")
        yield numbers, self._seconds

    def _limit(self, number: int, statement: Statement) -> float:
        """Zero for a statement that is not to be started."""
        if self.took > 3 * self._seconds:
            return 0
        if number in self._finished:
            return self._seconds
        out_of_time = max(self.took, self._repeated_seconds) > 2 * self._seconds
        if statement.needed:
            if (out_of_time or self._restarts >= _MAX_RESTARTS) and not statement.is_definition:
                return 0
            return self._seconds if self._needed_overruns < _FULL_TRIES else self._seconds / 10
        if out_of_time or self._restarts >= _MAX_RESTARTS / 2 or self._unneeded_seconds > self._seconds:
            return 0
        usual = self._seconds * _UNNEEDED_SHARE
        return usual if self._unneeded_seconds < 2 * usual else self._seconds * _SHORT_SHARE

    def _account(self, timed: int | None, seconds: float) -> None:
        assert self.program is not None
        if timed is not None and timed not in self._finished:
            self._finished.add(timed)
            if not self.program.statements[timed].needed:
                self._unneeded_seconds += seconds
                if seconds > self._seconds * _SHORT_SHARE:
                    self._left_out[timed] = None
                    return
        self.took += seconds

    def _leave_out(self, number: int, stop: Stopped, limit: float) -> None:
        assert self.program is not None
        statement = self.program.statements[number]
        line = stop.line or statement.line
        self._restarts += 1
        self._repeated_seconds += self.took
        if stop.cause is not StopReason.TIME:
            self._left_out[number] = Skipped(statement, line, "crash", stop.what)
            return
        self._left_out[number] = Skipped(statement, line, "time", f"{limit:g}")
        self._needed_overruns += statement.needed
        self._unneeded_seconds += 0 if statement.needed else limit


def valid_line(value: Any) -> int | None:
    return value if type(value) is int and 0 < value < 2**24 else None


def checked(value: Any, kind: type[T]) -> T:
    """A reply is untrusted, even one to the import."""
    try:
        return msgspec.convert(value, kind)
    except (msgspec.ValidationError, UnicodeError):
        raise Stopped(StopReason.CRASH, "gave a result that the grader cannot read") from None


def _failures(result: Any, statements: list[Statement]) -> Iterator[Skipped]:
    for failure in checked(result, list[Failure])[: len(statements)]:
        if 0 <= failure.position < len(statements):
            statement = statements[failure.position]
            line = valid_line(failure.line) or statement.line
            yield Skipped(statement, line, failure.kind, failure.error[:400])
