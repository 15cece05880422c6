"""Stand-ins for the student's classes and objects. Each operation on one is a request to the sandbox."""

import functools
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from grader.isolation.remote.session import SandboxSession
from grader.isolation.remote.termination import Stopped, StopReason, cannot_cross
from grader_sandbox import objects
from grader_sandbox.wire import WireError

T = TypeVar("T")

# No other special name is ever looked up remotely: numpy, for one, reads memory wherever `__array_interface__` says.
READABLE_SPECIALS = {
    "__name__",
    "__qualname__",
    "__doc__",
    "__annotations__",
    "__defaults__",
    "__slots__",
    "__sklearn_tags__",
}
# These subtract to compare, so an object that calls every difference zero would equal everything.
_APPROXIMATE_COMPARISONS = ("unittest.case", "_pytest.", "numpy.", "grader.")


class Requester(Protocol):
    """Sends operations to one child."""

    session: SandboxSession

    def ask(self, label: str, operation: str, *args: Any, kwargs: dict[str, Any] | None = None) -> Any: ...


class HandleTable(Protocol):
    process: Requester
    live: bool  # False once the child has ended.


@dataclass(eq=False)
class Handle:
    table: HandleTable
    number: int
    label: str = ""  # For a method, the name by which it was found.
    data: Any = None  # Its last answer to `plain`.


def attach(proxy: T, handle: Handle) -> T:
    object.__setattr__(proxy, "__handle__", handle)
    return proxy


def handle_of(value: object) -> Handle | None:
    if type(value) is RemoteClass:
        return type.__getattribute__(value, "__class_handle__")  # type: ignore[no-any-return]
    if type(type(value)) is RemoteClass:
        return object.__getattribute__(value, "__handle__")  # type: ignore[no-any-return]
    return None


def is_class_proxy(value: object) -> bool:
    return type(value) is RemoteClass


def is_proxy(value: object) -> bool:
    return type(value) is RemoteClass or type(type(value)) is RemoteClass


def plain(value: Any) -> Any:
    """The list, dict or number that one of the student's helper classes stands for, or else the value itself."""
    if not issubclass(type(value), Remote) or issubclass(type(value), tuple):
        return value
    handle = _handle(value)
    # A diagnosis looks at results again when their process has ended.
    if handle.table.live:
        handle.data = _ask(value, "plain", value)
    return value if handle.data is None else handle.data


def _handle(proxy: object) -> Handle:
    handle = handle_of(proxy)
    assert handle is not None
    return handle


def _label(proxy: Any) -> str:
    """What feedback calls it, and what its time-outs are counted under."""
    if type(proxy) is RemoteClass:
        return proxy.__name__
    return _handle(proxy).label or type(proxy).__name__


def _ask(proxy: Any, operation: str, *args: Any, kwargs: dict[str, Any] | None = None) -> Any:
    label = _label(proxy) if operation == "call" else f"{_label(proxy)}.__{operation}__"
    return _handle(proxy).table.process.ask(label, operation, *args, kwargs=kwargs)


def _attribute(proxy: Any, name: str) -> Any:
    if name.startswith("__") and name.endswith("__") and name not in READABLE_SPECIALS:
        raise AttributeError(name)
    label = f"{_label(proxy)}.{name}"
    value = _handle(proxy).table.process.ask(label, "getattr", proxy, name)
    if type(type(value)) is RemoteClass and callable(value):
        _handle(value).label = label
    return value


def _forwarded(operation: str) -> Callable[..., Any]:
    return lambda self, *args: _ask(self, operation, self, *args)


def _call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _ask(self, "call", self, *args, kwargs=kwargs)


def _lab_defines(proxy: Any, *names: str) -> bool:
    """The student answers an operator only if the reference has it too. Any other could only forge a match."""
    return not _handle(proxy).table.process.session.policy.operators.isdisjoint(f"__{name}__" for name in names)


def _snapshot(proxy: Any) -> Any:
    data = plain(proxy) if type(proxy).__is_data__ else proxy
    return NotImplemented if is_proxy(data) else data


def _binary(operation: str, *related: str, reflected: bool = False) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        comparing = sys._getframe(1).f_globals.get("__name__", "").startswith(_APPROXIMATE_COMPARISONS)
        if _lab_defines(self, *related) and (is_proxy(other) or not comparing or operation in objects.ORDERINGS):
            return _ask(self, operation, *((other, self) if reflected else (self, other)))
        if (data := _snapshot(self)) is NotImplemented:
            return NotImplemented
        return objects.OPERATIONS[operation](*((other, data) if reflected else (data, other)))

    return method


def _equality(operation: str) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        if is_proxy(other):
            return _ask(self, operation, self, other)
        data = _snapshot(self)
        return NotImplemented if data is NotImplemented else objects.OPERATIONS[operation](data, other)

    return method


def _contains(self: Any, item: Any) -> bool:
    if is_proxy(item) or _lab_defines(self, "contains"):
        return bool(_ask(self, "contains", self, item))
    data = _snapshot(self)
    return item in (iter(self) if data is NotImplemented else data)


