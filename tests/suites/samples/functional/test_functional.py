# ruff: noqa: F403, F405
import itertools
import math
from unittest import mock

import pytest
from homework import *


class Flaky(OSError):
    pass


def test_library_function():
    assert abs(integrate(math.sin, 0, math.pi) - 2) < 1e-4


def test_closure(negated_length):
    assert negated_length("abc") == -3


def test_students_function_passed_back(negated_length):
    assert sort_by(["a", "ccc", "bb"], negated_length) == ["ccc", "bb", "a"]


def test_callback_that_calls_the_student():
    assert integrate(lambda y: integrate(lambda x: x * y, 0, 1, 4), 0, 1, 4) == pytest.approx(0.25)


def test_mock():
    action = mock.Mock(side_effect=[OSError(), "done"])
    assert retry(action, 3) == "done"
    assert action.call_args_list == [mock.call(attempt=0), mock.call(attempt=1)]


def test_callbacks_own_exception():
    def action(attempt):
        raise Flaky(attempt)

    with pytest.raises(Flaky, match="1"):
        retry(action, 2)


def test_recursion_through_a_decorator():
    calls = []

    @memoise
    def fibonacci(number):
        calls.append(number)
        return number if number < 2 else fibonacci(number - 1) + fibonacci(number - 2)

    assert fibonacci(12) == 144
    assert len(calls) == 13


def test_generator():
    assert list(itertools.islice(naturals(), 3)) == [1, 2, 3]


def test_generator_passed_in():
    assert total(number**2 for number in range(4)) == 14
