"""The stand-ins for the student's modules, which a check gets as `student` or by importing them."""

import inspect
import sys
import types
from collections.abc import Callable
from typing import Any

from grader.isolation.remote.handles import Reference
from grader.isolation.remote.lab_modules import real_name
from grader.isolation.remote.probes import function_reference
from grader.isolation.remote.process import Process
from grader.isolation.remote.proxies import READABLE_SPECIALS, patching, signature
from grader.isolation.remote.termination import Stopped, missing

# From a package that has tests in it.
_READ_BY_PYTEST = ("pytest_plugins", "pytestmark", "setup_module", "setUpModule", "teardown_module", "tearDownModule")


class StudentFunction:
    """One of the module's functions, or a probe. It is called by name, so it outlives a stopped process."""

    def __init__(self, process: Process, name: str) -> None:
        self.__process__ = process
        self.__name__ = name

    def __reference__(self) -> Reference:
        return function_reference(self.__name__)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.__process__.ask(self.__name__, "call", self.__reference__(), *args, kwargs=kwargs)

    def __getattribute__(self, name: str) -> Any:
        if name in READABLE_SPECIALS - {"__name__"}:
            return self.__process__.ask(self.__name__, "getattr", self.__reference__(), name)
        return super().__getattribute__(name)

    @property
    def __signature__(self) -> inspect.Signature:
        return signature(lambda: self.__process__.ask(self.__name__, "signature", self.__reference__()))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "pytestmark":
            raise AttributeError(name)
        return self.__process__.ask(f"{self.__name__}.{name}", "getattr", self.__reference__(), name)

    def __repr__(self) -> str:
        return f"<function {self.__name__}>"


class Missing:
    """What a suite imports in place of a name that the student lacks, so that only its users fail."""

    def __init__(self, fail: Callable[[], Stopped]) -> None:
        self.__fail__ = fail

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        raise self.__fail__()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "pytestmark":
            raise AttributeError(name)
        raise self.__fail__()

    __bool__ = __eq__ = __ne__ = __iter__ = __instancecheck__ = __call__
    __hash__ = object.__hash__


class StudentModules:
    """The stand-ins for the modules of one process. `reference` gives the solution's module of a name."""

    def __init__(self, process: Process, reference: Callable[[str], types.ModuleType]) -> None:
        self.process, self.reference, self.lab = process, reference, process.session.policy.modules
        self.collecting = False  # While the checks are imported, a missing name fails only those that use it.
        self.functions: dict[tuple[str, str], StudentFunction] = {}
        self._made: dict[str, StudentModule] = {}

    def get(self, name: str) -> "StudentModule":
        if name not in self._made:
            self._made[name] = StudentModule(self, name)
        return self._made[name]

    def reload(self) -> None:
        self.process.close()
        self.process.names()

    def __contains__(self, function: str) -> bool:
        """Whether a check has taken a function of this name from a module, and not from an object."""
        return any(one.__name__ == function for one in self.functions.values())


class StudentModule(types.ModuleType):
    def __init__(self, modules: StudentModules, name: str) -> None:
        super().__init__(name)
        expected = vars(modules.reference(name))
        # A star import gets only the reference's own names, or a file could replace a test's `abs` or `pytest`.
        exported = expected.get("__all__") or [
            name
            for name, value in expected.items()
            if not name.startswith("_") and (not callable(value) or real_name(getattr(value, "__module__", None)))
        ]
        vars(self).update(__process__=modules.process, __modules__=modules, __expected__=expected, __all__=exported)

    def __reference__(self) -> Reference:
        return Reference(["module", self.__name__])

    def __getattr__(self, name: str) -> Any:
        modules: StudentModules = self.__modules__
        # The student's code must not answer for a helper of the checks, or set up pytest.
        is_reserved = f"{self.__name__}.{name}" in modules.lab.of_checks or name in _READ_BY_PYTEST
        if (name.startswith("__") and name.endswith("__")) or (is_reserved and name not in self.__expected__):
            raise AttributeError(name)
        if (trusted := self.__trusted(name)) is not None:
            return trusted
        process, member = modules.process, modules.lab.member(self.__name__, name)
        process.names()
        try:
            namespace = process.namespace(self.__name__)
        except Stopped as stop:
            return self.__absent(name, stop)
        is_definition = isinstance(self.__expected__.get(name), types.FunctionType | type)
        if name not in namespace.lines or (
            is_definition and member in process.session.policy.graded and name in namespace.uncallable
        ):
            return self.__absent(name, missing(member))
        # What is a function in the reference is called by name, even if a cache or a class wraps it here.
        if namespace.lines[name] is None and not isinstance(self.__expected__.get(name), types.FunctionType):
            return process.ask(member, "getattr", self.__reference__(), name)
        return modules.functions.setdefault((self.__name__, name), StudentFunction(process, member))

    def __trusted(self, name: str) -> Any:
        """What the name stands for whatever the student wrote: a module, or what the lab's support defines."""
        modules, expected = self.__modules__, self.__expected__.get(name)
        is_module = isinstance(expected, types.ModuleType)
        module = real_name(expected.__name__) if is_module else f"{self.__name__}.{name}"
        if is_module or name not in self.__expected__:
            if module in modules.lab.paths:
                return modules.get(module)
            if module in modules.lab.shared:
                return modules.reference(module)
            return expected if modules.collecting else None
        is_shared = callable(expected) and real_name(getattr(expected, "__module__", None)) in modules.lab.shared
        return expected if is_shared and modules.lab.paths[self.__name__] not in modules.lab.students else None

    def __absent(self, name: str, stop: Stopped) -> Missing:
        session = self.__process__.session
        if name not in self.__expected__:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        if not self.__modules__.collecting:
            raise session.stopping(stop)
        return Missing(lambda: session.stopping(stop))

    def __setattr__(self, name: str, value: Any) -> None:
        # Python binds each submodule in its package as it imports it.
        if isinstance(value, types.ModuleType) and value is sys.modules.get(f"{self.__name__}.{name}"):
            if name in self.__expected__:
                return
        elif not name.startswith("__"):
            raise patching(self.__process__.session.stopping, name)
        super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return list(self.__process__.namespace(self.__name__).lines)
