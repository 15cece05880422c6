"""The order in which failures are shown."""

import re
from collections.abc import Mapping

from grader.judge.report import CheckResult, Report, Suspect

_DEF = re.compile(r"\s*(async\s+)?def\s")


def root_causes(report: Report) -> list[tuple[CheckResult, list[CheckResult]]]:
    """Each failure that follows from no other, with those that follow from it. Diagnosed ones come first."""
    failed = {check.id: check for check in report.checks() if not check.passed}
    groups: dict[str, list[CheckResult]] = {id: [] for id, check in failed.items() if check.follows not in failed}
    for check in failed.values():
        if check.follows in failed:
            root = check.follows if check.follows in groups else check.id
            groups.setdefault(root, []).extend([check] if root != check.id else [])
    diagnosed = [id for diagnosis in report.diagnoses for id in diagnosis.checks if id in groups]
    return [(failed[id], groups[id]) for id in dict.fromkeys([*diagnosed, *groups])]


def suspects_by_cause(report: Report, texts: Mapping[str, str]) -> dict[str, list[Suspect]]:
    """By check id. A suspect goes with the failure that points into the same function, or else with the first.

    `texts` has the code of each file, by path.
    """
    roots = [check for check, _ in root_causes(report) if check.visibility == "visible"]
    found: dict[str, list[Suspect]] = {}
    for suspect in report.suspects if roots else ():
        lines = texts.get(suspect.path, "").split("\n")
        start = _start_of_function(lines, suspect.line)
        in_file = (root for root in roots if root.path in (None, suspect.path))
        root = next((root for root in in_file if start and _start_of_function(lines, root.line) == start), roots[0])
        found.setdefault(root.id, []).append(suspect)
    return found


def _start_of_function(lines: list[str], line: int | None) -> int | None:
    return next((number for number in range(min(line or 0, len(lines)), 0, -1) if _DEF.match(lines[number - 1])), None)
