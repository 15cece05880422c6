"""DataFrames, Series and sparse matrices on the wire, in comparisons and in feedback."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import pandas as frames

from grader.judge.comparison.compare import CLOSED_FORM, EXACT, Tolerance, mismatch
from grader.judge.comparison.display import show_value
from grader_sandbox import wire
from grader_sandbox.arguments import Watch, overwrite
from grader_sandbox.datatypes import registry
from grader_sandbox.wire import WireError, decode
from tests.support.libraries import matrices, tables
from tests.support.wire import damaged, encoded, forged, survives

TABLES, MATRICES = tables(), matrices()
SAMPLES = TABLES | MATRICES
NAMES = {"np": np, "pd": pd, "scipy": scipy}


@pytest.fixture(scope="module", autouse=True)
def _libraries():
    registry.load(["pandas", "scipy"])


def assert_same(back, table):
    (pd.testing.assert_frame_equal if table.ndim == 2 else pd.testing.assert_series_equal)(
        back, table, check_exact=True
    )


def difference(actual, expected, tolerance=CLOSED_FORM):
    found = mismatch(actual, expected, tolerance)
    return found and found.text


@pytest.mark.parametrize("name", TABLES)
def test_a_table_comes_back_the_same(name):
    assert_same(decode(encoded(TABLES[name])), TABLES[name])


@given(frames.data_frames([frames.column(n, dtype=t) for n, t in enumerate(["f8", "i2", "?", "M8[ns]", "U3"])]))
@settings(max_examples=20)
def test_so_does_any_frame(frame):
    assert_same(decode(encoded(frame)), frame)


@pytest.mark.parametrize("name", ["category", "Int64", "str", "time", "zoned", "span", "period", "ordered", "string"])
def test_so_do_its_cells_and_its_unique_values(name):
    values = [*TABLES[name], TABLES[name].unique()]
    assert repr(decode(encoded(values))) == repr(values)


@pytest.mark.parametrize("name", MATRICES)
def test_so_does_a_sparse_matrix(name):
    matrix = MATRICES[name]
    back = decode(encoded(matrix))
    assert (type(back), back.dtype, back.toarray().tolist()) == (type(matrix), matrix.dtype, matrix.toarray().tolist())


@pytest.mark.slow
def test_text_is_not_bound_by_the_limit_on_structure():
    texts = pd.Series(["x" * 1000] * 20_000)
    assert_same(decode(encoded(texts)), texts)


@pytest.mark.parametrize("name", SAMPLES)
def test_what_feedback_shows_can_be_pasted(name):
    pasted = eval(show_value(SAMPLES[name], 5000), NAMES)
    assert type(pasted) is type(SAMPLES[name])
    assert difference(pasted, SAMPLES[name], EXACT) is None


@pytest.mark.slow
@given(
    st.sampled_from(sorted(SAMPLES)), st.lists(st.tuples(st.integers(0), st.integers(0, 255)), min_size=1, max_size=3)
)
@settings(max_examples=1500)
def test_a_damaged_message_is_refused_or_can_be_compared_and_shown(name, changes):
    for value in survives(damaged(SAMPLES[name], changes)):
        mismatch(value, SAMPLES[name], CLOSED_FORM)
        show_value(value)


ROWS = ["range", None, range(2)]
ONES = np.ones(2)
FORGED = {
    "a column outside the matrix": ("sparse matrix", "csr_matrix", [1, 2], ONES, np.array([0, 9]), np.array([0, 2])),
    "rows that go back": ("sparse matrix", "csr_matrix", [2, 2], ONES[:0], np.arange(0), np.array([0, 10**9, 0])),
    "a negative position": ("sparse matrix", "coo_array", [2, 2], ONES, np.array([0, -1]), np.array([0, 1])),
    "rows that were not sent": ("sparse matrix", "lil_matrix", [10**9, 2], ONES, np.array([0, 1]), np.array([0, 2])),
    "another class": ("sparse matrix", "load_npz", [1, 1], ONES),
    "a code with no category": ("Series", ROWS, None, ["category", np.array([0, 7]), pd.Index(["a"]), False]),
    "a category twice": ("Series", ROWS, None, ["category", np.array([0, 1]), pd.Index(["a", "a"]), False]),
    "a code with no level": ("Index", "levels", [None], [pd.Index(["a"])], [np.array([5])]),
    "too few labels": ("Series", ROWS, None, ["numpy", np.ones(3)]),
    "a number for a column": ("DataFrame", ["range", None, range(10**7)], ROWS, [["numpy", 1.0]] * 2),
    "a short column": ("DataFrame", ["range", None, range(10**7)], ROWS, [["numpy", ONES]] * 2),
    "a file as a time zone": ("Timestamp", np.datetime64(0, "s"), "dateutil//dev/zero"),
    "a path as a time zone": ("Timestamp", np.datetime64(0, "s"), "../../../dev/zero"),
    "an unknown type": ("pickle", b""),
}


@pytest.mark.parametrize("parts", FORGED.values(), ids=FORGED)
def test_parts_that_do_not_fit_are_refused(parts):
    with pytest.raises(WireError):
        decode(forged(*parts))


def test_a_lab_of_numpy_alone_loads_no_other_library_whatever_it_is_sent():
    code = """
