"""Tells from its bytecode that a function of the solution neither keeps nor reads any state. In doubt, it does."""

import dis
import itertools
import random
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

_STATELESS_MODULES = {
    *("cmath", "collections", "fractions", "itertools", "math", "numbers", "operator", "statistics"),
    *("numpy", "numpy.linalg", "random"),
}
# All else in `random` and `numpy.random` draws from a generator that the whole process shares.
_NEW_GENERATORS = {"Random", "default_rng", "RandomState"}
_INDIRECT_ACCESS = {"__import__", "delattr", "eval", "exec", "getattr", "globals", "input", "open", "setattr", "vars"}
_SIDE_EFFECTS = {"STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR", "IMPORT_NAME"}
_CONSTANTS = (type(None), bool, int, float, complex, str, bytes, range)


class Purity:
    def __init__(self, code: CodeType, module: ModuleType) -> None:
        """`module` is what running `code` made."""
        self._names = vars(module)
        parts = list(_code_objects(code))
        # Disassembling is slow, and few functions have a `global` statement.
        rebinding = (part for part in parts if dis.opmap["STORE_GLOBAL"] in part.co_code[::2])
        self._rebound = {name for part in rebinding for name in _globals_stored(part)}
        self._opaque = any(not {"globals", "exec", "modules"}.isdisjoint(part.co_names) for part in parts)
        self._known: dict[str, bool] = {}

    def is_pure(self, name: str) -> bool:
        if name not in self._known:
            is_function = isinstance(self._names.get(name), FunctionType)
            self._known[name] = is_function and not self._opaque and self._is_fixed(name, set())
        return self._known[name]

    def _is_fixed(self, name: str, seen: set[str]) -> bool:
        """Whether a global name always stands for the same constant, library or pure function."""
        if name in self._rebound:
            return False
        if name not in self._names:
            return name not in _INDIRECT_ACCESS
        value = self._names[name]
        if isinstance(value, ModuleType):
            return value.__name__ in _STATELESS_MODULES
        if isinstance(value, FunctionType) and value.__globals__ is self._names:
            if name in seen:
                return True
            seen.add(name)
            return self._is_pure_function(value, seen)
        if callable(value):
            return value is random.Random or getattr(value, "__module__", None) in _STATELESS_MODULES - {"random"}
        return _is_constant(value)

    def _is_pure_function(self, function: FunctionType, seen: set[str]) -> bool:
        defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        if function.__closure__ or vars(function) or not _is_constant(defaults):
            return False
        instructions = (one for code in _code_objects(function.__code__) for one in dis.get_instructions(code))
        for one, following in itertools.pairwise(instructions):
            is_global = one.opname == "LOAD_GLOBAL"
            if one.opname in _SIDE_EFFECTS or (is_global and not self._is_fixed(one.argval, seen)):
                return False
            is_random = self._names.get(one.argval) is random if is_global else one.argval == "random"
            if is_random and one.opcode in dis.hasname and following.argval not in _NEW_GENERATORS:
                return False
        return True


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)


def _globals_stored(code: CodeType) -> list[str]:
    return [one.argval for one in dis.get_instructions(code) if one.opname == "STORE_GLOBAL"]


def _is_constant(value: Any) -> bool:
    return all(map(_is_constant, value)) if type(value) in (tuple, frozenset) else type(value) in _CONSTANTS
