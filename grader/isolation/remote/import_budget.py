"""How long each of the student's top-level statements may run, so that slow ones leave time for the checks."""

from dataclasses import dataclass, field

from grader_sandbox.program import Statement

# Shares of the lab's `import_seconds`. Code that nothing graded depends on is not worth waiting for.
_UNNEEDED_SHARE = 1 / 5
_SHORT_SHARE = 1 / 50
_FULL_TRIES = 2  # Needed statements that may use up the full time, before the rest get a tenth of it.
_MAX_RESTARTS = 20


@dataclass
class ImportBudget:
    seconds: float
    took: float = 0.0  # What the next import will cost.
    _finished: set[int] = field(default_factory=set)  # The statements that have ended within their limit.
    _restarts: int = 0
    _repeated_seconds: float = 0.0  # Spent on statements that a restart had to run again.
    _needed_overruns: int = 0
    _unneeded_seconds: float = 0.0

    def limit(self, number: int, statement: Statement) -> float:
        """Zero for a statement that is not to be started."""
        if self.took > 3 * self.seconds:
            return 0
        if number in self._finished:
            return self.seconds
        out_of_time = max(self.took, self._repeated_seconds) > 2 * self.seconds
        if statement.needed:
            if (out_of_time or self._restarts >= _MAX_RESTARTS) and not statement.is_definition:
                return 0
            return self.seconds if self._needed_overruns < _FULL_TRIES else self.seconds / 10
        if out_of_time or self._restarts >= _MAX_RESTARTS / 2 or self._unneeded_seconds > self.seconds:
            return 0
        usual = self.seconds * _UNNEEDED_SHARE
        return usual if self._unneeded_seconds < 2 * usual else self.seconds * _SHORT_SHARE

    def finished(self, number: int, statement: Statement, seconds: float) -> bool:
        """Say whether it is worth running again in the next child."""
        if number not in self._finished and not statement.needed:
            self._unneeded_seconds += seconds
            if seconds > self.seconds * _SHORT_SHARE:
                return False
        self._finished.add(number)
        self.took += seconds
        return True

    def restarted(self) -> None:
        self._restarts += 1
        self._repeated_seconds += self.took

    def overran(self, statement: Statement, limit: float) -> None:
        self._needed_overruns += statement.needed
        self._unneeded_seconds += 0 if statement.needed else limit
