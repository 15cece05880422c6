"""A lab made ready for grading: its reference, its checks and a launcher, all kept warm between files."""

import functools
import gc
import os
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace

import msgspec

from grader.errors import GraderFault, Refused
from grader.isolation.connection import Sandbox
from grader.isolation.launchers import Launcher
from grader.isolation.remote.session import SandboxPolicy
from grader.judge.checks.check_specs import CheckSpec, assemble, check_specs
from grader.judge.checks.collecting import Collected, StandIn, collect
from grader.judge.checks.runner import CheckRunner, RunResult
from grader.judge.context import GradingContext
from grader.judge.feedback.matching import Variant, load_variants
from grader.judge.graded_names import graded_names
from grader.judge.intake import Source
from grader.judge.labs import Lab
from grader.judge.reference import Solution
from grader.judge.report import Outcome, Report


def load_reference(lab: Lab) -> Solution:
    try:
        reference = Solution(lab.solution, lab.text("prelude.py"), str(lab.path / lab.manifest.solution))
        _ = reference.module
    except Exception as error:
        raise Refused(
            f"The solution cannot be imported:\n{''.join(traceback.format_exception(error, limit=-2))}"
        ) from None
    return reference


def sandbox_policy(lab: Lab, reference: Solution, *, imported: bool) -> SandboxPolicy:
    limits = lab.manifest.limits
    policy = SandboxPolicy(
        lab.filename,
        limits.call_seconds,
        limits.import_seconds,
        limits.total_seconds,
        limits.memory_mib,
        lab.text("prelude.py"),
        reference.special_methods(),
        graded=graded_names(lab, reference.module),
    )
    # A check hands the same inputs to the reference next, and an existing suite expects what plain pytest does.
    return policy if imported else replace(policy, may_change=reference.changes_arguments)


def with_loaded_lab(lab: Lab, launcher: Launcher, then: Callable[["LoadedLab"], None]) -> None:
    """Raises Refused if the lab is broken. Collected checks live only inside pytest's session, hence `then`."""
    reference = load_reference(lab)
    stand_in = StandIn(lab.module, reference.module)
    suite: list[CheckSpec] = []

    def ready(collected: Collected) -> None:
        sys.meta_path.remove(stand_in)
        sys.modules.pop(lab.module, None)
        if collected.errors:
            raise Refused("The checks cannot be collected:\n" + "\n".join(collected.errors))
        checks = check_specs(lab, collected.items)
        if stand_in.imported:
            suite.extend(checks)
        else:
            then(LoadedLab(lab, launcher, reference, checks, collected))

    sys.meta_path.insert(0, stand_in)
    if not collect(lab, ready).started:
        raise Refused("pytest could not start on the checks. Run pytest in the lab's folder to see why.")
    if suite:
        then(LoadedLab(lab, launcher, reference, suite, None))


@dataclass
class _FromFork:
    result: RunResult | None
    fault: str | None
    hit_limit: bool


class LoadedLab:
    def __init__(
        self, lab: Lab, launcher: Launcher, reference: Solution, checks: list[CheckSpec], collected: Collected | None
    ) -> None:
        self.lab, self.launcher, self.reference, self.checks, self.collected = (
            lab,
            launcher,
            reference,
            checks,
            collected,
        )
        self.policy = sandbox_policy(lab, reference, imported=collected is None)
        gc.freeze()

    @functools.cached_property
    def variants(self) -> list[Variant]:
        return load_variants(self.lab)

    def warm(self) -> Report:
        """Do now what the first faulty file would otherwise wait for, and give a report with nothing run."""
        self.launcher.prepare()
        for variant in self.variants:
            _ = variant.solution
        gc.freeze()
        return assemble(self.lab, self.checks, {}, sandbox=self.launcher.name)

    def grade(self, source: Source, seed: int, reveal: bool) -> Report:
        result = self._run_checks(source, seed, reveal)
        if not result.doubts:
            return result.report
        # If the reference fails those checks too, with the same inputs, the student is not to blame.
        control = self._run_checks(Source(self.lab.solution), seed, reveal=True)
        broken = {c.id: c for c in control.report.checks() if c.id in result.doubts and not c.passed}
        if not broken:
            return result.report
        results = {check.id: check for check in result.report.checks()}
        for id in broken:
            feedback = "This check is broken. That is not your fault, and the staff can see why."
            results[id] = replace(results[id], outcome=Outcome.FAULT, feedback=feedback, line=None, follows=None)
        fault = "\n".join(f"{id}: {control.doubts.get(id, check.feedback)}" for id, check in broken.items())
        sections = assemble(self.lab, self.checks, results).sections
        return replace(result.report, sections=sections, fault=fault[:10_000])

    def _run_checks(self, source: Source, seed: int, reveal: bool) -> RunResult:
        sandbox = self.launcher.acquire()

        def run() -> RunResult:
            context = GradingContext(self.lab, self.reference, self.policy, sandbox, source, seed)
            return CheckRunner(context, self.checks, self.collected, reveal).run(lambda: self.variants)

        try:
            in_place = self.collected is not None and self.lab.manifest.stateless
            result = run() if in_place else _in_fork(run, sandbox)
        finally:
            self.launcher.release(sandbox)
        result.report = replace(result.report, seed=seed, sandbox=self.launcher.name, image=sandbox.transport.image)
        return result


def _in_fork(run: Callable[[], RunResult], sandbox: Sandbox) -> RunResult:
    """Checks may keep a file's values, or have their own data changed by it. A fork leaves neither for the next."""
    reading, writing = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            gc.disable()
            try:
                outcome = _FromFork(run(), sandbox.fault, sandbox.hit_limit)
            except Exception as error:
                fault = str(error) if isinstance(error, GraderFault) else traceback.format_exc(limit=-3)
                outcome = _FromFork(None, fault, True)
            with open(writing, "wb") as pipe:
                pipe.write(msgspec.msgpack.encode(outcome))
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        answer = pipe.read()
    os.waitpid(pid, 0)
    outcome = msgspec.msgpack.decode(answer, type=_FromFork) if answer else _FromFork(None, None, True)
    sandbox.hit_limit = outcome.hit_limit
    if outcome.result is None:
        sandbox.fault = outcome.fault or "The judge died while it ran the checks."
        raise GraderFault(sandbox.fault)
    sandbox.fault = outcome.fault
    return outcome.result
