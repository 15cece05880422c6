"""Lets the student's code change its arguments, as under plain pytest, without that reaching the reference.

A change is *meant* if the reference's function makes one too, as a sort in place does. It is then the call's output,
and stays. Any other is *incidental*: the check sees it, and so can object to it, but it is undone during calls that are
compared with the reference, and for good when the check ends.
"""

import contextlib
import io
import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np

from grader.isolation.remote.proxies import is_proxy
from grader.isolation.remote.session import Invocation, Reply
from grader.judge.comparison.compare import EXACT, mismatch
from grader.judge.reference import Solution, SolutionImport
from grader_sandbox.arguments import Watch, containers, content_of, copied, differs, mutable, overwrite, state_of
from grader_sandbox.datatypes.registry import crossing

# A call can also reach a changed container through a view, or an object that holds it. So the latest are undone too.
_LATEST_CHANGES = 50


@dataclass(eq=False)
class _Change:
    container: Any
    before: Any
    function: str
    incidental: bool  # False while that is unknown, as for a method until the reference's has been called.
    after: list[Any] | None = None  # Its state as the student left it, to tell whether the check has written to it.


@dataclass(eq=False)
class _MadeCall:
    call: Invocation
    by_student: bool
    given: Invocation | None = None  # A copy of the arguments as they were, if it changed them.
    meant: bool = True
    result: Any = None
    left: Watch | None = None  # On its arguments, from its end.


