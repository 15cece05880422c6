"""Limits the judge's own CPU time for a piece of work."""

import contextlib
import signal
from collections.abc import Iterator


class Overrun(BaseException):
    pass


@contextlib.contextmanager
def watchdog(seconds: float) -> Iterator[None]:
    def overrun(*_: object) -> None:
        raise Overrun("the check took too long over it")

    signal.signal(signal.SIGVTALRM, overrun)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
