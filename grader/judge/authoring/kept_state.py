"""The data that outlives one file's run in a judge that does not fork, for proving a lab's `stateless`."""

import functools
import gc
import hashlib
import itertools
import operator
import types
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest

from grader.isolation.remote.rng_state import generator_state
from grader.judge.checks.collecting import lab_modules
from grader.judge.labs import Lab

_CACHE = type(functools.cache(id))
_UNITTEST_NAMES = ("tearDown_exceptions", "_class_cleanups")


@dataclass
class _Kept:
    name: str  # Of the global or the parameter that leads to it.
    value: object
    parts: list[object]
    content: str


class KeptState:
    """Everything that the lab's globals and its cases' parameters lead to, as it is when this is made."""

    def __init__(self, lab: Lab, items: Sequence[pytest.Item]) -> None:
        self._modules = lab_modules(lab)
        self._roots: dict[str, object] = {}
        for module in self._modules.values():
            file = str(module.__file__).removeprefix(f"{lab.path}/")
            self._roots |= {f"{name} in {file}": value for name, value in _own(vars(module)).items()}
        for item in items:
            if isinstance(item, pytest.Function) and hasattr(item, "callspec"):
                self._roots |= {f"the parameter {name} of {item.name}": v for name, v in item.callspec.params.items()}
        self._solution_suffix = tuple(f" in {path}" for path in lab.solution_paths)
        self._kept: dict[int, _Kept] = {}
        for name, value in self._roots.items():
            self._walk(name, value)

    def changed_since(self, before: "KeptState") -> Iterator[str]:
        """A `functools` cache may fill, and so may the solution's own data: neither shows what a student's did."""
        missing = object()
        names = [name for name, value in self._roots.items() if before._roots.get(name, missing) is not value]
        caches = [kept for kept in before._kept.values() if type(kept.value) is _CACHE]
        may_fill = {id(part) for cache in caches for part in (cache.value, *cache.parts)}
        for key, was in before._kept.items():
            now = self._kept.get(key)
            if now and key not in may_fill and (now.content != was.content or not _same(now, was)):
                names.append(was.name)
        return (name for name in dict.fromkeys(names) if not name.endswith(self._solution_suffix))

    def holder_of(self, value: object) -> str | None:
        """The name that leads to this very object, or to the array that it is a view of."""
        kept = self._kept.get(id(value))
        if kept is None and isinstance(value, np.ndarray) and value.base is not None:
            kept = self._kept.get(id(value.base))
        return kept.name if kept else None

    def _walk(self, name: str, root: object) -> None:
        waiting = [root]
        while waiting:
            value = waiting.pop()
            if id(value) not in self._kept and type(value) not in (int, float, str):
                kept = self._kept[id(value)] = _Kept(name, value, self._parts(value), _content(value))
                waiting += kept.parts

    def _parts(self, value: Any) -> list[object]:
        kind = type(value)
        if issubclass(kind, dict):
            return [*value, *value.values()]
        if issubclass(kind, list | tuple | set | frozenset | deque):
            return list(value)
        if kind is np.ndarray:
            return [value.base]
        if kind is _CACHE:
            return [part for part in gc.get_referents(value) if part is not vars(value)]
        if kind is types.CellType:
            return gc.get_referents(value)
        if kind is types.FunctionType:
            held = [value.__defaults__, value.__kwdefaults__, value.__closure__, *_own(vars(value)).values()]
            return held if value.__module__ in self._modules else []
        owner = value if issubclass(kind, type) else kind
        if owner.__module__ in self._modules or kind is types.SimpleNamespace:
            slots = [getattr(value, slot, None) for slot in vars(kind).get("__slots__", ())]
            return [*slots, *_own(getattr(value, "__dict__", {})).values()]
        # Fixtures and static methods.
        return [] if issubclass(kind, type | types.ModuleType) else [getattr(value, "__wrapped__", None)]


def _own(names: Any) -> dict[str, object]:
    return {name: value for name, value in names.items() if not name.startswith("__") and name not in _UNITTEST_NAMES}


def _content(value: object) -> str:
    if isinstance(value, np.ndarray | bytearray):
        return hashlib.sha256(value.tobytes() if isinstance(value, np.ndarray) else value).hexdigest()
    if isinstance(value, itertools.count):
        return repr(value)
    if isinstance(value, Iterator):
        return str(operator.length_hint(value))
    return repr(generator_state(value))


def _same(one: _Kept, other: _Kept) -> bool:
    return len(one.parts) == len(other.parts) and all(map(operator.is_, one.parts, other.parts))
