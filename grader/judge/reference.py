"""The lab's reference solution, and variants of it. This is the lab's own, trusted code, so it runs in the judge."""

import contextlib
import copy
import functools
import inspect
import sys
import types
from typing import Any

import numpy as np

from grader.judge.comparison.compare import Tolerance, mismatch

_NAME = "_reference"


class Solution:
    def __init__(self, source: str, prelude: str = "", filename: str = "solution.py") -> None:
        self._code = compile(source, filename, "exec", dont_inherit=True)
        self._prelude = prelude
        self._remembered = functools.lru_cache(maxsize=64, typed=True)(self._call)

    @functools.cached_property
    def module(self) -> types.ModuleType:
        return self._import()

    def _import(self) -> types.ModuleType:
        module = sys.modules[_NAME] = types.ModuleType(_NAME)
        module.__file__ = self._code.co_filename
        exec(self._code, vars(module))
        return module

    def call(self, function: str, arguments: tuple[Any, ...], prelude_data: Any = None) -> Any:
        """Call it on a copy of the arguments, as the student's function was."""
        if prelude_data is not None:
            with self._prelude_names["prepared"](prelude_data):
                return getattr(self._import(), function)(*copy.deepcopy(arguments))
        # A call such as `experiment()` is dear, and the same for every file.
        if all(type(argument) is int for argument in arguments):
            return copy.deepcopy(self._remembered(function, *arguments))
        return self._call(function, *map(_copied, arguments))

    def _call(self, function: str, *arguments: Any) -> Any:
        return getattr(self.module, function)(*arguments)

    @functools.cached_property
    def _prelude_names(self) -> dict[str, Any]:
        names: dict[str, Any] = {"__name__": "prelude"}
        exec(compile(self._prelude, "prelude.py", "exec"), names)
        return names

    def changes_arguments(self, function: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
        """Whether working in place is part of this function's job. Where that cannot be tried, it is taken to be."""
        if not _is_data([arguments, keywords]) or not hasattr(self.module, function):
            return True
        tried = copy.deepcopy((arguments, keywords))
        with contextlib.suppress(Exception):
            getattr(self.module, function)(*tried[0], **tried[1])
        return mismatch(tried, (arguments, keywords), Tolerance(0, 0)) is not None

    def parameters(self, function: str) -> dict[str, Any]:
        """Each parameter's name, with its default."""
        signature = inspect.signature(getattr(self.module, function))
        return {name: parameter.default for name, parameter in signature.parameters.items()}

    def special_methods(self) -> frozenset[str]:
        classes = [item for item in vars(self.module).values() if isinstance(item, type) and item.__module__ == _NAME]
        return frozenset(name for kind in classes for base in kind.__mro__[:-1] for name in vars(base))


def _copied(value: Any) -> Any:
    if type(value) is list:
        return [item if type(item) in (float, int) else _copied(item) for item in value]
    return copy.deepcopy(value)


def _is_data(value: Any) -> bool:
    if type(value) is dict:
        return all(map(_is_data, value.values()))
    if type(value) in (list, tuple, set):
        return all(map(_is_data, value))
    return value is None or isinstance(value, int | float | str | bytes | np.ndarray | np.generic)
