"""Compares an untrusted result with the expected one: presence, type, shape, then values.

The walk follows the expected value, so a huge or endless result costs no more than the right one would.
"""

import itertools
import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.isolation.remote.proxies import is_proxy, plain
from grader.judge.comparison.display import kind_of, show_numbers, show_value
from grader_sandbox.datatypes.base import Items, Part
from grader_sandbox.datatypes.registry import datatype_of, has_other_than_arrays

Numbers = NDArray[np.float64]

_NUMBER = (int, float, np.integer, np.floating, np.bool_, Fraction, Decimal)
_SEQUENCE = (list, tuple, deque, range)
_EXACT_IN_FLOAT = 2**53


class Tolerance(NamedTuple):
    """A number is right if it is within either. The relative one never stretches from one integer to the next."""

    absolute: float = 1e-9
    relative: float = 1e-9


# The default. Where a check gives no other object, a tensor or a table of few digits has one that suits its dtype.
CLOSED_FORM = Tolerance()
EXACT = Tolerance(0, 0)


@dataclass(frozen=True)
class Mismatch:
    name: str
    text: str  # Where and by how much: "grad[0]: expected -0.377541, got 0.372459".
    # Set when the shapes agree and only values differ.
    actual: Numbers | None = None
    expected: Numbers | None = None
    wrong: NDArray[np.bool_] | None = None
    misshapen: bool = False
    sides: tuple[str, str, str] | None = None  # The place, and the expected and the actual value there, as shown.
    tolerance: Tolerance | None = None  # The one that was applied to the values.

    def worded(self, expected: str, actual: str) -> str:
        """The text with other words before the two values, for when neither is the reference's."""
        if self.sides is None:
            return self.text
        place, wanted, got = self.sides
        return f"{place}: {expected} {wanted}, {actual} {got}"


class Misshapen(Exception):
    """A result does not have the form that was asked for."""


def mismatch(
    actual: Any, expected: Any, tolerance: Tolerance, name: str = "result", part_names: Sequence[str] = ()
) -> Mismatch | None:
    if _plainly_close(actual, expected, tolerance):
        return None
    try:
        if isinstance(expected, dict):
            return _of_dicts(actual, expected, tolerance, name)
        if not isinstance(expected, np.ndarray) and (items := items_in(expected)):
            return _of_items(actual, expected, items, tolerance, name)
        if _is_integer(expected):
            return _of_integer(actual, int(expected), tolerance, name)
        if not part_names and (numbers := expected_numbers(expected)) is not None:
            found = _numeric(as_numbers(actual, numbers.shape, name), numbers, tolerance, name)
            if found or not _may_hide_integers(expected, numbers, tolerance):
                return found
        if type(expected) is np.ndarray:
            return mismatch(actual, _items_of(expected), tolerance, name, part_names)
        if isinstance(expected, _SEQUENCE):
            return _of_sequences(actual, expected, tolerance, name, part_names)
        return _of_others(actual, expected, tolerance, name)
    except Misshapen as problem:
        return Mismatch(name, str(problem), misshapen=True)


def _first(parts: Iterable[tuple[Any, Any, str]], tolerance: Tolerance) -> Mismatch | None:
    return next(filter(None, (mismatch(got, wanted, tolerance, label) for got, wanted, label in parts)), None)


def _of_dicts(actual: Any, expected: dict[Any, Any], tolerance: Tolerance, name: str) -> Mismatch | None:
    actual = _as_dict(actual, name)
    parts = [(part_of(actual, key, name), item, f"{name}[{key!r}]") for key, item in expected.items()]
    if len(actual) > len(expected):
        extra = next(key for key in actual if is_proxy(key) or key not in expected)
        raise Misshapen(f"{name} has the key {show_value(extra)}, which it should not have")
    return _first(parts, tolerance)


def _of_sequences(
    actual: Any, expected: Sequence[Any], tolerance: Tolerance, name: str, part_names: Sequence[str]
) -> Mismatch | None:
    items = unpacked(actual, len(expected), name, part_names)
    names = part_names or (f"{name}[{position}]" for position in range(len(expected)))
    return _first(zip(items, expected, names, strict=True), tolerance)


def _of_items(actual: Any, expected: Any, items: Items, tolerance: Tolerance, name: str) -> Mismatch | None:
    """A library's type says itself what is compared, and in which order."""
    parts = items.parts(plain(actual), expected) if items.parts else [Part("", actual, items.array(expected))]
    for part in parts:
        if part.is_form:
            if mismatch(part.actual, part.expected, EXACT):
                return replace(_unequal(part.actual, part.expected, name + part.suffix), misshapen=True)
            continue
        suits_dtype = part.tolerance and tolerance is CLOSED_FORM and Tolerance(part.tolerance, part.tolerance)
        if found := mismatch(part.actual, part.expected, suits_dtype or tolerance, name + part.suffix):
            return found
    return None