import sys
from grader.lab import assert_close
from grader_sandbox import wire
from grader_sandbox.datatypes import registry
registry.load(["numpy"])
try:
    wire.decode(sys.stdin.buffer.read())
except wire.WireError:
    print(sorted({"pandas", "torch", "scipy"} & sys.modules.keys()))
"""
    ran = subprocess.run([sys.executable, "-c", code], input=encoded(TABLES["frame"]), capture_output=True, check=True)
    assert ran.stdout == b"[]\n"
    assert wire.decode(encoded(pd.NA)) is pd.NA


FRAME = pd.DataFrame({"a": [1.0, np.nan], "b": [3, 4], "c": ["x", None]}, index=["p", "q"])


@pytest.mark.parametrize(
    ("actual", "text"),
    [
        (FRAME.astype({"b": "int32", "c": object}), None),
        (FRAME.assign(a=[1 + 1e-12, np.nan]).rename_axis("row"), None),
        (FRAME.assign(a=[1.5, np.nan]), "result['a'].iloc[0]: expected 1, got 1.5"),
        (FRAME.fillna({"a": 0}), "result['a'].iloc[1]: expected nan, got 0"),
        (FRAME.fillna({"c": "nan"}), "result['c'].iloc[1]: expected None, got 'nan'"),
        (FRAME.astype({"b": float}), "result['b'].dtype: expected 'int', got 'float64'"),
        (FRAME.astype({"c": "category"}), "result['c'].dtype: expected 'str or object', got 'category'"),
        (FRAME.reset_index(drop=True), "result.index: expected ['p', 'q'], got [0, 1]"),
        (FRAME[["b", "a", "c"]], "result.columns: expected ['a', 'b', 'c'], got ['b', 'a', 'c']"),
        (FRAME["a"], "result: expected 'DataFrame', got 'Series'"),
        (None, "result: expected 2 items, got None"),
    ],
)
def test_frames_agree_in_labels_dtypes_and_values(actual, text):
    assert difference(actual, FRAME) == text


@pytest.mark.parametrize("make", [pd.Series, scipy.sparse.coo_array])
def test_the_tolerance_suits_the_dtype_unless_one_is_given(make):
    single, double = (make(np.array([1.0, 2.0], dtype)) for dtype in ("f4", "f8"))
    assert not difference(single * np.float32(1 + 1e-6), single)
    assert difference(single * np.float32(1 + 1e-6), single, Tolerance())
    assert difference(single * np.float32(1 + 1e-4), single)
    assert difference(double * (1 + 1e-6), double)
    assert not difference(double, [1.0, 2.0]) and not difference([1.0, 2.0], double)


def test_a_large_sparse_matrix_is_compared_without_its_zeros():
    def matrix(value, column):
        return scipy.sparse.coo_array(([1.0, value], ([0, 5], [0, column])), shape=(10**6, 10**6))

    assert not difference(matrix(2.0, 7).tocsr(), matrix(2.0, 7))
    assert difference(matrix(2.5, 7), matrix(2.0, 7)) and difference(matrix(2.0, 8), matrix(2.0, 7))
    assert difference(matrix(2.0, 7), np.eye(2)) == "result: expected shape (2, 2), got shape (1000000, 1000000)"


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.pop("b"),
        lambda frame: frame.insert(0, "new", 1),
        lambda frame: setattr(frame, "index", [5, 6]),
        lambda frame: frame.fillna({"c": "y"}, inplace=True),
    ],
)
def test_a_change_in_place_is_noticed_and_can_be_repeated(change):
    theirs, ours = FRAME.copy(), FRAME.copy()
    watch = Watch([theirs])
    assert not watch.changed()
    change(theirs)
    overwrite(ours, decode(encoded(watch.changes()))[0])
    assert_same(ours, theirs)
