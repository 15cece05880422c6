"""What a library's type must say about itself to cross by value."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

MAX_SHOWN_ITEMS = 1000


class NotData(Exception):
    """This value of the type cannot cross by value, so it is treated as any other object."""


class Code(NamedTuple):
    """A call that would make a value, as feedback shows it. With no `args`, it is only a name."""

    name: str
    args: Sequence[Any] | None = None
    kwargs: dict[str, Any] = {}  # noqa: RUF012


class Part(NamedTuple):
    """One step of a comparison, in terms of lists, arrays and single values."""

    suffix: str  # Follows the value's name in feedback, as ".dtype" does.
    actual: Any
    expected: Any
    is_form: bool = False  # A shape, a dtype or labels, to which no tolerance applies.
    tolerance: float | None = None  # What suits the dtype, where that is less precise than a Python float.


@dataclass(frozen=True)
class Items:
    """For a type that holds many items."""

    summary: Callable[[Any], str]  # As in "got a tensor of shape (2, 3)".
    array: Callable[[Any], Any]  # Its values, for when the reference gives a list, an array or a number.
    # Given a result, which is untrusted and of any type, and the expected value. The first part to differ ends it.
    parts: Callable[[Any, Any], Iterator[Part]] | None = None
    like: Callable[[Any, Any], Any] = lambda value, array: array  # Another such value, with an array's numbers.


@dataclass(frozen=True)
class Mutable:
    """For a type that a function can change in place."""

    copy: Callable[[Any], Any]
    overwrite: Callable[[Any, Any], None]  # With untrusted content of the same type. It may raise ValueError.
    memory: Callable[[Any], int] = id  # The same for a value and its views.
    has_views: Callable[[Any], bool] = lambda value: False


@dataclass(frozen=True)
class DataType:
    name: str  # On the wire.
    types: tuple[type, ...]
    split: Callable[[Any], list[Any]]
    build: Callable[..., Any]  # From untrusted parts. It may raise any ordinary exception, but must stay cheap.
    code: Callable[[Any], Code | None]  # None if it is too large to show.
    items: Items | None = None
    mutable: Mutable | None = None


def tolerance_for(epsilon: float) -> float | None:
    """The rounding that two right formulas may differ by, given the gap between 1 and the dtype's next number."""
    if epsilon < 1e-9 or epsilon > 0.01:  # Eight-bit floats are for storage, and nothing is computed in them.
        return None
    return max(1e-5, 2 * epsilon)
