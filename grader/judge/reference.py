"""The lab's reference solution, and variants of it. This is the lab's own, trusted code, so it runs in the judge."""

import contextlib
import copy
import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from grader.isolation.remote.probes import ProbeName
from grader.isolation.remote.session import Invocation
from grader.judge.purity import Purity
from grader_sandbox import probes
from grader_sandbox.arguments import copied

REFERENCE_NAME = "_reference"

# Makes a call of the reference for a check, given the call and a function that carries one out.
Guard = Callable[[Invocation, Callable[[Invocation], Any]], Any]


class Solution:
    """What is the same for every file. Whatever may keep state runs in a `SolutionImport`."""

    def __init__(self, source: str, prelude: str = "", filename: str = "solution.py", *, forked: bool = False) -> None:
        """`forked` says that each file is graded in a fork, which may use up `module` and so save an import."""
        self._notebook = source if filename.endswith(".ipynb") else None
        self._code = compile(source if self._notebook is None else "", filename, "exec", dont_inherit=True)
        self._prelude = prelude
        self._may_lend_module = forked
        # A pure call such as `experiment()` is dear, and the same for every file.
        self.remembered = functools.lru_cache(maxsize=64)(lambda name, *integers: getattr(self.module, name)(*integers))

    @functools.cached_property
    def module(self) -> ModuleType:
        return self.new_module()

    @functools.cached_property
    def purity(self) -> Purity:
        return Purity(self._code, self.module if self._notebook is None else ModuleType("unknown"))

    def new_module(self) -> ModuleType:
        module = sys.modules[REFERENCE_NAME] = ModuleType(REFERENCE_NAME)
        module.__file__ = self._code.co_filename
        if self._notebook is None:
            exec(self._code, vars(module))
        else:
            from grader.judge.notebook_solution import run_notebook

            run_notebook(self._notebook, Path(module.__file__), vars(module))
        return module

    def unused_module(self) -> ModuleType:
        lend, self._may_lend_module = self._may_lend_module, False
        return self.module if lend else self.new_module()

    def prepared(self, data: Any) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext() if data is None else self._prelude_names["prepared"](data)

    @functools.cached_property
    def _prelude_names(self) -> dict[str, Any]:
        names: dict[str, Any] = {"__name__": "prelude"}
        exec(compile(self._prelude, "prelude.py", "exec"), names)
        return names

    def parameters(self, function: str) -> dict[str, Any]:
        """Each parameter's name, with its default."""
        if isinstance(function, ProbeName):
            return function.parameters
        signature = inspect.signature(getattr(self.module, function))
        return {name: parameter.default for name, parameter in signature.parameters.items()}

    def special_methods(self) -> frozenset[str]:
        return frozenset(name for kind in _classes(self.module) for base in kind.__mro__[:-1] for name in vars(base))


class SolutionImport:
    """The counterpart of one import of the student's file, so that the state of both starts and ends together."""

    def __init__(self, solution: Solution, prelude_data: Any = None) -> None:
        self._solution, self._prelude_data = solution, prelude_data
        self._running = False
        self._patched = False
        self._methods_guarded = False

    @functools.cached_property
    def module(self) -> ModuleType:
        return self._solution.unused_module() if self._prelude_data is None else self._solution.new_module()

    def call(self, function: str, arguments: tuple[Any, ...], *, unaffected: bool = False) -> Any:
        """Call it on a copy of the arguments, as the student's function was. `unaffected` is by the prelude."""
        call = Invocation(function, copied(arguments), {})
        if (unaffected or self._prelude_data is None) and self._is_pure(function):
            return self._call_pure(call)
        with self._solution.prepared(self._prelude_data), self._run():
            # A later call may change what this one returned.
            return copied(self._own(function)(*call.args))

    def function(self, name: str) -> Any:
        return getattr(self._solution.module, name) if self._is_pure(name) else self._own(name)

    def _own(self, name: str) -> Any:
        return (
            probes.bound(name.definitions, self.module) if isinstance(name, ProbeName) else getattr(self.module, name)
        )

    def _is_pure(self, name: str) -> bool:
        return not self._patched and self._solution.purity.is_pure(name)

    def _call_pure(self, call: Invocation) -> Any:
        if not call.kwargs and all(type(argument) is int for argument in call.args):
            result = self._solution.remembered(call.name, *call.args)
            if not isinstance(result, Iterator) and not callable(result):
                return copy.deepcopy(result)
        return getattr(self._solution.module, call.name)(*call.args, **call.kwargs)

    def attribute(self, name: str, guard: Guard) -> Any:
        """For a check. Its calls of the solution's functions and methods go through `guard`."""
        if self._is_pure(name):
            function = getattr(self._solution.module, name)
            return functools.wraps(function)(
                lambda *args, **kwargs: guard(Invocation(name, args, kwargs), self._call_pure)
            )
        if not self._methods_guarded:
            self._methods_guarded = True
            for kind in _classes(self.module):
                self._guard_methods(kind, guard)
        value = self._own(name)
        return self._guarded(name, value, guard, bound=0) if isinstance(value, FunctionType) else value

    def patch(self, name: str, value: Any) -> None:
        self._patched = True
        setattr(self.module, name, value)

    def _guard_methods(self, kind: type, guard: Guard) -> None:
        for name, member in list(vars(kind).items()):
            if isinstance(member, FunctionType) and (name in ("__init__", "__call__") or not name.startswith("_")):
                setattr(kind, name, self._guarded(kind.__name__ if name[0] == "_" else name, member, guard, bound=1))
            elif isinstance(member, staticmethod | classmethod) and not name.startswith("_"):
                bound = int(isinstance(member, classmethod))
                setattr(kind, name, type(member)(self._guarded(name, member.__func__, guard, bound)))

    def _guarded(self, name: str, function: Callable[..., Any], guard: Guard, bound: int) -> Callable[..., Any]:
        """`bound` counts the leading arguments, such as `self`, that the check did not pass."""

        @functools.wraps(function)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            if self._running:
                return function(*args, **kwargs)
            with self._run():
                invocation = Invocation(name, args[bound:], kwargs)
                return guard(invocation, lambda call: function(*args[:bound], *call.args, **call.kwargs))

        return guarded

    @contextlib.contextmanager
    def _run(self) -> Iterator[None]:
        running, self._running = self._running, True
        try:
            yield
        finally:
            self._running = running


class ReferenceModule(ModuleType):
    """What a check gets as `reference`: whichever import stands beside the student's now."""

    def __init__(self, current: Callable[[], SolutionImport], guard: Guard) -> None:
        super().__init__(REFERENCE_NAME)
        vars(self).update(__current__=current, __guard__=guard)

    def __getattr__(self, name: str) -> Any:
        return self.__current__().attribute(name, self.__guard__)

    def __setattr__(self, name: str, value: Any) -> None:
        self.__current__().patch(name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self.__current__().module, name)

    def __dir__(self) -> list[str]:
        return dir(self.__current__().module)


def _classes(module: ModuleType) -> list[type]:
    found = (item for item in vars(module).values() if isinstance(item, type) and item.__module__ == REFERENCE_NAME)
    return list(dict.fromkeys(found))
