"""A function's changes to its arguments. Both sides number the containers alike, so each keeps its identity."""

import copy
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable
from typing import Any, NamedTuple

import xxhash

from grader_sandbox import wire
from grader_sandbox.datatypes.base import Mutable
from grader_sandbox.datatypes.registry import crossing
from grader_sandbox.support_objects import build, has_fields

_SCALARS = frozenset({type(None), bool, int, float, str, bytes})
_MAPPINGS = (dict, OrderedDict, Counter, defaultdict)
_SEQUENCES = (list, deque)


class Original(NamedTuple):
    """Stands for the caller's own container of this number."""

    number: int


def is_array(kind: type) -> bool:
    return "numpy" in sys.modules and issubclass(kind, sys.modules["numpy"].ndarray)


def mutable(kind: type) -> Mutable | None:
    """How to copy and overwrite an array, a tensor or a table."""
    datatype = crossing(kind)
    return datatype.mutable if datatype else None


def is_container(kind: type) -> bool:
    return kind in _SEQUENCES or kind in _MAPPINGS or kind is set or mutable(kind) is not None


def items_of(container: Any) -> Iterable[Any]:
    """Those that may be containers themselves."""
    items: Iterable[Any] = container.values() if type(container) in _MAPPINGS else container
    return items if type(container) in _MAPPINGS or type(container) in _SEQUENCES else ()


def containers(values: Iterable[Any]) -> list[Any]:
    """Every list, dict, set, array, tensor and table among the values, at any depth."""
    found = []
    for value in values:
        kind = type(value)
        if kind in _SCALARS:
            continue
        if kind in _SEQUENCES or kind in _MAPPINGS:
            found.append(value)
            items = items_of(value)
            if not _SCALARS.issuperset(map(type, items)):
                found += containers(items)
        elif issubclass(kind, tuple):
            found += containers(tuple.__iter__(value))
        elif kind is set or (mutable(kind) and not (is_array(kind) and value.dtype.kind == "O")):
            found.append(value)
        elif has_fields(kind):
            found += containers([vars(value)])
    return found


def copied(value: Any, made: dict[int, Any] | None = None) -> Any:
    """With new containers at any depth. Unlike `deepcopy`, it shares all else, such as the student's objects."""
    kind, made = type(value), {} if made is None else made
    if kind is tuple or (issubclass(kind, tuple) and "_make" in vars(kind)):
        items = [copied(item, made) for item in value]
        return tuple(items) if kind is tuple else value._make(items)
    if kind in _SCALARS:
        return value
    if not is_container(kind):
        return build(kind, copied(vars(value), made)) if has_fields(kind) else value
    if id(value) not in made:
        twin = made[id(value)] = _shallow_copy(value)
        if not _SCALARS.issuperset(map(type, items_of(value))):
            for key, item in value.items() if kind in _MAPPINGS else enumerate(value):
                twin[key] = copied(item, made)
    return made[id(value)]


def _shallow_copy(container: Any) -> Any:
    library = mutable(type(container))
    return library.copy(container) if library else copy.copy(container)


def content_of(container: Any) -> Any:
    """What `overwrite` takes to put it back as it is now."""
    kind = type(container)
    return list(container) if kind in _SEQUENCES else dict(container) if kind in _MAPPINGS else _shallow_copy(container)


def state_of(container: Any) -> list[Any]:
    kind = type(container)
    if kind is list or kind is deque:
        return [*container, *map(type, container)]
    if kind is set:
        return [frozenset(container)]
    if kind in _MAPPINGS:
        return [*container, *container.values(), *map(type, container.values())]
    if not is_array(kind):
        return [_digest(container)]
    content = sys.modules["numpy"].ascontiguousarray(container).reshape(-1).view("u1")
    return [container.shape, xxhash.xxh3_64_intdigest(content)]


def _digest(value: Any) -> int | None:
    """Of all that would cross, such as a table's labels and a tensor's gradient."""
    digest = xxhash.xxh3_64()
    try:
        for piece in wire.encode(value, id):
            digest.update(piece)
    except wire.WireError:
        return None
    return digest.intdigest()


def aliases(value: Any) -> dict[int, int]:
    """Each container that is an earlier one over again, as the rows of `[[0] * n] * n` are."""
    firsts: dict[int, int] = {}
    try:
        found = containers([value])
    except RecursionError:  # It cannot be sent either.
        return {}
    return {n: first for n, one in enumerate(found) if (first := firsts.setdefault(id(one), n)) != n}


def realias(value: Any, repeats: dict[int, int]) -> None:
    """The judge's side. Only equal containers are joined, so untrusted `repeats` make no cycle and change no value."""
    found = containers([value])
    joined = {}
    for number, one in enumerate(found):
        first = repeats.get(number)
        if (
            type(first) is int
            and 0 <= first < number
            and type(one) is type(found[first]) in (list, dict)
            and not differs(state_of(one), found[first])
        ):
            joined[id(one)] = found[first]
    for parent in found:
        if type(parent) is list:
            parent[:] = [joined.get(id(item), item) for item in parent]
        elif type(parent) is dict:
            parent.update({key: joined[id(item)] for key, item in parent.items() if id(item) in joined})


class Watch:
    """Notices which containers among some values change."""

    def __init__(self, values: Iterable[Any]) -> None:
        self.containers = containers(values)
        self.states = list(map(state_of, self.containers))

    def changed(self) -> list[int]:
        return [number for number, state in enumerate(self.states) if differs(state, self.containers[number])]

    def carried(self, result: Any) -> tuple[Any, dict[int, Any]]:
        """The result and the changes, in terms of the caller's own containers."""
        return self._originals().get(id(result), result), self.changes()

    def changes(self) -> dict[int, Any]:
        """The new content of each changed container."""
        changed = self.changed()
        originals = self._originals() if changed else {}

        def content(container: Any) -> Any:
            if type(container) in _SEQUENCES:
                return [originals.get(id(item), item) for item in container]
            if type(container) in _MAPPINGS:
                return {key: originals.get(id(item), item) for key, item in container.items()}
            return container

        return {number: content(self.containers[number]) for number in changed}

    def _originals(self) -> dict[int, Original]:
        return {id(container): Original(number) for number, container in enumerate(self.containers)}


def differs(state: list[Any], container: Any) -> bool:
    try:
        return state != state_of(container)
    except Exception:  # One array took another's place, and arrays do not compare to a truth value.
        return True


def overwrite(container: Any, content: Any) -> None:
    """The judge's side. Raises ValueError if the untrusted `content` does not fit."""
    kind = type(container)
    if kind in _SEQUENCES and type(content) is list:
        container.clear()
        container.extend(content)
    elif (kind in _MAPPINGS and type(content) is dict) or kind is set is type(content):
        container.clear()
        container.update(content)
    elif (library := mutable(kind)) and crossing(type(content)) is crossing(kind):
        library.overwrite(container, content)
    else:
        raise ValueError("it changed an argument's shape or type")
