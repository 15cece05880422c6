"""Compares an untrusted result with the expected one: presence, type, shape, then values.

The walk follows the expected value, so a huge or endless result costs no more than the right one would.
"""

import itertools
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.isolation.remote.proxies import is_proxy, plain
from grader.judge.comparison.display import kind_of, show_numbers, show_value

Numbers = NDArray[np.float64]

_NUMBER = (int, float, np.integer, np.floating, np.bool_, Fraction, Decimal)
_SEQUENCE = (list, tuple, deque, range)


class Tolerance(NamedTuple):
    """A number is right if it is within either."""

    absolute: float = 1e-9
    relative: float = 1e-9


CLOSED_FORM = Tolerance()


@dataclass(frozen=True)
class Mismatch:
    name: str
    text: str  # Where and by how much: "grad[0]: expected -0.377541, got 0.372459".
    # Set when the shapes agree and only values differ.
    actual: Numbers | None = None
    expected: Numbers | None = None
    wrong: NDArray[np.bool_] | None = None
    misshapen: bool = False


class Misshapen(Exception):
    """A result does not have the form that was asked for."""


def mismatch(
    actual: Any, expected: Any, tolerance: Tolerance, name: str = "result", part_names: Sequence[str] = ()
) -> Mismatch | None:
    if _plainly_close(actual, expected, tolerance):
        return None
    try:
        if type(expected) is int is type(actual):
            return _exact(actual, expected, name)
        if isinstance(expected, dict):
            parts = [(part_of(actual, key, name), item, f"{name}[{key!r}]") for key, item in expected.items()]
        elif not part_names and (numbers := expected_numbers(expected)) is not None:
            return _numeric(as_numbers(actual, numbers.shape, name), numbers, tolerance, name)
        elif isinstance(expected, list | tuple):
            names = part_names or [f"{name}[{position}]" for position in range(len(expected))]
            parts = list(zip(unpacked(actual, len(expected), name, part_names), expected, names, strict=True))
        else:
            return _exact(plain(actual), expected, name)
    except Misshapen as problem:
        return Mismatch(name, str(problem), misshapen=True)
    return next(filter(None, (mismatch(got, wanted, tolerance, label) for got, wanted, label in parts)), None)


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


def part_of(result: Any, key: Any, name: str) -> Any:
    result = plain(result)
    if not issubclass(type(result), dict):
        raise Misshapen(f"{name}: expected a dict, got {kind_of(result)}")
    if key not in result:
        raise Misshapen(f"{name} has no key {key!r}")
    return result[key]


def unpacked(result: Any, count: int, name: str, part_names: Sequence[str] = ()) -> Sequence[Any]:
    items = plain(result)
    is_sequence = issubclass(type(items), _SEQUENCE) or (type(items) is np.ndarray and items.ndim > 0)
    if not is_sequence or len(items) != count:
        wanted = f"({', '.join(part_names)})" if part_names else f"{count} items"
        raise Misshapen(f"{name}: expected {wanted}, got {kind_of(items)}")
    return list(items)


def expected_numbers(expected: Any) -> Numbers | None:
    """A trusted value as an array, if it is all numbers and rectangular."""
    try:
        array = np.asarray(expected)
    except ValueError:
        return None
    return array.astype(float, copy=False) if array.dtype.kind in "biuf" else None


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
    value = plain(value)
    kind = type(value)
    if kind is np.ndarray and value.shape == shape:
        return value if value.dtype.kind in "biuf" else _gather(value.tolist(), shape)
    if not shape:
        if not issubclass(kind, _NUMBER):
            raise Misshapen(f": expected a number, got {kind_of(value)}")
        try:
            return float(value)
        except (OverflowError, ValueError):
            return math.nan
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
    if type(value) is np.ndarray:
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
    text = f"{name}{''.join(f'[{index}]' for index in worst)}: expected {wanted}, got {got}"
    if errors[worst] < 1e-3 * abs(expected[worst]):
        text += f" (off by {errors[worst]:.2g})"
    if (count := right.size - int(right.sum())) > 1:
        text += f"; {count} of {right.size} entries differ"
    return Mismatch(name, text, actual, expected, ~right)


def _exact(actual: Any, expected: Any, name: str) -> Mismatch | None:
    if type(expected) is np.ndarray:
        return mismatch(actual, expected.tolist(), Tolerance(), name)
    if not is_proxy(actual) and type(actual) is not np.ndarray and actual == expected:
        return None
    return Mismatch(name, f"{name}: expected {show_value(expected)}, got {show_value(actual)}")
