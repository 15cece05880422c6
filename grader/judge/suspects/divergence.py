"""Compares the numbers that the student's code computes with the reference's, whatever the style of either."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from grader_sandbox.inspection.tracing import Evaluated, Frame

Trace = Sequence[Evaluated]
Stack = list[Frame]


class _Event(NamedTuple):
    time: int
    evaluated: Evaluated
    keys: set[str]


class Divergence:
    """Of one call. Each method that finds a place gives the chain of calls that led there."""

    def __init__(self, students: Trace, reference: Trace, given: Iterable[float]) -> None:
        """`given` are the numbers among the call's arguments."""
        self._students, self._reference = students, reference
        self._right = _keys(given) | _keys_of(reference)

    def right_lines(self) -> set[Frame]:
        """Those whose result the reference computes too."""
        signed = {_key(number) for one in self._reference for number in one.numbers}
        # A line's outermost expression is the last to be evaluated for the first time.
        results = {one.stack[-1]: one.numbers for one in self._students if one.numbers}
        return {line for line, numbers in results.items() if _keys(numbers) and signed.issuperset(map(_key, numbers))}

    def like_edit_of(self, mistake: Trace) -> Stack | None:
        """Where the first number that only the mistake has appears, if it is one from the mistake's edited line."""
        edited, wrong = self._edited(mistake), _keys_of(mistake) - self._right
        first = _first_with(self._students, wrong)
        if first and first.keys & _keys_of(edited) and not self.leaves_out_a_step(mistake):
            return first.evaluated.stack
        return None

    def stops_short_like(self, mistake: Trace) -> Stack | None:
        """Where an edit leaves a step out, the one line that gives the numbers from before that step."""
        short = self._passed_on(self._edited(mistake))
        giving = {
            one.stack[-1]: one.stack for one in self._students if _keys(one.numbers) == short and not one.is_input
        }
        return next(iter(giving.values())) if len(giving) == 1 else None

    def leaves_out_a_step(self, mistake: Trace) -> bool:
        return self._passed_on(self._edited(mistake)) is not None

    def _passed_on(self, edited: Trace) -> set[str] | None:
        """The numbers of the innermost edited expression, if they are all right ones."""
        known = {one.text for one in self._reference}
        first_line = [one for one in edited if one.stack[-1] == edited[0].stack[-1] and _keys(one.numbers)]
        new = [one for one in first_line if one.text not in known and not one.is_input][:1] or first_line[-1:]
        return _keys_of(new) if new and self._right.issuperset(_keys_of(new)) else None

    def same_call_other_result(self) -> Stack | None:
        """A call that is given right numbers, and misses those that the reference gets from the same function."""
        reproduced = _keys_of(self._students)
        missed = {one.callee for one in self._reference if _keys(one.numbers) and not reproduced & _keys(one.numbers)}
        unknown = self._unknown()

        def has_right_inputs(call: Evaluated) -> bool:
            return not any(one.stack == call.stack and one.text in call.text for one in unknown if one is not call)

        calls = [one for one in unknown if one.callee in missed - {""} and has_right_inputs(one)]
        first = _first_with(calls, _keys_of(calls) - self._right)
        return first.evaluated.stack if first else None

    def right_only_in(self, passed: "Divergence") -> Stack | None:
        """The first expression with unknown numbers here that had none in a call that passed.

        One that has them in both calls only belongs to another formula than the reference's.
        """
        unknown_there = {(one.stack[-1], one.text) for one in passed._unknown()}
        candidates = [one for one in self._unknown() if (one.stack[-1], one.text) not in unknown_there]
        first = _first_with(candidates, _keys_of(candidates) - self._right)
        return first.evaluated.stack if first else None

    def only_unknown_line(self) -> Stack | None:
        """The one line that makes numbers which the reference has not. Others may pass them on."""
        made: dict[str, Evaluated] = {}
        for event in sorted(_events(self._unknown()), key=lambda event: event.time):
            made |= dict.fromkeys(event.keys - self._right - made.keys(), event.evaluated)
        lines = {one.stack[-1]: one.stack for one in made.values()}
        return next(iter(lines.values())) if len(lines) == 1 else None

    def first_not_finite(self) -> Stack | None:
        if not all(math.isfinite(number) for one in self._reference for number in one.numbers):
            return None
        first = _first_with(self._students, {_key(math.inf), _key(math.nan)})
        return first.evaluated.stack if first else None

    def _unknown(self) -> list[Evaluated]:
        return [one for one in self._students if not self._right.issuperset(_keys(one.numbers))]

    def _edited(self, mistake: Trace) -> list[Evaluated]:
        """The expressions on those of its lines that the reference does not have."""
        known = set(_texts(self._reference).values())
        lines = {line for line, texts in _texts(mistake).items() if texts not in known}
        return [one for one in mistake if one.stack[-1] in lines]


def _key(number: float) -> str:
    return f"{number:.8e}"


def _keys(numbers: Iterable[float]) -> set[str]:
    """Whole numbers are left out, since they agree by chance, and signs, since those differ with the formula."""
    return {_key(abs(number)) for number in numbers if not number.is_integer()}


def _keys_of(trace: Trace) -> set[str]:
    return _keys(number for one in trace for number in one.numbers)


def _events(trace: Trace) -> Iterable[_Event]:
    for one in trace:
        by_time = defaultdict(list)
        for number, time in zip(one.numbers, one.times, strict=False):
            by_time[time].append(number)
        yield from (_Event(time, one, _keys(numbers)) for time, numbers in by_time.items())


def _first_with(trace: Trace, wanted: set[str]) -> _Event | None:
    """The earliest evaluation to give some of these numbers, with those that it gives."""
    found = (event._replace(keys=event.keys & wanted) for event in _events(trace) if event.keys & wanted)
    return min(found, key=lambda event: event.time, default=None)


def _texts(trace: Trace) -> dict[Frame, frozenset[str]]:
    by_line = defaultdict(set)
    for one in trace:
        by_line[one.stack[-1]].add(one.text)
    return {line: frozenset(texts) for line, texts in by_line.items()}
