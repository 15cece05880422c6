"""Keys, which name a check in every version of its lab. An id cannot, since it numbers a check's cases."""

import gc
import hashlib
import re
import types
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pytest

_DIGITS = 12
# Objects can hold each other in a circle.
_MAX_DEPTH = 8
_ADDRESS = re.compile(r" at 0x[0-9a-f]+| id='\d+'")


def keys_by_id(items: Mapping[str, pytest.Function], folder: Path) -> dict[str, str]:
    """A case is known by a digest of its parameters. `folder` is the lab's, which differs between versions."""
    keys = {}
    seen: Counter[str] = Counter()
    for id, item in items.items():
        key = id
        if hasattr(item, "callspec"):
            text = _described(item.callspec.params, _MAX_DEPTH).replace(str(folder), "")
            digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
            key = f"{id.rpartition('[')[0]}[{digest[:_DIGITS]}]"
        seen[key] += 1
        keys[id] = key if seen[key] == 1 else f"{key}[{seen[key]}]"
    return keys


def _described(value: object, depth: int) -> str:
    """Like `repr`, but whole, and the same in every process."""
    if isinstance(value, int):
        return hex(value) if type(value) is int else repr(value)  # `repr` refuses a very long integer.
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    parts = _parts(value)
    if parts is None:
        return _ADDRESS.sub("", repr(value))
    described = [_described(part, depth - 1) for part in parts] if depth else []
    if isinstance(value, set | frozenset | dict):
        described.sort()
    return f"{type(value).__name__}({', '.join(described)})"


def _parts(value: object) -> list[object] | None:
    """What tells the value from others of its type, or None if its `repr` does."""
    match value:
        case list() | tuple() | set() | frozenset():
            return list(value)
        case dict():
            return list(value.items())
        case np.ndarray():
            return [value.tolist()]
        case types.FunctionType() if value.__name__ == "<lambda>" or value.__closure__:
            return [value.__code__, value.__defaults__, *gc.get_referents(*value.__closure__ or ())]
        case types.CodeType():
            return [value.co_code, value.co_consts, value.co_names]
    if type(value).__repr__ is object.__repr__ and hasattr(value, "__dict__"):
        return [vars(value)]
    return None
