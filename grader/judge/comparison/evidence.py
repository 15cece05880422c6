"""What checks find out about a file: its calls beside the reference's, and why a check failed."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Literal

from grader.isolation.remote.probes import ProbeName
from grader.isolation.remote.session import Reply
from grader.isolation.remote.termination import Stopped
from grader.judge.comparison.compare import CLOSED_FORM, Mismatch, Misshapen, Tolerance, mismatch, part_of, unpacked
from grader.judge.comparison.display import printable, show_call
from grader.judge.report import Outcome

REFUSES_WITH_ASSERT = "refuses-with-assert"


class SideEffect(Enum):
    """What a function does besides giving its result. Its own results may be right, and its callers' still wrong."""

    CHANGES_ARGUMENT = auto()
    KEEPS_STATE = auto()


@dataclass(frozen=True)
class Finding:
    """A fault that can be stated with certainty. It becomes a diagnosis."""

    id: str
    message: str
    kind: Literal["mistake", "leak"] = "mistake"
    side_effect: SideEffect | None = None
    named: bool = True  # False if it only says which function is at fault.


@dataclass(eq=False)
class CheckFailed(AssertionError):
    details: list[str]
    function: str = ""
    finding: Finding | None = None
    outcome: Outcome = Outcome.WRONG
    line: int | None = None
    error: Exception | None = None  # What the student's code raised.
    follows: str | None = None
    title: str = ""  # What happened, where the check's own title would mislead.

    def __str__(self) -> str:
        return "\n".join([self.finding.message, *self.details] if self.finding else self.details)


@dataclass(eq=False)
class Call:
    """One call of a student's function, and what the reference gives for it."""

    reply: Reply
    expected: Any
    part_names: list[str] = field(default_factory=list)
    prelude: Any = None
    note: str = ""  # Says what the prelude changed, as the call alone would not show the failure.

    @property
    def function(self) -> str:
        return self.reply.function

    @property
    def arguments(self) -> tuple[Any, ...]:
        return self.reply.arguments or ()

    @property
    def value(self) -> Any:
        """What the student's function returned. If it raised, this raises the same."""
        if self.reply.error:
            raise self.reply.error
        return self.reply.value

    def part(self, result: Any, part: str | None) -> Any:
        """Raises Misshapen if the result has no such part."""
        if part is None:
            return result
        if part in self.part_names:
            return unpacked(result, len(self.part_names), "result", self.part_names)[self.part_names.index(part)]
        return part_of(result, part, "result")

    def compare(self, actual: Any, expected: Any, part: str | None, tolerance: Tolerance) -> Mismatch | None:
        """Compare one part of two whole results, of which the second is trusted."""
        wanted = self.part(expected, part)
        try:
            got = self.part(actual, part)
        except Misshapen as problem:
            return Mismatch("result", str(problem), misshapen=True)
        return mismatch(got, wanted, tolerance, part or "result", () if part else self.part_names)

    def agrees(self, part: str | None = None, tolerance: Tolerance = CLOSED_FORM) -> bool:
        return self.reply.error is None and self.compare(self.reply.value, self.expected, part, tolerance) is None

    def shown(self) -> str:
        notes = [self.function.note if isinstance(self.function, ProbeName) else "", self.note]
        return "  # ".join(filter(None, [show_call(self.function, self.arguments), *notes]))


@dataclass(eq=False)
class Observation:
    check: str
    call: Call
    part: str | None
    tolerance: Tolerance
    mismatch: Mismatch | None

    @property
    def failed(self) -> bool:
        return self.mismatch is not None or self.call.reply.error is not None


def error_name(error: BaseException) -> str:
    return printable(type(error).__name__, 100)


def error_text(error: BaseException) -> str:
    try:
        text: str = vars(error)["__text__"] if "__text__" in vars(error) else str(error)
    except (Exception, Stopped):
        return ""
    return text


def describe_error(error: BaseException) -> str:
    text = printable(error_text(error), 300)
    return error_name(error) + (f": {text}" if text else "")


def shown_call(reply: Reply) -> str:
    """Empty if the request was no call."""
    if reply.with_keywords:
        return show_call(reply.function, reply.with_keywords.args, reply.with_keywords.kwargs)
    return "" if reply.arguments is None else show_call(reply.function, reply.arguments)


def raised(reply: Reply, call: str | None = None) -> CheckFailed:
    assert reply.error is not None
    call = call or shown_call(reply) or reply.function
    details = [call, f"raised {describe_error(reply.error)}"]
    return CheckFailed(details, reply.function, outcome=Outcome.RAISED, line=reply.line, error=reply.error)
