"""One column of pandas, of any dtype, as arrays and plain values. `tables.py` makes its types of these."""

import datetime as dt
import itertools
import re
from collections.abc import Callable
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from grader_sandbox.datatypes.arrays import checked
from grader_sandbox.datatypes.base import NotData
from grader_sandbox.values import WireError, exactly, keys_checked

NUMPY_KINDS = "biufcmM"

_MASKED = {
    "b": pd.arrays.BooleanArray,
    "i": pd.arrays.IntegerArray,
    "u": pd.arrays.IntegerArray,
    "f": pd.arrays.FloatingArray,
}
_TEXT_DTYPES = {name: name for name in ("str", "string", "object")}
_FREQUENCY = re.compile(r"-?\d{0,6}[A-Za-z]{1,4}(-\w{1,4})?")


def split(values: Any) -> list[Any]:
    """Of a Series, an Index or one of pandas' arrays. The first item names its builder."""
    dtype, array = values.dtype, getattr(values, "array", values)
    if isinstance(dtype, np.dtype):
        items = np.asarray(values)
        if dtype.kind == "O" and all(type(item) is str for item in items):
            return _split_text(items, "object")
        if dtype.kind not in f"{NUMPY_KINDS}O":
            raise NotData
        return ["numpy", items]
    if isinstance(dtype, pd.StringDtype):
        return _split_text(array.to_numpy(object, na_value=None), dtype.name)
    if isinstance(dtype, pd.CategoricalDtype):
        return ["category", array.codes, dtype.categories, bool(dtype.ordered)]
    if type(array) in _MASKED.values():
        return ["nullable", array.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0)), array.isna()]
    if isinstance(dtype, pd.DatetimeTZDtype):
        return ["zoned", np.asarray(array.tz_convert(None)), split_zone(dtype.tz)]
    if isinstance(dtype, pd.PeriodDtype):
        return ["period", array.asi8, array.freqstr]
    if isinstance(dtype, pd.IntervalDtype):
        return ["interval", split(array.left), split(array.right), array.closed]
    if isinstance(dtype, pd.SparseDtype):
        return ["sparse", np.asarray(array), dtype.fill_value]
    raise NotData


def build(parts: list[Any]) -> Any:
    name, *rest = exactly(list, parts)[0]
    return _BUILDERS[name](*rest)


def _split_text(items: Any, dtype: str) -> list[Any]:
    """As arrays, since a message may hold far more bytes of those than of strings."""
    lengths = np.array([-1 if item is None else len(item) for item in items], np.int64)
    text = "".join(filter(None, items)).encode(errors="surrogatepass")
    return ["text", np.frombuffer(text, np.uint8), lengths, dtype]


def _text(content: Any, lengths: Any, dtype: str) -> Any:
    text = checked(content, "u").tobytes().decode(errors="surrogatepass")
    sizes = checked(lengths, "i").tolist()
    ends = itertools.accumulate(max(size, 0) for size in sizes)
    items = (None if size < 0 else text[end - size : end] for size, end in zip(sizes, ends, strict=True))
    array = np.fromiter(items, object, len(sizes))
    return array if dtype == "object" else pd.array(array, dtype=_TEXT_DTYPES[dtype])


def _category(codes: Any, categories: Any, ordered: bool) -> Any:
    # pandas' own test for repeats takes quadratic time on numbers that were chosen to share a hash.
    dtype = pd.CategoricalDtype._from_fastpath(distinct(categories), *exactly(bool, ordered))
    return pd.Categorical.from_codes(checked(codes, "i"), dtype=dtype)


def distinct(index: Any) -> Any:
    """The untrusted categories of a column, or one level of a MultiIndex."""
    if not issubclass(type(index), pd.Index) or (type(index) is pd.RangeIndex and len(index) > 2**20):
        raise WireError("a table has impossible labels")
    if type(index) is not pd.RangeIndex and len(set(keys_checked(index.tolist()))) < len(index):
        raise WireError("a table has the same category twice")
    return index


def _nullable(values: Any, missing: Any) -> Any:
    values = checked(values, "".join(_MASKED))
    return _MASKED[values.dtype.kind](values, checked(missing, "b"))


def split_zone(zone: Any) -> str | dt.timedelta | None:
    if zone is None:
        return None
    name_or_offset: str | dt.timedelta | None = (
        getattr(zone, "key", None) or getattr(zone, "zone", None) or zone.utcoffset(None)
    )
    if name_or_offset is None:
        raise NotData
    return name_or_offset


def zoned(times: Any, zone: Any) -> Any:
    """pandas is never given the zone's name: it would read a file for "dateutil/" and a path."""
    years = checked(times, "M").astype("M8[Y]")
    if ((years < np.datetime64("0002")) | (years > np.datetime64("9998"))).any():
        raise WireError("a time is out of range")
    info = ZoneInfo(zone) if type(zone) is str else dt.timezone(*exactly(dt.timedelta, zone))
    return pd.array(checked(times, "M")).tz_localize("UTC").tz_convert(info)


def is_frequency(text: Any) -> bool:
    return type(text) is str and bool(_FREQUENCY.fullmatch(text))


def frequency(text: str) -> str:
    if not is_frequency(text):
        raise WireError("a table has an unknown frequency")
    return text


_BUILDERS: dict[str, Callable[..., Any]] = {
    "numpy": lambda items: checked(items, f"{NUMPY_KINDS}O"),
    "text": _text,
    "category": _category,
    "nullable": _nullable,
    "zoned": zoned,
    "period": lambda counts, step: pd.arrays.PeriodArray(checked(counts, "i"), dtype=pd.PeriodDtype(frequency(step))),
    "interval": lambda left, right, closed: pd.arrays.IntervalArray.from_arrays(build(left), build(right), closed),
    "sparse": lambda items, fill: pd.arrays.SparseArray(checked(items, NUMPY_KINDS), fill_value=fill),
}
