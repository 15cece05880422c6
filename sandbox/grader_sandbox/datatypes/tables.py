"""pandas' DataFrames and Series, with their indexes and the single values that they hold."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from grader_sandbox.datatypes import arrays, columns
from grader_sandbox.datatypes.base import MAX_SHOWN_ITEMS, Code, DataType, Items, Mutable, Part, tolerance_for
from grader_sandbox.values import MAX_RANGE, WireError, exactly

_SPARE_LABELS = 50  # Of a result with too many, these are enough to show that.
_FLAT_INDEXES = (pd.Index, pd.CategoricalIndex, pd.DatetimeIndex, pd.TimedeltaIndex, pd.PeriodIndex, pd.IntervalIndex)
_INDEXES = (*_FLAT_INDEXES, pd.RangeIndex, pd.MultiIndex)
_ARRAYS = (
    pd.Categorical,
    *(getattr(pd.arrays, f"{kind}Array") for kind in ("Boolean", "Integer", "Floating", "String", "ArrowString")),
    *(getattr(pd.arrays, f"{kind}Array") for kind in ("Datetime", "Timedelta", "Period", "Interval")),
)


def _split_index(index: Any) -> list[Any]:
    if type(index) is pd.MultiIndex:
        return ["levels", list(index.names), list(index.levels), [np.asarray(codes) for codes in index.codes]]
    if type(index) is pd.RangeIndex and len(index) <= MAX_RANGE:
        return ["range", index.name, range(index.start, index.stop, index.step)]
    step = index.freqstr if type(index) in (pd.DatetimeIndex, pd.TimedeltaIndex) else None
    is_named = columns.is_frequency(step) and pd.tseries.frequencies.to_offset(step) == index.freq
    return ["labels", index.name, columns.split(index), step if is_named else None]


def _build_index(*parts: Any) -> Any:
    match parts:
        case ["range", name, range() as numbers]:
            return pd.RangeIndex.from_range(numbers, name=name)
        case ["labels", name, column, step]:
            labels = columns.build(column)
            index = pd.Index(labels, dtype=labels.dtype, name=name, tupleize_cols=False)
            return index if step is None else type(index)(index, freq=columns.frequency(step))
        case ["levels", list(names), list(levels), list(codes)]:
            for level, own in zip(map(columns.distinct, levels), codes, strict=True):
                if len(arrays.checked(own, "i")) != len(codes[0]) or ((own < -1) | (own >= len(level))).any():
                    raise WireError("a table has labels that are not in its levels")
            return pd.MultiIndex(levels, codes, names=names, verify_integrity=False)
    raise WireError("a table has impossible labels")


def _index(part: Any) -> Any:
    if type(part) not in _INDEXES:
        raise WireError("a table has impossible labels")
    return part


def _series(column: list[Any]) -> Any:
    values = columns.build(column)
    return pd.Series(values, dtype=values.dtype, copy=False)


def _build_series(index: list[Any], name: Any, column: list[Any]) -> Any:
    series = _series(column)
    series.index, series.name = _build_index(*index), name
    return series


def _columns(frame: Any) -> list[Any]:
    return [column for _, column in frame.items()]


def _is_uniform(frame: Any) -> bool:
    """A frame of one numeric dtype is treated as one array, which is far quicker if it has many columns."""
    dtypes = set(frame.dtypes)
    return len(dtypes) == 1 and all(isinstance(one, np.dtype) and one.kind in "biuf" for one in dtypes)


def _split_frame(frame: Any) -> list[Any]:
    values = frame.to_numpy() if len(frame) and _is_uniform(frame) else list(map(columns.split, _columns(frame)))
    return [_split_index(frame.index), _split_index(frame.columns), values]


def _build_frame(index: list[Any], labels: list[Any], values: Any) -> Any:
    rows = _build_index(*index)
    if type(values) is list:
        built = list(map(_series, values))
        if any(len(column) != len(rows) for column in built):
            raise WireError("a table's columns differ in length")
        frame = pd.DataFrame(dict(enumerate(built)), index=pd.RangeIndex(len(rows)))
    else:
        if not arrays.checked(values, "biuf", 2).size:
            raise WireError("a table's values are missing")
        frame = pd.DataFrame(arrays.checked(values, "biuf", 2), copy=False)
    frame.index, frame.columns = rows, _build_index(*labels)
    return frame


def without_subclass(value: Any) -> Any:
    """A subclass has methods of its own, so it stays in the sandbox. This is what it is compared as."""
    return next((kind(value) for kind in (pd.DataFrame, pd.Series) if isinstance(value, kind)), None)


def _overwrite(table: Any, content: Any) -> None:
    if type(content) is not type(table):
        raise ValueError("it changed an argument's type")
    table.__init__(content.copy())  # Rows and columns may have come and gone, which no assignment could repeat.


def _cells(column: Any) -> list[Any]:
    """With None for each missing value, however pandas marks it."""
    if type(column) is pd.MultiIndex:
        return list(zip(*(_cells(column.get_level_values(n)) for n in range(column.nlevels)), strict=True))
    cells, missing = column.tolist(), np.asarray(pd.isna(column))
    return [None if is_missing else cell for cell, is_missing in zip(cells, missing, strict=True)]


def _values(column: Any) -> Any:
    is_numeric = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
    return column.to_numpy() if is_numeric else _cells(column)


def _dtype_name(column: Any) -> str:
    """Without the width of integers, the unit of times or how text is stored, in which right answers differ."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return "ordered category" if dtype.ordered else "category"
    if pd.api.types.is_string_dtype(dtype):
        return "str or object"
    if dtype.kind in "iu":
        return "int" if isinstance(dtype, np.dtype) else "nullable int"
    if dtype.kind == "M":
        return f"datetime in {dtype.tz}" if isinstance(dtype, pd.DatetimeTZDtype) else "datetime"
    return "timedelta" if dtype.kind == "m" else str(dtype)


