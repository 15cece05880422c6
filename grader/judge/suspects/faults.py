"""Groups a file's failed checks by the function at fault, with the calls that show each fault."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from grader.judge.comparison.compare import Tolerance
from grader.judge.comparison.display import length_of
from grader.judge.comparison.evidence import Call, CheckFailed, Finding, Observation
from grader.judge.context import GradingContext
from grader.judge.feedback.diagnosis import diagnose
from grader.judge.feedback.matching import Variant
from grader.judge.report import Outcome
from grader_sandbox.inspection.tracing import numbers_in

_ENOUGH_NUMBERS = 8
_PLAINLY_DIFFERENT = Tolerance(1e-5, 1e-5)


@dataclass
class Fault:
    function: str
    failures: dict[str, CheckFailed] = field(default_factory=dict)  # By check.
    findings: list[Finding] = field(default_factory=list)
    seen: list[Observation] = field(default_factory=list)  # Of the function, passed or not.
    calls: list[Call] = field(default_factory=list)  # Its calls beside the reference's, compared or not.

    def failed_call(self) -> Observation | None:
        """The best one to trace."""
        failed = [one for one in self.seen if one.failed and one.check in self.failures]
        if failed:
            return min((one for one in failed if one.check == failed[0].check), key=lambda one: _rank(one.call))
        # A check may judge the results in a way of its own, as one for leaks does.
        differing = (_observed(call, check) for call in self.calls for check in list(self.failures)[:1])
        return next((one for one in differing if one.failed), None) if self.is_leak else None

    def passed_call_like(self, failed: Observation) -> Call | None:
        """In a smaller call, a right formula can have the reference's intermediate numbers by chance."""
        passed = [one.call for one in self.seen if one.part == failed.part and not one.failed]
        largest = max(passed, key=lambda call: (_fractions_in(call), _size(call)), default=None)
        return largest if largest and _size(largest) >= _size(failed.call) else None

    @property
    def is_leak(self) -> bool:
        return any(finding.kind == "leak" for finding in self.findings)


def faults_of(context: GradingContext, failures: Mapping[str, CheckFailed], variants: Sequence[Variant]) -> list[Fault]:
    """Root causes first. A failure that follows from another function's is no fault of its own."""
    faults: dict[str, Fault] = {}
    for check, cause in diagnose(context, failures, variants).items():
        failure = failures[check]
        function = failures.get(cause.follows or check, failure).function
        if failure.outcome in (Outcome.WRONG, Outcome.RAISED) and failure.function == function:
            fault = faults.setdefault(function, Fault(function))
            fault.failures[check] = failure
            fault.findings += cause.findings
    for fault in faults.values():
        # A call under the lab's prelude cannot be made again in the same import.
        fault.calls = [call for call in context.calls if call.function == fault.function and call.prelude is None]
        fault.seen = [one for one in context.observations if one.call.function == fault.function]
        fault.seen = [one for one in fault.seen if one.call.prelude is None]
    return list(faults.values())


def _observed(call: Call, check: str) -> Observation:
    found = None if call.reply.error else call.compare(call.reply.value, call.expected, None, _PLAINLY_DIFFERENT)
    return Observation(check, call, None, _PLAINLY_DIFFERENT, found)


def _rank(call: Call) -> tuple[int, int]:
    """The least is best: short, but with enough distinct numbers that its intermediate ones do not coincide."""
    return -min(_fractions_in(call), _ENOUGH_NUMBERS), length_of(call.arguments)


def _fractions_in(call: Call) -> int:
    return len({number for number in numbers_in(call.arguments) if not number.is_integer()})


def _size(call: Call) -> int:
    return len(numbers_in(call.arguments))
