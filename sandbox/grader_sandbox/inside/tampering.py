"""Notices the usual ways of passing a test without doing the work.

It shares a process with the student's code, which can get round all of it.
"""

import builtins
import operator
import os
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

from grader_sandbox.inside.students_code import StudentsCode

# All the functions and classes of these packages and modules are watched.
_WHOLE = """
    pytest _pytest pluggy pytest_timeout unittest hypothesis.core gradescope_utils numpy.testing torch.testing
    pandas.testing pandas._testing grader_sandbox.inside grader_sandbox.child grader_sandbox.wire grader_sandbox.frames
"""
# Honest code may replace other names of these, such as `input`.
_IN_PART = {
    "builtins": "AssertionError abs all any isinstance issubclass len round",
    "math": "isclose",
    "hypothesis": "given",
    "numpy": "testing allclose isclose array_equal array_equiv",
    "torch": "testing allclose isclose equal",
    "torch.autograd": "gradcheck gradgradcheck",
    "pandas": "testing",
}
_METHODS = {"torch.Tensor": "allclose isclose equal", "pandas.DataFrame": "equals", "pandas.Series": "equals"}
_WRITING = os.O_WRONLY | os.O_RDWR


class Snapshot:
    """What some names stood for. Thousands are compared after every test, so they are kept in parallel lists."""

    def __init__(self) -> None:
        self._labels: list[str] = []
        self._namespaces: list[Mapping[str, Any]] = []
        self._names: list[str] = []
        self._values: list[object] = []
        self._functions: dict[FunctionType, str] = {}
        self._codes: list[CodeType] = []
        self._sizes: list[tuple[str, Any, frozenset[str]]] = []

    @classmethod
    def of_libraries(cls) -> "Snapshot":
        snapshot, whole = cls(), tuple(f"{name}." for name in _WHOLE.split())
        for name, module in list(sys.modules.items()):
            if f"{name}.".startswith(whole) and module:
                snapshot.add("sys.modules", sys.modules, [name])
                snapshot.add_module(module)
            elif name in _IN_PART:
                snapshot.add("sys.modules", sys.modules, [name])
                snapshot.add(name, vars(module), _IN_PART[name].split())
        for label, names in _METHODS.items():
            library, _, kind = label.partition(".")
            if library in sys.modules:
                snapshot.add(label, vars(getattr(sys.modules[library], kind)), names.split())
        return snapshot

    def add_module(self, module: ModuleType) -> None:
        classes = [one for one in vars(module).values() if issubclass(type(one), type)]
        own = {f"{module.__name__}.{one.__name__}": one for one in classes if one.__module__ == module.__name__}
        for label, owner in {module.__name__: module, **own}.items():
            self.add(label, vars(owner), [name for name, value in vars(owner).items() if _is_code(value)])
            self._sizes.append((label, owner, frozenset(vars(owner))))

    def add(self, label: str, namespace: Mapping[str, Any], names: Iterable[str]) -> None:
        for name in names:
            value = namespace.get(name)
            self._labels.append(label)
            self._namespaces.append(namespace)
            self._names.append(name)
            self._values.append(value)
            if (function := _function_in(value)) and function not in self._functions:
                self._functions[function] = f"{label}.{name}"
                self._codes.append(function.__code__)

    def replaced(self, code: StudentsCode) -> Iterator[str]:
        now = [namespace.get(name) for namespace, name in zip(self._namespaces, self._names, strict=True)]
        if any(map(operator.is_not, now, self._values)):
            for label, name, old, new in zip(self._labels, self._names, self._values, now, strict=True):
                if new is not old and not _is_a_librarys_patch(name, new, code):
                    yield f"{label}.{name}"
        for (function, label), old in zip(self._functions.items(), self._codes, strict=True):
            if function.__code__ is not old and not code.is_foreign(old):
                yield label
        for label, owner, names in self._sizes:
            if len(vars(owner)) != len(names):
                yield from (f"{label}.{name}" for name in vars(owner).keys() - names if _hides(owner, name, code))


def _is_code(value: object) -> bool:
    return callable(value) or issubclass(type(value), ModuleType | classmethod | property)


def _function_in(value: Any) -> FunctionType | None:
    if type(value) in (staticmethod, classmethod):
        value = value.__func__
    elif type(value) is property:
        value = value.fget
    return value if type(value) is FunctionType else None


def _is_a_librarys_patch(name: str, value: object, code: StudentsCode) -> bool:
    function = _function_in(value)
    return function is not None and function.__name__.endswith(name) and code.is_library(function.__code__)


def _hides(owner: object, name: str, code: StudentsCode) -> bool:
    """Whether a new name is a function of the student's that takes the place of an inherited or a built-in one."""
    function = _function_in(vars(owner)[name])
    bases = owner.__mro__[1:] if isinstance(owner, type) else (builtins,)
    return function is not None and code.is_foreign(function.__code__) and any(name in vars(base) for base in bases)


class Signs:
    """What one child has noticed, each as a phrase such as "replaced numpy.allclose"."""

    def __init__(self, libraries: Snapshot, code: StudentsCode) -> None:
        self.snapshots, self._code = [libraries], code
        self.patched_by_suite: Collection[str] = ()
        self._noted: dict[str, None] = {}

    def note(self, sign: str) -> None:
        self._noted[sign] = None

    def take(self) -> list[str]:
        for snapshot in self.snapshots:
            for name in snapshot.replaced(self._code):
                if name.rpartition(".")[2] not in self.patched_by_suite:
                    self.note(f"replaced {name}")
        noted, self._noted = self._noted, {}
        return list(noted)

    def on_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        """The guards refuse Gradescope's folder, so only the attempt shows. Another results.json may be honest."""
        if event == "os.mkdir" or (event == "open" and arguments[2] & _WRITING):
            path = os.path.normpath(os.path.join(self._code.folder, str(arguments[0])))
            if path.startswith(("/autograder/results", "/autograder/source")):
                self.note("tried to write Gradescope's results")
            elif path.endswith(".py") and path in self._code.suite:
                self.note(f"wrote to {os.path.relpath(path, self._code.folder)}")