class InPlaceChanges:
    def __init__(self, solution: Solution, *, is_suite: bool, stateless: bool) -> None:
        """An existing suite shares its data between tests as under plain pytest, until one takes the reference."""
        self._solution, self._is_suite, self._stateless = solution, is_suite, stateless
        self._oracle = SolutionImport(solution)  # Apart, so that asking it does not advance the reference's state.
        self._changes: dict[int, _Change] = {}  # Those not known to be meant, by the container's id, the latest last.
        self._meant: dict[tuple[int, str], Any] = {}
        self._originals: dict[int, tuple[Any, Any]] = {}  # Each changed container and its first content.
        self._undone: dict[int, tuple[Any, Any]] = {}  # Each container that is undone now, and the student's content.
        self._unanswered: _MadeCall | None = None
        self._compares = self._in_fixture = self._in_call = False

    def begin_check(self, *, takes_reference: bool) -> None:
        self._compares, self._in_fixture, self._unanswered = takes_reference, True, None
        self._meant.clear()
        if takes_reference or not self._is_suite:
            self._restore_changes()

    def fixtures_ready(self) -> None:
        self._in_fixture = False

    def restore_all(self) -> None:
        """With no fork for each file, the checks' own data would carry one file's changes to the next."""
        self._restore_changes()
        while self._originals:
            overwrite(*self._originals.popitem()[1])

    def _restore_changes(self) -> None:
        while self._changes:
            change = self._changes.popitem()[1]
            with contextlib.suppress(ValueError):  # The check has since reshaped the array, or made it read-only.
                overwrite(change.container, change.before)

    def unchanged(self, cases: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        """The cases as they were before the student's earlier calls."""
        if not self._changes or self._in_call:
            return cases
        with self._undoing(cases, lambda change: True):
            return list(map(copied, cases))

    def call_student(self, call: Invocation, perform: Callable[[Invocation], Reply]) -> Reply:
        if self._in_call:
            return perform(call)
        if self._compares:
            call = self._paired(call, by_student=True)
        with self._undoing(call.values if self._compares else None, lambda change: change.incidental):
            reply = perform(call)
            # A result that is the changed argument must outlast the undoing.
            outlasts = self._compares or (self._in_fixture and not self._is_suite)
            if outlasts and self._changes and not self._changes.keys().isdisjoint(map(id, containers([reply.value]))):
                reply.value = copied(reply.value)
        if made := self._awaiting_answer(call):
            made.result, made.left = reply.value, Watch(call.values)
        return reply

    def call_reference(self, call: Invocation, perform: Callable[[Invocation], Any]) -> Any:
        if self._in_call:
            return perform(call)
        call = self._paired(call, by_student=False)
        with self._undoing(call.values, lambda change: True):
            given, watch = _copy_of(call), Watch(call.values)
            result = perform(call)
            changed = bool(watch.changed())
            if not _memory(watch.containers).isdisjoint(_memory(containers([result]))):
                result = copied(result)  # Or the student's call would change the expected value.
        if changed and (made := self._awaiting_answer(call)):
            made.given, made.left = given, Watch(call.values)
        self._learn(call.name, meant=changed)
        return result

    def before_change(self, call: Invocation, numbers: Sequence[int]) -> None:
        """The student's call has changed the containers of these numbers, and the check's are about to follow."""
        found, name = containers(call.values), _last_name(call)
        if all((id(found[number]), name) in self._meant for number in numbers):
            meant: set[int] | None = set(numbers)
        else:
            meant = self._changed_by_reference(call) if self._compares or not self._is_suite else None
        if made := self._awaiting_answer(call):
            made.given, made.meant = _copy_of(call), meant is None or not meant.isdisjoint(numbers)
        for number in numbers:
            container = found[number]
            self._undone.pop(id(container), None)
            if self._stateless and id(container) not in self._originals:
                self._originals[id(container)] = container, content_of(container)
            earlier = self._changes.pop(id(container), None)
            if meant is not None and number in meant:
                self._meant[id(container), name] = container
            else:
                before = earlier.before if earlier and not _is_outdated(earlier) else content_of(container)
                self._changes[id(container)] = _Change(container, before, name, incidental=meant is not None)

    def _changed_by_reference(self, call: Invocation) -> set[int] | None:
        """The numbers of the containers that the reference's function changes, where that can be tried."""
        if not is_data(call.values) or not self._solution.defines(call.name):
            return None
        tried = _copy_of(call)
        watch = Watch(tried.values)
        with contextlib.suppress(Exception), contextlib.redirect_stdout(io.StringIO()):
            self._oracle.function(call.name)(*tried.args, **tried.kwargs)
        return set(watch.changed())

    def _learn(self, function: str, *, meant: bool) -> None:
        for key, change in list(itertools.islice(reversed(self._changes.items()), _LATEST_CHANGES)):
            if change.function == function and not change.incidental:
                change.incidental = True
                if meant:
                    del self._changes[key]

    def _awaiting_answer(self, call: Invocation) -> _MadeCall | None:
        return self._unanswered if self._unanswered and self._unanswered.call is call else None

    def _paired(self, call: Invocation, *, by_student: bool) -> Invocation:
        """A call that repeats the other side's latest is given what that one was, even if both work in place."""
        if not containers(call.values):
            return call
        first, self._unanswered = self._unanswered, None
        if first is None or first.by_student == by_student or not _repeats(call, first):
            self._unanswered = _MadeCall(call, by_student)
            return call
        if first.given is None or (first.left and first.left.changed()):
            # A reference that works in place would otherwise put right a result that is the untouched argument.
            return _copy_of(call) if any(first.result is one for one in containers(call.values)) else call
        args = tuple(map(_in_place_of, call.args, first.given.args))
        return Invocation(call.name, args, {k: _in_place_of(v, first.given.kwargs[k]) for k, v in call.kwargs.items()})

    @contextlib.contextmanager
    def _undoing(self, values: Sequence[Any] | None, wanted: Callable[[_Change], bool]) -> Iterator[None]:
        changes = [] if values is None else list(filter(wanted, self._within_reach(values)))
        self._undone = {id(change.container): (change.container, content_of(change.container)) for change in changes}
        for change in changes:
            overwrite(change.container, change.before)
            change.after = None
        self._in_call = True
        try:
            yield
        finally:
            self._in_call = False
            while self._undone:
                overwrite(*self._undone.popitem()[1])
            new = itertools.takewhile(lambda change: change.after is None, reversed(self._changes.values()))
            for change in [*changes, *new]:
                change.after = state_of(change.container)

    def _within_reach(self, values: Sequence[Any]) -> list[_Change]:
        """Latest first. What the check has itself written to since is the check's again."""
        if not self._changes:
            return []
        keys = [*itertools.islice(reversed(self._changes), _LATEST_CHANGES), *map(id, containers(values))]
        changes = [self._changes[key] for key in dict.fromkeys(keys) if key in self._changes]
        for change in filter(_is_outdated, changes):
            del self._changes[id(change.container)]
        return [change for change in changes if id(change.container) in self._changes]


def _is_outdated(change: _Change) -> bool:
    return change.after is not None and differs(change.after, change.container)


def _last_name(call: Invocation) -> str:
    """The student's method is called `Model.fit`, and the reference's `fit`."""
    return call.name.rpartition(".")[2]


def _copy_of(call: Invocation) -> Invocation:
    return Invocation(call.name, *copied((call.args, call.kwargs)))


def _repeats(call: Invocation, first: _MadeCall) -> bool:
    def same(now: Any, then: Any) -> bool:
        if now is then or not is_data([now, then]):
            return True
        # Each side may work on its own copy of a state. But a copy made after an incidental change has that change.
        if containers([now]) and first.given is not None and (first.meant or now is first.result):
            return False
        return mismatch(now, then, EXACT) is None

    earlier = first.call
    alike = (_last_name(call), len(call.args), list(call.kwargs)) == (
        _last_name(earlier),
        len(earlier.args),
        list(earlier.kwargs),
    )
    return alike and all(map(same, call.values, earlier.values))


def _in_place_of(argument: Any, given: Any) -> Any:
    if not is_data([argument, given]):
        return argument
    return np.array(given, argument.dtype) if type(argument) is np.ndarray else given


def _memory(found: list[Any]) -> set[int]:
    return {library.memory(one) if (library := mutable(type(one))) else id(one) for one in found}


def is_data(value: Any) -> bool:
    if not is_proxy(value) and isinstance(value, dict | list | tuple | set | deque):
        return all(map(is_data, value.values() if isinstance(value, dict) else value))
    kind = type(value)
    return value is None or issubclass(kind, Number | str | bytes | range | np.generic) or crossing(kind) is not None
