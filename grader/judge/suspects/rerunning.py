"""Runs a file's public checks, and then keeps them ready to run again, one at a time."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

import pytest

from grader.isolation.remote.termination import Stopped
from grader.judge.checks.check_specs import CheckSpec, by_id
from grader.judge.checks.collecting import Collected
from grader.judge.checks.inside.suite import Suite
from grader.judge.checks.runner import CheckRunner
from grader.judge.comparison.evidence import Observation
from grader.judge.context import GradingContext
from grader.judge.suspects.budget import Budget, Interrupted, limit_for_edit
from grader.judge.watchdog import Overrun, watchdog

_QUICK_SECONDS = 0.05


class Reruns(CheckRunner):
    def __init__(
        self,
        context: GradingContext,
        checks: Sequence[CheckSpec],
        collected: Collected | None,
        suite: Suite,
        budget: Budget,
    ) -> None:
        super().__init__(context, checks, collected, suite, reveal=False)
        self.seconds: dict[str, float] = {}  # What each check took.
        self._functions: dict[str, set[str]] = {}
        self._budget = budget
        self._then: Callable[[], None] = lambda: None
        self._session: Collected | None = None
        self._items: dict[str, pytest.Function] = {}
        self._keys = {check.id: check.key for check in checks}
        self._known_calls = functools.cache(self._find_known_calls)
        self._latest: pytest.Function | None = None

    def run_and(self, then: Callable[[], None]) -> None:
        """`then` is called while the student's import and pytest's session are still there."""
        self._then, self.context.keeps_calls = then, True
        self._run_phase(secret=False, inside=False)

    def cost(self, check: str) -> tuple[bool, float]:
        """Sorts the checks that are quickest to run again first."""
        return not self._known_calls(check), self.seconds[check]

    def passed_like(self, checks: Sequence[str]) -> list[str]:
        """The quick checks that passed, and ended with a call of one of the same functions."""
        functions = set().union(*(self._functions[check] for check in checks))
        alike = [check for check in self.passed if not functions.isdisjoint(self._functions[check])]
        return sorted((check for check in alike if self.seconds[check] < _QUICK_SECONDS), key=self.cost)

    def passes(self, check: str) -> bool:
        """Where the check failed on calls that we know, only those are made again, which is much quicker."""
        context, policy = self.context, self.context.session.policy
        known = self._known_calls(check)
        seconds = min(limit_for_edit(self.seconds[check]), policy.call_seconds)
        context.session.policy = replace(policy, call_seconds=seconds)
        context.begin_check(check, self._keys[check])
        passed = False
        with contextlib.suppress(Overrun, Stopped), context.unreported(), context.session.refunded():
            passed = all(map(self._agrees, known)) if known else self._rerun(self._items[check])
        context.session.policy = policy
        self._require_sandbox()
        if context.process.lost_objects and self._session:
            self._session.reset()
            context.process.lost_objects = False
        return passed and not context.session.stop

    def _agrees(self, observation: Observation) -> bool:
        call = observation.call
        (reply,) = self.context.process.each(call.function, [call.arguments])
        return replace(call, reply=reply).agrees(observation.part, observation.tolerance)

    def _rerun(self, item: pytest.Function) -> bool:
        assert self._session
        if self._latest:
            self._session.tear_down(self._latest, item)
        self._latest = item
        with self.context.interruptible(), watchdog(self._budget.seconds):
            # The fixtures that outlast a check are kept, as if its neighbour came next.
            errors = self._session.run(item, item.parent)  # type: ignore[arg-type]
        return not errors and self.context.tally.share in (None, 1)

    def _find_known_calls(self, check: str) -> list[Observation]:
        """Empty unless some failed. Those come first, and an edit must also keep the others right."""
        own = [one for one in self.context.observations if one.check == check and one.call.prelude is None]
        has_failed = check in self.failures and any(one.failed for one in own)
        return sorted(own, key=lambda one: not one.failed) if has_failed else []

    def _run_items(self, collected: Collected, pending: list[CheckSpec]) -> None:
        super()._run_items(collected, pending)
        if all(map(self._decided, self.checks)):
            self.context.keeps_calls = False
            self._session, self._items = collected, by_id(collected.items)
            try:
                self._then()
            finally:
                collected.reset()

    def _run_item(
        self, collected: Collected, check: CheckSpec, item: pytest.Function, following: pytest.Item | None
    ) -> bool:
        if self._budget.left() < 0:
            raise Interrupted
        started = self._budget.clock()
        fit = super()._run_item(collected, check, item, following)
        self.seconds[check.id] = self._budget.clock() - started
        self._functions[check.id] = {reply.function for reply in self.context.session.recent}
        return fit
