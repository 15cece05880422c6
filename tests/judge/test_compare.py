import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from grader.judge.comparison.compare import Tolerance, mismatch
from grader.judge.comparison.display import show_call, show_value

TOLERANCE = Tolerance()
numbers = st.floats(-1e6, 1e6)
matrices = arrays.arrays(float, arrays.array_shapes(min_dims=0, max_dims=3, max_side=4), elements=numbers)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary() | matrices,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=12,
)


def tuples(value):
    return tuple(map(tuples, value)) if isinstance(value, list) else np.float64(value)


@given(matrices)
def test_style_does_not_matter(expected):
    for actual in (expected, expected.tolist(), tuples(expected.tolist()), expected * (1 + 1e-12)):
        assert mismatch(actual, expected.tolist(), TOLERANCE) is None


@given(matrices, st.data(), st.sampled_from([0.01, -7, math.nan, math.inf]))
def test_one_wrong_entry_is_found_and_named(expected, data, error):
    index = tuple(data.draw(st.integers(0, size - 1)) for size in expected.shape)
    actual = expected.copy()
    actual[index] += error
    found = mismatch(actual.tolist(), expected, TOLERANCE, "grad")
    assert found.text.startswith("grad" + "".join(f"[{n}]" for n in index) + ": expected ")


@given(anything)
def test_any_reply_is_judged_without_an_exception(actual):
    for expected in (123.456, [123.456, 2.0], (123.456, [1.0]), {"a": 123.456}, "some text"):
        assert len(mismatch(actual, expected, TOLERANCE).text) < 600


@pytest.mark.parametrize(
    ("actual", "text"),
    [
        (None, "result: expected shape (2,), got None"),
        (np.array([]), "result: expected shape (2,), got shape (0,)"),
        ([[1.0], [2.0]], "result: expected shape (2,), got shape (2, 1)"),
        ([1.0, "2"], "result[1]: expected a number, got an object of type str"),
        ([1.0, math.nan], "result[1]: expected 2, got nan"),
        ([1.0, 2.0000001], "result[1]: expected 2, got 2.0000001 (off by 1e-07)"),
        ([2, 4], "result[1]: expected 2, got 4; 2 of 2 entries differ"),
        ([range(10**7)] * 2, "result: expected shape (2,), got shape (2, 10000000)"),
    ],
)
def test_the_reason_is_readable(actual, text):
    assert mismatch(actual, [1.0, 2.0], TOLERANCE).text == text


def test_relative_accuracy_can_be_demanded_of_tiny_numbers():
    assert mismatch(0.0, 1e-300, TOLERANCE) is None
    assert mismatch(0.0, 1e-300, Tolerance(absolute=0)) is not None


def test_whole_numbers_compare_exactly_and_other_kinds_of_number_are_accepted():
    assert mismatch(10**12 + 1, 10**12, TOLERANCE) is not None
    assert mismatch(Fraction(8, 9), 32 / 36, TOLERANCE) is None


def test_a_dict_may_have_more_keys_but_not_fewer():
    assert mismatch({"a": 1, "b": object()}, {"a": 1}, TOLERANCE) is None
    assert mismatch({"b": 1}, {"a": 1}, TOLERANCE).text == "result has no key 'a'"


@given(st.lists(st.lists(st.floats(), max_size=3), max_size=3), matrices.filter(lambda array: array.size < 20))
def test_a_shown_call_can_be_pasted(rows, array):
    pasted = eval(show_call("f", (rows, array, (1,))), {"f": lambda *args: args, "np": np})
    np.testing.assert_equal(pasted, (rows, array, (1,)))


def test_shown_values_are_short_and_hold_no_control_characters():
    assert len(show_value([["x" * 10**6] * 1000] * 1000)) <= 201
    assert "\x1b" not in show_value({"\x1b[2J": "\ud800"})
