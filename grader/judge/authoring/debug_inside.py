"""Shows a lab's inside tests in an author's own pytest session. They have run in the sandbox by then."""

from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

import pytest

from grader.judge.checks.check_specs import CheckSpec
from grader.judge.report import Report


class InsideResult(pytest.Item):
    def __init__(self, *, failure: str | None, **node: Any) -> None:
        super().__init__(**node)
        self._failure = failure

    def runtest(self) -> None:
        if self._failure is not None:
            pytest.fail(self._failure, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.name}, inside the sandbox"


class InsideResults:
    """A pytest plugin. The modules are imported without their inside tests, so it adds an item for each."""

    def __init__(self, folder: Path, checks: Sequence[CheckSpec], report: Report) -> None:
        self._folder, self._report = folder, report
        self._tests = {check.id: check.inside for check in checks if check.inside}

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        collected = yield
        for result in self._report.checks() if isinstance(collector, pytest.Module) else ():
            test = self._tests.get(result.id)
            if test and self._folder / test.file == collector.path.resolve():
                failure = None if result.passed else self._report.fault or result.feedback
                name = test.nodeid.partition("::")[2]
                collected.result.append(InsideResult.from_parent(collector, name=name, failure=failure))
        return collected
