"""What a check asserts with. Each failure carries a small call that shows it, and evidence for the diagnosis."""

import contextlib
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NoReturn, TypeVar

import numpy as np

from grader.isolation.remote.module import StudentFunction, StudentModule
from grader.isolation.remote.probes import ProbeName
from grader.isolation.remote.process import Arguments
from grader.isolation.remote.proxies import plain
from grader.isolation.remote.termination import Stopped
from grader.judge.comparison import compare
from grader.judge.comparison.compare import CLOSED_FORM, EXACT, Numbers, Tolerance
from grader.judge.comparison.display import length_of, show_call, show_value
from grader.judge.comparison.evidence import (
    REFUSES_WITH_ASSERT,
    Call,
    CheckFailed,
    Finding,
    Observation,
    SideEffect,
    describe_error,
    error_name,
    raised,
)
from grader.judge.context import GradingContext
from grader.judge.report import Curve

MAX_CURVE_POINTS = 2000

# With these, a loss in float32 or rounded to a few places fails for every seed, and one with a small guard for none.
_STEP = 1e-6
_CENTRAL_DIFFERENCE = Tolerance(1e-4, 1e-4)

Function = Callable[..., Any]
T = TypeVar("T")


def fresh(data: Any) -> StudentModule:
    """Import the student's file anew, after the lab's `prelude.py` has been given `data`."""
    context = GradingContext.current()
    return context.stand_ins_for(context.fresh(data)).get(context.student.__name__)


def run_both(function: Function, cases: Iterable[Arguments], note: str = "") -> list[Call]:
    """Call a student's function and the reference's on each tuple of arguments, in one exchange with the sandbox."""
    context, cases = GradingContext.current(), _at_least_one(cases)
    cases = context.in_place.unchanged(cases)
    student = _by_name(function)
    name, prelude = student.__name__, student.__process__.prelude_data
    reference = context.reference_beside(student.__process__)
    expected: list[Any] = []
    replies = student.__process__.each(
        name, cases, meanwhile=lambda: expected.extend(reference.call(name, case) for case in cases)
    )
    calls = [Call(*pair, _part_names(name), prelude, note) for pair in zip(replies, expected, strict=True)]
    context.calls += calls if context.keeps_calls else []
    return calls


def start_both(
    name: str | Function,
    cases: Sequence[Arguments],
    data: Any = None,
    note: str = "",
    *,
    unaffected: Sequence[Arguments] = (),
    expected: Sequence[Any] | None = None,
) -> Callable[[], list[Call]]:
    """Start slow calls in a new import, as `fresh(data)` makes, and give a function that waits for them.

    They run beside other checks, and no failure shows before that wait. The prelude makes no difference to the cases
    in `unaffected`, which come first. `expected` gives the right results, where they are known without the reference.
    """
    context = GradingContext.current()
    name = name if isinstance(name, str) else _by_name(name).__name__
    every = context.in_place.unchanged(_at_least_one([*unaffected, *cases]))
    process = context.fresh(data)
    finish = process.begin(name, every)
    settings = [(None, "")] * len(unaffected) + [(data, note)] * len(cases)
    if expected is None:
        reference = context.reference_beside(process)
        expected = [reference.call(name, case, unaffected=n < len(unaffected)) for n, case in enumerate(every)]
    outcome: list[Call] | Stopped | None = None

    def wait() -> list[Call]:
        nonlocal outcome
        if outcome is None:
            try:
                trios = zip(finish(), expected, settings, strict=True)
                outcome = [Call(reply, wanted, _part_names(name), *setting) for reply, wanted, setting in trios]
            except Stopped as stop:
                outcome = stop
        if isinstance(outcome, Stopped):
            raise context.session.stopping(outcome)
        return outcome

    return wait


def assert_agree(calls: Iterable[Call], part: str | None = None, tolerance: Tolerance = CLOSED_FORM) -> None:
    """Each call gave the reference's result. `part` names one item of a returned tuple, or one key of a dict."""
    context = GradingContext.current()
    seen = []
    for call in _at_least_one(calls):
        for each in [part] if part else [*_parts(call), *_whole_if_keys_differ(call)]:
            found = None if call.reply.error else call.compare(call.reply.value, call.expected, each, tolerance)
            seen.append(Observation(context.check, call, each, tolerance, found))
            context.observe(seen[-1])
    if failed := [observation for observation in seen if observation.failed]:
        smallest = min(failed, key=lambda one: (one.call.prelude is not None, length_of(one.call.arguments)))
        call = smallest.call
        if smallest.mismatch is None:
            raise raised(call.reply, call.shown())
        raise CheckFailed([call.shown(), smallest.mismatch.text], call.function)


