"""What `grader lab verify` demands of a lab's metrics, and of the checks that fill its leaderboard."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import isclose

from grader.judge.report import Column, Report


def problems_of_metrics(reports: Sequence[Report]) -> Iterator[str]:
    """`reports` are the solution's, each with another seed."""
    checks = list(reports[0].checks())
    givers = Counter(name for check in checks for name in {*check.metrics, *filter(None, [_name(check.column)])})
    for name in (name for name, count in givers.items() if count > 1):
        yield f"{givers[name]} checks give the metric {name}. Give each its own name."
    for check in checks:
        if check.column and (problem := _problem_of_column(check.column, reports)):
            yield f"{check.id} {problem}"


def describe_metrics(report: Report) -> str:
    shown = [f"{name} {value:.6g}" for name, value in report.metrics.items()]
    return ", ".join([*shown, *(f"private {name} {value:.6g}" for name, value in report.private_metrics.items())])


def _name(column: Column | None) -> str | None:
    return column.name if column else None


def _problem_of_column(column: Column, reports: Sequence[Report]) -> str | None:
    name = column.name
    if any(name not in report.metrics for report in reports):
        return f"is ranked by {name}, but gives no finite number for it. Text cannot be ranked."
    if not column.private:
        return None
    if any(name not in report.private_metrics for report in reports):
        return f"gives no private value of {name}. Use score_held_out, or say @ranked({name!r}, private=False)."
    first, *others = ((report.metrics[name], report.private_metrics[name]) for report in reports)
    if not all(isclose(a, b, rel_tol=1e-6) for other in others for a, b in zip(first, other, strict=True)):
        return (
            f"gives the solution another {name} with each seed, so files would not be ranked on the same data. "
            "Read the data from a file or draw it from a fixed seed, and seed the solution too."
        )
    return None