def items_in(value: Any) -> Items | None:
    datatype = datatype_of(type(value))
    return datatype.items if datatype else None


def as_array(value: Any) -> Any:
    """The values of a tensor, a table or a sparse matrix. Anything else stays as it is."""
    items = items_in(value)
    return items.array(value) if items else value


def _of_integer(actual: Any, expected: int, tolerance: Tolerance, name: str) -> Mismatch | None:
    actual = _scalar(actual)
    if _is_integer(actual):
        return None if abs(int(actual) - expected) <= tolerance.absolute else _unequal(actual, expected, name)
    number = as_numbers(actual, (), name)
    if abs(expected) < _EXACT_IN_FLOAT and (found := _numeric(number, np.array(float(expected)), tolerance, name)):
        return found
    if not np.isfinite(number):
        return _unequal(actual, expected, name)
    error = abs(Fraction(actual if type(actual) in (Fraction, Decimal) else float(number)) - expected)
    near = error < 0.5 and error / max(abs(expected), 1) <= tolerance.relative
    return None if near or error <= tolerance.absolute else _unequal(actual, expected, name)


def _may_hide_integers(expected: Any, numbers: Numbers, tolerance: Tolerance) -> bool:
    """Whether two of its integers could differ and still agree as floats."""
    if not numbers.ndim or not numbers.size or (type(expected) is np.ndarray and expected.dtype.kind == "f"):
        return False
    largest = float(np.fmax.reduce(np.abs(numbers), axis=None))
    inexact = largest >= _EXACT_IN_FLOAT or largest * tolerance.relative >= 0.5
    return inexact and (isinstance(expected, _SEQUENCE) or type(expected) is np.ndarray)


def _of_others(actual: Any, expected: Any, tolerance: Tolerance, name: str) -> Mismatch | None:
    actual = _scalar(actual)
    if isinstance(expected, complex | np.complexfloating) and issubclass(type(actual), complex | np.complexfloating):
        pairs = (np.array([number.real, number.imag], float) for number in (actual, expected))
        allowed = Tolerance(max(tolerance.absolute, tolerance.relative * abs(complex(expected))), 0)
        equal = bool(within(next(pairs), next(pairs), allowed).all())
    elif is_proxy(actual) or issubclass(type(actual), _SEQUENCE) or items_in(actual):
        equal = False  # numpy would compare each of its items with the expected value.
    elif isinstance(expected, np.timedelta64) and _is_number(actual):
        equal = False
    elif datatype_of(type(actual)) or datatype_of(type(expected)):
        equal = actual is expected or (actual == expected) is True  # pandas' NA is neither equal nor unequal.
    else:
        equal = bool(actual == expected)
    return None if equal else _unequal(actual, expected, name)


def _items_of(array: NDArray[Any]) -> Any:
    if array.dtype.kind in "mM":  # `tolist` turns some of numpy's dates and durations into integers.
        return list(array) if array.ndim else array[()]
    return array.tolist()


def _scalar(value: Any) -> Any:
    value = as_array(plain(value))
    return value[()] if type(value) is np.ndarray and not value.ndim else value


def _unequal(actual: Any, expected: Any, name: str) -> Mismatch:
    wanted, got = show_value(expected), show_value(actual)
    return Mismatch(name, f"{name}: expected {wanted}, got {got}", sides=(name, wanted, got))


def _plainly_close(actual: Any, expected: Any, tolerance: Tolerance) -> bool:
    """Most results are a few right floats, which numpy would take ten times as long to confirm."""
    if type(expected) is float:
        allowed = max(tolerance.absolute, tolerance.relative * abs(expected))
        return type(actual) in (float, np.float64) and bool(abs(float(actual) - expected) <= allowed < math.inf)
    if type(expected) is not list or not 0 < len(expected) <= 16:
        return False
    if type(actual) is np.ndarray and actual.ndim and actual.size <= 256:
        actual = actual.tolist()
    return (
        type(actual) in (list, tuple)
        and len(actual) == len(expected)
        and all(map(_plainly_close, actual, expected, itertools.repeat(tolerance)))
    )


def _as_dict(result: Any, name: str) -> dict[Any, Any]:
    mapping: dict[Any, Any] = plain(result)
    if not issubclass(type(mapping), dict):
        raise Misshapen(f"{name}: expected a dict, got {kind_of(mapping)}")
    return mapping


