"""Arranges a report for the feedback page, and compares one attempt with the one before."""

import difflib
import time
from collections import defaultdict
from dataclasses import dataclass

from grader.judge.intake import Source
from grader.judge.report import CheckResult, Report
from grader.reports.order import root_causes
from grader.web.pages.listing import shown_lines

_COMPARING_SECONDS = 0.25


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


def remarks_of(causes: list[Cause]) -> dict[int, list[int]]:
    remarks = defaultdict(list)
    for position, cause in enumerate(causes):
        if cause.check.line:
            remarks[cause.check.line].append(position)
    return remarks


def progress_between(before: Report, after: Report) -> Progress | None:
    if before.unreadable or after.unreadable:
        return None
    passed = {check.id: check.passed for check in before.checks()}
    changed = [check for check in after.checks() if passed.get(check.id, check.passed) != check.passed]
    return Progress([check for check in changed if check.passed], [check for check in changed if not check.passed])


class _TimelyMatcher(difflib.SequenceMatcher[str]):
    """Matching can take cubic time. Once time is up, what is left shows as replaced whole, which is still true."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new)
        self._deadline = time.thread_time() + _COMPARING_SECONDS

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> difflib.Match:
        if time.thread_time() > self._deadline:
            return difflib.Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)


@dataclass(frozen=True)
class Hunk:
    place: str
    lines: list[tuple[str, str]]  # "added", "removed" or "kept", and the text.


def hunks_between(before: Source, after: Source) -> tuple[list[Hunk], bool]:
    """And whether only the start of a file was compared."""
    (old, old_cut), (new, new_cut) = shown_lines(before), shown_lines(after)
    hunks = []
    for group in _TimelyMatcher(old, new).get_grouped_opcodes():
        lines = []
        for change, old_start, old_end, new_start, new_end in group:
            if change != "equal":
                lines += [("removed", line) for line in old[old_start:old_end]]
            lines += [("kept" if change == "equal" else "added", line) for line in new[new_start:new_end]]
        hunks.append(Hunk(after.place(group[0][3] + 1), lines))
    return hunks, old_cut or new_cut
