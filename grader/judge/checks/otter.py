"""Runs Otter's test cases in the judge: only the values that the notebook computed come from the sandbox."""

import ast
import builtins
import doctest
import json
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from grader.isolation.remote.proxies import handle_of, is_class_proxy, is_proxy
from grader.judge.comparison.evidence import CheckFailed
from grader.judge.context import GradingContext
from grader.judge.reference import is_of_reference
from grader_sandbox import otter
from grader_sandbox.compat.otter import NAMES_FILE


class Question(otter.Question):
    """Libraries and builtins are the judge's own, so a notebook cannot replace `np.isclose` or `len`."""

    def __init__(self, notebook: ModuleType, name: str) -> None:
        super().__init__(notebook, name)
        self._context = GradingContext.current()
        self._solution = vars(self._context.reference.module)
        self._answers = json.loads(self._context.lab.text(NAMES_FILE)).get(name, [])

    def fetch(self, names: Sequence[str]) -> dict[str, Any]:
        given = {"type": _Type, "isinstance": _isinstance}
        ours = {name: self._solution.get(name, vars(builtins).get(name)) for name in names if self._is_given(name)}
        found = ours | {name: given[name] for name in given if name in ours}
        wanted = [name for name in names if name not in ours]
        theirs = super().fetch(wanted)
        return found | {name: self._adopted(name, theirs[name]) for name in wanted if name in theirs}

    def _is_given(self, name: str) -> bool:
        if name not in self._solution:
            return name in vars(builtins)
        value = self._solution[name]
        if name in vars(builtins) and value is vars(builtins)[name]:
            return True
        return (
            name not in self._answers and (isinstance(value, ModuleType) or callable(value)) and _is_from_library(value)
        )

    def _adopted(self, name: str, value: Any) -> Any:
        expected = self._solution.get(name)
        if is_class_proxy(value) and isinstance(expected, type) and _is_from_library(expected):
            return _library_class(value)
        if callable(value) and (handle := handle_of(value)):
            handle.label = name
        return value

    def fail(self, example: doctest.Example, *details: str) -> None:
        """It points at the first statement that sets one of the answers."""
        program = self._context.session.imports.program
        used = set(self._answers).intersection(otter.names_used(ast.parse(example.source)))
        statements = program.statements if program else []
        line = next((one.line for one in statements if used.intersection(one.binds)), None)
        raise CheckFailed(otter.described(example, details), line=line)


def _is_from_library(value: object) -> bool:
    return not is_of_reference(value)


def _ask(kind: Any, operation: str, *arguments: Any) -> Any:
    handle = handle_of(kind)
    assert handle
    return handle.table.process.ask("type", operation, kind, *arguments)


def _library_class(kind: Any) -> Any:
    """The judge's class of the same name. It must be one of a few, since the sandbox chooses and a test may call it."""
    values = vars(GradingContext.current().reference.module).values()
    used = [*(value for value in values if isinstance(value, type)), *map(type, values)]
    known = [np.ndarray, *np.sctypeDict.values(), *filter(_is_from_library, used)]
    name = _ask(kind, "repr")
    return next((one for one in known if repr(one) == name), kind)


class _TypeOfType(type):
    def __call__(cls, value: Any) -> Any:
        if is_class_proxy(value):
            return type
        return _library_class(type(value)) if is_proxy(value) else type(value)

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, type)


class _Type(metaclass=_TypeOfType):
    """`type`, for which a table in the sandbox is still a table."""


def _isinstance(value: Any, kinds: Any) -> bool:
    if isinstance(value, kinds):
        return True
    if not is_proxy(value) or is_class_proxy(value):
        return False
    bases = map(_library_class, _ask(type(value), "getattr", "__mro__"))
    return any(issubclass(base, kinds) for base in bases if not is_proxy(base))
