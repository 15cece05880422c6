"""The student's objects stay in the sandbox. The judge gets a number for each, and a fixed set of things to ask."""

import builtins
import collections
import copy
import importlib
import inspect
import numbers
import operator
import sys
from collections.abc import Callable, Mapping, MappingView, Set
from enum import Enum
from pathlib import Path, PurePath, PurePosixPath
from types import ModuleType
from typing import Any

from grader_sandbox import probes, rng_state, support_objects
from grader_sandbox.arguments import Original
from grader_sandbox.datatypes import registry

ARITHMETIC = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift".split()  # noqa: SIM905
ORDERINGS = ("lt", "le", "gt", "ge")
# Operations that Python spells as a special method of the same name, with the object as their first argument.
PROTOCOLS = "call len iter next reversed contains getitem setitem delitem int float complex index bytes round neg pos invert abs".split()  # noqa: E501, SIM905
# What a class may offer. Each class says which, so that its proxy is iterable or callable only if it is.
ABILITIES = [*PROTOCOLS, "enter", "exit"]


def plain(value: Any) -> Any:
    """The data that a helper class stands for, or the object itself if it stands for none."""
    if isinstance(value, PurePath):
        return PurePosixPath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return set(value)
    if isinstance(value, str):
        return value.value if isinstance(value, Enum) else str.__str__(value)
    if isinstance(value, numbers.Real):
        return operator.index(value) if isinstance(value, numbers.Integral) else float(value)
    if (tables := registry.loaded("pandas")) and (table := tables.without_subclass(value)) is not None:
        return table
    if hasattr(type(value), "__array__") and "numpy" in sys.modules:
        return sys.modules["numpy"].asarray(value)
    sized = hasattr(type(value), "__len__") and (hasattr(value, "__iter__") or hasattr(value, "__getitem__"))
    return list(value) if sized else value


def signature(function: Callable[..., Any]) -> list[list[Any]]:
    """Each parameter's name and kind, and its default if it has one."""
    return [
        [one.name, int(one.kind), *([] if one.default is one.empty else [one.default])]
        for one in inspect.signature(function).parameters.values()
    ]


def _standard(name: str) -> Callable[..., Any]:
    function: Callable[..., Any] = vars(operator).get(f"__{name}__") or getattr(builtins, name)
    return function


_QUESTIONS = "getattr setattr delattr dir isinstance issubclass str repr format hash bool divmod eq ne".split()  # noqa: SIM905
_STANDARD = [*_QUESTIONS, *PROTOCOLS, *ORDERINGS, *ARITHMETIC, *(f"i{name}" for name in ARITHMETIC)]
OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: _standard(name) for name in _STANDARD},
    "enter": lambda value: value.__enter__(),
    "exit": lambda value, error: value.__exit__(error and type(error), error, None),
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "plain": plain,
    "adopt": rng_state.adopt,
    "signature": signature,
}

_DATA_BASES = (dict, list, set, frozenset, str, bytes, int, float)


class Objects:
    """The child's table of handles."""

    def __init__(self, module_name: str, call_back: Callable[[int, list[Any], dict[str, Any]], Any]) -> None:
        self._module_name = module_name
        self._call_back = call_back
        self._objects: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._callbacks: dict[int, Callable[..., Any]] = {}
        self._generators: dict[int, tuple[str, Any]] = {}
        self._known: dict[int, list[Any]] = {}

    def refer(self, value: Any) -> list[Any]:
        kind = type(value)
        if kind is Original:
            return ["argument", value.number]
        if id(value) in self._known:
            return self._known[id(value)]
        if support_objects.crosses(kind):
            return ["support object", kind, support_objects.content_of(value)]
        named = support_objects.name_of(value) if issubclass(kind, type) else None
        if named and (support_objects.crosses(value) or issubclass(value, Exception)):
            return ["support class", *named]
        number = self._numbers.setdefault(id(value), len(self._objects))
        if number == len(self._objects):
            self._objects.append(value)
        if issubclass(kind, type):
            self._known[id(value)] = ["class", number, *_describe_class(value)]
            return self._known[id(value)]
        if issubclass(kind, Exception):
            return ["error", number, kind, list(value.args), _text(value)]
        if issubclass(kind, tuple):
            return ["tuple", number, kind, list(tuple.__iter__(value))]
        return ["object", number, kind]

    def resolve(self, reference: list[Any]) -> Any:
        match reference:
            case ["object", number]:
                return self._objects[number]
            case ["original", number]:
                return Original(number)
            case ["module", module]:
                return self._module(module)
            case ["function", module, name]:
                return getattr(self._module(module), name)
            case ["probe", module, definitions]:
                return probes.bound(definitions, self._module(module))
            case ["support class", module, name]:
                return support_objects.find(importlib.import_module, module, name)
            case ["support object", kind, content]:
                return support_objects.build(kind, content)
            case ["callback", number]:
                return self._callback(number)
            case ["iterator", number]:
                return iter(self._callback(number), object())
            case ["error", kind, args]:
                error = kind.__new__(kind)
                error.args = tuple(args)
                return error
            case ["named tuple", name, fields, items]:
                return collections.namedtuple(name, fields)(*items)
            case ["generator", number, kind, state]:
                # It runs on from call to call, until the test itself draws from it.
                if self._generators.get(number, (None, None))[0] != repr(state):
                    self._generators[number] = repr(state), rng_state.generator(kind, state)
                return self._generators[number][1]
            case ["dtype", text, is_class]:
                dtype = sys.modules["numpy"].dtype(text)
                return dtype.type if is_class else dtype
            case ["path", text]:
                return Path(text)
        raise ValueError(f"unknown reference {reference!r}")

    def _module(self, name: str) -> ModuleType:
        return sys.modules[name or self._module_name]

    def _callback(self, number: int) -> Callable[..., Any]:
        def callback(*args: Any, **kwargs: Any) -> Any:
            return self._call_back(number, list(args), kwargs)

        known = self._callbacks.setdefault(number, callback)
        self._known[id(known)] = ["callback", number]
        return known


def _describe_class(kind: type) -> list[Any]:
    abilities = [name for name in ABILITIES if any(f"__{name}__" in vars(base) for base in kind.__mro__)]
    errors = [base for base in kind.__bases__ if issubclass(base, Exception)]
    data_base = next((base for base in (tuple, *_DATA_BASES) if issubclass(kind, base)), None)
    stands_for_data = bool(data_base) or issubclass(kind, MappingView | PurePath)
    return [kind.__name__, str(kind.__module__), abilities, errors, data_base, stands_for_data]


def _text(error: Exception) -> str:
    try:
        return str(error)[:10_000]
    except Exception:
        return ""
