"""A child for inside tests. It imports the student's code as any other does, and is then asked to start pytest."""

import contextlib
import dataclasses
import importlib
import io
import os
import sys
import traceback
import warnings
from pathlib import Path
from typing import Any, ClassVar, NoReturn

import pytest

from grader_sandbox.child import Child
from grader_sandbox.inside import plugins
from grader_sandbox.inside.messages import Error, Start, Step
from grader_sandbox.inside.preloading import Preloaded
from grader_sandbox.inside.session import Session
from grader_sandbox.inside.students_code import StudentsCode, with_missing_names
from grader_sandbox.inside.tampering import Signs
from grader_sandbox.messages import Request, Result

_SETTINGS_VARIABLES = ("PYTEST_ADDOPTS", "PYTEST_PLUGINS")


class InsideChild(Child):
    preloaded: ClassVar[Preloaded]

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._token = ""
        self._code = StudentsCode(self.loader)
        self._signs = Signs(self.preloaded.libraries, self._code)
        sys.addaudithook(self._signs.on_audit_event)
        if self.preloaded.for_tests_only:
            self._code.refuse_imports(self.preloaded.for_tests_only)

    def start_pytest(self, token: str, fields: dict[str, Any]) -> NoReturn:
        """From here on, each request is answered from within pytest."""
        self._token, start, folder = token, Start(**fields), self._code.folder
        self._signs.patched_by_suite = start.patched
        os.chdir(folder)
        self._clear_the_way(start)
        self.loader.store(start.files)
        importlib.invalidate_caches()
        self._code.suite = {f"{folder}/{path}" for path in start.files}
        sys.path.insert(0, folder)  # As under `python -m pytest`.
        warnings.resetwarnings()

        session = Session(start, self._code, self._signs, self._tell, self._out_of_memory)
        options = [*start.options, f"--rootdir={folder}", f"--confcutdir={folder}", "--tb=no", *start.tests]
        loaded = self.preloaded.plugins
        # pytest's own printing goes to the streams that it finds as it starts.
        session.until_started.enter_context(contextlib.redirect_stdout(io.StringIO()))
        complaints = session.until_started.enter_context(contextlib.redirect_stderr(io.StringIO()))
        session.until_collected.enter_context(with_missing_names(start.expected))
        pytest.main([*options, *plugins.options(loaded)], [*loaded, session, session.fixtures])
        reason = Error("exception", f"pytest could not start: {complaints.getvalue()[-1000:]}")
        while True:
            self._tell(Step("lost", error=session.error or reason))

    def _clear_the_way(self, start: Start) -> None:
        """Undo what the student's import left for pytest to find. A notebook may well write tests of its own."""
        for name in _SETTINGS_VARIABLES:
            os.environ.pop(name, None)
        for file in list(Path().rglob("conftest.py")):
            if b"def pytest_runtest" in file.read_bytes() or b"def pytest_pyfunc_call" in file.read_bytes():
                self._signs.note("wrote a conftest.py with hooks")
            file.unlink()
        for path in (*start.tests, "conftest.py"):
            sys.modules.pop(Path(path).stem, None)

    def _tell(self, step: Step) -> Any:
        step.token, step.tampering = self._token, self._signs.take()
        self.send(list(Result("returned", dataclasses.asdict(step), {}, 0.0, *self.output.take())))
        self._token, fields = Request(*self.receive()).args
        return fields

    def _out_of_memory(self, error: MemoryError) -> NoReturn:
        lines = [line for _, line in self._code.frames(error)]
        traceback.clear_frames(error.__traceback__)
        self.send(list(Result("out of memory", lines[-1:] or [None], {}, 0.0, "", "")))
        self.receive()  # The judge stops this child.
        os._exit(1)
