"""Arranges a report for the feedback page, and compares its checks with the attempt before."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from grader.judge.intake import Source
from grader.judge.report import CheckResult, Outcome, Report, Suspect
from grader.reports.graded import is_refusal
from grader.reports.order import root_causes, suspects_by_cause
from grader.web.pages.listing import Remarks


@dataclass(frozen=True)
class Cause:
    check: CheckResult
    title: str  # What went wrong, or else what the check expected.
    findings: list[str]  # The named mistakes, in words.
    evidence: str  # The rest of the feedback: the failing call and what came of it.
    followers: list[CheckResult]
    suspects: list[Suspect] = field(default_factory=list)

    @property
    def cost(self) -> float:
        return sum(check.max_score - check.score for check in (self.check, *self.followers))

    @property
    def has_own_place(self) -> bool:
        """Beside a suspect, a link to the start of the function, or to the same line again, would only distract."""
        check = self.check
        is_covered = any(check.outcome is Outcome.WRONG or each.line == check.line for each in self.suspects)
        return bool(check.line or check.path) and not is_covered


@dataclass(frozen=True)
class Progress:
    mended: list[CheckResult]
    broken: list[CheckResult]


def causes_of(report: Report, sources: Mapping[str, Source | None]) -> list[Cause]:
    if is_refusal(report) and report.sections:
        first, *rest = report.checks()
        return [Cause(first, "The files cannot be read", [each.message for each in report.diagnoses], "", rest)]
    causes = []
    suspects = suspects_by_cause(report, {path: source.text for path, source in sources.items() if source})
    for check, followers in root_causes(report):
        findings = [diagnosis.message for diagnosis in report.diagnoses if check.id in diagnosis.checks]
        evidence = check.feedback
        for finding in findings:
            evidence = evidence.replace(finding, "", 1)
        # In a report from 0.1.0, a syntax error has no headline.
        title = check.headline or ("Syntax error" if report.unreadable else f"Expected: {check.title}")
        causes.append(Cause(check, title, findings, evidence.strip("\n"), followers, suspects.get(check.id, [])))
    return causes


def suspected_lines(causes: list[Cause]) -> dict[tuple[str, int], int]:
    """For each path and line, the position of the failure that it may explain."""
    return {(each.path, each.line): position for position, cause in enumerate(causes) for each in cause.suspects}


def remarks_of(causes: list[Cause]) -> Remarks:
    remarks: dict[str | None, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, cause in enumerate(causes):
        if cause.check.line:
            remarks[cause.check.path][cause.check.line].append(position)
    return remarks


def progress_between(before: Report, after: Report) -> Progress | None:
    if before.unreadable or after.unreadable:
        return None
    passed = {check.id: check.passed for check in before.checks()}
    changed = [check for check in after.checks() if passed.get(check.id, check.passed) != check.passed]
    return Progress([check for check in changed if check.passed], [check for check in changed if not check.passed])
