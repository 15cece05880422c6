import pickle
import tracemalloc
from decimal import Decimal
from fractions import Fraction

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from grader_sandbox import frames, values, wire
from grader_sandbox.wire import WireError, decode
from tests.support.wire import SAMPLES, damaged, encoded, message_of, survives

KEYS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.text(st.characters(exclude_categories=())),
    st.binary(),
    st.fractions(),
    st.dates(),
    st.timedeltas(),
)
LEAVES = KEYS | st.floats() | st.complex_numbers() | st.decimals() | st.datetimes() | st.times()
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(KEYS | st.tuples(KEYS), inner),
    max_leaves=20,
)
DTYPES = arrays.scalar_dtypes() | arrays.unicode_string_dtypes() | arrays.byte_string_dtypes()


def marked(code, *parts):
    return {msgpack.ExtType(code, b""): list(parts)}


def crafted(structure):
    return message_of(msgpack.packb(structure))


def nested(depth):
    return message_of(b"\x91" * depth + b"\0")


@given(VALUES)
def test_a_value_comes_back_the_same(value):
    assert repr(decode(encoded(value))) == repr(value)


@pytest.mark.parametrize("sample", SAMPLES)
def test_each_kind_keeps_its_type(sample):
    for sent, received in zip(sample, decode(encoded(sample)), strict=True):
        assert type(received) is type(sent)
        assert received == sent if isinstance(sent, set) else repr(received) == repr(sent)


@given(arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0)), st.booleans())
def test_an_array_comes_back_the_same_and_can_be_changed(array, transposed):
    array = array.T if transposed else array
    (_, back) = decode(encoded(["pad", array]))
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.shape, array.tobytes())
    assert back.flags.writeable and back.flags.aligned


@given(st.binary(max_size=200))
@settings(max_examples=500)
def test_any_bytes_give_a_value_or_a_refusal(data):
    survives(data)
    survives(message_of(data))


@given(st.sampled_from(SAMPLES), st.lists(st.tuples(st.integers(0), st.integers(0, 255)), min_size=1, max_size=4))
@settings(max_examples=1000)
def test_so_does_a_damaged_message(sample, changes):
    survives(damaged(sample, changes))


@given(st.integers(0, len(wire._MARKS)), st.lists(st.none() | st.integers(-3, 2**62) | st.text(max_size=4), max_size=4))
@settings(max_examples=500)
def test_so_does_any_kind_with_any_parts(code, parts):
    survives(crafted(marked(code, *parts)))


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_message_that_is_cut_off_or_too_long_is_refused(sample):
    message = encoded(sample)
    for wrong in [*(message[:end] for end in range(len(message))), message + b"\0"]:
        with pytest.raises(WireError):
            decode(wrong)


@pytest.mark.parametrize("value", [object(), print, pytest, type("Number", (float,), {})(1), np.zeros(1, "i4,i4")])
def test_what_is_not_data_is_not_sent(value):
    with pytest.raises(WireError):
        encoded(value)


def test_an_array_cannot_hold_a_character_that_does_not_exist():
    with pytest.raises(WireError):
        decode(encoded(np.frombuffer(b"\xff\xff\xff\x7f", "<U1")))


def test_a_pickle_is_not_read():
    with pytest.raises(WireError):
        decode(message_of(pickle.dumps([1])))


def colliding(count):
    return {n * (2**61 - 1) for n in range(count)}


# For each limit: a message of a given size, the largest size that passes, and sizes that must not.
LIMITS = {
    "depth": (nested, wire.MAX_DEPTH, [wire.MAX_DEPTH + 1, 10**6]),
    "containers": (lambda n: crafted([[]] * (n - 1)), wire.MAX_CONTAINERS, [wire.MAX_CONTAINERS + 1, 2 * 10**6]),
    "items": (lambda n: crafted([0] * n), wire.MAX_ITEMS, [wire.MAX_ITEMS + 1, 10**7]),
    "structure": (lambda n: crafted(bytes(n - 5)), wire.MAX_STRUCTURE_BYTES, [wire.MAX_STRUCTURE_BYTES + 1, 2**26]),
    "integer": (lambda n: encoded(1 << 8 * n - 2), values.MAX_INTEGER_BYTES, [values.MAX_INTEGER_BYTES + 1, 2**23]),
    "range": (lambda n: encoded(range(n)), values.MAX_RANGE, [values.MAX_RANGE + 1, 10**30]),
    "decimal": (lambda n: encoded(Decimal(f"1e{n}")), values.MAX_DIGITS, [values.MAX_DIGITS + 1, 10**15]),
    "fraction": (lambda n: encoded(Fraction(1, 1 << n - 1)), 4 * values.MAX_DIGITS, [4 * values.MAX_DIGITS + 1, 10**6]),
    "collisions": (lambda n: encoded(colliding(n)), values.MAX_COLLISIONS, [values.MAX_COLLISIONS + 1, 2000]),
    "empty rows": (lambda n: encoded(np.zeros((n, 0))), 1024, [1025, 10**11]),
}


@pytest.mark.slow
@pytest.mark.parametrize(("message", "largest", "beyond"), LIMITS.values(), ids=LIMITS)
def test_a_limit_lets_through_what_is_within_it_and_nothing_more(message, largest, beyond):
    decode(message(largest))
    for size in beyond:
        with pytest.raises(WireError):
            decode(message(size))


@pytest.mark.parametrize(
    "message",
    [
        message_of(b"\xdd\x00\x1e\x00\x00" * 500),
        message_of(b"\xc6\xff\xff\xff\xff"),
        crafted(marked(wire._ARRAY, "<f8", [10**6, 10**6])),
        crafted(marked(wire._OBJECTS, [10**9])),
        crafted(marked(wire._SCALAR, "<U999999", b"")),
        crafted(marked(wire._ARRAY, "|O", [1])) + bytes(64),
    ],
)
def test_a_short_message_cannot_claim_much_memory(message):
    tracemalloc.start()
    try:
        with pytest.raises(WireError):
            decode(message)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


@given(st.lists(st.binary(max_size=20), min_size=1), st.integers(1, 7))
def test_frames_split_as_they_were_joined(messages, missing):
    body = b"".join(piece for message in messages for piece in frames.frame([message]))
    assert [bytes(message) for message in frames.split_frames(body)] == messages
    with pytest.raises(WireError):
        list(frames.split_frames(body[:-missing]))
