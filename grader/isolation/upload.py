"""One student's file in one sandbox: what all of its processes share."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from grader.isolation.connection import Sandbox
from grader.isolation.stops import Cause, Stopped

MAX_REQUESTS_PER_CHECK = 50_000
MAX_BYTES_PER_CHECK = 128 * 2**20
# A function that has worked before may loop on some inputs only, so it gets more than one chance.
_CHANCES = 3
_RAISED_BY = "__raised_by__"


@dataclass(frozen=True)
class Terms:
    """What the lab lays down for every file."""

    filename: str
    call_seconds: float
    import_seconds: float
    total_seconds: float
    memory_mib: int
    prelude: str = ""
    operators: frozenset[str] = frozenset()  # The special methods that the reference's classes define.
    # Whether a module's function, called so, is meant to change its arguments.
    may_change: Callable[[str, tuple[Any, ...], dict[str, Any]], bool] = lambda *_: True


@dataclass
class Reply:
    function: str
    arguments: tuple[Any, ...] | None  # None when the request was not a plain call with positional arguments.
    value: Any = None
    error: Exception | None = None
    line: int | None = None
    changed: list[int] = field(default_factory=list)  # The positions of the arguments that it changed.


def raised_by(error: BaseException) -> Reply | None:
    """The call that raised this, if it was the student's."""
    return vars(error).get(_RAISED_BY)


@dataclass
class Upload:
    sandbox: Sandbox
    terms: Terms
    text: str
    seed: int
    on_output: Callable[[str, str], None] = lambda out, err: None
    student_seconds: float = 0.0  # As the child reports it, so only for measuring.
    used_seconds: float = 0.0
    compiled: bool = False
    import_stop: Stopped | None = None
    lines: dict[str, int] = field(default_factory=dict)
    # For the current check. A stop is kept here, so that it counts even if the check swallows it.
    stop: Stopped | None = None
    last: Reply | None = None
    _requests: int = 0
    _bytes: int = 0
    _worked: set[str] = field(default_factory=set)
    _overruns: Counter[str] = field(default_factory=Counter)
    _last_overrun: dict[str, Stopped] = field(default_factory=dict)

    def begin_check(self) -> None:
        self.stop = self.last = None
        self._requests = self._bytes = 0

    def stopping(self, stop: Stopped) -> Stopped:
        self.stop = self.stop or stop
        return stop

    def admit(self, function: str) -> None:
        """Refuse at once what could only run into a limit again."""
        if self._overruns[function] >= (_CHANCES if function in self._worked else 1):
            raise self.stopping(self._last_overrun[function])
        if self.used_seconds > self.terms.total_seconds:
            what = f"was not run: the file had used up its {self.terms.total_seconds:g} s in all"
            raise self.stopping(Stopped(Cause.TIME, what, function))
        if self._requests > MAX_REQUESTS_PER_CHECK or self._bytes > MAX_BYTES_PER_CHECK:
            raise self.overran(Stopped(Cause.TIME, "kept giving values without end", function))

    def count(self, seconds: float, size: int) -> None:
        self.used_seconds += seconds
        self._requests += 1
        self._bytes += size

    def answered(self, reply: Reply) -> None:
        if reply.error is None:
            self._worked.add(reply.function)
        else:
            vars(reply.error)[_RAISED_BY] = reply
        self.last = reply

    def overran(self, stop: Stopped) -> Stopped:
        self._overruns[stop.function] += 1
        self._last_overrun[stop.function] = stop
        self.sandbox.hit_limit = True
        return self.stopping(stop)
