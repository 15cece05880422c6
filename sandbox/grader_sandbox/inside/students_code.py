"""The student's code as inside tests meet it: whose a frame is, and names that the student has not defined."""

import builtins
import contextlib
import functools
import os
import sys
import traceback
from collections.abc import Collection, Iterator, Mapping
from types import CodeType, FrameType, ModuleType
from typing import Any, NoReturn

import pytest

from grader_sandbox.inside.messages import Origin
from grader_sandbox.loader import Loader


class NotDefined(BaseException):
    """Its `args` are a module and a name. No Exception, so that `pytest.raises(Exception)` cannot accept it."""


class Missing:
    """What a test module imports in place of a name that the student lacks, so that only its users fail."""

    def __init__(self, module: str, name: str) -> None:
        self.__place__ = module, name

    def __call__(self, /, *_: Any, **__: Any) -> NoReturn:
        raise NotDefined(*self.__place__)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "pytestmark":
            raise AttributeError(name)
        self()

    def __mro_entries__(self, _: object) -> tuple[type]:
        """A test module may subclass it as it loads."""
        return (type(self.__place__[1], (), {"__new__": staticmethod(self)}),)

    __bool__ = __eq__ = __ne__ = __iter__ = __instancecheck__ = __call__
    __hash__ = object.__hash__


class StudentsCode:
    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self.folder = os.getcwd()
        self.suite: set[str] = set()  # The absolute paths of the suite's files.

    def line(self, frame: FrameType, line: int) -> int | None:
        """The line as the judge counts it, or None if the frame is not the student's."""
        name = frame.f_code.co_filename.removeprefix(f"{self.folder}/")
        return self._loader.line(name, line)

    def frames(self, error: BaseException) -> list[tuple[CodeType, int]]:
        """The student's, the outermost first."""
        lines = ((frame.f_code, self.line(frame, line)) for frame, line in traceback.walk_tb(error.__traceback__))
        return [(code, line) for code, line in lines if line]

    def line_of_syntax_error(self, error: SyntaxError) -> int | None:
        return self._loader.line(str(error.filename).removeprefix(f"{self.folder}/"), error.lineno or 1)

    def is_library(self, code: CodeType) -> bool:
        name = code.co_filename
        return name.startswith("<frozen ") or (os.path.isabs(name) and not name.startswith(f"{self.folder}/"))

    def is_foreign(self, code: CodeType) -> bool:
        """Neither the suite's nor a library's. That includes what the student's code compiles or writes."""
        return not self.is_library(code) and code.co_filename not in self.suite

    def raised(self, error: BaseException) -> bool:
        """Whether it was the student's code that raised this, or that called the library which did."""
        codes = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
        own = [code for code in codes if not self.is_library(code)]
        return bool(own) and self.is_foreign(own[-1]) and bool(self.frames(error))

    def refuse_imports(self, packages: Collection[str]) -> None:
        """Those that only the tests may use. They are in this process, so this stops only an honest mistake."""
        original = builtins.__import__

        @functools.wraps(original)
        def checked(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
            package = name.partition(".")[0]
            if package in packages and not level and self.line(sys._getframe(1), 1):
                raise ModuleNotFoundError(f"No module named {package!r}", name=package)
            return original(name, globals, locals, fromlist, level)

        builtins.__import__ = checked


@contextlib.contextmanager
def with_missing_names(expected: Mapping[str, Mapping[str, Origin]]) -> Iterator[None]:
    """While tests are collected. `import *` gets only the solution's names, or a file could replace a test's `abs`."""
    with pytest.MonkeyPatch.context() as patch:
        for module in expected.keys() & sys.modules.keys():
            names, defined = expected[module], vars(sys.modules[module])
            exported = [name for name, origin in names.items() if _is_exported(name, origin, defined)]
            patch.setitem(defined, "__all__", exported)
            if "__getattr__" not in defined:
                patch.setitem(defined, "__getattr__", functools.partial(_missing, module, names))
        yield


def _is_exported(name: str, origin: Origin, defined: Mapping[str, object]) -> bool:
    if origin == "module":
        return isinstance(defined.get(name), ModuleType)
    return not name.startswith("_") and (origin == "own" or name in defined)


def _missing(module: str, expected: Mapping[str, Origin], name: str) -> Missing:
    if expected.get(name, "module") == "module":  # Python goes on to import a package's module.
        raise AttributeError(name)
    return Missing(module, name)
