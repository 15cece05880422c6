"""The check's copies of values that the student's objects or module hold, and what the check has written to them."""

from dataclasses import dataclass
from typing import Any

from grader_sandbox.held import Held, referenced_elsewhere

_RELEASED_AT_ONCE = 16  # Telling the child costs a request, unless there are writes to send anyway.


@dataclass
class _Copy:
    label: str
    held: Held
    writable: bool  # False if it has parts that did not cross as data, so that the two sides number it differently.
    requests: int = 0


@dataclass
class WriteBack:
    writes: dict[int, dict[int, Any]]
    released: list[int]
    labels: dict[int, str]  # Of each copy whose write must not be lost.


class HeldCopies:
    def __init__(self) -> None:
        self._copies: dict[int, _Copy] = {}
        self._released: list[int] = []

    def watch(self, label: str, value: Any, description: Any) -> None:
        """`description` is the child's word that it holds the value, and is untrusted."""
        match description:
            case [int(number), int(container_count)]:
                held = Held([value])
                self._copies[number] = _Copy(label, held, len(held.containers) == container_count)

    def pending(self, *, new_check: bool) -> WriteBack | None:
        """What the child must be told before the next request."""
        copies, self._copies = self._copies, {}  # Comparing the student's objects among them makes requests too.
        writes, labels = {}, {}
        for number, copy in copies.items():
            copy.requests += 1
            # Most copies are dropped at once and the rest are kept for long, so this is asked ever more rarely.
            is_due = new_check or copy.requests.bit_count() == 1
            if not is_due or referenced_elsewhere(copy.held.containers, copy.held.states):
                self._copies[number] = copy
            else:
                self._released.append(number)
            if changes := copy.held.take_writes():
                if copy.writable:
                    writes[number] = changes
                # A write that is left over from an earlier check must not fail this one.
                if not new_check or number in self._copies:
                    labels[number] = copy.label
        if not writes and not labels and len(self._released) < _RELEASED_AT_ONCE:
            return None
        released, self._released = self._released, []
        return WriteBack(writes, released, labels)
