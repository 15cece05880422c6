"""Gradescope's `results.json`."""

from typing import Any

from grader.reports.graded import GradedFile
from grader.reports.inert import json_line, printable

# By default Gradescope renders output as HTML.
_AS_TEXT = {"output_format": "text", "test_output_format": "text", "test_name_format": "text"}


def render_gradescope(file: GradedFile) -> str:
    report = file.report
    results: dict[str, Any] = {**_AS_TEXT, "stdout_visibility": "hidden"}
    if report.fault is not None:
        # With no score and no tests, Gradescope records a failed run and not a zero.
        return json_line(results | {"output": "The grader failed, through no fault of yours. Tell the course staff."})
    tests = [
        {
            "name": printable(check.title),
            "score": check.score,
            "max_score": check.max_score,
            "status": "passed" if check.passed else "failed",
            "output": "" if check.passed else printable(file.explain(check)),
            "output_format": "text",
            "visibility": check.visibility,
        }
        for check in report.checks()
        if check.max_score or not check.column  # One that only fills a column is no test to Gradescope.
    ]
    # Students see the overall output at once, so it tells nothing of checks that are hidden from them.
    visible = report.for_student(due=False, published=False)
    output = "\n".join([*(diagnosis.message for diagnosis in visible.diagnoses), file.notes()]).strip()
    if columns := [check.column for check in visible.checks() if check.column]:
        results["leaderboard"] = [
            {"name": c.name, "value": visible.metrics.get(c.name), "order": c.order} for c in columns
        ]
    if report.tampering:
        results["extra_data"] = {"tampering": report.tampering}  # Gradescope stores this, and shows it to no student.
    return json_line(results | {"score": report.score, "output": printable(output), "tests": tests})
