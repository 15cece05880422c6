"""SciPy's sparse matrices and arrays. Its compiled code trusts their indices, so all of those are checked here."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse

from grader_sandbox.datatypes import arrays
from grader_sandbox.datatypes.base import MAX_SHOWN_ITEMS, Code, DataType, Items, Mutable, Part, tolerance_for
from grader_sandbox.values import WireError, exactly

_MAX_DENSE_ITEMS = 2**22
_MAX_SIDE = 2**40
_FORMATS = ("csr", "csc", "bsr", "coo", "dia", "lil", "dok")
_CLASSES = {name: getattr(scipy.sparse, name) for f in _FORMATS for name in (f"{f}_matrix", f"{f}_array")}
# The formats that are kept in Python's lists and dicts. Each is sent as one that takes as much room.
_SENT_AS = {"lil": "csr", "dok": "coo"}


def _split(matrix: Any) -> list[Any]:
    head = [type(matrix).__name__, [int(side) for side in matrix.shape]]
    sent = matrix.asformat(_SENT_AS.get(matrix.format))
    if sent.format == "coo":
        return [*head, sent.data, *sent.coords]
    if sent.format == "dia":
        return [*head, sent.data, sent.offsets]
    stored = sent.indptr[-1]
    return [*head, sent.data[:stored], sent.indices[:stored], sent.indptr]


def _build(name: str, sides: list[int], data: Any, *parts: Any) -> Any:
    kind, shape = _CLASSES[name], exactly(int, *sides)
    if not all(0 <= side < _MAX_SIDE for side in shape):
        raise WireError("a sparse matrix has an impossible shape")
    data, indices = arrays.checked(data, "biufc", None), tuple(arrays.checked(part, "i") for part in parts)
    format = _SENT_AS.get(name[:3], name[:3])
    make = _CLASSES[format + name[3:]]
    if format == "coo":
        matrix = make((data, indices), shape=shape)
    elif format == "dia":
        (offsets,) = indices
        if not ((offsets > -_MAX_SIDE) & (offsets < _MAX_SIDE)).all():
            raise WireError("a sparse matrix has an impossible diagonal")
        matrix = make((data, offsets), shape=shape)
    else:
        positions, starts = indices
        if starts[0] != 0 or starts[-1] != len(positions) or (starts[1:] < starts[:-1]).any():
            raise WireError("a sparse matrix has rows that overlap")
        matrix = make((data, positions, starts), shape=shape)
        matrix.check_format(full_check=True)
    return matrix if type(matrix) is kind else kind(matrix)


def _overwrite(matrix: Any, content: Any) -> None:
    if type(content) is not type(matrix):
        raise ValueError("it changed an argument's type")
    matrix.__dict__ = vars(content.copy())


def _array(matrix: Any) -> Any:
    """A few bytes can describe a huge matrix, so a large one stays as it is."""
    return matrix.toarray() if math.prod(side or 1 for side in matrix.shape) <= _MAX_DENSE_ITEMS else matrix


def _parts(actual: Any, expected: Any) -> Iterator[Part]:
    tolerance = tolerance_for(float(np.finfo(expected.dtype).eps)) if expected.dtype.kind in "fc" else None
    if type(actual) in SPARSE.types:
        yield Part(".shape", actual.shape, expected.shape, is_form=True)
        yield Part(".dtype", actual.dtype.name, expected.dtype.name, is_form=True)
    if (dense := _array(expected)) is not expected:
        yield Part("", actual, dense, tolerance=tolerance)
    elif type(actual) in SPARSE.types or (type(actual) is np.ndarray and actual.dtype.kind in "biufc"):
        yield Part(".shape", actual.shape, expected.shape, is_form=True)
        got, wanted = _aligned(actual, expected)
        yield Part("'s stored entries", got, wanted, tolerance=tolerance)
    else:
        yield Part("", type(actual).__name__, type(expected).__name__, is_form=True)


def _aligned(*matrices: Any) -> Iterator[Any]:
    """The values of each, at every position where one of them stores any."""
    entries = [scipy.sparse.coo_array(matrix) for matrix in matrices]
    positions, where = np.unique(np.hstack([np.array(one.coords) for one in entries]), axis=1, return_inverse=True)
    for one, own in zip(entries, np.split(where.ravel(), [entries[0].nnz]), strict=True):
        values = np.zeros(positions.shape[1], one.dtype)
        np.add.at(values, own, one.data)
        yield values


def _code(matrix: Any) -> Code | None:
    if math.prod(side or 1 for side in matrix.shape) > MAX_SHOWN_ITEMS:
        return None
    return Code(f"scipy.sparse.{type(matrix).__name__}", [matrix.toarray()])


SPARSE = DataType(
    "sparse matrix",
    tuple(_CLASSES.values()),
    _split,
    _build,
    _code,
    Items(lambda matrix: f"a sparse matrix of shape {matrix.shape}", _array, _parts),
    Mutable(lambda matrix: matrix.copy(), _overwrite),
)
DATA_TYPES = [SPARSE]
