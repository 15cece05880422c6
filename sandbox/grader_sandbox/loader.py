"""Builds the student's module from its compiled statements. One that fails is passed over."""

import contextlib
import importlib.util
import inspect
import marshal
import os
import sys
import traceback
import types
from pathlib import Path
from typing import Any

from grader_sandbox.compat import otter
from grader_sandbox.program import Failure, Namespace
from grader_sandbox.rng_state import seed_all
from grader_sandbox.shell import Shell


class Loader:
    def __init__(self) -> None:
        self.filename = ""
        self._names: dict[str, Any] = {}
        self._prelude = contextlib.ExitStack()  # Entered and never left.
        self._loop: Any = None

    def store(self, filename: str, text: str, files: dict[str, bytes]) -> None:
        for name, content in {**files, filename: text.encode()}.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)
        self.filename = filename

    def create_module(self, name: str, seed: int, prelude: str, data: Any) -> None:
        # Even a file that forgets to seed then gets the same report each time.
        seed_all(seed)
        if prelude:
            names: dict[str, Any] = {"__name__": "prelude"}
            exec(compile(prelude, "prelude.py", "exec"), names)
            self._prelude.enter_context(names["prepared"](data))
        sys.argv[:] = [os.path.abspath(self.filename)]
        spec = importlib.util.spec_from_file_location(name, sys.argv[0])
        assert spec is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        self._names = vars(sys.modules[name])
        Shell(self._names).install()
        otter.install(self._names)

    def execute(self, statements: list[bytes]) -> list[Failure]:
        failures = []
        for position, statement in enumerate(statements):
            try:
                self._run(marshal.loads(statement))
            except BaseException as error:
                failures.append(self._failure(position, error))
        return failures

    def namespace(self) -> Namespace:
        names = {key: value for key, value in list(self._names.items()) if type(key) is str}
        return Namespace(
            {key: self._first_line(value) for key, value in names.items()},
            {key: type(value).__name__ for key, value in names.items() if not callable(value)},
        )

    def lines_of(self, error: BaseException) -> list[int]:
        """The student's lines in its traceback, the outermost first."""
        frames = traceback.walk_tb(error.__traceback__)
        return [line for frame, line in frames if frame.f_code.co_filename == self.filename]

    def _run(self, code: types.CodeType) -> None:
        result = eval(code, self._names)
        if code.co_flags & inspect.CO_COROUTINE:  # It has a top-level `await`.
            import asyncio

            self._loop = self._loop or asyncio.new_event_loop()
            self._loop.run_until_complete(result)

    def _failure(self, position: int, error: BaseException) -> Failure:
        line = next(iter(self.lines_of(error)), None)
        traceback.clear_frames(error.__traceback__)  # They may hold all the memory there is.
        text = type(error).__name__
        with contextlib.suppress(Exception):  # The student's own `__str__` may fail.
            text += f": {error}"[:300] if str(error) else ""
        match error:
            case EOFError() if "reading a line" in text:
                return Failure(position, line, "input", text)
            case ModuleNotFoundError(name=str(name)):
                return Failure(position, line, "package", name)
            case SystemExit():
                return Failure(position, line, "exit", text)
            case MemoryError():
                return Failure(position, line, "memory", text)
        return Failure(position, line, "raised", text)

    def _first_line(self, value: Any) -> int | None:
        if not isinstance(value, types.FunctionType):
            return None
        return value.__code__.co_firstlineno if value.__code__.co_filename == self.filename else 0
