"""Starts pytest on a lab's checks, and runs collected items with none of its reporting."""

import contextlib
import importlib.abc
import importlib.machinery
import sys
import warnings
from collections.abc import Callable, Generator, Sequence
from types import ModuleType
from typing import Any

import pytest
from _pytest.config import parse_warning_filter
from _pytest.runner import runtestprotocol

from grader.isolation.remote.termination import Stopped
from grader.judge.checks import fixtures
from grader.judge.labs import Lab

_UNUSED_PLUGINS = """
    cacheprovider stepwise doctest junitxml pastebin faulthandler unraisableexception threadexception warnings
    setuponly setupplan terminalprogress
"""


class Collected:
    """A live pytest session."""

    def __init__(self, then: Callable[["Collected"], None]) -> None:
        self.items: list[pytest.Item] = []
        self.errors: list[str] = []
        self.crash: BaseException | None = None
        self.started = False
        self._then = then
        self._fixtures_used: set[pytest.FixtureDef[Any]] = set()
        self._needs_hooks: dict[pytest.Item, bool] = {}
        self._raised: list[tuple[str, BaseException]] = []

    def run(self, item: pytest.Function, following: pytest.Item | None) -> list[tuple[str, BaseException]]:
        """Give what each stage raised. Fixtures that `following` shares are kept."""
        self._raised = []
        if item not in self._needs_hooks:
            self._needs_hooks[item] = _needs_hooks(item)
        if self._needs_hooks[item]:
            with warnings.catch_warnings():
                for mark in reversed(list(item.iter_markers("filterwarnings"))):
                    for text in mark.args:
                        warnings.filterwarnings(*parse_warning_filter(text, escape=False))
                runtestprotocol(item, log=False, nextitem=following)
            return self._raised
        item._initrequest()
        fixtures = item.session._setupstate
        if self._stage("setup", fixtures.setup, item):
            self._stage("call", item.runtest)
        self._stage("teardown", fixtures.teardown_exact, following)
        item.funcargs = {}
        return self._raised

    def _stage(self, name: str, step: Callable[..., None], *args: object) -> bool:
        try:
            step(*args)
        except BaseException as error:
            self._raised.append((name, error))
            return False
        return True

    @staticmethod
    def tear_down(item: pytest.Item, following: pytest.Item | None) -> None:
        """End the fixtures that `following` does not share."""
        with contextlib.suppress(Exception, Stopped):
            item.session._setupstate.teardown_exact(following)

    def reset(self) -> None:
        """Leave nothing of one file for the next. pytest's own teardown gives up at anything but an Exception."""
        for item in self.items[:1]:
            while item.session._setupstate.stack:
                with contextlib.suppress(BaseException):
                    item.session._setupstate.teardown_exact(None)
        for definition in self._fixtures_used:
            definition.cached_result = None
            definition._finalizers.clear()
        self._fixtures_used.clear()
        for item in self.items:
            if isinstance(item, pytest.Function) and item.cls and vars(item).pop("_instance", None):
                item._obj = None

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
    ) -> Generator[None, object, object]:
        self._fixtures_used.add(fixturedef)
        try:
            return (yield)
        except BaseException as error:
            # pytest remembers only an Exception, and cannot set the fixture up again after anything else.
            fixturedef.cached_result = (None, getattr(request, "param", None), (error, error.__traceback__))
            raise

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.errors.append(report.longreprtext)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self.items, self.started = session.items, True
        try:
            self._then(self)
        except BaseException as error:  # pytest would print it and carry on.
            self.crash = error
        return True

    # After unittest's hook, which finds a TestCase's failure, and instead of pytest's, which would format it slowly.
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport:
        if call.excinfo:
            self._raised.append((call.when, call.excinfo.value))
        failed = call.excinfo is not None and call.when != "call"
        return pytest.TestReport(item.nodeid, ("", None, ""), {}, "failed" if failed else "passed", None, call.when)  # type: ignore[arg-type]


def _needs_hooks(item: pytest.Function) -> bool:
    """They cost as much as a small check does. Only unittest, pytest's own fixtures and a lab's hooks rely on them."""
    cases = item.callspec.params if hasattr(item, "callspec") else {}
    fixtures = (one for name, found in item._fixtureinfo.name2fixturedefs.items() if name not in cases for one in found)
    conftests = [one for name, one in item.config.pluginmanager.list_name_plugin() if name.endswith("conftest.py")]
    return (
        type(item) is not pytest.Function
        or item.get_closest_marker("filterwarnings") is not None
        or any(fixture.func.__module__.startswith("_pytest") for fixture in fixtures)
        or any(name.startswith("pytest_") for conftest in conftests for name in vars(conftest))
    )


def collect(lab: Lab, then: Callable[[Collected], None]) -> Collected:
    """Collect the checks and call `then`, inside the session. Afterwards the lab's modules are forgotten."""
    collected = Collected(then)
    folder = lab.path / "checks"
    options = [
        *(f"-pno:{name}" for name in _UNUSED_PLUGINS.split()),
        *("--disable-plugin-autoload", "--capture=no", "--tb=short", "--continue-on-collection-errors"),
        *("-qq", "--no-header", "--no-summary", "-c", "/dev/null", f"--rootdir={lab.path}", f"--confcutdir={lab.path}"),
        *("-o", f"python_files={' '.join(lab.check_patterns)}", f"--ignore={lab.path / lab.manifest.solution}"),
    ]
    try:
        pytest.main([*options, str(folder if folder.is_dir() else lab.path)], plugins=[fixtures, collected])
    finally:
        for name, module in list(sys.modules.items()):
            if str(vars(module).get("__file__") if module else "").startswith(f"{lab.path}/"):
                del sys.modules[name]
    if collected.crash:
        raise collected.crash
    return collected


class StandIn(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Answers an import of the student's module with the reference, and notes that there was one."""

    def __init__(self, name: str, reference: ModuleType) -> None:
        self._name, self._reference = name, reference
        self.imported = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: Any = None
    ) -> importlib.machinery.ModuleSpec | None:
        return importlib.machinery.ModuleSpec(name, self) if name == self._name else None

    def exec_module(self, module: ModuleType) -> None:
        self.imported = True
        vars(module).update({k: v for k, v in vars(self._reference).items() if k not in ("__name__", "__spec__")})
