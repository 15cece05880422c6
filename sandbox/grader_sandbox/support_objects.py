"""Plain objects of the lab's support classes, such as a given `Config`, cross as data. Both sides have the class."""

import abc
import enum
import functools
import types
import typing
from collections.abc import Callable
from typing import Any

SUPPORT_NAME = "_support"  # In the judge, the support modules have this before their names.

_NEUTRAL_BASES = (object, abc.ABC, typing.Generic)
_modules: set[str] = set()


def install(modules: list[str]) -> None:
    """In a child, where the support modules have their own names."""
    _modules.update(modules)


def name_of(kind: type) -> list[str] | None:
    """The module and the name of a support class."""
    module = kind.__module__
    if type(module) is not str or not (module in _modules or module.startswith(f"{SUPPORT_NAME}.")):
        return None
    return None if "<locals>" in kind.__qualname__ else [module.removeprefix(f"{SUPPORT_NAME}."), kind.__qualname__]


def find(import_module: Callable[[str], types.ModuleType], module: str, name: str) -> type:
    kind = functools.reduce(lambda owner, part: vars(owner)[part], name.split("."), import_module(module))
    if not isinstance(kind, type) or not name_of(kind):
        raise ValueError("it is no class of the lab's")
    return kind


def has_fields(kind: type) -> bool:
    """Whether an instance is its `__dict__` and no more. A library's base class may keep anything."""
    if not name_of(kind) or not kind.__dictoffset__:
        return False
    return all(base in _NEUTRAL_BASES or (name_of(base) and not vars(base).get("__slots__")) for base in kind.__mro__)


def crosses(kind: type) -> bool:
    is_value = issubclass(kind, enum.Enum) or (issubclass(kind, tuple) and hasattr(kind, "_fields"))
    return bool(name_of(kind)) and (is_value or has_fields(kind))


def content_of(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.value if isinstance(value, enum.Flag) else value.name
    return list(value) if isinstance(value, tuple) else vars(value)


def build(kind: Any, content: Any) -> Any:
    """`content` may be untrusted. It cannot replace a method."""
    if issubclass(kind, enum.Enum):
        return kind(content) if issubclass(kind, enum.Flag) else kind[content]
    if issubclass(kind, tuple):
        return kind._make(content)
    others = content.keys() - getattr(kind, "__dataclass_fields__", {}).keys()
    if any(isinstance(getattr(kind, name, None), types.FunctionType | types.MethodType) for name in others):
        raise ValueError("it replaces a method")
    made = object.__new__(kind)
    object.__setattr__(made, "__dict__", content)
    return made