def assert_matches(
    function: Function, cases: Iterable[Arguments], part: str | None = None, tolerance: Tolerance = CLOSED_FORM
) -> None:
    """The function gives the reference's result for each tuple of arguments."""
    assert_agree(run_both(function, cases), part, tolerance)


def assert_close(actual: Any, expected: Any, tolerance: Tolerance = CLOSED_FORM) -> None:
    """Two values agree. Feedback shows the student's latest call beside the difference."""
    context = GradingContext.current()
    last = context.session.last
    if last is None or last.arguments is None:
        if found := compare.mismatch(actual, expected, tolerance):
            raise CheckFailed([found.text], last.function if last else "")
        return
    names = _part_names(last.function)
    if actual is last.value and (isinstance(last.function, ProbeName) or last.function in context.stand_ins):
        assert_agree([Call(last, expected, names)], None, tolerance)
        return
    items = zip(names, last.value, strict=False) if type(last.value) in (tuple, list) else ()
    name = next((name for name, item in items if item is actual), "value")
    if found := compare.mismatch(actual, expected, tolerance, name):
        raise CheckFailed([show_call(last.function, last.arguments), found.text], last.function)


def assert_refuses(
    function: Function, error: type[Exception], cases: Mapping[str, Arguments], *, accepts: Arguments
) -> None:
    """It raises `error` for each case, whose key says what is wrong with it. Refusing `accepts` too earns nothing."""
    student = _by_name(function)
    name = student.__name__
    every = GradingContext.current().in_place.unchanged([accepts, *_at_least_one(cases.values())])
    accepted, *replies = student.__process__.each(name, every)
    if accepted.error:
        raise raised(accepted)
    faults = {what: reply for what, reply in zip(cases, replies, strict=True) if not isinstance(reply.error, error)}
    if not faults:
        return
    what, reply = next(iter(faults.items()))
    alike = _listed([other for other, one in faults.items() if type(one.error) is type(reply.error)])
    if reply.error is None:
        did = f"returned {show_value(reply.value)}"
        message = f"{name} accepts {alike}. It must raise {error.__name__}."
        finding = Finding(f"{name}-accepts-{re.sub(r'[^a-z0-9]+', '-', what.lower())}", message)
    elif type(reply.error) is AssertionError:
        did = f"raised {describe_error(reply.error)}"
        message = f"You check input with assert, which raises AssertionError. The lab asks for {error.__name__}."
        finding = Finding(REFUSES_WITH_ASSERT, message)
    else:
        did = f"raised {describe_error(reply.error)}"
        message = f"{name} raises {error_name(reply.error)} for {alike}. It must raise {error.__name__}."
        finding = Finding(f"{name}-refuses-with-wrong-error", message)
    details = [show_call(name, cases[what]), f"expected {error.__name__}, but it {did}"]
    raise CheckFailed(details, name, finding, line=reply.line)


def assert_pure(function: Function, cases: Iterable[Arguments], tolerance: Tolerance = CLOSED_FORM) -> None:
    """It leaves its arguments alone, and gives the right result for the first case before and after the others."""
    cases = _at_least_one(cases)
    calls = run_both(function, [*cases, cases[0]])
    first, again = calls[0], calls[-1]
    name = first.function
    for call in calls:
        if call.reply.changed:
            parameters = list(GradingContext.current().reference.parameters(name))
            changed = _listed([parameters[min(position, len(parameters) - 1)] for position in call.reply.changed])
            message = f"{name} changes {changed} in place, so its caller's data is spoiled. Work on a copy."
            finding = Finding(f"{name}-changes-argument", message, side_effect=SideEffect.CHANGES_ARGUMENT)
            raise CheckFailed([call.shown()], name, finding)
    assert_repeats(first, again, tolerance)
    assert_agree(calls, None, tolerance)


def assert_repeats(first: Call, again: Call, tolerance: Tolerance = CLOSED_FORM) -> None:
    """Two calls with the same arguments gave the same result, in all that the reference returns."""
    for part in _parts(first):
        if found := _difference(first, again, part, tolerance):
            name = first.function
            message = (
                f"{name} gives different results for the same arguments. "
                "It keeps something from an earlier call, or draws random numbers that it has not seeded."
            )
            finding = Finding(f"{name}-not-repeatable", message, side_effect=SideEffect.KEEPS_STATE)
            raise CheckFailed([f"{first.shown()}  # twice", found.worded("first", "then")], name, finding)