def _tolerance(dtype: Any) -> float | None:
    numpy_dtype = getattr(dtype, "numpy_dtype", dtype)
    is_float = isinstance(numpy_dtype, np.dtype) and numpy_dtype.kind in "fc"
    return tolerance_for(float(np.finfo(numpy_dtype).eps)) if is_float else None


def _label_parts(suffix: str, actual: Any, expected: Any) -> Iterator[Part]:
    if not (type(actual) is type(expected) is pd.RangeIndex and actual.equals(expected)):
        yield Part(suffix, _cells(actual[: len(expected) + _SPARE_LABELS]), _cells(expected), is_form=True)


def _column_parts(suffix: str, actual: Any, expected: Any) -> Iterator[Part]:
    yield Part(f"{suffix}.dtype", _dtype_name(actual), _dtype_name(expected), is_form=True)
    if _dtype_name(expected) == "ordered category":
        yield from _label_parts(f"{suffix}.cat.categories", actual.cat.categories, expected.cat.categories)
    if not (isinstance(expected.dtype, pd.StringDtype) and expected.array.equals(actual.array)):
        yield Part(f"{suffix}.iloc", _values(actual), _values(expected), tolerance=_tolerance(expected.dtype))


def _parts(actual: Any, expected: Any) -> Iterator[Part]:
    if type(actual) not in (pd.DataFrame, pd.Series):
        yield from _unlabelled_parts(actual, expected)
        return
    yield Part("", type(actual).__name__, type(expected).__name__, is_form=True)
    if expected.ndim == 2:
        yield from _label_parts(".columns", actual.columns, expected.columns)
    yield from _label_parts(".index", actual.index, expected.index)
    if expected.ndim == 1:
        yield from _column_parts("", actual, expected)
    elif not (_is_uniform(expected) and _is_uniform(actual) and expected.equals(actual)):
        for n, (label, got) in enumerate(zip(expected.columns, _columns(actual), strict=True)):
            suffix = f"[{label!r}]" if expected.columns.is_unique else f".iloc[:, {n}]"
            yield from _column_parts(suffix, got, expected.iloc[:, n])


def _unlabelled_parts(actual: Any, expected: Any) -> Iterator[Part]:
    """Lists and arrays have the labels that pandas would give them: 0, 1, 2 and so on."""
    dtypes = [expected.dtype] if expected.ndim == 1 else expected.dtypes
    yield Part("", actual, _array(expected), tolerance=max(filter(None, map(_tolerance, dtypes)), default=None))
    for suffix, labels in zip((".index", ".columns"), expected.axes, strict=False):
        yield from _label_parts(suffix, pd.RangeIndex(len(labels)), labels)


def _array(table: Any) -> Any:
    # A column of floats would turn the integers beside it into floats.
    return np.asarray(table.astype(object) if table.ndim == 2 and not _is_uniform(table) else table)


def _like(table: Any, array: Any) -> Any:
    return type(table)(array, *table.axes)


def _column_code(function: str, column: Any, **options: Any) -> Code | None:
    if len(column) > MAX_SHOWN_ITEMS:
        return None
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        dtype = Code("pd.CategoricalDtype", [dtype.categories], {"ordered": bool(dtype.ordered)})
    else:
        dtype = str(dtype)
    options = {name: value for name, value in options.items() if value is not None}
    return Code(function, [_cells(column)], {"dtype": dtype, **options})


