"""The kinds of value that cross the channel as data and that MessagePack lacks: how each is taken apart and rebuilt.

Builders get untrusted parts. They may raise any ordinary exception, but must stay cheap.
"""

import builtins
import datetime as dt
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePosixPath
from typing import Any, NamedTuple

MAX_INTEGER_BYTES = 2**18
MAX_DIGITS = 10_000  # Of a Fraction's terms or a Decimal, whose arithmetic is quadratic.
MAX_RANGE = 10**7
MAX_COLLISIONS = 64

Buffer = bytes | bytearray | memoryview

TYPES: dict[str, type] = {
    name: value
    for name, value in vars(builtins).items()
    if isinstance(value, type) and issubclass(value, BaseException) and value.__name__ == name
} | {kind.__name__: kind for kind in (bool, bytes, complex, dict, float, frozenset, int, list, set, str, tuple)}


class WireError(Exception):
    """A value cannot be sent, or bytes are not a message within the limits."""


class CannotCross(BaseException):
    """The check asks for what cannot work across the boundary. It is no Exception, so that nothing swallows it."""


class Kind(NamedTuple):
    types: tuple[type, ...]
    split: Callable[[Any], list[Any]]
    build: Callable[..., Any]


def keys_checked(keys: Sequence[Any]) -> Sequence[Any]:
    """Keys that were chosen to share a hash would make building a set or a dict quadratic."""
    if len(keys) > MAX_COLLISIONS and max(Counter(map(hash, keys)).values()) > MAX_COLLISIONS:
        raise ValueError("too many keys have the same hash")
    return keys


def exactly(kind: type, *parts: Any) -> tuple[Any, ...]:
    if any(type(part) is not kind for part in parts):
        raise TypeError(f"expected {kind.__name__}")
    return parts


def _integer(content: bytes) -> int:
    if len(content) > MAX_INTEGER_BYTES:
        raise ValueError("an integer is too long")
    return int.from_bytes(exactly(bytes, content)[0], signed=True)


def _fraction(*terms: int) -> Fraction:
    if any(term.bit_length() > 4 * MAX_DIGITS for term in exactly(int, *terms)):
        raise ValueError("a fraction is too long")
    return Fraction(*terms)


def _decimal(text: str) -> Decimal:
    number = Decimal(exactly(str, text)[0])
    if len(text) > MAX_DIGITS or abs(number.adjusted()) > MAX_DIGITS:
        raise ValueError("a decimal is too long")
    return number


def _range(*bounds: int) -> range:
    numbers = range(*exactly(int, *bounds))
    if len(numbers) > MAX_RANGE:
        raise ValueError("a range is too long")
    return numbers


def _dict(mapping: Any) -> dict[Any, Any]:
    (checked,) = exactly(dict, mapping)
    return dict(checked)


def _clock(kind: type[dt.datetime] | type[dt.time]) -> Kind:
    return Kind(
        (kind,), lambda t: [t.isoformat(), t.fold], lambda iso, fold: kind.fromisoformat(iso).replace(fold=fold)
    )


def _items(values: Iterable[Any]) -> list[Any]:
    return list(values)


def _factory(kind: Any) -> type | None:
    return kind if kind in (list, dict, set, int, float, str) else None


# A kind's place in this list is its code on the wire.
KINDS = [
    Kind((tuple,), _items, lambda *items: items),
    Kind((set,), _items, lambda *items: set(keys_checked(items))),
    Kind((frozenset,), _items, lambda *items: frozenset(keys_checked(items))),
    Kind((int,), lambda n: [n.to_bytes(n.bit_length() // 8 + 1, signed=True)], _integer),
    Kind((complex,), lambda z: [z.real, z.imag], lambda *parts: complex(*exactly(float, *parts))),
    Kind((Fraction,), lambda f: [f.numerator, f.denominator], _fraction),
    Kind((Decimal,), lambda d: [str(d)], _decimal),
    Kind((range,), lambda r: [r.start, r.stop, r.step], _range),
    Kind((slice,), lambda s: [s.start, s.stop, s.step], slice),
    _clock(dt.datetime),
    Kind((dt.date,), lambda day: [day.isoformat()], dt.date.fromisoformat),
    _clock(dt.time),
    Kind((dt.timedelta,), lambda t: [t.days, t.seconds, t.microseconds], lambda *n: dt.timedelta(*exactly(int, *n))),
    Kind((OrderedDict,), lambda d: [dict(d)], lambda d: OrderedDict(_dict(d))),
    Kind((Counter,), lambda d: [dict(d)], lambda d: Counter(_dict(d))),
    Kind(
        (defaultdict,),
        lambda d: [_factory(d.default_factory), dict(d)],
        lambda factory, d: defaultdict(_factory(factory), _dict(d)),
    ),
    Kind((deque,), lambda d: [d.maxlen, *d], lambda maxlen, *items: deque(items, maxlen)),
    # A pure path, so that a reply cannot make a check read the judge's files.
    Kind((PurePosixPath,), lambda path: [str(path)], lambda text: PurePosixPath(*exactly(str, text))),
    Kind((type(Ellipsis),), lambda _: [], lambda: Ellipsis),
]