def _set_attribute(self: Any, name: str, value: Any) -> None:
    if isinstance(self, BaseException) and name.startswith("__"):
        BaseException.__setattr__(self, name, value)  # Python and pytest keep tracebacks and notes here.
    elif type(self).__name__ == "module":
        raise patching(_handle(self).table.process.session.stopping, name)
    else:
        _ask(self, "setattr", self, name, value)


def signature(ask: Callable[[], Any]) -> inspect.Signature:
    try:
        described = ask()
    except (TypeError, ValueError):
        raise AttributeError("__signature__") from None
    return inspect.Signature(
        [inspect.Parameter(name, kind, default=(*rest, inspect.Parameter.empty)[0]) for name, kind, *rest in described]
    )


def patching(record: Callable[[Stopped], Stopped], name: str) -> Stopped:
    what = f"The check replaces {name} in the student's module, and a patch cannot reach into the sandbox"
    return record(cannot_cross(f"{what}. Pass the replacement as an argument, or make it in prelude.py"))


class RemoteClass(type):
    """The type of every stand-in class, so that `type(stack) is module.Stack` holds as it would in one process."""

    def __new__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any]) -> "RemoteClass":
        if "__class_handle__" not in members:
            what = f"The check's class {name} inherits from a class of the student's, which lives in the sandbox"
            parent = next(base for base in bases if type(base) is RemoteClass)
            raise _handle(parent).table.process.session.stopping(Stopped(StopReason.CANNOT_CROSS, what))
        return super().__new__(cls, name, bases, members)

    def __instancecheck__(cls, value: Any) -> bool:
        return type(type(value)) is RemoteClass and bool(_ask(cls, "isinstance", value, cls))

    def __subclasscheck__(cls, other: type) -> bool:
        if issubclass(cls, BaseException) or type(other) is not RemoteClass:
            return type.__subclasscheck__(cls, other)
        return other is cls or bool(_ask(cls, "issubclass", other, cls))

    def __bool__(cls) -> bool:
        return True

    __call__ = _call
    __getattr__ = _attribute
    __setattr__ = _forwarded("setattr")
    __delattr__ = _forwarded("delattr")
    # An enumeration is a class that can be listed and indexed.
    __iter__ = _forwarded("iter")
    __len__ = _forwarded("len")
    __getitem__ = _forwarded("getitem")


class Remote:
    """What every stand-in object has."""

    __getattr__ = _attribute
    __setattr__ = _set_attribute
    __delattr__ = _forwarded("delattr")
    __dir__ = _forwarded("dir")
    __repr__ = _forwarded("repr")


_OF_OBJECTS: dict[str, Any] = {
    **{f"__{name}__": _forwarded(name) for name in ("str", "format", "hash", "bool", "copy")},
    **{f"__{name}__": _equality(name) for name in ("eq", "ne")},
    **{f"__{name}__": _binary(name, *objects.ORDERINGS) for name in objects.ORDERINGS},
    **{f"__{name}__": _binary(name, name, f"r{name}") for name in [*objects.ARITHMETIC, "divmod"]},
    **{f"__r{name}__": _binary(name, name, f"r{name}", reflected=True) for name in [*objects.ARITHMETIC, "divmod"]},
    **{f"__i{name}__": _binary(f"i{name}", name, f"i{name}") for name in objects.ARITHMETIC},
    "__deepcopy__": lambda self, memo: _ask(self, "deepcopy", self),
    "__dict__": property(lambda self: _ask(self, "getattr", self, "__dict__")),
    "__signature__": property(lambda self: signature(functools.partial(_ask, self, "signature", self))),
    "__doc__": property(lambda self: _attribute(self, "__doc__")),
}
_ABILITIES: dict[str, Any] = {
    **{name: _forwarded(name) for name in objects.ABILITIES},
    "call": _call,
    "contains": _contains,
    "exit": lambda self, kind, error, trace: isinstance(error, Exception | None) and _ask(self, "exit", self, error),
}


def make_class(
    handle: Handle, name: str, abilities: list[str], errors: list[Any], data_base: Any, is_data: bool
) -> RemoteClass:
    """Every argument but the handle is untrusted."""
    members: dict[str, Any] = {"__class_handle__": handle, "__is_data__": is_data, "__module__": "student"}
    bases: tuple[type, ...] = (Remote,)
    if errors:
        if not all(type(base) in (type, RemoteClass) and issubclass(base, Exception) for base in errors):
            raise WireError("an exception has an impossible base")
        bases = (*errors, *(() if any(type(base) is RemoteClass for base in errors) else bases))
        members["__str__"] = lambda self: vars(self)["__text__"]
        members["__setattr__"] = _set_attribute
    elif data_base is tuple:
        bases = (Remote, tuple)
    else:
        members |= _OF_OBJECTS | {f"__{ability}__": _ABILITIES[ability] for ability in abilities}
        if data_base in (dict, list, set, frozenset, str, bytes, int, float):
            members["__class__"] = property(lambda self: data_base)  # For `isinstance(result, dict)`.
    return RemoteClass(name, bases, members)
