"""A report as plain text: the score, then each root cause with the failures that follow from it."""

import textwrap

from grader.judge.intake import Source
from grader.judge.report import CheckResult, Report, Section
from grader.reports.order import root_causes

_WIDTH = 88
_OUTPUT_LINES = 10


def render_text(report: Report, source: Source | None = None) -> str:
    if report.fault is not None:
        return f"✗ Not graded: the lab {report.lab} is broken, which is no fault of this file.\n"
    lines = [f"{report.lab}: {_fraction(report)}", ""]
    lines += [_row("✓" if all(c.passed for c in s.checks) else "✗", s.title, s) for s in report.sections]
    failures = root_causes(report)
    for root, followers in failures:
        lines += ["", _row("✗", root.title, root), *_indented(root.feedback)]
        place = source.place(root.line) if source and root.line else None
        if place and f"\n{place}: " not in root.feedback:
            lines.append(f"  see {place}")
        if followers:
            lines.append("  Mend that first. These may follow from it:")
            lines += [_row("    -", check.title, check) for check in followers]
    if report.withheld:
        lines += ["", f"{report.withheld} more checks are hidden for now, and are not in this score."]
    if report.output and failures:
        printed = report.output.splitlines()
        lines += ["", "Your file printed:", *_indented("\n".join(line[:200] for line in printed[:_OUTPUT_LINES]))]
        lines += ["  …"] if len(printed) > _OUTPUT_LINES else []
    return "\n".join(lines) + "\n"


def _fraction(scored: Report | Section | CheckResult) -> str:
    return f"{round(scored.score, 2):g} / {round(scored.max_score, 2):g}"


def _row(mark: str, title: str, scored: Section | CheckResult) -> str:
    left, right = f"{mark} {title}", _fraction(scored)
    return f"{left}  {right:>{max(_WIDTH - len(left) - 2, 0)}}"


def _indented(text: str) -> list[str]:
    return textwrap.indent(text, "  ").splitlines()
