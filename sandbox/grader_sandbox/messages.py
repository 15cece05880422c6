"""What the judge asks of a child, and the child's usual reply. On the wire each is the list of its fields."""

from typing import Any, NamedTuple


class Request(NamedTuple):
    operation: str
    args: list[Any]
    kwargs: dict[str, Any] = {}  # noqa: RUF012
    carry_changes: bool = False  # Send back the new content of changed arguments, and not only which they are.
    more_follow: bool = False  # The reply may wait to go with the next one.


class Result(NamedTuple):
    outcome: str  # "returned", "raised", "out of memory", "cannot cross" or "exited".
    value: Any
    changes: dict[int, Any]  # By the number of each container among the arguments.
    seconds: float
    stdout: str
    stderr: str
