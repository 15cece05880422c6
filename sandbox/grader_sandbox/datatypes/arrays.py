"""numpy's arrays. The other types are sent and compared as these, so the wire has codes of its own for them."""

import math
import re
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from grader_sandbox.datatypes.base import MAX_SHOWN_ITEMS, Code, DataType, Items, Mutable, NotData
from grader_sandbox.values import Buffer, WireError

_OWNED_BYTES = 2**20  # Smaller arrays are copied out of the message, so that they behave as new ones.
_DTYPE = re.compile(r"[<>|]([biufcSU][1-9]\d{0,5}|[mM]8(\[\w{1,2}\])?)")


def split(array: NDArray[Any]) -> list[Any]:
    """Its bytes follow the message's structure."""
    if not _DTYPE.fullmatch(array.dtype.str):
        raise NotData
    return [array.dtype.str, list(array.shape)]


def content(array: NDArray[Any]) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view("u1").data


def build(take: Callable[[int], memoryview], dtype: str, shape: list[int]) -> NDArray[Any]:
    kind = _dtype(dtype)
    array = _items(take(size_of(shape) * kind.itemsize), kind).reshape(shape)
    return array if array.nbytes > _OWNED_BYTES and array.flags.writeable else array.copy()


def build_scalar(dtype: str, content: bytes) -> Any:
    (scalar,) = _items(content, _dtype(dtype))
    return scalar


def build_objects(shape: list[int], *items: Any) -> NDArray[Any]:
    if size_of(shape) != len(items):
        raise WireError("an array has the wrong number of items")
    return np.fromiter(items, object, len(items)).reshape(shape)


def _dtype(text: str) -> np.dtype[Any]:
    if not _DTYPE.fullmatch(text):
        raise WireError("an array has an unknown type")
    return np.dtype(text)


def _items(content: Buffer, kind: np.dtype[Any]) -> NDArray[Any]:
    # numpy would build a string from these that Python itself cannot handle.
    if kind.kind == "U" and np.frombuffer(content, f"{kind.byteorder}u4").max(initial=0) > sys.maxunicode:
        raise WireError("an array has a character that does not exist")
    return np.frombuffer(content, kind)


def size_of(shape: list[int]) -> int:
    if type(shape) is not list or len(shape) > 32 or any(type(n) is not int or not 0 <= n < 2**40 for n in shape):
        raise WireError("an array has an impossible shape")
    size = math.prod(shape)
    # An empty array costs no bytes, but turning one of shape (10**9, 0) into lists would.
    if size == 0 and math.prod(shape[: shape.index(0)]) > 1024:
        raise WireError("an empty array has too many rows")
    return size


def checked(value: Any, kinds: str, dimensions: int | None = 1) -> NDArray[Any]:
    """An untrusted part of another type, which must be an array whose dtype is of one of these kinds."""
    if type(value) is not np.ndarray or value.dtype.kind not in kinds or dimensions not in (None, value.ndim):
        raise WireError("a part of it is not the array that it should be")
    return value if value.dtype.isnative else value.astype(value.dtype.newbyteorder("="))


def listed(array: NDArray[Any]) -> Any:
    """With no more digits than the dtype needs: 0.1 in float32 is not 0.10000000149011612."""
    is_short = array.dtype.kind == "f" and array.itemsize < 8
    return (array.astype(str).astype(float) if is_short else array).tolist()


def _code(array: NDArray[Any]) -> Code | None:
    if array.size > MAX_SHOWN_ITEMS:
        return None
    is_inferred = array.dtype.kind not in "iufc" or array.dtype in (np.int64, np.float64, np.complex128)
    return Code("np.array", [listed(array)], {} if is_inferred else {"dtype": Code(f"np.{array.dtype.name}")})


def _overwrite(array: NDArray[Any], content: NDArray[Any]) -> None:
    if (content.shape, content.dtype) != (array.shape, array.dtype):
        raise ValueError("it changed an argument's shape or type")
    array[...] = content


def _refuse(*parts: Any) -> NoReturn:
    raise WireError("an array is not sent by name")


# It has no `parts`: lists, tuples and arrays of any dtype agree alike.
ARRAY = DataType(
    "array",
    (np.ndarray,),
    split,
    _refuse,
    _code,
    Items(lambda array: f"an array of shape {array.shape}", lambda array: array),
    Mutable(lambda array: array.copy("K"), _overwrite, lambda array: id(array if array.base is None else array.base)),
)
DATA_TYPES = [ARRAY]
