"""The way into a search for suspects. It runs in a fork of the lab's judge."""

import contextlib
import gc
import resource
from collections.abc import Callable, Mapping
from dataclasses import replace

from grader.judge.context import GradingContext
from grader.judge.forking import in_fork
from grader.judge.intake import Source
from grader.judge.loaded_lab import LoadedLab
from grader.judge.report import FollowUp
from grader.judge.suspects.budget import Budget, Interrupted
from grader.judge.suspects.rerunning import Reruns
from grader.judge.suspects.search import SuspectSearch

# An edit of the reference can start work that no signal handler interrupts. This many times the budget ends the fork.
_HARD_LIMIT = 4


def follow_up(
    loaded: LoadedLab, source: Source, seed: int, passed: Mapping[str, bool], interrupted: Callable[[], bool]
) -> FollowUp:
    """Only checks whose failure the student sees in full take part, so a suspect gives nothing else away."""
    shown = (c for c in loaded.checks if c.visibility == "visible" and not (c.secret or c.hides_errors or c.inside))
    checks = [replace(check, requires=()) for check in shown if check.id in passed]
    if all(passed[check.id] for check in checks):
        return FollowUp()
    sandbox, seconds = loaded.launcher.acquire(), loaded.lab.manifest.limits.search_seconds

    def search() -> FollowUp:
        gc.enable()  # Hundreds of checks may run here.
        resource.setrlimit(resource.RLIMIT_CPU, (round(_HARD_LIMIT * seconds) + 1,) * 2)
        context = GradingContext(loaded.lab, loaded.reference, loaded.policy, sandbox, source, seed)
        budget, found = Budget(seconds, sandbox, interrupted), [FollowUp()]
        reruns = Reruns(context, checks, loaded.collected, loaded.suite, budget)

        def look() -> None:
            # The report and the suspects must be about the same failures.
            if not any(passed[check] for check in reruns.failures):
                found.append(SuspectSearch(context, reruns, loaded.variants, budget).run())

        with contextlib.suppress(Interrupted):
            reruns.run_and(look)
        return found[-1]

    try:
        return in_fork(search, FollowUp, sandbox)
    finally:
        loaded.launcher.release(sandbox)
