"""Gives each line in a report its file. Until then, the judge counts lines through all the student's files."""

from dataclasses import replace
from typing import TypeVar

from grader.judge.intake import Source
from grader.judge.report import CheckResult, Diagnosis, Note, Report

Located = TypeVar("Located", CheckResult, Diagnosis, Note)


def with_paths(report: Report, source: Source) -> Report:
    if not source.starts:
        return report
    return replace(
        report,
        sections=[replace(one, checks=[_placed(check, source) for check in one.checks]) for one in report.sections],
        diagnoses=[_placed(diagnosis, source) for diagnosis in report.diagnoses],
        notes=[_placed(note, source) for note in report.notes],
    )


def _placed(item: Located, source: Source) -> Located:
    if not item.line:
        return item
    path, line = source.locate(item.line)
    return replace(item, path=path, line=line)
