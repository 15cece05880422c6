"""The pytest plugin of an inside child. It collects and runs one step at a time, as the judge asks."""

import contextlib
import importlib
import math
import sys
from collections import defaultdict
from collections.abc import Callable, Generator
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import pytest

from grader_sandbox.inside import pytest_internals
from grader_sandbox.inside.errors import GIVING_UP, causes, describe, missing
from grader_sandbox.inside.messages import Error, Run, Start, Step
from grader_sandbox.inside.students_code import Missing, StudentsCode
from grader_sandbox.inside.tampering import Signs, Snapshot


class Fixtures:
    """Those of the judge's that need no reference."""

    def __init__(self, start: Start, folder: str) -> None:
        self._start, self._folder = start, folder
        self.seed = 0

    @pytest.fixture(scope="session")
    def student(self) -> ModuleType:
        return importlib.import_module(self._start.main)

    @pytest.fixture
    def rng(self) -> Any:
        return sys.modules["numpy"].random.default_rng(self.seed)

    @pytest.fixture(scope="session")
    def shared_rng(self) -> Any:
        return sys.modules["numpy"].random.default_rng(self._start.shared_seed)

    @pytest.fixture(scope="session")
    def lab_folder(self) -> Path:
        return Path(self._folder)


class Session:
    def __init__(
        self,
        start: Start,
        code: StudentsCode,
        signs: Signs,
        tell: Callable[[Step], Any],
        out_of_memory: Callable[[MemoryError], NoReturn],
    ) -> None:
        """`tell` sends a step to the judge, and gives its next request."""
        self._start, self._code, self._signs, self._tell, self._out_of_memory = start, code, signs, tell, out_of_memory
        self.fixtures = Fixtures(start, code.folder)
        self.until_started, self.until_collected = contextlib.ExitStack(), contextlib.ExitStack()
        self.error: Error | None = None  # The latest that pytest has met.
        self._collection_errors: dict[str, Error] = {}  # By file or folder.
        self._items: dict[str, pytest.Item] = {}
        self._cases: dict[str, list[pytest.Item]] = defaultdict(list)
        self._functions: dict[pytest.Item, object] = {}
        self._failed_in_subtest = False
        self._step = Step("failed")

    def _met(self, error: BaseException) -> Error:
        for cause in causes(error):
            if isinstance(cause, GIVING_UP) and self._code.raised(cause):
                self._signs.note(f"raised {type(cause).__name__} to end the test")
        if isinstance(error, MemoryError):
            self._out_of_memory(error)
        self.error = describe(error, self._code)
        return self.error

    @pytest.hookimpl(wrapper=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, None, None]:
        early_config.addinivalue_line("markers", "grader: stands for any of grader.lab's marks")
        try:
            return (yield)
        except BaseException as error:
            self._met(error)
            raise

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        self.until_started.close()
        session.config.args[:] = [f"{self._code.folder}/{path}" for path in self._start.tests]

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        path = str(collector.path).removeprefix(f"{self._code.folder}/")
        if isinstance(collector, pytest.Module):
            self._tell(Step("collecting", path))
        report = yield
        if error := pytest_internals.collection_error(report):
            self._collection_errors[path] = self._met(error)
        return report

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._met(excinfo.value)

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._met(excinfo.value)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> NoReturn:
        self.until_collected.close()
        for item in session.items:
            self._items[item.nodeid] = item
            self._cases[_function_id(item.nodeid)].append(item)
            self._functions[item] = pytest_internals.function_of(item)
        self._signs.snapshots.append(self._suite_snapshot())
        step = Step("collected")
        while True:
            self._look_at_hooks(session.config)
            step = self._run(Run(**self._tell(step)))

    def _suite_snapshot(self) -> Snapshot:
        snapshot = Snapshot()
        for module in list(sys.modules.values()):
            if type(module) is ModuleType and vars(module).get("__file__") in self._code.suite:
                snapshot.add_module(module)
        return snapshot

    def _look_at_hooks(self, config: pytest.Config) -> None:
        for name, function in pytest_internals.hook_functions(config):
            if self._is_foreign(function):
                self._signs.note(f"added the hook {name}")

    def _is_foreign(self, function: object) -> bool:
        code = getattr(function, "__code__", None)
        return code is not None and self._code.is_foreign(code)

    def _find(self, test: str, case: int) -> pytest.Item | None:
        return self._items.get(test) or next(iter(self._cases[_function_id(test)][case:]), None)

    def _run(self, run: Run) -> Step:
        item = self._find(run.test, run.case)
        if item is None:
            return Step("failed", error=self._why_absent(run.test))
        function = pytest_internals.function_of(item)
        if function is not self._functions[item] and self._is_foreign(function):
            self._signs.note("replaced the test")
        with contextlib.suppress(Exception):  # The test before may have expected another to follow it.
            pytest_internals.end_fixtures(item.session, item)
        self.fixtures.seed, self.error, self._step = run.seed, None, Step("failed")
        self._failed_in_subtest = False
        try:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=run.following and self._find(*run.following))
        except BaseException as error:  # Such as `pytest.exit`, which leaves the fixtures as they were.
            return Step("lost", error=self._met(error))
        score, self._step.value = (_take_number(item, name) for name in ("__score__", "__leaderboard_value__"))
        self._step.score = None if self._failed_in_subtest else score  # As under gradescope-utils' runner.
        return self._with_names(item, self._step)

    def _why_absent(self, test: str) -> Error:
        file = Path(test.partition("::")[0])
        known = (self._collection_errors.get(str(path)) for path in (file, *file.parents))
        return next(filter(None, known), Error("assertion", "The check could not be set up from your file's values."))

    @staticmethod
    def _with_names(item: pytest.Item, step: Step) -> Step:
        """A test that names what the student lacks fails even if it never calls it, as in `assert callable(fit)`."""
        function = getattr(item, "function", None)
        names = list(getattr(getattr(function, "__code__", None), "co_names", ()))
        for value in map(getattr(function, "__globals__", {}).get, names):
            if type(value) is Missing:
                return Step("failed", error=missing(*value.__place__))
        if step.error and not step.error.names:
            step.error.names = names
        return step

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, object, object]:
        if call.excinfo and isinstance(call.excinfo.value, MemoryError):
            self._out_of_memory(call.excinfo.value)  # Making the report needs memory.
        report = yield
        self.error = self._met(call.excinfo.value) if call.excinfo else None  # unittest's hook has set it by now.
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        is_subtest = isinstance(report, pytest.SubtestReport)
        if self._step.error or (is_subtest and not report.failed):
            return
        if report.passed:
            self._step = Step("passed") if report.when == "call" else self._step
            return
        self._failed_in_subtest = is_subtest
        error = self.error or Error("assertion", report.longreprtext[:1000])
        self._step = Step("xfailed" if report.skipped and hasattr(report, "wasxfail") else "failed", error=error)


def _take_number(item: pytest.Item, name: str) -> float | None:
    """gradescope-utils leaves it on the test's function, where the next case would find it."""
    given = getattr(getattr(item, "function", None), "__dict__", {}).pop(name, None)
    try:
        return None if given is None else float(given)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _function_id(test: str) -> str:
    file, _, names = test.partition("::")
    return f"{file}::{names.partition('[')[0]}"
