"""Values of every kind that crosses the channel, and what must hold for any bytes. The fuzzer uses both."""

import contextlib
import datetime as dt
import struct
from collections import Counter, OrderedDict, defaultdict, deque
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePosixPath

import numpy as np

from grader_sandbox import wire

SAMPLES = [
    [None, True, -1, 2**64, -(2**200), 0.5, float("inf"), -0.0, 1j, "é\ud800", b"\0", ..., int, ValueError],
    ((), {1, "a"}, frozenset({(1, 2)}), {(1,): {None: []}}, range(1, 9, 2), slice(None, 3)),
    [Fraction(1, 3), Decimal("1.50"), PurePosixPath("/a/b")],
    [dt.datetime(2024, 1, 2, tzinfo=dt.UTC), dt.date(2024, 1, 2), dt.time(3, 4), dt.timedelta(1, 2, 3)],
    [OrderedDict(a=1), Counter("aab"), defaultdict(list, a=[1]), deque([1], 3)],
    [np.arange(6.0).reshape(2, 3), np.array(["ab"]), np.zeros((2, 0), "i1"), np.array(1, "M8[D]")],
    [np.float32(1.5), np.bool_(True), np.str_("a"), np.str_(""), np.array([None, (1,)], object)],
]


def encoded(value):
    return b"".join(wire.encode(value))


def message_of(structure):
    return struct.pack("<Q", len(structure)) + structure


def damaged(value, changes):
    message = bytearray(encoded(value))
    for position, byte in changes:
        message[position % len(message)] = byte
    return message


def forged(name, *parts):
    """A message that claims to hold a library's type with these parts."""
    # A tuple is sent as a mark and the list of its items, and so is a library's type.
    sent = encoded((name, *parts))
    return sent[:11] + bytes([wire._LIBRARY]) + sent[12:]


def survives(message):
    """Any bytes give WireError, or a value that is made of data alone and that can be shown. Give it in a list."""
    try:
        value = wire.decode(message)
    except wire.WireError:
        return []
    wire.encode(value)
    # Python will not print a very long integer, numpy a date without unit, or pandas one beyond the year 9999.
    with contextlib.suppress(ValueError, OverflowError, NotImplementedError):
        repr(value)
    return [value]
