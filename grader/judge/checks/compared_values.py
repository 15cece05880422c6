"""Finds the two values that a failed assertion compared, whether pytest's, unittest's or a library's."""

import ast
import functools
import linecache
import re
import traceback
from collections.abc import Mapping
from types import FrameType
from typing import Any, NamedTuple

import pytest

from grader.judge.checks import pytest_internals
from grader.judge.comparison.compare import EXACT, Tolerance
from grader_sandbox.inspection.slip_kinds import callee_of

_LIBRARIES = ("unittest.case", "numpy.testing", "torch.testing", "pandas._testing")
_COMPARES = re.compile(r"assert_?(?!not|greater|less|count)\w*(equal|close)\w*", re.IGNORECASE)
_PREDICATES = {"allclose", "isclose", "array_equal", "array_equiv", "equal", "equals"}
_DISTANCES = {"abs", "absolute", "fabs", "norm"}
_USUALLY_CLOSE = Tolerance(1e-8, 1e-5)


class Compared(NamedTuple):
    first: Any
    second: Any
    tolerance: Tolerance = EXACT
    remark: str = ""  # The author's own message.


def compared_in(error: BaseException, *, went_on: bool) -> Compared | None:
    """`went_on` says that the test did, as after a subtest, so its variables may have other values by now."""
    frames = list(traceback.walk_tb(error.__traceback__))
    for frame, _ in frames:
        if frame.f_globals.get("__name__", "").startswith(_LIBRARIES) and _COMPARES.fullmatch(frame.f_code.co_name):
            return _of_library(frame)
    return _of_statement(error, frames[-1][0]) if frames and not went_on else None


def _of_library(frame: FrameType) -> Compared:
    given = frame.f_locals
    first, second, *_ = (given.get(name) for name in frame.f_code.co_varnames if name != "self")
    remark = next((text for name in ("msg", "err_msg") if type(text := given.get(name)) is str), "")
    remark = remark.removeprefix(given.get("standardMsg", "")).removeprefix(" : ")  # unittest adds its own text.
    return Compared(first, second, _tolerance(given, EXACT), remark)


def _tolerance(options: Mapping[str, Any], usual: Tolerance) -> Tolerance:
    def option(*names: str) -> float | None:
        return next((float(value) for name in names if isinstance(value := options.get(name), int | float)), None)

    if (places := option("places")) is not None:
        return Tolerance(0.5 * 10**-places, 0)
    if (decimals := option("decimal")) is not None:
        return Tolerance(1.5 * 10**-decimals, 0)
    absolute, relative = option("atol", "abs_tol", "abs", "delta"), option("rtol", "rel_tol", "rel")
    return Tolerance(usual.absolute if absolute is None else absolute, usual.relative if relative is None else relative)


def _of_statement(error: BaseException, frame: FrameType) -> Compared | None:
    at = traceback.extract_tb(error.__traceback__)[-1]
    place = (at.lineno or 0, at.colno or 0)
    statements = (one for one in _asserts_in(at.filename) if (one.lineno, one.col_offset) <= place <= _end_of(one))
    if (statement := next(statements, None)) is None:
        return None
    found = _of_test(statement.test, pytest_internals.values_in_assert(statement, frame))
    return found._replace(remark=str(error).rpartition("\nassert ")[0]) if found and statement.msg else found


def _end_of(node: ast.stmt) -> tuple[int, int]:
    return node.end_lineno or 0, node.end_col_offset or 0


@functools.cache
def _asserts_in(filename: str) -> list[ast.Assert]:
    tree = ast.parse("".join(linecache.getlines(filename)))
    return [node for node in ast.walk(tree) if isinstance(node, ast.Assert)]


def _of_test(test: ast.expr, values: Mapping[Any, Any]) -> Compared | None:
    """Raises KeyError where pytest has not kept a value."""
    match test:
        case ast.Compare(left, [ast.Eq()], [right]):
            return _of_equality(values[left], values[right])
        case ast.Compare(ast.Call() as size, [ast.Lt() | ast.LtE()], [limit]):
            if found := _difference_in(size):
                return Compared(values[found.left], values[found.right], Tolerance(float(values[limit]), 0))
        case ast.Call(ast.Attribute(inner, "all"), []) | ast.Call(ast.Attribute(_, "all") | ast.Name("all"), [inner]):
            return _of_test(inner, values)
        case ast.Call(ast.Attribute(_, name) | ast.Name(name) as function, arguments, keywords) if name in _PREDICATES:
            first, second, *_ = arguments if len(arguments) > 1 else [getattr(function, "value", None), *arguments]
            options = {keyword.arg or "": values[keyword.value] for keyword in keywords}
            usual = _USUALLY_CLOSE if "close" in name else EXACT
            return Compared(values[first], values[second], _tolerance(options, usual))
    return None


def _difference_in(size: ast.Call) -> ast.BinOp | None:
    """Only one whose distance is taken: `loss(w - step) < 1` does not say that `w` is close to `step`."""
    for node in (one for one in ast.walk(size) if callee_of(one) in _DISTANCES):
        match node:
            case ast.Call(_, [ast.BinOp(_, ast.Sub()) as difference, *_]):
                return difference
            case ast.Call(ast.Attribute(ast.BinOp(_, ast.Sub()) as difference)):
                return difference
    return None


def _of_equality(left: Any, right: Any) -> Compared:
    approximate = type(pytest.approx(0)).__base__
    assert approximate
    for actual, wanted in ((left, right), (right, left)):
        if approximate in type(wanted).__mro__:
            usual = Tolerance(1e-12, 1e-6 if wanted.abs is None else 0)
            return Compared(actual, wanted.expected, _tolerance(vars(wanted), usual))
    return Compared(left, right)
