"""How long a search for suspects may go on."""

import time
from collections.abc import Callable

from grader.isolation.connection import Sandbox

_SLOWER = 10
_LEAST_SECONDS = 0.05


def limit_for_edit(unedited_seconds: float) -> float:
    """Edited code that runs for longer than this is taken to loop."""
    return max(_LEAST_SECONDS, _SLOWER * unedited_seconds)


class Budget:
    """It counts CPU time, the judge's and the sandbox's, so that a busy machine finds the same lines."""

    def __init__(self, seconds: float, sandbox: Sandbox, interrupted: Callable[[], bool]) -> None:
        self._sandbox, self._interrupted = sandbox, interrupted
        self.seconds, self._start = seconds, self.clock()

    def clock(self) -> float:
        return time.process_time() + self._sandbox.seconds

    def left(self) -> float:
        """Raises Interrupted once something more urgent waits."""
        if self._interrupted():
            raise Interrupted
        return self.seconds - (self.clock() - self._start)

    def share(self, share: float) -> "Budget":
        return Budget(share * self.left(), self._sandbox, self._interrupted)


class Interrupted(BaseException):
    """Ends a search with nothing found."""
