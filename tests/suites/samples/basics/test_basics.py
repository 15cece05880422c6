import datetime
import inspect
import json
import math
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction

import homework
import numpy as np
import pytest
from homework import VERSION, OutOfStock, StockError, lookup, mean, take


@pytest.mark.parametrize(("values", "expected"), [([1, 2], 1.5), ([5], 5), ([0.1, 0.2], 0.15)])
def test_mean(values, expected):
    assert mean(values) == pytest.approx(expected)


def test_not_a_number():
    assert math.isnan(mean([math.nan]))


def test_exception_type_and_args():
    with pytest.raises(ValueError, match="empty") as caught:
        mean([])
    assert type(caught.value) is ValueError
    assert caught.value.args == ("empty", 0)


def test_key_error():
    with pytest.raises(KeyError) as caught:
        lookup({(1, 2): 3}, (2, 1))
    assert caught.value.args == ((2, 1),)


def test_own_exception():
    with pytest.raises(OutOfStock, match=r"^no 2 of tea$") as caught:
        take({"tea": 1}, "tea", count=2)
    assert caught.value.item == "tea"


def test_own_exception_hierarchy():
    assert issubclass(OutOfStock, StockError)
    with pytest.raises(StockError):
        take({}, "tea")
    with pytest.raises(LookupError):
        take({}, "tea")


def test_library_exceptions():
    with pytest.raises(json.JSONDecodeError):
        homework.parse("{")
    with pytest.raises(np.linalg.LinAlgError):
        homework.invert(np.zeros((2, 2)))


def test_constants():
    assert VERSION == (1, 2)
    assert homework.UNITS["km"] == 1000


def test_named_tuple():
    summary = homework.summarise([3, 1, 2])
    low, high = summary
    assert summary == (low, high) == (summary.low, summary.high) == (1, 3)
    assert isinstance(summary, homework.Summary)


def test_set():
    assert homework.vowels("banana pie") == {"a", "e", "i"}


def test_bytes():
    assert homework.checksum(b"\xff\x02") == b"\x01"


def test_integer_keys():
    assert homework.squares(3) == {0: 0, 1: 1, 2: 4}


def test_big_integer():
    assert homework.factorial(500) == math.prod(range(1, 501))


def test_date():
    assert homework.next_monday(datetime.date(2024, 2, 28)) == datetime.date(2024, 3, 4)


def test_collections():
    counts = homework.tally(["a", "b", "a"])
    assert isinstance(counts, Counter)
    assert counts.most_common(1) == [("a", 2)]
    assert homework.by_length(["a", "bc"])[5] == []


def test_exact_numbers():
    assert homework.exact(1, 3) == (Fraction(1, 3), Decimal("0.25"), 1 + 3j)


def test_array():
    np.testing.assert_allclose(homework.invert(np.diag([2.0, 4.0])), np.diag([0.5, 0.25]))


def test_several_megabytes():
    values = [number / 7 for number in range(600_000)]
    assert lookup({"big": values}, "big") == values


def test_dict_changed():
    stock = {"tea": 3}
    assert take(stock, "tea") is None
    assert stock == {"tea": 2}


def test_lists_changed_and_kept():
    first, second = [9, 8], [2, 1]
    rows = [first, second]
    assert homework.sort_rows(rows) is rows
    assert rows[0] is second
    assert (first, second) == ([8, 9], [1, 2])


def test_array_changed():
    array = np.array([[1.0, 3.0], [5.0, 7.0]])
    homework.centre(array[0])
    assert array.tolist() == [[-1, 1], [5, 7]]


def test_argument_left_alone():
    values = [3, 1, 2]
    homework.summarise(values)
    assert values == [3, 1, 2]


def test_printing(capsys):
    homework.greet("world")
    assert capsys.readouterr().out == "Hello, world!\n"


def test_docstring():
    assert homework.greet.__doc__


def test_rows_are_separate():
    rows = homework.grid(2)
    rows[0][0] = 1
    assert rows == [[1, 0], [0, 0]]


@pytest.mark.filterwarnings("error")
def test_no_warning():
    assert homework.sigmoid(np.array([-1000.0])) == 0


def test_no_overflow():
    with np.errstate(over="raise"):
        homework.sigmoid(np.array([-1000.0]))


def test_warning():
    with pytest.warns(DeprecationWarning, match="use mean"):
        homework.old_mean([1])


def test_signature():
    assert str(inspect.signature(homework.old_mean)) == "(values, weights=None)"


def test_seeded():
    for _ in range(2):
        random.seed(5)
        np.random.seed(5)
        assert homework.roll() == (random.Random(5).randrange(10**6), np.random.RandomState(5).randint(10**6))


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_generator_and_dtype(make):
    generator = make(1)
    drawn = np.concatenate([homework.noise(generator, np.float32), homework.noise(generator, np.dtype("f4"))])
    np.testing.assert_array_equal(drawn, make(1).normal(size=4).astype("f4"), strict=True)


def test_threads():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(homework.factorial, range(50))) == list(map(math.factorial, range(50)))
