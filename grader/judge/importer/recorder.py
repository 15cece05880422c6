"""The process of a plain run: pytest, and a plugin that notes what became of each test."""

import contextlib
import os
import re
import resource
import sys
import time
from collections.abc import Generator
from pathlib import Path
from types import ModuleType

import msgspec
import pytest

from grader.judge.checks.check_specs import MARKS, by_id
from grader.judge.importer.checkout import write_files
from grader.judge.importer.file_use import FileUse
from grader.judge.importer.identity import identity_question
from grader.judge.importer.plain_run import PlainRun, PlainTest
from grader.judge.importer.subclasses import users_of_subclasses
from grader.judge.labs import Lab
from grader.judge.layout import Layout, support_files
from grader.judge.notebook_solution import run_notebook

_CLOCKS = {"time", "timeit", "perf_counter", "monotonic"}
# An optional dependency is often reported in a library's own words.
_MISSING = re.compile(r"(?:No module named|Missing optional dependency|could not import|`Import) '?(\w+)")
_REASON_CHARACTERS = 300


class Recorder:
    def __init__(self, lab: Lab) -> None:
        self.run, self._lab = PlainRun(), lab
        self.files = FileUse(lab, self.run, self._needs_inside)
        self._by_node: dict[str, PlainTest] = {}
        self._current = PlainTest("", "")
        self._while_collecting: dict[str, str] = {}
        self._started = time.monotonic()

    def _needs_inside(self, file: str, reason: str) -> None:
        if self._by_node:
            self._current.needs_inside = self._current.needs_inside or reason
        else:
            # It is being collected, so this holds for all its tests, or for all below a conftest.py.
            self._while_collecting.setdefault(file.removesuffix("conftest.py"), reason)

    def note_missing(self, text: str) -> None:
        self.run.missing_modules += _MISSING.findall(text)

    def pytest_configure(self, config: pytest.Config) -> None:
        self.run.paths = list(config.option.file_or_dir)
        for name in MARKS if self._lab.is_notebook else ():
            config.addinivalue_line("markers", name)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.run.not_collected[report.nodeid] = self._reason(report)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.run.import_seconds = time.monotonic() - self._started
        items = by_id(session.items)
        for id, item in items.items():
            self.run.tests[id] = self._by_node[item.nodeid] = PlainTest(self.files.within(str(item.path)), item.nodeid)
            if asked := identity_question(item.function):
                self.run.tests[id].needs_inside = f"It uses `{asked}`, and outside every result is a copy."
        for id, name in users_of_subclasses(self._lab, items).items():
            self.run.tests[id].needs_inside = f"It uses {name}, which inherits from a class of the student's."
        for start, reason in self._while_collecting.items():
            for test in (test for test in self.run.tests.values() if test.file.startswith(start)):
                test.needs_inside = reason
        others = (item.nodeid for item in session.items if item.nodeid not in self._by_node)
        self.run.not_collected |= dict.fromkeys(others, "It is not a test function.")
        declared = {re.split(r"[:(]", line)[0].strip() for line in session.config.getini("markers")}
        used = {mark.name for item in session.items for mark in item.iter_markers()} - {"filterwarnings"}
        self.run.marks, self.run.undeclared_marks = sorted(used), not used <= declared

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._current = test = self._by_node.get(item.nodeid, PlainTest("", ""))
        test.outcome, test.reason, start = "passed", "", time.monotonic()
        code = getattr(getattr(item, "function", None), "__code__", None)
        test.reads_clock = not _CLOCKS.isdisjoint(code.co_names if code else ())
        try:
            return (yield)
        except BaseException:
            test.outcome, test.reason = "failed", "It stopped pytest."
            raise
        finally:
            self._current = PlainTest("", "")
            test.seconds = time.monotonic() - start
            self.run.written_bytes = max(self.run.written_bytes, self.files.written_bytes())

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        test = self._current
        if test.outcome != "passed":
            return
        if hasattr(report, "wasxfail"):
            test.outcome, test.reason = "skipped", "It is expected to fail."
        elif not report.passed:
            test.outcome, test.reason = "failed" if report.failed else "skipped", self._reason(report)

    def _reason(self, report: pytest.TestReport | pytest.CollectReport) -> str:
        text = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
        self.note_missing(text)
        crash = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
        errors = re.findall(r"(?m)^E +(\S.*)", text)
        # Hypothesis adds its example to the message.
        reason = (crash or (errors[0] if errors else text)).partition("\nFailing test case")[0]
        return " ".join(reason.replace(f"{self._lab.path}/", "").split())[:_REASON_CHARACTERS]


def _install_solution(lab: Lab, recorder: Recorder) -> None:
    """As `pip install -e .` and `python -m pytest` would, or as Otter runs a notebook."""
    if lab.is_notebook:
        sys.modules[lab.module] = module = ModuleType(lab.module)
        for error in run_notebook(lab.solution, lab.path / lab.manifest.solution, vars(module)):
            with contextlib.suppress(Exception):
                recorder.note_missing(str(error))
        return
    write_files({path: content for path, content in support_files(lab).items() if path not in lab.paths}, lab.path)
    sys.path.insert(0, str(lab.path))
    sys.path += [str(lab.path / root) for root in Layout(lab).graph.roots]


def _main(result: str, *arguments: str) -> None:
    lab = Lab.load(Path.cwd())
    recorder = Recorder(lab)
    sys.addaudithook(recorder.files.on_event)
    _install_solution(lab, recorder)
    options = ["--disable-plugin-autoload", "--continue-on-collection-errors", "--tb=short", "-q", "-c", os.devnull]
    pytest.main([*options, f"--rootdir={lab.path}", f"--confcutdir={lab.path}", *arguments], plugins=[recorder])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    recorder.run.memory_mib = peak >> (20 if sys.platform == "darwin" else 10)
    Path(result).write_bytes(msgspec.json.encode(recorder.run))


if __name__ == "__main__":
    _main(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(0)  # A test may have left threads.