def _index_code(index: Any) -> Code | None:
    if len(index) > MAX_SHOWN_ITEMS:
        return None
    if type(index) is pd.MultiIndex:
        return Code("pd.MultiIndex.from_arrays", [[index.get_level_values(n) for n in range(index.nlevels)]])
    return _column_code("pd.Index", index, name=index.name)


def _shown_index(index: Any) -> Any:
    is_default = type(index) is pd.RangeIndex and index.name is None and (index.start, index.step) == (0, 1)
    return None if is_default else index


def _frame_code(frame: Any) -> Code | None:
    if max(frame.size, *frame.shape) > MAX_SHOWN_ITEMS:
        return None
    labels, index = frame.columns, _shown_index(frame.index)
    if labels.empty:
        return Code("pd.DataFrame", [], {"index": frame.index})
    if (
        type(labels) is pd.Index
        and labels.name is None
        and all(type(one) is str for one in labels)
        and labels.is_unique
    ):
        cells = dict(zip(labels, map(_cells_code, _columns(frame)), strict=True))
        if all(cell is not None for cell in cells.values()):
            return Code("pd.DataFrame", [cells], {} if index is None else {"index": index})
    series = [_column_code("pd.Series", column) for column in _columns(frame)]
    joined = Code("pd.concat", [series], {"axis": 1})
    return Code("pd.DataFrame.set_axis", [Code("pd.DataFrame.set_axis", [joined, frame.index]), labels], {"axis": 1})


def _cells_code(column: Any) -> Any:
    """A column as a DataFrame's constructor takes it. None if that would give it another dtype."""
    dtype = column.dtype
    if len(column) and str(dtype) in ("float64", "int64", "bool", "str") and column.notna().any():
        return _cells(column)
    return None if pd.api.types.is_object_dtype(dtype) else _column_code("pd.array", column)


def _build_timestamp(time: Any, zone: Any) -> Any:
    stamp = pd.Timestamp(*exactly(np.datetime64, time))
    return stamp if zone is None else columns.zoned(np.array([time]), zone)[0]


def _timestamp_code(stamp: Any) -> Code:
    zone = getattr(stamp.tz, "key", None)
    return Code("pd.Timestamp", [str(stamp)], {"tz": zone} if zone else {})


_TABLE = Mutable(lambda table: table.copy(), _overwrite)
DATA_TYPES = [
    DataType(
        "DataFrame",
        (pd.DataFrame,),
        _split_frame,
        _build_frame,
        _frame_code,
        Items(lambda frame: f"a DataFrame of shape {frame.shape}", _array, _parts, _like),
        _TABLE,
    ),
    DataType(
        "Series",
        (pd.Series,),
        lambda series: [_split_index(series.index), series.name, columns.split(series)],
        _build_series,
        lambda series: _column_code("pd.Series", series, index=_shown_index(series.index), name=series.name),
        Items(lambda series: f"a Series of {len(series)}", _array, _parts, _like),
        _TABLE,
    ),
    DataType(
        "Index", _INDEXES, _split_index, _build_index, _index_code, Items(lambda i: f"an Index of {len(i)}", _array)
    ),
    DataType(
        "pandas array",
        _ARRAYS,
        lambda array: columns.split(pd.Series(array, copy=False)),
        lambda *column: _series(list(column)).array if column[0] != "numpy" else pd.array(columns.build(list(column))),
        lambda array: _column_code("pd.array", array),
        Items(lambda array: f"a pandas array of {len(array)}", _array),
    ),
    DataType("NA", (type(pd.NA),), lambda _: [], lambda: pd.NA, lambda _: Code("pd.NA")),
    DataType("NaT", (type(pd.NaT),), lambda _: [], lambda: pd.NaT, lambda _: Code("pd.NaT")),
    DataType(
        "Timestamp",
        (pd.Timestamp,),
        lambda stamp: [stamp.to_datetime64(), columns.split_zone(stamp.tz)],
        _build_timestamp,
        _timestamp_code,
    ),
    DataType(
        "Timedelta",
        (pd.Timedelta,),
        lambda span: [span.to_timedelta64()],
        lambda span: pd.Timedelta(*exactly(np.timedelta64, span)),
        lambda span: Code("pd.Timedelta", [str(span)]),
    ),
    DataType(
        "Period",
        (pd.Period,),
        lambda period: [period.ordinal, period.freqstr],
        lambda count, step: pd.Period(ordinal=exactly(int, count)[0], freq=columns.frequency(step)),
        lambda period: Code("pd.Period", [str(period), period.freqstr]),
    ),
    DataType(
        "Interval",
        (pd.Interval,),
        lambda interval: [interval.left, interval.right, interval.closed],
        pd.Interval,
        lambda interval: Code("pd.Interval", [interval.left, interval.right, interval.closed]),
    ),
]
