"""The order in which failures are shown."""

from grader.judge.report import CheckResult, Report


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
