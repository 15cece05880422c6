"""Arranges a report for the feedback page, and compares its checks with the attempt before."""

from collections import defaultdict
from dataclasses import dataclass

from grader.judge.report import CheckResult, Report
from grader.reports.graded import is_refusal
from grader.reports.order import root_causes
from grader.web.pages.listing import Remarks


@dataclass(frozen=True)
class Cause:
    check: CheckResult
    title: str  # What went wrong, or else what the check expected.
    findings: list[str]  # The named mistakes, in words.
    evidence: str  # The rest of the feedback: the failing call and what came of it.
    followers: list[CheckResult]

    @property
    def cost(self) -> float:
        return sum(check.max_score - check.score for check in (self.check, *self.followers))


@dataclass(frozen=True)
class Progress:
    mended: list[CheckResult]
    broken: list[CheckResult]


def causes_of(report: Report) -> list[Cause]:
    if is_refusal(report) and report.sections:
        first, *rest = report.checks()
        return [Cause(first, "The files cannot be read", [each.message for each in report.diagnoses], "", rest)]
    causes = []
    for check, followers in root_causes(report):
        findings = [diagnosis.message for diagnosis in report.diagnoses if check.id in diagnosis.checks]
        evidence = check.feedback
        for finding in findings:
            evidence = evidence.replace(finding, "", 1)
        # In a report from 0.1.0, a syntax error has no headline.
        title = check.headline or ("Syntax error" if report.unreadable else f"Expected: {check.title}")
        causes.append(Cause(check, title, findings, evidence.strip("\n"), followers))
    return causes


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
