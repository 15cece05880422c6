"""Lists, dicts, sets and arrays that the student's object or module holds, and of which a check has a copy.

The judge watches its copy, and sends what the check writes to it before the next request.
"""

import gc
import sys
from collections import Counter
from collections.abc import Iterable
from typing import Any

from grader_sandbox.arguments import (
    Original,
    Watch,
    containers,
    differs,
    is_array,
    is_container,
    items_of,
    mutable,
    overwrite,
    state_of,
)

READS = ("getattr", "getitem", "next", "call")  # The operations whose result may be held.


class Held(Watch):
    """One such value, on either side. Both number its containers alike, and append those that a write brings."""

    def take_writes(self) -> dict[int, Any]:
        """The judge's side."""
        writes = self.changes()
        self._written(writes)
        return writes

    def write(self, writes: dict[int, Any]) -> bool:
        """The child's side. A write to a container that has changed since it was read would undo that, so it fails."""
        if any(differs(self.states[number], self.containers[number]) for number in writes):
            return False
        for number, content in writes.items():
            overwrite(self.containers[number], self._with_own_containers(content))
        self._written(writes)
        return True

    def _with_own_containers(self, content: Any) -> Any:
        def own(item: Any) -> Any:
            return self.containers[item.number] if type(item) is Original else item

        if type(content) is dict:
            return {key: own(item) for key, item in content.items()}
        return list(map(own, content)) if type(content) is list else content

    def _written(self, writes: dict[int, Any]) -> None:
        for number, content in writes.items():
            self.states[number] = state_of(self.containers[number])
            added = containers(items_of(content))
            self.containers += added
            self.states += map(state_of, added)


class HeldValues:
    """The child's table."""

    def __init__(self) -> None:
        self._values: dict[int, Held] = {}
        self._count = 0

    def keep(self, box: list[Any]) -> list[int]:
        """Give a held result's number and how many containers it has. The caller refers to it only through `box`."""
        if not referenced_elsewhere(box):
            return []
        self._count += 1
        try:
            held = self._values[self._count] = Held(box)
        except RecursionError:  # It cannot be sent either.
            return []
        return [self._count, len(held.containers)]

    def write(self, writes: dict[int, dict[int, Any]], released: list[int]) -> list[int]:
        """Give the numbers of the values that could not be written."""
        failed = [number for number, changes in writes.items() if not self._values[number].write(changes)]
        for number in released:
            self._values.pop(number, None)
        return failed


def referenced_elsewhere(*owners: list[Any]) -> bool:
    """Whether anything else can reach a container that is in these lists, at any depth."""
    found, inner_references = _reachable(owners)
    if not found:
        return False
    if any((library := mutable(type(one))) and library.has_views(one) for one in found.values()):
        return True
    found[0] = []  # Nothing refers to this one, so its count is what counting itself adds.
    others = {key: sys.getrefcount(item) - inner_references[key] for key, item in found.items()}
    return max(others.values()) > others[0]


def _reachable(owners: Iterable[Any]) -> tuple[dict[int, Any], Counter[int]]:
    found: dict[int, Any] = {}
    references: Counter[int] = Counter()
    waiting = list(owners)
    while waiting:
        parent = waiting.pop()
        children = _children(parent)
        if not any(map(_may_hold, set(map(type, children)))):
            continue
        for child in children:
            # Python shares tuples of constants, and nothing can be written to one.
            if is_container(type(child)) or (isinstance(child, tuple) and any(map(_may_hold, map(type, child)))):
                references[id(child)] += 1
                if id(child) not in found:
                    found[id(child)] = child
                    waiting.append(child)
    return found, references


def _children(parent: Any) -> list[Any]:
    if is_array(type(parent)):
        return [parent.base]
    return [] if mutable(type(parent)) else gc.get_referents(parent)


def _may_hold(kind: type) -> bool:
    return is_container(kind) or issubclass(kind, tuple)
