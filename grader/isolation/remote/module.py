"""The stand-in for the student's module, which is what a check gets as `student` or by importing it."""

import importlib.abc
import inspect
import types
from collections.abc import Callable, Mapping
from importlib.machinery import ModuleSpec
from typing import Any

from grader.isolation.remote.handles import Reference
from grader.isolation.remote.probes import function_reference
from grader.isolation.remote.process import Process
from grader.isolation.remote.proxies import READABLE_SPECIALS, patching, signature
from grader.isolation.remote.termination import Stopped, missing

_MODULE = Reference(["module"])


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


class StudentModule(types.ModuleType):
    def __init__(self, process: Process, reference: Mapping[str, Any]) -> None:
        super().__init__(process.session.policy.filename.removesuffix(".py"))
        # A star import gets only the reference's own names, or a file could replace a test's `abs` or `pytest`.
        exported = reference.get("__all__") or [
            name
            for name, value in reference.items()
            if not name.startswith("_")
            and (not callable(value) or getattr(value, "__module__", None) == reference["__name__"])
        ]
        vars(self).update(
            __process__=process, __expected__=reference, __all__=exported, __collecting__=False, __functions__={}
        )

    def __reference__(self) -> Reference:
        return _MODULE

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name.endswith("__"):
            raise AttributeError(name)
        process: Process = self.__process__
        if self.__collecting__ and isinstance(self.__expected__.get(name), types.ModuleType):
            return self.__expected__[name]
        names = process.names()
        is_definition = isinstance(self.__expected__.get(name), types.FunctionType | type)
        if name not in names or (
            is_definition and name in process.session.policy.graded and process.lacks_function(name)
        ):
            return self.__absent(name)
        # What is a function in the reference is called by name, even if a cache or a class wraps it here.
        if names[name] is None and not isinstance(self.__expected__.get(name), types.FunctionType):
            return process.ask(name, "getattr", _MODULE, name)
        return self.__functions__.setdefault(name, StudentFunction(process, name))

    def __absent(self, name: str) -> Missing:
        stop = missing(name)
        session = self.__process__.session
        if name not in self.__expected__:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        if not self.__collecting__:
            raise session.stopping(stop)
        return Missing(lambda: session.stopping(stop))

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("__"):
            raise patching(self.__process__.session.stopping, name)
        super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return list(self.__process__.names())


class Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Answers a reload, or a second import, with a new one in the sandbox. Python would find the lab's solution."""

    def __init__(self, module: StudentModule) -> None:
        self._module = module

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name == self._module.__name__ else None

    def create_module(self, spec: ModuleSpec) -> StudentModule:
        return self._module

    def exec_module(self, module: types.ModuleType) -> None:
        self._module.__process__.close()
        self._module.__process__.names()
