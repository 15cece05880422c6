"""Explains a failed plain assertion as `assert_matches` would: the call, and where and by how much it differs."""

import contextlib
import inspect
from collections.abc import Iterator, Sequence
from typing import Any

from grader.isolation.remote.session import Reply, raised_by
from grader.isolation.remote.termination import Stopped
from grader.judge.checks.compared_values import Compared, compared_in
from grader.judge.comparison.compare import EXACT, mismatch
from grader.judge.comparison.display import printable
from grader.judge.comparison.evidence import Call, CheckFailed, Observation, shown_call
from grader.judge.context import GradingContext
from grader.judge.in_place import is_data
from grader.judge.watchdog import Overrun, watchdog

_SECONDS = 2  # Both sides may be the student's, and made to be slow to compare.
_MAX_PARTS = 20


def explained(context: GradingContext, stage: str, error: BaseException, calls: Sequence[Reply]) -> CheckFailed | None:
    """`calls` are the check's latest, oldest first. None where the assertion's own text says more."""
    if stage not in ("call", "subtest") or type(error) is not AssertionError or raised_by(error):
        return None
    with contextlib.suppress(Exception, Stopped, Overrun), watchdog(_SECONDS):
        compared = compared_in(error, went_on=stage == "subtest")
        if compared and is_data([compared.first, compared.second]):
            failure = _explained(context, compared, calls)
            if failure and compared.remark:
                failure.details.append(printable(compared.remark, 600))
            return failure
    return None


def _explained(context: GradingContext, compared: Compared, calls: Sequence[Reply]) -> CheckFailed | None:
    first, second, tolerance, _ = compared
    # The second side is usually the wanted value, which an earlier call may have rightly given too.
    sources = [_source_of(first, calls, copies_of=calls), _source_of(second, calls, copies_of=calls[-1:])]
    if sources.count(None) != 1:
        # It cannot be told which side is the wanted one.
        found, latest = mismatch(second, first, tolerance, "value"), calls[-1] if calls else None
        if not (found and found.sides):
            return None
        details = [*filter(None, map(shown_call, calls[-1:])), found.worded("the check compares", "with")]
        return CheckFailed(details, latest.function if latest else "")
    actual, expected = (first, second) if sources[0] else (second, first)
    reply, name = next(filter(None, sources))
    if (found := mismatch(actual, expected, tolerance, name)) is None:
        return None
    if name == "result" and reply.arguments is not None and _is_function(context, reply.function):
        context.observe(Observation(context.check, Call(reply, expected), None, tolerance, found))
    return CheckFailed([shown_call(reply) or reply.function, found.text], reply.function)


def _source_of(value: Any, calls: Sequence[Reply], copies_of: Sequence[Reply]) -> tuple[Reply, str] | None:
    """The latest call that gave this value, and what to call it.

    Libraries compare copies, so an equal value is enough for the calls in `copies_of`.
    """
    # An earlier call may well have given the same integer or truth value by chance.
    for reply in reversed(calls[-1:] if value is None or isinstance(value, int) else calls):
        may_be_copy = any(reply is one for one in copies_of)
        for name, part in _parts(reply.value) if reply.error is None else ():
            if part is value or (may_be_copy and is_data(part) and mismatch(part, value, EXACT) is None):
                return reply, name
    return None


def _parts(result: Any) -> Iterator[tuple[str, Any]]:
    yield "result", result
    if type(result) in (tuple, dict) and len(result) <= _MAX_PARTS:
        items = result.items() if type(result) is dict else enumerate(result)
        yield from ((f"result[{printable(repr(key), 50)}]", item) for key, item in items if type(key) in (int, str))


def _is_function(context: GradingContext, name: str) -> bool:
    """Whether the call can be made of the reference, as a method's cannot."""
    return context.reference.defines(name) and inspect.isfunction(context.reference.found(name))