def part_of(result: Any, key: Any, name: str) -> Any:
    result = _as_dict(result, name)
    if key not in result:
        raise Misshapen(f"{name} has no key {key!r}")
    return result[key]


def unpacked(result: Any, count: int, name: str, part_names: Sequence[str] = ()) -> Sequence[Any]:
    items = as_array(plain(result))
    is_sequence = issubclass(type(items), _SEQUENCE) or (type(items) is np.ndarray and items.ndim > 0)
    if not is_sequence or len(items) != count:
        wanted = f"({', '.join(part_names)})" if part_names else f"{count} items"
        raise Misshapen(f"{name}: expected {wanted}, got {kind_of(items)}")
    return list(items)


def expected_numbers(expected: Any) -> Numbers | None:
    """A trusted value as an array, if it is all numbers and rectangular."""
    if has_other_than_arrays() and _holds_library_items(expected):
        return None
    try:
        array = np.asarray(expected)
    except ValueError:
        return None
    return array.astype(float, copy=False) if array.dtype.kind in "biuf" else None


def _holds_library_items(value: Any) -> bool:
    if isinstance(value, list | tuple | deque):
        return any(map(_holds_library_items, value))
    return not isinstance(value, np.ndarray) and items_in(value) is not None


def _is_number(value: Any) -> bool:
    return issubclass(type(value), _NUMBER) and type(value) is not np.timedelta64  # numpy counts it as an integer.


def _is_integer(value: Any) -> bool:
    return _is_number(value) and issubclass(type(value), int | np.integer)


def as_numbers(value: Any, shape: tuple[int, ...], name: str) -> Numbers:
    """Any mix of lists, tuples, arrays and helper classes of this shape will do."""
    try:
        return np.asarray(_gather(value, shape), dtype=float).reshape(shape)
    except Misshapen as problem:
        got = _shape_of(value)
        if got and got != shape:
            wanted = f"shape {shape}" if shape else "a single number"
            raise Misshapen(f"{name}: expected {wanted}, got shape {got}") from None
        raise Misshapen(f"{name}{problem}") from None


def _gather(value: Any, shape: tuple[int, ...]) -> Any:
    value = as_array(plain(value))
    kind = type(value)
    if kind is np.ndarray and value.shape == shape:
        return value if value.dtype.kind in "biuf" else _gather(value.tolist(), shape)
    if not shape:
        if not _is_number(value):
            raise Misshapen(f": expected a number, got {kind_of(value)}")
        try:
            return float(value)
        except (OverflowError, ValueError):
            raise Misshapen(f": expected a number that a float can hold, got {show_value(value)}") from None
    if not issubclass(kind, _SEQUENCE) or len(value) != shape[0]:
        raise Misshapen(f": expected shape {shape}, got {kind_of(value)}")
    if len(shape) == 1 and {float}.issuperset(map(type, value)):
        return list(value)
    rows = []
    for position, item in enumerate(value):
        try:
            rows.append(_gather(item, shape[1:]))
        except Misshapen as problem:
            raise Misshapen(f"[{position}]{problem}") from None
    return rows


def _shape_of(value: Any) -> tuple[int, ...]:
    if items_in(value):
        return tuple(value.shape)
    if issubclass(type(value), _SEQUENCE):
        return (len(value), *(_shape_of(value[0]) if len(value) else ()))
    return ()


def within(actual: Numbers, expected: Numbers, tolerance: Tolerance) -> NDArray[np.bool_]:
    with np.errstate(all="ignore"):
        allowed = np.maximum(tolerance.absolute, tolerance.relative * np.abs(expected))
        near = (np.abs(actual - expected) <= allowed) & np.isfinite(expected)
    return np.asarray(near if near.all() else near | (actual == expected) | (np.isnan(actual) & np.isnan(expected)))


def _numeric(actual: Numbers, expected: Numbers, tolerance: Tolerance, name: str) -> Mismatch | None:
    right = within(actual, expected, tolerance)
    if right.all():
        return None
    with np.errstate(all="ignore"):
        errors = np.where(right, -1, np.nan_to_num(np.abs(actual - expected), nan=np.inf))
    worst = np.unravel_index(errors.argmax(), errors.shape)
    wanted, got = show_numbers(expected[worst], actual[worst])
    place = name + "".join(f"[{index}]" for index in worst)
    text = f"{place}: expected {wanted}, got {got}"
    if errors[worst] < 1e-3 * abs(expected[worst]):
        text += f" (off by {errors[worst]:.2g})"
    if (count := right.size - int(right.sum())) > 1:
        text += f"; {count} of {right.size} entries differ"
    return Mismatch(name, text, actual, expected, ~right, sides=(place, wanted, got), tolerance=tolerance)