def _difference(first: Call, again: Call, part: str | None, tolerance: Tolerance) -> compare.Mismatch | None:
    expected = first.part(first.expected, part)
    if compare.expected_numbers(compare.as_array(expected)) is not None:
        before, after = numbers(first, part), numbers(again, part)
        if found := compare.mismatch(after, before, tolerance, part or "result"):
            return found
    # Anything but floats is compared by way of the reference, since only a trusted value may be the expected one.
    if first.agrees(part, EXACT) and again.reply.error is None:
        return again.compare(again.reply.value, first.expected, part, tolerance)
    return None


def assert_gradient(
    function: Function, case: Arguments, *, of: str = "loss", part: str = "grad", argument: int = 0
) -> None:
    """The part `part` is the slope of the student's own `of` along one argument, by central differences."""
    student = _by_name(function)
    (call,) = run_both(function, [case])
    case = call.arguments
    point, items = np.array(compare.as_array(case[argument]), dtype=float), compare.items_in(case[argument])
    nudged = []
    for step in _STEP * np.eye(point.size).reshape(point.size, *point.shape):
        for moved in (point + step, point - step):
            value = items.like(case[argument], moved) if items else moved.tolist()
            nudged.append((*case[:argument], value, *case[argument + 1 :]))
    gradient = numbers(call, part)
    replies = student.__process__.each(call.function, _at_least_one(nudged))
    losses = np.array([numbers(Call(reply, call.expected, call.part_names), of) for reply in replies])
    with np.errstate(all="ignore"):
        slopes = ((losses[0::2] - losses[1::2]) / (2 * _STEP)).reshape(point.shape)
    try:
        # Without this a constant would pass, and a slightly wrong gradient would pass for some seeds.
        assert_agree([call], part)
        agreement = None
    except CheckFailed as failure:
        agreement = failure
    if found := compare.mismatch(gradient, slopes, _CENTRAL_DIFFERENCE, part):
        with contextlib.suppress(CheckFailed):  # Only as evidence of which mistake this is.
            assert_agree([call], of)
        blame = f"your {of} is wrong" if agreement is None else f"your {part} is wrong"
        text = found.worded(f"the slope of your {of} is", "you return")
        raise CheckFailed([f"Your {part} disagrees with your own {of}: {blame}.", call.shown(), text], call.function)
    if agreement:
        raise agreement


def numbers(call: Call, part: str | None = None) -> Numbers:
    """A part of the student's result as an array of the reference's shape. The check fails if it is not one."""
    shape = np.shape(compare.as_array(call.part(call.expected, part)))
    try:
        return compare.as_numbers(call.part(call.value, part), shape, part or "result")
    except compare.Misshapen:
        assert_agree([call], part)
        raise


def fail(
    message: str, *details: str, function: str = "", id: str | None = None, kind: Literal["mistake", "leak"] = "mistake"
) -> NoReturn:
    """Fail the check. With an `id`, the message is also a diagnosis, so it must be certain."""
    if id is None:
        raise CheckFailed([message, *details], function)
    raise CheckFailed(list(details), function, Finding(id, message, kind))


def draw(title: str, x_label: str, y_label: str, series: Mapping[str, Iterable[float]]) -> None:
    """Put a chart beside this check's feedback. A line ends where its values stop being finite."""
    lines = {}
    for label, values in series.items():
        points = [float(value) for value, _ in zip(values, range(MAX_CURVE_POINTS), strict=False)]
        lines[label] = points[: next((n for n, value in enumerate(points) if not math.isfinite(value)), None)]
    context = GradingContext.current()
    context.curves[context.check] = Curve(title, x_label, y_label, lines)


def _by_name(function: Function) -> StudentFunction:
    if type(function) is StudentFunction:
        return function
    raise TypeError("Pass one of the student's functions, as in student.fit, or a probe of the student's module.")


def _part_names(function: str) -> list[str]:
    described = GradingContext.current().lab.manifest.functions.get(function)
    return described.returns if described else []


def _parts(call: Call) -> Sequence[str | None]:
    if isinstance(call.expected, dict) and call.expected and all(type(key) is str for key in call.expected):
        return list(call.expected)
    return call.part_names or [None]


def _whole_if_keys_differ(call: Call) -> list[None]:
    """A dict is compared key by key, which would overlook a key too many."""
    if call.reply.error or not isinstance(call.expected, dict) or _parts(call) == [None]:
        return []
    result = plain(call.reply.value)
    return [None] if issubclass(type(result), dict) and len(result) > len(call.expected) else []


def _at_least_one(cases: Iterable[T]) -> list[T]:
    if listed := list(cases):
        return listed
    raise ValueError("The check has no cases, so every file would pass it.")


def _listed(items: Sequence[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"
