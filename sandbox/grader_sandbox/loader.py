"""Imports the student's modules from their compiled statements. One that fails is passed over.

Python's own import decides the order, so packages and circles work as they do anywhere. The judge is asked before each
statement that may take time, since only it can set a limit.
"""

import contextlib
import importlib
import importlib.util
import inspect
import itertools
import marshal
import os
import sys
import traceback
import types
from collections.abc import Callable, Iterable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any, NamedTuple

from grader_sandbox.compat import otter
from grader_sandbox.program import Failure, Namespace, Step
from grader_sandbox.rng_state import seed_all
from grader_sandbox.shell import Shell


class Runnable(NamedTuple):
    """What a child needs of a `Statement`."""

    number: int
    code: bytes
    instant: bool
    catches: bool


class StudentFile(NamedTuple):
    first_line: int
    statements: list[Runnable] | None  # None for a file that does not compile, which Python then refuses itself.
    lazy_imports: list[str]

    @classmethod
    def from_fields(cls, first_line: int, statements: list[list[Any]] | None, lazy: list[str]) -> "StudentFile":
        return cls(first_line, None if statements is None else [Runnable(*one) for one in statements], lazy)


class Loader:
    def __init__(self) -> None:
        self._files: dict[str, StudentFile] = {}
        self._paths: dict[str, str] = {}  # Of the lab's modules, by name.
        self._folder = ""
        self._loaded: set[str] = set()  # The paths of the files that have begun to run.
        self._lazy: list[str] = []  # The modules that their functions import.
        self._running: list[Runnable] = []  # The outermost first.
        self._failures: list[Failure] = []
        self._ask: Callable[[Step], bool] | None = None
        self._asked = 0
        self._last = ""  # The module after which no code is left to run.
        self._prelude = contextlib.ExitStack()  # Entered and never left.
        self._loop: Any = None

    def store(self, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)

    def prepare(self, seed: int, prelude: str, data: Any) -> None:
        # Even a file that forgets to seed then gets the same report each time.
        seed_all(seed)
        if prelude:
            names: dict[str, Any] = {"__name__": "prelude"}
            exec(compile(prelude, "prelude.py", "exec"), names)
            self._prelude.enter_context(names["prepared"](data))

    def install(self, files: dict[str, StudentFile], paths: dict[str, str], roots: list[str]) -> None:
        self._files, self._paths, self._folder = files, paths, os.getcwd()
        sys.argv[:] = [os.path.abspath(next(iter(files), ""))]
        sys.path[-1:-1] = map(os.path.abspath, roots)  # After the standard library, and before the lab's packages.
        sys.meta_path.insert(0, self)

    def import_modules(self, names: list[str], ask: Callable[[Step], bool]) -> Step:
        self._ask, self._failures = ask, []
        self._last = names[-1] if len(self._files) == 1 else ""
        try:
            errors = {name: error for name in names if (error := self._import(name))}
            # What a function imports is better met now, while a statement can still be left out.
            for name in filter(self._may_be_students, self._lazy):
                self._import(name)
        finally:
            self._ask = None
        loaded = (name for name in self._paths if name in sys.modules and name not in errors)
        return Step(None, self._failures, {name: self._namespace(sys.modules[name]) for name in loaded} | errors)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> ModuleSpec | None:
        file = self._paths.get(name)
        if file not in self._files:
            spec = PathFinder.find_spec(name, path) if self._may_be_students(name) else None
            file = os.path.relpath(spec.origin, self._folder) if spec and spec.origin else ""
        # A reload runs what is on the disk, which a notebook may have written.
        if file not in self._files or file in self._loaded or self._files[file].statements is None:
            return None
        found: Any = importlib.util.spec_from_file_location(name, f"{self._folder}/{file}")
        found.loader.exec_module = self._exec_module  # Each file has a loader of its own.
        return found  # type: ignore[no-any-return]

    def _may_be_students(self, name: str) -> bool:
        stem = f"/{name.rpartition('.')[2]}"
        return any(f"/{path}".endswith((f"{stem}.py", f"{stem}/__init__.py")) for path in self._files)

    def _exec_module(self, module: types.ModuleType) -> None:
        spec: Any = module.__spec__
        path, asked = spec.origin.removeprefix(f"{self._folder}/"), self._asked
        # A pool's thread would otherwise wait for this import as it unpickles a task, and the import for that thread.
        spec._initializing = False
        self._loaded.add(path)
        for name in self._files[path].lazy_imports:
            with contextlib.suppress(ImportError):
                self._lazy.append(importlib.util.resolve_name(name, spec.parent))
        if not self._running:
            Shell(vars(module)).install()
            otter.install(vars(module))
        try:
            self._execute(path, vars(module))
        finally:
            if self._ask and self._asked > asked and spec.name != self._last:
                self._announce(next((one.number for one in reversed(self._running) if not one.instant), None))

    def texts(self) -> dict[str, str]:
        """The student's code, by path."""
        return {path: importlib.util.decode_source(Path(self._folder, path).read_bytes()) for path in self._files}

    def line(self, path: str, line: int) -> int | None:
        """As the judge counts it, through all the student's files. None if the file is not theirs."""
        return self._files[path].first_line + line - 1 if path in self._files else None

    def lines_of(self, error: BaseException) -> list[int]:
        """The student's lines in its traceback, the outermost first."""
        return self._lines(traceback.walk_tb(error.__traceback__))

    def lines_at(self, frame: types.FrameType | None) -> list[int]:
        """The student's lines that led to a frame, the innermost first. During an import, those of one statement."""
        stack = traceback.walk_stack(frame)
        return self._lines(itertools.takewhile(lambda one: one[0].f_code is not Loader._run.__code__, stack))

    def _lines(self, frames: Iterable[tuple[types.FrameType, int | None]]) -> list[int]:
        return list(filter(None, (self.line(frame.f_code.co_filename, line) for frame, line in frames if line)))

    def _import(self, name: str) -> Namespace | None:
        """Give what stands for the module if that fails."""
        try:
            importlib.import_module(name)
        except BaseException as error:
            line = next(reversed(self.lines_of(error)), None)
            if isinstance(error, SyntaxError) and error.filename:
                line = self.line(error.filename.removeprefix(f"{self._folder}/"), error.lineno or 1)
            return Namespace({}, {}, _described(error), line)
        return None

    def _execute(self, path: str, names: dict[str, Any]) -> None:
        # Code that has a fallback for this module must see it fail.
        strict = any(statement.catches for statement in self._running)
        for statement in self._files[path].statements or []:
            if not (statement.instant or self._announce(statement.number)):
                continue
            self._running.append(statement)
            try:
                self._run(marshal.loads(statement.code), names)
            except BaseException as error:
                if strict and isinstance(error, ImportError):
                    self._loaded.discard(path)
                    raise
                self._failures.append(self._failure(statement.number, error))
            finally:
                self._running.pop()

    def _announce(self, number: int | None) -> bool:
        """Say whose time runs from now on, and learn whether that statement may start. In a call, its limit holds."""
        if self._ask is None:
            return True
        self._asked += 1
        failures, self._failures = self._failures, []
        return self._ask(Step(number, failures, None))

    def _run(self, code: types.CodeType, names: dict[str, Any]) -> None:
        result = eval(code, names)
        if code.co_flags & inspect.CO_COROUTINE:  # It has a top-level `await`.
            import asyncio

            self._loop = self._loop or asyncio.new_event_loop()
            self._loop.run_until_complete(result)

    def _failure(self, number: int, error: BaseException) -> Failure:
        line = next(iter(self.lines_of(error)), None)
        traceback.clear_frames(error.__traceback__)  # They may hold all the memory there is.
        text = _described(error)
        match error:
            case EOFError() if "reading a line" in text:
                return Failure(number, line, "input", text)
            case ModuleNotFoundError(name=str(name)):
                return Failure(number, line, "package", name)
            case SystemExit():
                return Failure(number, line, "exit", text)
            case MemoryError():
                return Failure(number, line, "memory", text)
        return Failure(number, line, "raised", text)

    def _namespace(self, module: object) -> Namespace:
        names = {key: value for key, value in list(getattr(module, "__dict__", {}).items()) if type(key) is str}
        return Namespace(
            {key: self._first_line(value) for key, value in names.items()},
            {key: type(value).__name__ for key, value in names.items() if not callable(value)},
        )

    def _first_line(self, value: Any) -> int | None:
        if not isinstance(value, types.FunctionType):
            return None
        return self.line(value.__code__.co_filename, value.__code__.co_firstlineno) or 0


def _described(error: BaseException) -> str:
    text = type(error).__name__
    with contextlib.suppress(Exception):  # The student's own `__str__` may fail.
        # The working folder has another name in each run.
        text += f": {error}".replace(f"{os.getcwd()}/", "")[:300] if str(error) else ""
    return text
